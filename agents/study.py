"""The game as a study: the functions that `sweep` calls.

Planning a sweep imports this module, so torch and pandas are imported only where they are needed.
"""

from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING, Any

from agents.data import corpus, prepared
from agents.data.events import split_events
from agents.data.protoroles import PROTOROLES
from agents.params import Params
from sweep.study import DataInfo, Trial

if TYPE_CHECKING:
    from pandas import DataFrame

    from analysis import Section

__all__ = [
    "CLASS_PARAMS",
    "GPU_MEMORY",
    "GPU_SHARE",
    "PROTOROLES",
    "describe_data",
    "measure",
    "prepare",
    "report",
    "resolve",
    "train",
]

CLASS_PARAMS = ("arch",)
GPU_MEMORY = 1.5
"""In GB. A trial of the paper's sweep takes about 1.15, and cannot keep a card busy."""
GPU_SHARE = 0.25
"""What `gpu: auto` gives one trial if the size of the cards is not known."""


class CheckedParams(Params):
    """Planning builds these for each trial, and so refuses a user's `arch` that does not fit."""

    def __post_init__(self) -> None:
        super().__post_init__()
        if ":" in self.arch:
            from agents.model.choice import load_architecture

            load_architecture(self.arch, self.width)


def resolve(params: dict[str, Any]) -> dict[str, Any]:
    """Settle `corpus: auto`, so that real and generated runs never share a key."""
    if isinstance(name := params.get("corpus"), str):
        return {**params, "corpus": corpus.settle(name)}
    return params


def describe_data(params: Params) -> DataInfo:
    """The corpus's checksum, with a note if it is generated."""
    return corpus.describe(params.corpus)


def prepare(all_params: list[Params], dir: Path) -> None:
    """Parse each corpus once, and refuse a split that it is too small for."""
    for name in dict.fromkeys(params.corpus for params in all_params):
        events = corpus.read(name)
        for shares in {params.split for params in all_params if params.corpus == name}:
            split_events(events, shares, seed=0)  # The sizes do not depend on the seed.
        prepared.write_events(dir, name, events)


def train(params: CheckedParams, trial: Trial) -> dict[str, float | str]:
    """Train a speaker and a listener, and keep their best weights in `trial.dir`."""
    from agents.training import train_agents

    return train_agents(params, trial)


def measure(params: Params, trial: Trial) -> dict[str, float | str | None]:
    """Compute the paper's measures from the best weights, and keep the test messages."""
    from agents.measures import measure_agents

    return measure_agents(params, trial)


def report(runs: "DataFrame", files: Callable[[str], Path]) -> list["Section"]:
    """The paper's tables and figures for the kept runs, and a browser of their messages."""
    from agents.report import game_sections

    return game_sections(runs, files)
