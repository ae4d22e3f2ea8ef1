"""How many draws each effect needs and what they cost, with the runs so far as a pilot.

Not named `power`: once imported, such a module would hide the function `analysis.power`.
"""

import math
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from rich.console import Console, ConsoleOptions, RenderResult

from analysis.comparison import Comparison
from analysis.comparison.effects import result_table
from analysis.comparison.pairing import draw_numbers
from analysis.comparison.regression import ALPHA
from analysis.errors import InputError, nearest_or_all
from analysis.estimators.effect_sizes import pooled_sd
from analysis.estimators.power import (
    MOST_DRAWS,
    Pilot,
    draws_needed,
    plausible_pilots,
    power_at,
    with_looks,
)
from analysis.io.values import label
from analysis.report.grid import Grid, Row
from analysis.report.tables import name_of
from analysis.report.terminal import as_text, plain_text, text_table
from analysis.result import Analysis
from analysis.runs.columns import names_of_column
from analysis.runs.statuses import ENDED
from analysis.wording import counted

_COLUMNS = (
    *("outcome", "level", "effect", "draws_done", "power_now", "draws", "draws_low", "draws_high"),
    *("hours_spent", "hours", "hours_low", "hours_high", "note"),
    *("draws_expected", "power_with_stop"),
)
_MEDIUM = 0.5
_COVERAGE = 0.9
"""Of the range that allows for the pilot's own uncertainty."""


class _Unit(NamedTuple):
    """What a larger sweep has more of."""

    name: str
    runs: float  # in each
    done: float


@dataclass(frozen=True, eq=False)
class Power:
    """The result of `power`, which prints as a table. `table` has a row for each effect."""

    table: pd.DataFrame
    _grid: Grid
    _heading: str
    _legend: str

    def __str__(self) -> str:
        return as_text(self)

    def __rich_console__(self, console: Console, options: ConsoleOptions) -> RenderResult:
        yield plain_text(self._heading, options, "bold")
        yield text_table(self._grid, options)
        yield plain_text(self._legend, options, "dim")
        for row in self.table[self.table["note"] != ""].to_dict("records"):
            note = f"{row['outcome']}, {label(row['level'])}: {row['note']}."
            yield plain_text(note, options, "yellow")


def power(
    result: Analysis,
    effect: float | None = None,
    *,
    outcome: str | None = None,
    standardised: bool = False,
    target: float = 0.8,
) -> Power:
    """The draws in all, lost runs included, at which the design's test finds `effect` at p < 0.05.

    Args:
        effect: In the outcome's units, or in standard deviations within the arms if
            `standardised`. By default, half a standard deviation.
        outcome: By default, each.
        target: The power to reach.
    """
    if effect is not None and not 0 < abs(effect) < math.inf:
        raise InputError(f"the effect cannot be {effect:g}. Give the smallest that would matter.")
    if not 0.05 < target < 1:
        raise InputError(f"the power cannot be {target:g}. Give a share above 0.05, such as 0.8.")
    size, standardised = (_MEDIUM, True) if effect is None else (abs(effect), standardised)
    unit = _unit_of(result.comparison)
    rows = [
        _row(result, name, arm, size, standardised, target, unit)
        for name in _chosen(result, outcome)
        for arm in result.arms[1:]
    ]
    if all(row["note"] for row in rows):
        raise InputError(f"these runs cannot serve as a pilot: {rows[0]['note']}.")
    table = result_table(rows, _COLUMNS)
    what = f"{size:g} sd" if standardised else f"{size:g}"
    heading = f"{unit.name.title()}s in all to detect a difference of {what} at {target:.0%} power"
    legend = " ".join([*_legend(result, unit), *_with_stop(result, table)])
    return Power(table, _grid(result, table, unit), heading, legend)


def _chosen(result: Analysis, outcome: str | None) -> list[str]:
    names = list(result.spec.outcomes)
    if len(result.arms) < 2 or not names:
        raise InputError(
            "power is that of a comparison. Name a column with two or more values under "
            "`analysis.compare`, and a result under `analysis.outcomes`."
        )
    if outcome is None:
        return names
    if not (same := names_of_column(result.runs, outcome, names)):
        raise InputError(f"`{outcome}` is not among the outcomes.{nearest_or_all(outcome, names)}")
    return same


