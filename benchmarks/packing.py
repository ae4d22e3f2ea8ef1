"""Steps per second of several trials that share a card, against the baseline alone on it.

    python -m benchmarks.packing [--device cuda] [--trials 1 2 4 8] [--arch OC] [--mps] [--json]

The best number of trials is one over the `gpu` to give each. Without `--mps`, which also times
them under a private MPS, it needs only torch and charset-normalizer.
"""

import argparse
import itertools
import json
import multiprocessing
import os
import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from concurrent.futures import ProcessPoolExecutor
from contextlib import ExitStack, contextmanager
from pathlib import Path
from threading import Barrier

import torch

from agents.cuda_graph import WARM_UP_STEPS, Step
from agents.data import corpus
from agents.params import Params
from benchmarks.training import Workload, baseline_step, load_workload, product_step

MakeStep = Callable[[Params, Workload], Step]


def throughput(
    make: MakeStep, params: Params, work: Workload, trials: int, seconds: float
) -> float:
    """Each trial has a process of its own, as under Ray, and all are timed together."""
    context = multiprocessing.get_context("spawn")
    with context.Manager() as manager, ProcessPoolExecutor(trials, context) as pool:
        start = manager.Barrier(trials, timeout=600)
        rates = [pool.submit(_rate, make, params, work, start, seconds) for _ in range(trials)]
        return sum(rate.result() for rate in rates)


def _rate(make: MakeStep, params: Params, work: Workload, start: Barrier, seconds: float) -> float:
    torch.set_num_threads(1)
    batches = itertools.cycle([batch.to(work.device) for batch in work.batches])
    step = make(params, work)
    for _ in range(WARM_UP_STEPS + 1):
        step(next(batches)).item()
    start.wait()
    began, steps = time.perf_counter(), 0
    while time.perf_counter() - began < seconds:
        objectives = [step(next(batches)) for _ in range(10)]
        objectives[-1].item()  # waits for a GPU
        steps += len(objectives)
    return steps / (time.perf_counter() - began)


@contextmanager
def private_mps() -> Iterator[bool]:
    """Whether the processes that start within it are its clients."""
    from sweep.worker import mps

    with tempfile.TemporaryDirectory() as scratch, ExitStack() as stack:
        try:
            service = mps.join(os.environ, Path(scratch), "0", stack)
        except OSError as error:
            print(f"MPS cannot be used: {error}.", file=sys.stderr)
            yield False
        else:
            os.environ.update(service.variables)
            stack.callback(os.environ.pop, mps.PIPES)
            yield True


def main() -> None:
    parser = argparse.ArgumentParser(description="Time several trials that share a device.")
    parser.add_argument("--device", choices=["cpu", "cuda"], default="cpu")
    parser.add_argument("--trials", type=int, nargs="+", default=[1, 2, 4, 8])
    parser.add_argument("--arch", choices=["OC", "FA"], default="OC")
    parser.add_argument("--seconds", type=float, default=10)
    parser.add_argument("--mps", action="store_true", help="also share under NVIDIA's MPS")
    parser.add_argument("--json", action="store_true", help="print one JSON object")
    args = parser.parse_args()
    if args.device == "cuda" and not torch.cuda.is_available():
        parser.error("torch finds no GPU. Install a CUDA build of torch, or leave --device out.")

    params = Params(args.arch, speaker_layers=2, listener_layers=2, dropout=0.2)
    work = load_workload(corpus.settle("auto"), args.device)

    def rate(make: MakeStep, trials: int) -> float:
        return throughput(make, params, work, trials, args.seconds)

    rates = {"baseline": rate(baseline_step, 1)}
    rates |= {f"{trials} at a time": rate(product_step, trials) for trials in args.trials}
    if args.mps:
        with private_mps() as is_up:
            rates |= {
                f"{n} under MPS": rate(product_step, n) for n in args.trials if is_up and n > 1
            }
    if args.json:
        print(json.dumps(rates))
        return
    print(f"{args.arch} 2/200 on {args.device}")
    for name, found in rates.items():
        print(f"{name:>14}: {found:7.1f} steps/s, {found / rates['baseline']:5.1f}×")


if __name__ == "__main__":
    main()
