"""What each trial asks of Ray, given the nodes that there are."""

import math
from dataclasses import dataclass

from sweep.complaints import Complaint
from sweep.planning.schema import Resources


@dataclass(frozen=True)
class Node:
    cpu: float
    gpu: float


@dataclass(frozen=True)
class Allotment:
    cpu: float
    gpu: float
    slots: int
    """How many trials fit at a time."""


def allot(wanted: Resources, gpu_share: float, nodes: list[Node]) -> Allotment:
    """Tune would wait for ever on a trial that fits nowhere, so that is refused here."""
    has_gpus = any(node.gpu for node in nodes)
    gpu = (gpu_share if has_gpus else 0) if wanted.gpu == "auto" else wanted.gpu
    slots = sum(_fitting(node, wanted.cpu, gpu) for node in nodes)
    if not slots:
        best = max(nodes, key=lambda node: (min(node.gpu, gpu), node.cpu))
        key, fix = ("gpu", "Lower it, or write `auto`.") if best.gpu < gpu else ("cpu", "Lower it.")
        raise Complaint(
            ("resources", key),
            f"a trial asks for {wanted.cpu:g} CPU and {gpu:g} GPU, and no node has that: "
            f"the largest has {best.cpu:g} CPU and {best.gpu:g} GPU. {fix}",
        )
    return Allotment(wanted.cpu, gpu, slots)


def _fitting(node: Node, cpu: float, gpu: float) -> int:
    def times(part: float, whole: float) -> int:
        return math.floor(whole / part + 1e-9)

    if not gpu:
        return times(cpu, node.cpu)
    # A fraction cannot span two cards.
    by_gpu = times(gpu, 1) * int(node.gpu) if gpu < 1 else times(gpu, node.gpu)
    return min(times(cpu, node.cpu), by_gpu)
