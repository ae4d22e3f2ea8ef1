"""Whether OC keeps its lead at convergence, in a sweep that its budget ended between two looks."""

from analysis import Analysis
from analysis.comparison.interim_effects import repeated
from benchmarks.claims.markdown import interval, table
from benchmarks.claims.rule import Interval


def looks_table(*looks: Analysis) -> str:
    """Lan–DeMets bounds allow a look at any share of the planned draws."""
    pairs = [look.runs["draw"].nunique() for look in looks]
    rows = [(pairs[i], _interval(look, pairs[: i + 1])) for i, look in enumerate(looks)]
    return table(["Pairs", "OC − FA in Cᴸ, with its repeated interval"], rows)


def _interval(look: Analysis, taken: list[int]) -> str:
    rule = look.comparison.design.stop
    assert rule
    usual = look.comparison.effects[rule.outcome]["OC"]
    found = repeated(usual, rule.model_copy(update={"taken": taken}), arms=1, with_p=False)
    return interval(Interval(found.estimate, found.ci_low, found.ci_high), 2)
