"""The CPU time of a trial's measures, for the sweep's smallest and largest models.

    python -m benchmarks.measures

Untrained agents fill every message, so their concatenations have the full 16 symbols: the worst
case. Each time is that of a new process, and includes the imports that only the measures need.

On the machine of docs/performance.md, FA 1/200 takes 9.6 CPU-seconds and OC 3/400 takes 9.9.
"""

import tempfile
import time
from pathlib import Path

from agents import study
from agents.data import corpus
from agents.study import CheckedParams
from benchmarks.game_trial import in_new_process
from benchmarks.local_trial import LocalTrial

TARGET_SECONDS = 30


def measure_once(params: CheckedParams, folder: Path) -> float:
    import torch

    from agents.evaluation import evaluate
    from agents.model.game import Game
    from agents.training import WEIGHTS, load_splits

    torch.set_num_threads(1)
    torch.manual_seed(0)
    trial = LocalTrial(folder, folder)
    splits = load_splits(params, trial)
    game = Game(params, splits.relations)
    torch.save(game.state_dict(), folder / WEIGHTS)
    evaluate(game, splits.validation)  # Training would have loaded the kernels.
    start = time.process_time()
    study.measure(params, trial)
    return time.process_time() - start


def main() -> None:
    name = corpus.settle("auto")
    print(f"Corpus: {name}. Target: {TARGET_SECONDS} CPU-seconds for the largest model.")
    with tempfile.TemporaryDirectory() as folder:
        study.prepare([CheckedParams(corpus=name)], Path(folder))
        for params in (
            CheckedParams("OC", 1, 1, feedforward=200, corpus=name),
            CheckedParams("FA", 1, 1, feedforward=200, corpus=name),
            CheckedParams("OC", 3, 3, feedforward=400, corpus=name),
            CheckedParams("FA", 3, 3, feedforward=400, corpus=name),
        ):
            seconds = in_new_process(measure_once, params, Path(folder))
            size = f"{params.speaker_layers}/{params.feedforward}"
            print(f"{params.arch} {size}: {seconds:.1f} CPU-seconds", flush=True)


if __name__ == "__main__":
    main()
