"""Time whole training steps of the game against the same model in stock PyTorch.

    python -m benchmarks.training [--json] [--device cuda] [--rounds N]

It needs only charset-normalizer and torch, whose CUDA build brings Triton. Without Numba, the CPU
figures are those of the plain-torch fallback. On a GPU it warns, as a trial does, if it falls back
to plain torch.

The floor is the time that a step's matrix products would take at the speed of one large product.
On the machine of docs/performance.md, a step of OC takes 4.9, 2.3 and 3.0 times its floor, from the
smallest model to the largest, and FA 3.3, 2.4 and 2.7. In the smallest OC, about half is the fixed
cost of small torch operations, and Numba's runtime takes more memory than the kernels save.
On a GPU, the aim is 30 times the baseline for one trial.
"""

import argparse
import functools
import json
import multiprocessing
import platform
import resource
import statistics
import sys
import time
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from dataclasses import asdict, dataclass

import torch
from torch import Tensor

from agents.cuda_graph import WARM_UP_STEPS, Step
from agents.data import corpus
from agents.data.datapoints import Datapoints, make_splits, shuffled_batches
from agents.kernel_check import triton_passes
from agents.model.game import Game
from agents.params import Params
from agents.step import make_optimiser, make_step
from benchmarks.baseline import StockGame

CASES = [
    Params(arch, speaker_layers=n, listener_layers=n, feedforward=feedforward, dropout=0.2)
    for arch in ("OC", "FA")
    for n, feedforward in ((1, 200), (2, 200), (3, 400))
]
PRODUCT_STEPS_PER_ROUND = 3


@dataclass(frozen=True)
class Workload:
    batches: list[Datapoints]
    relations: int
    device: str


@dataclass(frozen=True)
class Case:
    arch: str
    layers: int
    feedforward: int
    baseline_ms: float
    product_ms: float
    speedup: float
    floor_ms: float
    baseline_peak_mb: float
    product_peak_mb: float


def baseline_step(params: Params, work: Workload) -> Step:
    game = StockGame(params, work.relations).to(work.device)
    optimiser = torch.optim.Adam(game.parameters(), params.lr, (0.9, params.beta2))

    def step(batch: Datapoints) -> Tensor:
        optimiser.zero_grad()
        objective: Tensor = game(batch).objective.mean()
        torch.autograd.backward(objective)
        optimiser.step()
        return objective.detach()

    return step


def product_step(params: Params, work: Workload) -> Step:
    game = Game(params, work.relations).to(work.device)
    return make_step(game, make_optimiser(game), triton_passes(params, work.device))


def milliseconds(run: Callable[[], object], device: str) -> float:
    """CPU time on a CPU, which other processes disturb least, and elapsed time on a GPU."""

    def clock() -> float:
        if device == "cpu":
            return time.process_time()
        torch.cuda.synchronize()
        return time.perf_counter()

    start = clock()
    run()
    return 1000 * (clock() - start)


def time_steps(params: Params, work: Workload, rounds: int) -> tuple[float, float]:
    """The median step of the baseline and of the product, which take turns."""
    batches = [batch.to(work.device) for batch in work.batches]
    baseline, product = baseline_step(params, work), product_step(params, work)
    baseline(batches[0])
    for batch in batches[: WARM_UP_STEPS + 1]:
        product(batch)
    times: dict[Step, list[float]] = {baseline: [], product: []}
    for n in range(rounds):
        for step in [baseline] + [product] * PRODUCT_STEPS_PER_ROUND:
            run = functools.partial(step, batches[n % len(batches)])
            times[step].append(milliseconds(run, work.device))
    return statistics.median(times[baseline]), statistics.median(times[product])


def matrix_floor(params: Params, work: Workload) -> float:
    """The time that a step's matrix products would take at the speed of one large product."""
    from torch.utils.flop_counter import FlopCounterMode  # It imports Triton, which takes 70 MB.

    game = Game(params, work.relations).to("meta")
    with FlopCounterMode(display=False) as counter:
        game(work.batches[0].to("meta")).objective.mean().backward()
    size = 512 if work.device == "cpu" else 4096
    square = torch.randn(size, size, device=work.device)
    best = min(milliseconds(lambda: square @ square, work.device) for _ in range(20))
    return float(best * counter.get_total_flops() / (2 * size**3))


