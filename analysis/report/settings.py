"""What was searched and what was chosen, as a table and as a paragraph for a paper."""

from collections import defaultdict
from collections.abc import Iterator
from typing import Any

import numpy as np

from analysis.comparison import Comparison
from analysis.comparison.cells import (
    Cell,
    cell_columns,
    cell_names,
    cells_of,
    groups_by,
    has_drawn_parameters,
    tuned_parameters,
)
from analysis.comparison.pairing import draw_numbers
from analysis.diagnostics.best_by_budget import Search
from analysis.diagnostics.ranges import spaces
from analysis.io.values import label
from analysis.ranking import folds_among
from analysis.report.grid import Grid, Row
from analysis.report.rounding import format_mean
from analysis.report.tables import name_of
from analysis.result import Analysis
from analysis.runs.statuses import ENDED
from analysis.spec import Searched
from analysis.wording import counted, listed

_MOST_OUTCOMES = 3
_MOST_DESCRIBED = 60


def chosen(comparison: Comparison) -> list[tuple[Cell, dict[str, str]]]:
    """The settings of each cell's confirming runs. Pooled sweeps may have several for a cell."""
    if not comparison.is_confirmed:
        return []
    groups = groups_by(comparison, cell_columns(comparison))
    searched = comparison.searched.planned
    columns = [c for c in tuned_parameters(comparison, groups) if len(set(c.labels[searched])) > 1]
    found = []
    for cell in cells_of(comparison, groups, comparison.kept.kept):
        settings = defaultdict(list)
        for row in np.flatnonzero(cell.runs):
            settings[tuple(_value(column.values[row]) for column in columns)].append(row)
        for values, rows in settings.items():
            runs = np.isin(np.arange(len(cell.runs)), rows)
            named = {column.name: value for column, value in zip(columns, values, strict=True)}
            found.append((cell._replace(runs=runs), named))
    return found


def _value(value: Any) -> str:
    return label(float(f"{value:.4g}") if isinstance(value, float) and abs(value) < 1e4 else value)


def table(result: Analysis, *, labelled: bool = True) -> Grid:
    """A row for each cell, with its settings and its results on the fresh seeds."""
    comparison, compared = result.comparison, [*filter(None, [result.spec.compare])]
    outcomes, rows, words = list(result.spec.outcomes)[:_MOST_OUTCOMES], [], []
    for cell, settings in chosen(comparison):
        words = [*cell.group.values, *compared]
        means = [format_mean(comparison.columns[name].numbers[cell.runs]) for name in outcomes]
        names = [*cell.group.values.values(), *[cell.arm] * len(compared)]
        rows.append(Row((*names, *settings.values(), *means, str(cell.runs.sum()))))
        header = (
            *words,
            *settings,
            *(name_of(result, name, labelled=labelled) for name in outcomes),
            "n",
        )
    return Grid(header if rows else (), rows, text_columns=len(words))


def paragraph(result: Analysis) -> str:
    """The space, the budget and the chosen settings."""
    search = result.search
    if search is None or not search.parameters:
        return ""
    return " ".join([*_searching(search), *_confirming(result.comparison)])


def _all(phrases: list[str]) -> str:
    return listed(phrases, _MOST_DESCRIBED)


def _from_to(counts: list[int], noun: str) -> str:
    return f"{min(counts):,} to " * (min(counts) < max(counts)) + counted(max(counts), noun)


def _searching(search: Search) -> Iterator[str]:
    comparison, objective = search.comparison, search.objective
    design, origin = comparison.design, comparison.origin
    cells = [*filter(None, [comparison.spec.compare]), *search.groups[0].values]
    how = ""
    if origin.is_run_table and origin.knows_parameters:
        how = " by random search" if has_drawn_parameters(comparison) else " on a grid"
    how = " by adaptive search" if design.adaptive else " by Sobol search" if design.sobol else how
    trials = _from_to([int(cell.runs.sum()) for cell in search.cells], "trial")
    yield (
        f"{f'For each {_all(cells)}, we' if cells else 'We'} ran {trials}{how}"
        f"{', with pruning,' * design.pruning} to {objective.goal} {objective.metric}."
    )
    if repeats := listed(design.average_over):
        yield f"Each ran with every {repeats}, and was scored by the mean."
    ended = np.any([cell.runs for cell in search.cells], axis=0)
    if unscored := int((ended & np.isinf(search.scores)).sum()):
        yield f"Of all {ended.sum():,} trials, {unscored:,} gave no usable score."
    described = defaultdict(list)
    for column in search.parameters:
        for space, _, is_observed in spaces(search, column, ended):
            described[is_observed].append(_space(column.name, space, is_observed))
    if described[False]:
        yield f"The search space was: {'; '.join(described[False])}."
    if described[True]:
        yield f"The values that were tried were: {'; '.join(described[True])}."


def _space(name: str, space: Searched, is_observed: bool) -> str:
    where = _all([f"{key} = {label(value)}" for key, value in space.where.items()])
    values = f"in {{{', '.join(label(value) or 'null' for value in space.values)}}}"
    if not space.values:
        scale = " on a log scale" * (space.log and not is_observed)
        values = f"from {_value(space.low)} to {_value(space.high)}{scale}"
    return f"{name} {values}{f' for {where}' * bool(where)}"


def _confirming(comparison: Comparison) -> Iterator[str]:
    if not (found := chosen(comparison)):
        return
    groups = groups_by(comparison, cell_columns(comparison))
    cells = list(cells_of(comparison, groups, np.isin(comparison.origin.status, ENDED)))
    folds, draws = folds_among(comparison.design.average_over), draw_numbers(comparison.runs)
    counts = [int(c.runs.sum()) if draws is None else len(set(draws[c.runs])) for c in cells]
    seeds = _from_to(counts, "fresh seed") + f" with every {listed(folds)}" * bool(folds)
    same = f", the same for every {comparison.spec.compare}" * comparison.is_paired
    yield (
        f"We then ran {'each' if len(cells) > 1 else 'the'} best setting on {seeds}"
        f"{same}, and report those runs alone."
    )
    settings = [
        ", ".join(f"{name} = {value}" for name, value in values.items() if value)
        + f" for {cell_names(comparison, [cell])}" * (len(found) > 1)
        for cell, values in found[:_MOST_DESCRIBED]
    ]
    rest = f", and {len(found) - len(settings)} more" * (len(found) > len(settings))
    yield f"The chosen settings were: {'; '.join(settings)}{rest}."
    yield "Intervals cover the variation between seeds, given these settings and this data."
