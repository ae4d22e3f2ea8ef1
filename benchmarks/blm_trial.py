"""The peak memory and CPU time of `blm-paper`'s preparation, and of one epoch of its largest trial.

    python -m benchmarks.blm_trial

Substitutes and vectors are drawn at random, in the paper's numbers, so this needs no download.
"""

import multiprocessing
import resource
import sys
import tempfile
import time
from collections.abc import Callable, Sequence
from concurrent.futures import ProcessPoolExecutor
from importlib.resources import files
from pathlib import Path

import numpy as np

from analysis.io.yaml12 import Document
from benchmarks.local_trial import LocalTrial
from benchmarks.matrices import random_wordings
from blm import study
from blm.embedding import Tables
from blm.generation.generator import fill
from blm.generation.lexicon import load_lexicon
from blm.generation.rules import agreement_rules
from blm.matrix_file import write_matrices
from blm.params import Params, Readout
from blm.preparation import prepare_tasks

TARGET_GB = 2
WIDTH = 768


def paper_params(folder: Path) -> Params:
    text = files("blm.sweeps").joinpath("blm-paper.yaml").read_text(encoding="utf-8")
    sweep = Document(text, "blm-paper").value
    own = {"data": str(folder / "matrices.csv"), "fill_mask": None, "epochs": 1}
    return Params(**sweep["fixed"] | own, z=max(sweep["grid"]["z"]))


def random_vectors(sentences: Sequence[str], encoder: str, readouts: Sequence[Readout]) -> Tables:
    print(f"{len(sentences):,} distinct sentences")
    table = np.random.default_rng(0).standard_normal((len(sentences), WIDTH), np.float32)
    return dict.fromkeys(readouts, table)


def prepare(folder: Path) -> None:
    french = load_lexicon("french")
    matrices = fill(french, agreement_rules(), list(random_wordings(french)), seed=0)
    write_matrices(list(matrices), folder / "matrices.csv")
    prepare_tasks([paper_params(folder)], folder, random_vectors)


def trial(folder: Path) -> None:
    params, local = paper_params(folder), LocalTrial(folder, folder)
    study.train(params, local)
    study.measure(params, local)


def report_cost(step: Callable[[Path], None], folder: Path) -> None:
    step(folder)
    unit = 1 if sys.platform == "darwin" else 1024
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * unit / 1e9
    print(f"{step.__name__}: {peak:.2f} GB, {time.process_time():.0f} CPU-seconds", flush=True)


def main() -> None:
    print(f"The target for a trial is {TARGET_GB} GB.", flush=True)
    with tempfile.TemporaryDirectory() as folder:
        for step in (prepare, trial):  # A peak never falls, so each has a process of its own.
            with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool:
                pool.submit(report_cost, step, Path(folder)).result()


if __name__ == "__main__":
    main()
