"""The scores across tasks, in sentences and as a table."""

import math
from collections import Counter
from collections.abc import Sequence

from analysis.across_tasks import STATISTICS, AcrossTasks
from analysis.comparison.regression import ALPHA
from analysis.estimators.multiplicity import holm
from analysis.report.grid import Grid, Row
from analysis.report.rounding import p_phrase, rounded
from analysis.report.tables import name_of
from analysis.result import Analysis
from analysis.wording import listed

_HEADINGS = ("interquartile mean", "mean", "mean rank")


def scaled_outcomes(result: Analysis) -> list[str]:
    """Those whose answer rests on scaled scores."""
    return [name for name in result.unpooled if name in result.across]


def with_interval(across: AcrossTasks, arm: str, statistic: str = "iqm") -> str:
    """A statistic has the same decimals for every arm: two, or more if an interval needs them."""
    widths = [high - low for _, low, high in (across.estimate(a, statistic) for a in across.arms)]
    decimals = 3 if statistic != "rank" and any(width < 0.05 for width in widths) else 2
    value, low, high = (f"{x:z.{decimals}f}" for x in across.estimate(arm, statistic))
    return value if math.isnan(float(low)) else f"{value} [{low}, {high}]"


def aggregate_grid(result: Analysis, names: Sequence[str]) -> Grid:
    rows = []
    for name in names:
        across = result.across[name]
        rows.append(Row((name_of(result, name), *[""] * len(STATISTICS))))
        for arm in across.arms:
            cells = (with_interval(across, arm, statistic) for statistic in STATISTICS)
            rows.append(Row((arm, *cells), nested=True))
    return Grid(("scaled score", *_HEADINGS), rows)


def scaling(across: AcrossTasks) -> str:
    if across.has_given_scale:
        return "Each task's scores are scaled so that two given values count as 0 and 1."
    return (
        "Each task's scores are scaled so that its lowest run is 0 and its highest 1, which "
        "depends on the arms that were run."
    )


def claim(across: AcrossTasks, arm: str, other: str) -> str:
    """What the difference of two arms' interquartile means shows."""
    comparison, effect = across.comparison, across.difference(arm, other)
    one, two = map(comparison.arm_name, (arm, other))
    if effect.note:
        return f"The difference is not tested, since {effect.note.replace('`', '')}."
    low, high = (rounded(end, effect.se) for end in (effect.ci_low, effect.ci_high))
    kind = "repeated " * (across.name == comparison.stopped_on)
    interval = f"{one} minus {two} has the {kind}95% interval {low} to {high}"
    if effect.p >= ALPHA:
        return f"That is no clear difference: {interval}."
    if (wider := comparison.anytime_interval(across.name, effect)) and wider[0] <= 0 <= wider[1]:
        return "But the sweep was extended after an analysis, so that could be chance."
    rivals = [each for each in across.arms if each != other]
    adjusted = holm([across.difference(each, other).p for each in rivals])[rivals.index(arm)]
    if adjusted >= ALPHA:
        return f"With this many arms, that could be chance (Holm's {p_phrase(adjusted)})."
    ways = (
        ("better", "worse") if comparison.spec.outcomes[across.name].goal else ("higher", "lower")
    )
    return f"So {one} is {ways[across.sign * effect.estimate < 0]} overall: {interval}."


def wins(across: AcrossTasks) -> str:
    comparison = across.comparison
    arms = sorted(filter(across.wins, across.arms), key=across.wins, reverse=True)
    if not arms:
        return "The arms tie on every task."
    first, *rest = ((comparison.arm_name(arm), across.wins(arm)) for arm in arms)
    best = "best" if comparison.spec.outcomes[across.name].goal else "highest"
    leader = f"{first[0]} has the {best} mean on {first[1]} of {len(across.tasks)} tasks"
    return listed([leader, *(f"{arm} on {count}" for arm, count in rest)]) + "."


def _rivals(across: AcrossTasks) -> tuple[str, str]:
    baseline, *others = across.arms
    return max(others, key=lambda each: across.sign * across.estimate(each, "iqm")[0]), baseline


def briefly(result: Analysis, name: str) -> str:
    """For an outcome that does not lead the answer."""
    if (across := result.across.get(name)) is None:
        return sentences(result, name)[0]
    found = claim(across, *_rivals(across)).removeprefix("So ").removeprefix("That is ")
    return f"Scaled {name_of(result, name)}: {found}"


def sentences(result: Analysis, name: str) -> list[str]:
    """The baseline against the best of the other arms."""
    if (across := result.across.get(name)) is None:
        return [
            f"There is no overall answer for {name_of(result, name)}, since the arms were not run "
            "on the same tasks. The main table compares them on each."
        ]
    arm_name, (arm, baseline) = result.comparison.arm_name, _rivals(across)
    ours, theirs = (with_interval(across, each).partition(" ")[0] for each in (arm, baseline))
    lower = ", lower is better" * bool(across.sign < 0 and result.spec.outcomes[name].goal)
    fate = "count as the worst of their task" if result.spec.outcomes[name].goal else "are left out"
    losers = Counter(result.comparison.factor.labels[result.comparison.lost[name]])
    lost = listed(
        [f"{losers[each]:,} with {arm_name(each)}" for each in across.arms if losers[each]]
    )
    return [
        f"With the tasks on one scale, {name_of(result, name)} is {ours} with {arm_name(arm)} and "
        f"{theirs} with {arm_name(baseline)} (interquartile mean{lower}).",
        claim(across, arm, baseline),
        wins(across),
        *[f"Runs that failed or have no usable value {fate}: {lost}."] * bool(lost),
    ]


def scale_notes(result: Analysis) -> list[str]:
    observed = [n for n in scaled_outcomes(result) if not result.across[n].has_given_scale]
    if not observed:
        return []
    note = (
        f"{result.unpooled[observed[0]]}, so {listed([name_of(result, n) for n in observed])} is "
        "scaled from each task's lowest run (0) to its highest (1). That depends on which arms ran."
    )
    fix = " To set the ends, add `analysis.scale`." * (not result.spec.scale)
    return [note + fix]


def method(result: Analysis) -> str:
    if not (across := next(iter(result.across.values()), None)):
        return ""
    return (
        f"{scaling(across)} We aggregate them by the interquartile mean, the mean and the mean "
        "rank, with equal weight for each task. Their intervals are t-intervals, with the error "
        "from a bootstrap of the runs within each task. They say nothing of other tasks."
    )
