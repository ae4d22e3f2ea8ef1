"""What each trial asks of Ray, given the nodes that there are or can be."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING

from analysis.validation import Complaint

if TYPE_CHECKING:
    from sweep.config.schema import Resources

MAX_PENDING = 200
"""How many trials an autoscaler is shown as demand."""
_MOST_ON_A_CARD = 48  # the clients that MPS takes
_USABLE_MEMORY = 0.8


@dataclass(frozen=True)
class Node:
    cpu: float
    gpu: float
    id: str = ""
    count: int = 1
    """For a kind of node that an autoscaler can add, how many there can be."""


@dataclass(frozen=True)
class Allotment:
    cpu: float
    gpu: float
    most_slots: int
    """How many trials fit at a time, once an autoscaler has added all that it can."""

    def slots(self, nodes: Sequence[Node]) -> int:
        return sum(_fitting(node, self.cpu, self.gpu) * node.count for node in nodes)

    def __str__(self) -> str:
        return f"{self.cpu:g} CPU" + (f" and {self.gpu:g} GPU" if self.gpu else "")


def threads(wanted: "Resources") -> int:
    return max(1, math.floor(wanted.cpu))


def allot(
    wanted: "Resources", gpu_share: float, nodes: Sequence[Node], may_grow: bool = False
) -> Allotment:
    """Tune would wait for ever on a trial that fits nowhere, so that is refused here.

    But a cluster that `may_grow` by nodes of unknown kinds could meet any request.
    """
    has_gpus = any(node.gpu for node in nodes)
    gpu = (gpu_share if has_gpus else 0) if wanted.gpu == "auto" else wanted.gpu
    slots = Allotment(wanted.cpu, gpu, 0).slots(nodes)
    if may_grow:
        slots = max(slots, MAX_PENDING)
    if not slots:
        best = max(nodes, key=lambda node: (min(node.gpu, gpu), node.cpu))
        key, fix = ("gpu", "Lower it, or write `auto`.") if best.gpu < gpu else ("cpu", "Lower it.")
        raise Complaint(
            ("resources", key),
            f"a trial asks for {wanted.cpu:g} CPU and {gpu:g} GPU, and no node has that: "
            f"the largest has {best.cpu:g} CPU and {best.gpu:g} GPU. "
            + (fix if best.cpu else "Start a worker node first."),
        )
    return Allotment(wanted.cpu, gpu, slots)


def fraction_for(memory: float, cpu: float, nodes: Sequence[Node]) -> float:
    """The `gpu` that fills a card, or else the cores, with trials that take this share of it."""
    by_cpu = max(math.ceil(_fitting(node, cpu, 0) / node.gpu) for node in nodes if node.gpu)
    trials = max(1, min(int(_USABLE_MEMORY / memory), by_cpu, _MOST_ON_A_CARD))
    return 10_000 // trials / 10_000  # Ray counts no finer


def _fitting(node: Node, cpu: float, gpu: float) -> int:
    def times(part: float, whole: float) -> int:
        return math.floor(whole / part + 1e-9)

    if not gpu:
        return times(cpu, node.cpu)
    # A fraction cannot span two cards.
    by_gpu = times(gpu, 1) * int(node.gpu) if gpu < 1 else times(gpu, node.gpu)
    return min(times(cpu, node.cpu), by_gpu)