def _grid(result: Analysis, table: pd.DataFrame, unit: _Unit) -> Grid:
    kinds = ["draws", "hours"] if result.comparison.design.seconds_per_run else ["draws"]
    rows = []
    for row in table[table["note"] == ""].to_dict("records"):
        name = name_of(result, row["outcome"], label(row["level"]), labelled=False)
        amounts = [
            f"{_amount(row[k])} ({_amount(row[f'{k}_low'])}–{_amount(row[f'{k}_high'])})"
            for k in kinds
        ]
        rows.append(Row((name, f"{row['effect']:.3g}", f"{row['power_now']:.0%}", *amounts)))
    return Grid(("outcome", "effect", "power now", f"{unit.name}s", *kinds[1:]), rows)


def _amount(value: float) -> str:
    if math.isinf(value):
        return f">{MOST_DRAWS:.0e}"
    return f"{value:,.0f}" if value >= 10 else f"{value:.2g}"


def _legend(result: Analysis, unit: _Unit) -> Iterator[str]:
    yield f"The {_COVERAGE:.0%} range in brackets allows for the pilot's own uncertainty."
    each = f" of {counted(round(unit.runs), 'run')}" if unit.name != "run" else ""
    yield (
        f"The {counted(round(unit.done), unit.name)}{each} so far count, and later runs are taken "
        "to be lost at the same rate."
    )
    if seconds := result.comparison.design.seconds_per_run:
        yield (
            f"Hours are at {_amount(seconds)} s a run, one at a time, and include the "
            f"{_amount(unit.done * unit.runs * seconds / 3600)} h spent so far."
        )
    if result.comparison.origin.is_run_table:
        key = "confirm.samples" if result.comparison.is_confirmed else "samples"
        yield f"To extend the sweep, raise `{key}`."


def _with_stop(result: Analysis, table: pd.DataFrame) -> Iterator[str]:
    for row in table.dropna(subset="draws_expected").to_dict("records"):
        name = name_of(result, row["outcome"], label(row["level"]), labelled=False)
        yield (
            f"Under `stop`, such a difference in {name} would take {row['draws_expected']:.0f} "
            f"draws on average, and be found {row['power_with_stop']:.0%} of the time."
        )


def _unit_of(comparison: Comparison) -> _Unit:
    ended = np.isin(comparison.origin.status, ENDED) & comparison.planned
    if (draws := draw_numbers(comparison.runs)) is not None:
        draws = draws[comparison.planned]
        name, runs = "draw", len(draws) / max(len(np.unique(draws)), 1)
    elif comparison.pairing:
        name, runs = "pair", ended.sum() / max(len(np.unique(comparison.pairing.groups[ended])), 1)
    else:
        name, runs = "run", 1
    return _Unit(name, runs, float(ended.sum() / (runs or 1)))


def _row(
    result: Analysis, name: str, arm: str, size: float, in_sd: bool, target: float, unit: _Unit
) -> dict[str, Any]:
    # Not HC3, which overstates a small pilot's error. With lone runs as clusters, CR2 is HC2.
    found = result.comparison.fits[name].cr2(arm)
    row = {"outcome": name, "level": result.comparison.levels[arm], "note": found.note}
    if found.note:
        return row
    samples = result.samples[name]
    effect = size * (pooled_sd(samples[arm], samples[result.arms[0]]) if in_sd else 1)
    pilot = Pilot(unit.done, found.se, found.df)
    hours = unit.runs * (result.comparison.design.seconds_per_run or math.nan) / 3600
    row |= {
        "effect": effect,
        "draws_done": unit.done,
        "power_now": power_at(pilot, effect, unit.done),
        "hours_spent": unit.done * hours,
    }
    if (rule := result.comparison.design.stop) and names_of_column(
        result.runs, rule.outcome, [name]
    ):
        alpha = ALPHA / (len(result.arms) - 1)
        row["draws_expected"], row["power_with_stop"] = with_looks(
            pilot, effect, rule.planned, alpha
        )
    cases = zip(("", "_low", "_high"), (pilot, *plausible_pilots(pilot, _COVERAGE)), strict=True)
    for end, case in cases:
        draws = draws_needed(case, effect, target)
        row |= {f"draws{end}": draws, f"hours{end}": draws * hours}
    return row
