"""The best runs and the parameters that matter most, as the terminal and the report show them."""

import itertools
from collections.abc import Iterator
from dataclasses import replace

import pandas as pd

from analysis.comparison.cells import Cell, cell_columns, cell_names, cells_of, groups_by
from analysis.comparison.regression import ALPHA
from analysis.diagnostics.parameters import ranking
from analysis.ranking import Setting, by_group, passed_over
from analysis.report.grid import Grid, as_grid
from analysis.report.names import brief, run_name, run_names
from analysis.report.tables import name_of
from analysis.result import Analysis
from analysis.runs.columns import Column, find_column, find_columns, read_column
from analysis.wording import MOST_NAMED, listed, short

_WORTH_NAMING = 0.1


def is_wanted(result: Analysis) -> bool:
    """A comparison is about typical runs, unless the sweep sought the best."""
    is_search = result.design.objective is not None or result.comparison.favouring
    return bool((is_search or result.spec.compare is None) and result.ranked)


def have_repeats(result: Analysis) -> bool:
    return any(len(setting.runs) > 1 for setting in result.ranked)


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
    what = "settings" if have_repeats(result) else "runs"
    what = "search " * result.comparison.is_confirmed + what
    each = f" for each {listed(cells)}" if (cells := _cell_columns(result)) else ""
    mean = "mean " * have_repeats(result)
    return f"The {what} with the {end} {mean}{name_of(result, by.outcome)}{each}{hint}."


def _cell_columns(result: Analysis) -> list[str]:
    return [*cell_columns(result.comparison.searched), *filter(None, [result.spec.compare])]


def _cells(result: Analysis) -> Iterator[tuple[Cell, list[Setting[int]]]]:
    """Each with its settings, best first. One whose runs all failed is left out."""
    search, found = result.comparison.searched, by_group(result.ranked)
    cells = cells_of(search, groups_by(search, cell_columns(search)), search.asked_about)
    return ((cell, found[number]) for number, cell in enumerate(cells) if number in found)


def _tuned(result: Analysis, outcome: str) -> list[Column]:
    """Those that matter most first."""
    search = result.comparison.searched
    apart = find_columns(result.runs, [*_cell_columns(result), *result.design.average_over])
    varied = {c.name: c for c in search.varying_parameters(with_factor=False)}
    names = [name for name in varied if find_column(result.runs, name) not in apart]
    return [varied[name] for name in by_importance(result, outcome, names)]


def table(result: Analysis, count: int, each: int) -> Grid:
    """The best `count`, or `each` of every cell. A setting's outcomes are its means."""
    by, cells, are_means = ranking(result.comparison), _cell_columns(result), have_repeats(result)
    assert by is not None
    outcomes = dict.fromkeys([by.outcome, *result.spec.outcomes])
    first, *others = (read_column(result.runs, name) for name in outcomes)
    names, tuned, rows = run_names(result.comparison), _tuned(result, by.outcome), []
    for cell, settings in _cells(result):
        for setting in _ends(result, settings, each if cells else count):
            runs = list(setting.scores)
            rows.append(
                [
                    *[*cell.group.values.values(), cell.arm][: len(cells)],
                    _count(setting) if are_means else names[runs[0]],
                    setting.mean,
                    *(column.values[runs[0]] for column in tuned),
                    *(pd.Series(column.numbers[runs]).mean() for column in others),
                ]
            )
    header = [*cells, "run" + "s" * are_means, first.name]
    shown = pd.DataFrame(rows, columns=[*header, *(column.name for column in tuned + others)])
    return replace(as_grid(shown), text_columns=len(cells) + 1)


def _count(setting: Setting[int]) -> str:
    scored = len(setting.scores)
    return f"{scored} of {scored + setting.lacking}" if setting.lacking else str(scored)


def _ends(result: Analysis, settings: list[Setting[int]], count: int) -> list[Setting[int]]:
    half = max(count // 2, 1)
    return settings[:count] if has_best(result) else settings[:half] + settings[half:][-half:]


def winners(result: Analysis) -> list[str]:
    """A sentence for each cell."""
    comparison, by = result.comparison, ranking(result.comparison)
    assert by is not None
    found, tuned = [], _tuned(result, by.outcome)
    for cell, (best, *others) in itertools.islice(_cells(result), MOST_NAMED):
        row = next(iter(best.scores))
        values = [f"{c.name} = {brief(c.values[row])}" for c in tuned if brief(c.values[row])]
        whose = f" of {cell_names(comparison, [cell])}" * bool(_cell_columns(result))
        where = f"over {_count(best)} runs" if best.runs[1:] else f"in {run_name(comparison, row)}"
        found.append(
            f"The best {'mean ' * (len(best.runs) > 1)}{name_of(result, by.outcome)}{whose} is "
            f"{short(best.mean)}, {where}{f', with {listed(values, 4)}' * bool(values)}."
        )
        found += filter(None, [passed_over([best, *others], by.goal)])
    return found


def by_importance(result: Analysis, outcome: str, names: list[str]) -> list[str]:
    """`names`, with the parameters that matter most to `outcome` first."""
    ranked = result.importance["parameter"][result.importance["outcome"] == outcome]
    return list(dict.fromkeys([*(name for name in ranked if name in names), *names]))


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
