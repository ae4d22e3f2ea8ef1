"""The start-up time and peak memory of a whole trial of the sweep's largest model.

    python -m benchmarks.game_trial

Start-up runs from a new process's first import to the end of its first training step.

On the machine of docs/performance.md it peaks at 708 MB while compiling, and otherwise at 642 MB.
"""

import multiprocessing
import os
import tempfile
import time
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

from agents import study
from agents.data import corpus
from agents.study import CheckedParams
from benchmarks.local_trial import LocalTrial


def start_up(params: CheckedParams, folder: Path) -> str:
    start = time.process_time()
    import torch

    from agents.data.datapoints import shuffled_batches
    from agents.model.game import Game
    from agents.step import make_optimiser, make_step
    from agents.training import load_splits
    from benchmarks.training import peak_resident_mb

    torch.set_num_threads(1)
    splits = load_splits(params, LocalTrial(folder, folder))
    game = Game(params, splits.relations)
    make_step(game, make_optimiser(game))(next(shuffled_batches(splits.train, params.batch_size)))
    return f"{time.process_time() - start:.1f} CPU s, peak {peak_resident_mb():.0f} MB"


def whole_trial(params: CheckedParams, folder: Path) -> str:
    import torch

    from benchmarks.training import peak_resident_mb

    torch.set_num_threads(1)
    trial = LocalTrial(folder, folder)
    start = time.process_time()
    study.train(params, trial)
    study.measure(params, trial)
    return f"{time.process_time() - start:.1f} CPU s, peak {peak_resident_mb():.0f} MB"


def in_new_process(
    job: Callable[[CheckedParams, Path], object], params: CheckedParams, folder: Path
) -> object:
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool:
        return pool.submit(job, params, folder).result()


def main() -> None:
    params = CheckedParams("FA", 3, 3, feedforward=400, max_epochs=1, corpus=corpus.settle("auto"))
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        os.environ["NUMBA_CACHE_DIR"] = str(folder / "numba")
        study.prepare([params], folder)
        print("Cold start-up, compiling:", in_new_process(start_up, params, folder), flush=True)
        print("Warm start-up:", in_new_process(start_up, params, folder), flush=True)
        print("One epoch and the measures:", in_new_process(whole_trial, params, folder))


if __name__ == "__main__":
    main()