def peak_memory(make: Callable[[Params, Workload], Step], params: Params, work: Workload) -> float:
    """MB at the peak of a few steps: a fresh process's, libraries included, or a GPU's."""
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool:
        return pool.submit(_peak_memory, make, params, work).result()


def _peak_memory(make: Callable[[Params, Workload], Step], params: Params, work: Workload) -> float:
    torch.set_num_threads(1)
    step = make(params, work)
    if work.device == "cuda":  # Leave out the kernels' check, which also runs plain torch.
        torch.cuda.empty_cache()
        torch.cuda.reset_peak_memory_stats()
    for batch in work.batches[: WARM_UP_STEPS + 1]:
        step(batch.to(work.device))
    return peak_resident_mb() if work.device == "cpu" else torch.cuda.max_memory_reserved() / 1e6


def peak_resident_mb() -> float:
    unit = 1 if sys.platform == "darwin" else 1024
    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * unit / 1e6


def load_workload(name: str, device: str) -> Workload:
    params = Params()
    splits = make_splits(corpus.read(name), params.split, params.split_seed)
    batches = list(shuffled_batches(splits.train, params.batch_size))
    return Workload(batches[:8], splits.relations, device)


def run_cases(device: str, corpus_name: str, rounds: int) -> list[Case]:
    # On Linux a child's peak starts from its parent's, so memory is measured while this process
    # is small. The first child also compiles the kernels if need be, and is not counted.
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool:
        work = pool.submit(load_workload, corpus_name, device).result()
    peak_memory(product_step, CASES[0], work)
    peaks = [[peak_memory(make, p, work) for make in (baseline_step, product_step)] for p in CASES]
    cases = []
    for params, (baseline_mb, product_mb) in zip(CASES, peaks, strict=True):
        slow, fast = time_steps(params, work, rounds)
        name = params.arch, params.speaker_layers, params.feedforward
        floor = matrix_floor(params, work)
        cases.append(Case(*name, slow, fast, slow / fast, floor, baseline_mb, product_mb))
    return cases


def print_table(cases: list[Case]) -> None:
    print("case      baseline ms  product ms  speed-up  floor ms  × floor  baseline MB  product MB")
    for c in cases:
        print(
            f"{c.arch} {c.layers}/{c.feedforward} {c.baseline_ms:12.1f} {c.product_ms:11.1f} "
            f"{c.speedup:9.2f} {c.floor_ms:9.1f} {c.product_ms / c.floor_ms:8.1f} "
            f"{c.baseline_peak_mb:12.0f} {c.product_peak_mb:11.0f}"
        )


def main() -> None:
    parser = argparse.ArgumentParser(description="Time the game against stock PyTorch.")
    parser.add_argument("--json", action="store_true", help="print one JSON object")
    parser.add_argument("--device", choices=["cpu", "cuda"], default="cpu")
    parser.add_argument("--rounds", type=int, default=9, help="turns that each side takes")
    args = parser.parse_args()
    if args.device == "cuda" and not torch.cuda.is_available():
        parser.error("torch finds no GPU. Install a CUDA build of torch, or leave --device out.")
    if args.rounds < 1:
        parser.error("--rounds must be at least 1.")

    torch.set_num_threads(1)
    torch.manual_seed(0)
    name = corpus.settle("auto")
    cases = run_cases(args.device, name, args.rounds)
    speedup = statistics.geometric_mean(case.speedup for case in cases)
    machine = torch.cuda.get_device_name() if args.device == "cuda" else platform.machine()
    if args.json:
        about = {"device": args.device, "machine": machine, "corpus": name}
        print(json.dumps({"speedup": speedup, "cases": [asdict(c) for c in cases], **about}))
    else:
        print_table(cases)
        print(f"Geometric mean: {speedup:.2f}× ({machine}, torch {torch.__version__}, {name})")


if __name__ == "__main__":
    main()
