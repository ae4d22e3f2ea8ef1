"""Blackbird's language matrices as a study: the functions that `sweep` calls.

Planning a sweep imports this module, so torch and pandas are imported only where they are needed.
"""

import hashlib
from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING

from blm.params import Params
from sweep.study import DataInfo, Trial

if TYPE_CHECKING:
    from pandas import DataFrame

    from analysis import Section

__all__ = [
    "CLASS_PARAMS",
    "GPU_MEMORY",
    "GPU_SHARE",
    "describe_data",
    "measure",
    "prepare",
    "report",
    "train",
]

GPU_MEMORY = 2
"""In GB, with the sentences' vectors. The encoder's work is done before any trial starts."""
GPU_SHARE = 0.25
"""What `gpu: auto` gives one trial if the size of the cards is not known."""
CLASS_PARAMS = ("model",)
"""A class that these name counts in the code version."""


def describe_data(params: Params) -> DataInfo:
    """One checksum of the matrices and of the models that they pass through."""
    from blm.embedding.pretrained import fingerprint
    from blm.sources import source_checksum

    models = filter(None, [params.encoder, params.fill_mask])
    parts = [source_checksum(params), *map(fingerprint, models)]
    return DataInfo(hashlib.sha256(" ".join(parts).encode()).hexdigest())


def prepare(all_params: list[Params], dir: Path) -> None:
    """Embed each distinct sentence once, and store every split as rows of that table."""
    from blm.preparation import prepare_tasks

    prepare_tasks(all_params, dir)


def train(params: Params, trial: Trial) -> dict[str, float]:
    """Train the model, and keep the weights of the best epoch in `trial.dir`."""
    from blm.vib.training import train_model

    return train_model(params, trial)


def measure(params: Params, trial: Trial) -> dict[str, float]:
    """Accuracy, errors and the VIB's KL and ablations on the test set, beside the baselines."""
    from blm.vib.measures import measure_model

    return measure_model(params, trial)


def report(runs: "DataFrame", files: Callable[[str], Path]) -> list["Section"]:
    """The baselines, the β × z maps, and the paper's figures for the kept runs."""
    from blm.report import blm_sections

    return blm_sections(runs, files)
