"""The best runs and the parameters that matter most, as the terminal and the report show them."""

from dataclasses import replace

from analysis.comparison.regression import ALPHA
from analysis.diagnostics.parameters import ranking
from analysis.report.grid import Grid, as_grid
from analysis.report.tables import name_of
from analysis.result import Analysis
from analysis.wording import listed

_WORTH_NAMING = 0.1


def is_wanted(result: Analysis) -> bool:
    """A comparison is about typical runs, unless the sweep sought the best."""
    is_search = result.spec.compare is None or result.design.objective is not None
    return is_search and len(result.best) > 0


def heading(result: Analysis) -> str:
    by = ranking(result.comparison)
    assert by is not None
    end = "lowest" if by.goal == "minimize" else "highest"
    hint = " (set `objective` to rank them otherwise)" if by.is_assumed else ""
    return f"The runs with the {end} {name_of(result, by.outcome)}{hint}."


def table(result: Analysis, count: int) -> Grid:
    """The parameters that matter most come first, in case not all fit."""
    best = result.best.head(count)
    key, outcome = best.columns[:2]
    order = dict.fromkeys([key, outcome, *by_importance(result, outcome, list(best.columns))])
    return replace(as_grid(best[list(order)]), text_columns=1)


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
