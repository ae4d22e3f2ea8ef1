"""Count what one training step of the game starts on a GPU. It needs Triton, but no GPU.

    python -m benchmarks.launches [--json]

The step runs on a CPU with Triton's launches counted and skipped. Each of torch's operations
counts as one, unless it is a view or only reserves memory.

                OC 1/200  2/200  3/400  FA 1/200  2/200  3/400
    plain torch    1,490  2,657  3,824     1,478  2,645  3,812
    with kernels     385    531    677       373    519    665
    Triton's own     140    232    324       136    228    320

A few of torch's operations start more than one kernel. The kernels pass their tests with Triton
3.6, 3.7 and 3.9, though the interpreter of 3.6 needs a NumPy before 2.4.
"""

import argparse
import json
from collections import Counter
from dataclasses import asdict, dataclass
from importlib.util import find_spec
from typing import Any
from unittest import mock

import torch
from torch.utils._python_dispatch import TorchDispatchMode

from agents import kernels
from agents.data.datapoints import Datapoints
from agents.kernels import plain
from agents.model.game import Game
from agents.params import Params
from agents.step import make_optimiser, make_step
from benchmarks.training import CASES, load_workload

_FREE = {"empty", "empty_like", "new_empty", "_unsafe_view"}


@dataclass(frozen=True)
class Case:
    arch: str
    layers: int
    feedforward: int
    launches: int
    kernels: int
    """Of the launches, those of Triton."""
    plain: int
    """The launches of the same step in plain torch."""


class Operations(TorchDispatchMode):
    def __init__(self) -> None:
        super().__init__()  # type: ignore[no-untyped-call]
        self.counts: Counter[str] = Counter()

    def __torch_dispatch__(
        self, operation: Any, types: Any, args: Any = (), kwargs: Any = None
    ) -> Any:
        if not operation.is_view and (name := operation.overloadpacket.__name__) not in _FREE:
            self.counts[name] += 1
        return operation(*args, **(kwargs or {}))


def count(params: Params, batch: Datapoints, relations: int, triton: bool) -> Counter[str]:
    """By name. It is the second step, since the first also makes constants."""
    game, operations = Game(params, relations), Operations()
    step = make_step(game, make_optimiser(game), triton)
    skipped = mock.patch("triton.runtime.KernelInterface.__getitem__")
    with skipped as launch, mock.patch.object(kernels, "_cpu_backend", return_value=plain):
        step(batch)
        launch.reset_mock()
        with operations:
            step(batch)
    return operations.counts + Counter(triton=launch.call_count)


def count_cases() -> list[Case]:
    work, cases = load_workload("synthetic", "cpu"), []
    batch = work.batches[0].select(torch.arange(16))  # The counts do not depend on its size.
    for params in CASES:
        fused, unfused = (count(params, batch, work.relations, on) for on in (True, False))
        name = params.arch, params.speaker_layers, params.feedforward
        cases.append(Case(*name, fused.total(), fused["triton"], unfused.total()))
    return cases


def main() -> None:
    parser = argparse.ArgumentParser(description="Count the launches of a step on a GPU.")
    parser.add_argument("--json", action="store_true", help="print one JSON object")
    args = parser.parse_args()
    if not find_spec("triton"):
        parser.error("Triton is not installed. `pip install triton` brings it, on Linux.")

    cases = count_cases()
    if args.json:
        print(json.dumps({"cases": [asdict(case) for case in cases]}))
    else:
        print("case      launches  of which Triton  in plain torch")
        for c in cases:
            print(f"{c.arch} {c.layers}/{c.feedforward} {c.launches:9} {c.kernels:16} {c.plain:15}")


if __name__ == "__main__":
    main()
