"""The runs, grouped so that no mean mixes two tasks, models or losses."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from analysis import finite_numbers, format_mean
from blm.labels import meanings
from blm.params import LAST_MEAN, VIB, Params, TaskParams

PAPER_ACCURACY = 0.842

_SETTINGS = [n for n in Params.model_fields if n not in ("beta", "z", "split_seed", "save_every")]
_PLAIN = ("variant", "model", "loss")  # their values need no name
_IMPLIED = {"model": VIB, **LAST_MEAN._asdict()}  # by the runs of version 0.1, which lack them
_MOST_LEVELS = 6
_RANGES = 4


@dataclass(frozen=True)
class Condition:
    """The runs that differ only in β, z, their seeds and numbers that were drawn at random.

    Their `beta` and `z` are ordered categories, with text for names. Only the VIB has them.
    """

    name: str
    runs: pd.DataFrame

    @property
    def is_vib(self) -> bool:
        return bool(self.runs["model"].iloc[0] == VIB)

    @cached_property
    def is_agreement(self) -> bool:
        """Whether the wrong answers are those of the paper's task, as told by their labels."""
        errors = self.runs.filter(regex="^error_").dropna(axis=1, how="all")
        labels = [name.removeprefix("error_") for name in errors.columns]
        return bool(labels) and all(meaning.rules for meaning in meanings(labels).values())

    @cached_property
    def cells(self) -> dict[tuple[str, str], pd.DataFrame]:
        groups = self.runs.groupby(["beta", "z"], observed=True)
        return {(str(beta), str(z)): runs for (beta, z), runs in groups}

    @cached_property
    def best_cell(self) -> tuple[str, str]:
        """Chosen on validation data, so that its test accuracy is not flattered."""
        scores = finite_numbers(self.runs, "validation_accuracy").fillna(0)
        return max(self.cells, key=lambda at: scores.loc[self.cells[at].index].mean())

    @property
    def best(self) -> pd.DataFrame:
        return self.cells[self.best_cell] if self.is_vib else self.runs

    def levels(self, column: str) -> list[str]:
        return list(self.runs[column].cat.remove_unused_categories().cat.categories)


def conditions_of(runs: pd.DataFrame) -> list[Condition]:
    runs = runs.reset_index(drop=True)
    runs = runs.assign(**{n: runs[n].fillna(v) if n in runs else v for n, v in _IMPLIED.items()})
    is_vib = runs["model"] == VIB
    latent = {name: finite_numbers(runs, name).where(is_vib) for name in ("beta", "z")}
    runs = runs.assign(accuracy=finite_numbers(runs, "accuracy"), **latent)
    runs = runs[runs["accuracy"].notna() & (runs[[*latent]].notna().all(axis=1) | ~is_vib)]
    if runs.empty:
        return []
    runs = runs.assign(latent_size=runs["z"], beta=_levels(runs["beta"]), z=_levels(runs["z"]))
    # Where each split has its own winner, the best of those would only be the easiest split.
    are_winners = "stage" in runs and (runs["stage"] == "confirm").all()
    settings = [*_SETTINGS, "split_seed"] if are_winners else _SETTINGS
    parts = [runs[name].map(_naming(name)) for name in settings if _separates(runs, name)]
    names = [", ".join(each) for each in zip(*parts, strict=True)] or ["This sweep"] * len(runs)
    groups = runs.groupby(np.array(names), sort=False)
    return [Condition(str(name), own) for name, own in groups]


def percent(runs: pd.DataFrame, share: str) -> str:
    return format_mean(100 * finite_numbers(runs, share), decimals=1)


def _separates(runs: pd.DataFrame, name: str) -> bool:
    if name not in runs or (texts := runs[name].map(str)).nunique() < 2:
        return False
    if finite_numbers(runs, name).isna().any() or pd.api.types.is_bool_dtype(runs[name]):
        return True
    if "draw" not in runs:
        return texts.nunique() <= _MOST_LEVELS
    # A grid's values differ within a draw. So do a search's, but those do not repeat.
    is_gridded = (texts.groupby(runs["draw"]).nunique() > 1).any()
    repeats = texts.nunique() <= max(_MOST_LEVELS, len(runs) // 2)
    return bool(is_gridded and (repeats or name in TaskParams.model_fields))


def _naming(name: str) -> Callable[[Any], str]:
    def named(value: Any) -> str:
        if isinstance(value, list | tuple):
            value = " + ".join(map(str, value))
        text = "none" if pd.isna(value) else f"{value:g}" if type(value) is float else str(value)
        if name in _PLAIN:
            return text
        return f"{text} {name}" if name in ("answers", "split") else f"{name} = {text}"

    return named


def _levels(values: "pd.Series[float]") -> "pd.Series[Any]":
    """A grid's own values, or ranges with equally many runs where there are too many."""
    groups = values
    if values.nunique() > _MOST_LEVELS + 2:
        groups = pd.qcut(values, _RANGES, labels=False, duplicates="drop")
    names = {
        key: f"{own.min():g}" if own.nunique() == 1 else f"{own.min():.3g}–{own.max():.3g}"
        for key, own in values.groupby(groups)
    }
    return groups.map(names).astype(pd.CategoricalDtype(list(dict.fromkeys(names.values())), True))
