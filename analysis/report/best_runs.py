"""The best runs and the parameters that matter most, as the terminal and the report show them."""

from dataclasses import replace

import numpy as np
import pandas as pd

from analysis.arrays import Clusters
from analysis.comparison.cells import cell_columns, cells_of, groups_by
from analysis.comparison.regression import ALPHA
from analysis.diagnostics.parameters import best_rows, ranking
from analysis.report.grid import Grid, as_grid
from analysis.report.names import run_names
from analysis.report.tables import name_of
from analysis.result import Analysis
from analysis.wording import listed

_WORTH_NAMING = 0.1


def is_wanted(result: Analysis) -> bool:
    """A comparison is about typical runs, unless the sweep sought the best."""
    is_search = result.spec.compare is None or result.design.objective is not None
    return is_search and len(result.best) > 0


def has_best(result: Analysis) -> bool:
    """Whether it is known which way is better. If not, both ends are shown."""
    by = ranking(result.comparison)
    return bool(by and by.goal)


def heading(result: Analysis) -> str:
    by = ranking(result.comparison)
    assert by is not None
    end = {"minimize": "lowest", "maximize": "highest", None: "lowest and the highest"}[by.goal]
    hint = " (set `objective` to rank them otherwise)" if by.is_assumed else ""
    if by.goal is None:
        hint = ". Its name does not tell which is better: set `objective` to say"
    runs = "search runs" if result.comparison.is_confirmed else "runs"
    cells = [*_split_by(result), *filter(None, [result.spec.compare])]
    each = f" for each {listed(cells)}" * bool(_split_by(result))
    return f"The {runs} with the {end} {name_of(result, by.outcome)}{each}{hint}."


def _split_by(result: Analysis) -> list[str]:
    """An easy data set would otherwise fill the table."""
    comparison = result.comparison
    return cell_columns(comparison) if comparison.is_confirmed else result.spec.by


def table(result: Analysis, count: int, each: int) -> Grid:
    """The best `count`, or `each` of every cell. The parameters that matter most come first."""
    best, search, names = _named(result), result.comparison.searched, _split_by(result)
    key, outcome = best.columns[:2]
    order = dict.fromkeys([key, outcome, *by_importance(result, outcome, list(best.columns))])
    if not names:
        first = _ends(result, np.arange(len(best)), count)
        return replace(as_grid(best.iloc[first][list(order)]), text_columns=1)
    by, groups = ranking(search), groups_by(search, names)
    assert by is not None
    rows = best_rows(search, by)
    labels, places = [], []
    for cell in cells_of(search, groups, search.kept.kept):
        for place in _ends(result, np.flatnonzero(cell.runs[rows]), each):
            labels.append([*cell.group.values.values(), cell.arm])
            places.append(place)
    cells = [*names, *filter(None, [result.spec.compare])]
    index = pd.MultiIndex.from_tuples([tuple(row[: len(cells)]) for row in labels], names=cells)
    shown = best.iloc[places][[name for name in order if name not in cells]].set_axis(index)
    return replace(as_grid(shown), text_columns=len(cells) + 1)


def _ends(result: Analysis, places: Clusters, count: int) -> Clusters:
    if has_best(result):
        return places[:count]
    half = max(count // 2, 1)
    return np.union1d(places[:half], places[-half:])


def by_importance(result: Analysis, outcome: str, names: list[str]) -> list[str]:
    """`names`, with the parameters that matter most to `outcome` first."""
    ranked = result.importance["parameter"][result.importance["outcome"] == outcome]
    return list(dict.fromkeys([*(name for name in ranked if name in names), *names]))


def _named(result: Analysis) -> pd.DataFrame:
    """`best`, with the runs' names in place of their keys."""
    best, by = result.best, ranking(result.comparison.searched)
    assert by is not None
    names = run_names(result.comparison)[best_rows(result.comparison.searched, by)]
    key = best.columns[0]
    return best.assign(**{key: names}).rename(columns={} if "run" in best else {key: "run"})


def most_important(result: Analysis) -> str:
    """For the outcome that runs are ranked by."""
    by = ranking(result.comparison)
    rows = result.importance[result.importance["outcome"] == (by and by.outcome)]
    if by is None or rows.empty:
        return ""
    if (rows := rows[rows["p_holm"] < ALPHA]).empty:
        return f"No parameter on its own clearly moves {name_of(result, by.outcome)}."
    top = rows.head(max(1, min(3, (rows["importance"] >= _WORTH_NAMING).sum())))
    names = [f"{row.parameter} ({row.importance:.0%})" for row in top.itertuples()]
    return f"For {name_of(result, by.outcome)}, what matters most is {listed(names)}."
