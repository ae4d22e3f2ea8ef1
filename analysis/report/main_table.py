"""A paper's main table: a row for each arm, and a column for each task, or else each outcome."""

import math
from collections.abc import Iterator, Mapping
from typing import NamedTuple

from analysis.estimators.effect_sizes import mean_and_sd
from analysis.ranking import folds_among
from analysis.report import task_text
from analysis.report.grid import Grid, Row
from analysis.report.rounding import alike
from analysis.report.tables import ARROWS, name_of
from analysis.result import Analysis
from analysis.scores import Scores, arms_in_order, has_controls
from analysis.wording import counted, listed

_MOST_TASKS = 30
_BOLD = (
    "Bold marks the best in each column, and those not clearly worse than it (two-sided t-test, "
    "p ≥ 0.05)."
)
_LOST = "† Includes runs that failed or have no usable value, scored as the worst of any run."


class _Column(NamedTuple):
    heading: str
    cells: Mapping[str, str]
    bold: set[str]


def main_tables(result: Analysis) -> Iterator[tuple[str, Grid, str]]:
    """Each with its outcome's name and its caption. With tasks, every outcome has its own."""
    if result.spec.by:
        yield from (_over_tasks(result, name) for name in result.scores)
    elif scores := [tasks[""] for tasks in result.scores.values()]:
        columns = [_column(_heading(result, each.name), each) for each in scores]
        yield "", _grid(result, columns), _caption(result, "Mean", scores, columns)


def _over_tasks(result: Analysis, name: str) -> tuple[str, Grid, str]:
    tasks, across = result.scores[name], result.across.get(name)
    shown = dict(list(tasks.items())[:_MOST_TASKS])
    columns = [_column(task, scores) for task, scores in shown.items()]
    more = f" These are the first {len(shown)} of {len(tasks)} tasks." * (len(shown) < len(tasks))
    if across:
        cells = {arm: task_text.with_interval(across, arm) for arm in across.arms}
        columns.append(_Column("IQM", cells, across.not_clearly_worse()))
        more += (
            f" IQM is the interquartile mean over {len(across.tasks)} tasks"
            f"{', with its 95% interval' * any('[' in cell for cell in cells.values())}. "
            f"{task_text.scaling(across)}"
        )
    what = f"{_heading(result, name)} by {listed(result.spec.by)}: mean"
    caption = _caption(result, what, [*tasks.values()], columns)
    return name_of(result, name), _grid(result, columns), caption + more


def _heading(result: Analysis, name: str) -> str:
    return name_of(result, name) + ARROWS[result.spec.outcomes[name].goal]


def _column(heading: str, scores: Scores) -> _Column:
    found = {arm: mean_and_sd(values) for arm, values in scores.arms.items()}
    show = alike([mean for mean, _ in found.values()], [sd for _, sd in found.values()])
    cells = {
        arm: show(mean) + f" ± {show(sd)}" * math.isfinite(sd) + "†" * (arm in scores.lost)
        for arm, (mean, sd) in found.items()
    }
    return _Column(heading, cells, scores.not_clearly_worse())


def _grid(result: Analysis, columns: list[_Column]) -> Grid:
    rows = []
    for arm in arms_in_order(result.comparison):
        cells = (result.spec.label_of(arm) or arm, *(c.cells.get(arm, "–") for c in columns))
        rows.append(Row(cells, bold=tuple(at for at, c in enumerate(columns, 1) if arm in c.bold)))
    return Grid((str(result.spec.compare), *(column.heading for column in columns)), rows)


def _caption(result: Analysis, what: str, scores: list[Scores], columns: list[_Column]) -> str:
    comparison, outcomes = result.comparison, result.spec.outcomes
    names, bold = [each.name for each in scores], [bool(column.bold) for column in columns]
    has_left_out = any(comparison.lost[name].any() and not outcomes[name].goal for name in names)
    said = {
        f"{what} ± sd over {_runs(result, scores)}.": True,
        _BOLD: any(bold),
        "A column without bold was not tested.": any(bold) and not all(bold),
        _LOST: any(each.lost for each in scores),
        "Outcomes without an arrow leave out runs that failed or have no value.": has_left_out,
        "No controls are applied.": any(has_controls(comparison, name) for name in names),
        "Some columns use only the runs above a median.": any(
            outcomes[n].above_median for n in names
        ),
    }
    return " ".join(sentence for sentence, holds in said.items() if holds)


def _runs(result: Analysis, scores: list[Scores]) -> str:
    """As in `5 seeds`. Runs that differ in their settings too are not called seeds."""
    comparison, repeats = result.comparison, result.design.average_over
    varied = {column.name for column in comparison.varying_parameters(with_factor=False)}
    unit = "seed" if comparison.is_confirmed or varied <= {*result.spec.by, *repeats} else "run"
    rest = " at the tuned settings" * comparison.is_confirmed
    if comparison.pairing and comparison.pairing.inflation > 1:
        unit = "fold"
    elif comparison.pairing and (folds := folds_among(repeats)):
        rest += f", each averaged over {listed(folds)}"
    counts = [len(values) for each in scores for values in each.arms.values()]
    return f"{min(counts):,} to " * (min(counts) < max(counts)) + counted(max(counts), unit) + rest
