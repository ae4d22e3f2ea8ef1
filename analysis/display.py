"""The results as tables of text, which the terminal and the report both show."""

import math
from collections import Counter, defaultdict
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from analysis.estimators.sizes import mean_and_sd
from analysis.regression import ALPHA, Effect
from analysis.result import Analysis
from analysis.rounding import p_value, rounded
from analysis.values import label

_EFFECT_HEADINGS = ("effect", "95% interval", "p")


@dataclass(frozen=True)
class Row:
    cells: tuple[str, ...]
    clear: bool = False  # its interval leaves out zero
    nested: bool = False  # it belongs to the row above


@dataclass(frozen=True)
class Grid:
    """The first `text_columns` columns hold words, and the rest numbers."""

    header: tuple[str, ...]
    rows: list[Row]
    text_columns: int = 1
    groups: tuple[tuple[str, int], ...] = ()  # headings above the header, each with its span

    def columns(self, *places: int) -> "Grid":
        rows = [replace(row, cells=tuple(row.cells[at] for at in places)) for row in self.rows]
        return Grid(tuple(self.header[at] for at in places), rows)


def name_of(result: Analysis, outcome: str, arm: str | None = None) -> str:
    """What the report calls an outcome, or one of its effects."""
    name = result.spec.outcomes[outcome].label or outcome
    return f"{name}: {arm}" if arm is not None and len(result.arms) > 2 else name


def rows_of(table: pd.DataFrame, outcome: str, arm: str) -> pd.DataFrame:
    rows = table[table["outcome"] == outcome]
    return rows[np.array([label(level) == arm for level in rows["level"]], dtype=bool)]


def effects_by_arm(result: Analysis, outcome: str) -> dict[str, Effect]:
    """By the test that fits the design."""
    rows = result.effects[result.effects["outcome"] == outcome].to_dict("records")
    effects = {}
    for row in rows:
        end = "" if math.isnan(row["p_paired"]) else "_paired"
        se, low, high, p = (row[name + end] for name in ("se", "ci_low", "ci_high", "p"))
        effects[label(row["level"])] = Effect(row["estimate"], se, low, high, p, note=row["note"])
    return effects


def side_by_side(result: Analysis) -> Grid:
    """A row for each outcome and a column for each arm. For at most two arms."""
    rows = []
    for outcome, samples in result.samples.items():
        effects = list(effects_by_arm(result, outcome).values())
        cells = [outcome, *map(format_mean, samples.values())]
        cells += effect_cells(effects[0]) if effects else ()
        cells.append(str(sum(map(len, samples.values()))))
        rows.append(Row(tuple(cells), clear=any(effect.p < ALPHA for effect in effects)))
    compared = _EFFECT_HEADINGS if len(result.arms) > 1 else ()
    return Grid(("outcome", *result.arms, *compared, "n"), rows)


def stacked(result: Analysis) -> Grid:
    """A row for each arm under each outcome: narrower, and for any number of arms."""
    compared = _EFFECT_HEADINGS if len(result.arms) > 1 else ()
    rows = []
    for outcome, samples in result.samples.items():
        rows.append(Row((outcome, *[""] * (len(compared) + 2))))
        effects = effects_by_arm(result, outcome)
        for arm, values in samples.items():
            effect = effects.get(arm)
            numbers = effect_cells(effect) if effect else [""] * len(compared)
            cells = (arm, format_mean(values), *numbers, str(len(values)))
            rows.append(Row(cells, clear=effect is not None and effect.p < ALPHA, nested=True))
    return Grid(("outcome", "mean ± sd", *compared, "n"), rows)


def dropped(result: Analysis) -> Grid:
    """How many runs each reason dropped, and from which outcomes."""
    excluded = result.excluded
    arms_of: defaultdict[tuple[str, str], list[str]] = defaultdict(list)
    for outcome, reason, level in excluded[["outcome", "reason", "level"]].to_numpy():
        arms_of[label(outcome), reason].append(label(level))
    # Outcomes that share a control lose the same runs, and get one row.
    outcomes_of: defaultdict[tuple[str, tuple[str, ...]], list[str]] = defaultdict(list)
    for (outcome, reason), levels in arms_of.items():
        outcomes_of[reason, tuple(levels)].append(outcome or "every outcome")
    arms = result.arms if 2 <= len(result.arms) <= 4 else ()
    rows = []
    for (reason, lost), outcomes in outcomes_of.items():
        counts = Counter(lost)
        by_arm = [str(counts[arm]) for arm in arms]
        named = ", ".join(outcomes) if len(outcomes) <= 3 else f"{len(outcomes)} outcomes"
        rows.append(Row((reason, named, *by_arm, str(len(lost)))))
    return Grid(("why dropped", "from", *arms, "runs"), rows, text_columns=2)


def format_mean(values: ArrayLike) -> str:
    """Mean ± sd as the report writes it, to two significant digits of the sd.

    Values that are missing or infinite are left out.

    >>> format_mean([5, 7, None])
    '6.0 ± 1.4'
    """
    numbers = np.asarray(values, dtype=np.float64)
    mean, sd = mean_and_sd(numbers[np.isfinite(numbers)])
    return " ± ".join(filter(None, [rounded(mean, sd), rounded(sd, sd)]))


def effect_cells(effect: Effect) -> tuple[str, str, str]:
    if effect.note:
        return "", "", ""
    estimate, low, high = (
        rounded(value, effect.se) for value in (effect.estimate, effect.ci_low, effect.ci_high)
    )
    return estimate, f"[{low}, {high}]", p_value(effect.p)
