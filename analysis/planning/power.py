"""The draws that each effect needs, as a table and for the terminal."""

import math
from collections.abc import Iterator
from dataclasses import dataclass

import pandas as pd
from rich.console import Console, ConsoleOptions, RenderResult

from analysis.comparing.rows import result_table
from analysis.errors import InputError, nearest_or_all
from analysis.estimators.power import MOST_DRAWS
from analysis.planning.needs import COVERAGE, Unit, need, unit_of
from analysis.presenting.console import as_text, plain_text, text_table
from analysis.presenting.display import name_of
from analysis.presenting.grid import Grid, Row
from analysis.result import Analysis
from analysis.runs.names import find_column
from analysis.runs.values import label
from analysis.wording import counted

_COLUMNS = (
    *("outcome", "level", "effect", "draws_done", "power_now", "draws", "draws_low", "draws_high"),
    *("hours_spent", "hours", "hours_low", "hours_high", "note"),
)
_MEDIUM = 0.5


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
    unit = unit_of(result._inputs)
    rows = [
        need(result, name, arm, size, standardised, target, unit)
        for name in _chosen(result, outcome)
        for arm in result.arms[1:]
    ]
    if all(row["note"] for row in rows):
        raise InputError(f"these runs cannot serve as a pilot: {rows[0]['note']}.")
    table = result_table(rows, _COLUMNS)
    what = f"{size:g} sd" if standardised else f"{size:g}"
    heading = f"{unit.name.title()}s in all to detect a difference of {what} at {target:.0%} power"
    return Power(table, _grid(result, table, unit), heading, " ".join(_legend(result, unit)))


def _chosen(result: Analysis, outcome: str | None) -> list[str]:
    names = list(result.spec.outcomes)
    if len(result.arms) < 2 or not names:
        raise InputError(
            "power is that of a comparison. Name a column with two or more values under "
            "`analysis.compare`, and a result under `analysis.outcomes`."
        )
    if outcome is None:
        return names
    place = find_column(result.runs, outcome)
    same = [name for name in names if place is not None and find_column(result.runs, name) == place]
    if not same:
        raise InputError(f"`{outcome}` is not among the outcomes.{nearest_or_all(outcome, names)}")
    return same


def _grid(result: Analysis, table: pd.DataFrame, unit: Unit) -> Grid:
    kinds = ["draws", "hours"] if result.design.seconds_per_run else ["draws"]
    rows = []
    for row in table[table["note"] == ""].to_dict("records"):
        name = name_of(result, row["outcome"], label(row["level"]), labelled=False)
        needs = [
            f"{_amount(row[k])} ({_amount(row[f'{k}_low'])}–{_amount(row[f'{k}_high'])})"
            for k in kinds
        ]
        rows.append(Row((name, f"{row['effect']:.3g}", f"{row['power_now']:.0%}", *needs)))
    return Grid(("outcome", "effect", "power now", f"{unit.name}s", *kinds[1:]), rows)


def _amount(value: float) -> str:
    if math.isinf(value):
        return f">{MOST_DRAWS:.0e}"
    return f"{value:,.0f}" if value >= 10 else f"{value:.2g}"


def _legend(result: Analysis, unit: Unit) -> Iterator[str]:
    yield f"The {COVERAGE:.0%} range in brackets allows for the pilot's own uncertainty."
    each = f" of {counted(round(unit.runs), 'run')}" if unit.name != "run" else ""
    yield (
        f"The {counted(round(unit.done), unit.name)}{each} so far count, and later runs are taken "
        "to be lost at the same rate."
    )
    if seconds := result.design.seconds_per_run:
        yield (
            f"Hours are at {_amount(seconds)} s a run, one at a time, and include the "
            f"{_amount(unit.done * unit.runs * seconds / 3600)} h spent so far."
        )
    if result._inputs.origin.is_run_table:
        yield "To extend the sweep, raise `samples`."
    if result.design.adaptive or result.design.pruning:
        yield "Adaptive search or pruning was used, so these figures are rough."
