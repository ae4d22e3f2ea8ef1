"""Check that one-layer agents learn as the authors' do, on the real corpus.

    python -m benchmarks.curves [--seeds N]

It exits with 1 if an architecture's mean loss at epoch 20 is more than 10% from the reference.
"""

import argparse
import statistics
import sys
import tempfile
from pathlib import Path
from typing import Literal

import torch

from agents import study
from agents.study import CheckedParams
from benchmarks.local_trial import LocalTrial
from sweep.study import InputError

EPOCHS = (1, 5, 10, 20)
# Validation feature loss of the authors' code for one seed, with this project's default settings.
REFERENCE: dict[Literal["OC", "FA"], tuple[float, ...]] = {
    "OC": (36.2, 21.5, 16.5, 12.6),
    "FA": (43.8, 22.4, 16.9, 14.6),
}
TOLERANCE = 0.1


def learning_curve(params: CheckedParams, seed: int, folder: Path) -> list[float]:
    trial = LocalTrial(folder, folder, seed)
    study.train(params, trial)
    return [trial.curves["validation_loss"][epoch] for epoch in EPOCHS]


def print_row(name: str, values: tuple[float, ...] | list[float]) -> None:
    print(f"{name:14}", *(f"{value:6.3g}" for value in values), flush=True)


def compare(seeds: int, folder: Path) -> bool:
    study.prepare([CheckedParams()], folder)
    print_row("epoch", EPOCHS)
    gaps = []
    for arch, reference in REFERENCE.items():
        params = CheckedParams(arch, max_epochs=EPOCHS[-1], validate_every=1, patience=EPOCHS[-1])
        print_row(f"{arch} reference", reference)
        curves = []
        for seed in range(seeds):
            curves.append(learning_curve(params, seed, folder))
            print_row(f"{arch} seed {seed}", curves[-1])
        gaps.append(statistics.mean(curve[-1] for curve in curves) / reference[-1] - 1)
        print(f"{arch} is {gaps[-1]:+.1%} from the reference at epoch {EPOCHS[-1]}")
    return all(abs(gap) <= TOLERANCE for gap in gaps)


def main() -> None:
    parser = argparse.ArgumentParser(description="Compare learning curves with the authors'.")
    parser.add_argument("--seeds", type=int, default=1, help="runs for each architecture")
    args = parser.parse_args()
    if args.seeds < 1:
        parser.error("--seeds must be at least 1.")
    torch.set_num_threads(1)
    try:
        with tempfile.TemporaryDirectory() as folder:
            sys.exit(0 if compare(args.seeds, Path(folder)) else 1)
    except InputError as error:
        parser.error(str(error))


if __name__ == "__main__":
    main()
