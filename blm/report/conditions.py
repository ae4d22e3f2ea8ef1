"""The runs, grouped so that no mean mixes two tasks or two losses."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from analysis import finite_numbers, format_mean
from blm.params import Params

PAPER_ACCURACY = 0.842

_SETTINGS = [n for n in Params.model_fields if n not in ("beta", "z", "split_seed", "save_every")]
_PLAIN = ("variant", "loss")  # their values need no name
_MOST_LEVELS = 6
_RANGES = 4


@dataclass(frozen=True)
class Condition:
    """The runs that differ only in β, z, their seeds and numbers that were drawn at random.

    Their `beta` and `z` are ordered categories, with text for names.
    """

    name: str
    runs: pd.DataFrame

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
        return self.cells[self.best_cell]

    def levels(self, column: str) -> list[str]:
        return list(self.runs[column].cat.remove_unused_categories().cat.categories)


def conditions_of(runs: pd.DataFrame) -> list[Condition]:
    runs = runs.reset_index(drop=True)
    runs = runs.assign(**{name: finite_numbers(runs, name) for name in ("accuracy", "beta", "z")})
    runs = runs.dropna(subset=["accuracy", "beta", "z"])
    if runs.empty:
        return []
    runs = runs.assign(latent_size=runs["z"], beta=_levels(runs["beta"]), z=_levels(runs["z"]))
    parts = [runs[name].map(_naming(name)) for name in _SETTINGS if _separates(runs, name)]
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
    return bool(is_gridded and texts.nunique() <= max(_MOST_LEVELS, len(runs) // 2))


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
