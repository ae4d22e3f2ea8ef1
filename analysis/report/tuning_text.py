"""The tuning curves as sentences and as a table: who leads at which budget, and how surely."""

import itertools
import math
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from analysis.comparison.cells import Group
from analysis.diagnostics.best_by_budget import ONE_SETTING, Curve, Search
from analysis.report.grid import Grid, Row
from analysis.report.rounding import rounded
from analysis.wording import counted, listed

_GRADES = ("none", "weak", "fair")


class Lead(NamedTuple):
    budget: int
    arm: str  # empty if the best arms tie
    evidence: str  # empty without bands


def by_group(search: Search) -> Iterator[tuple[Group, list[Curve]]]:
    for _, members in itertools.groupby(search.curves, key=lambda curve: curve.cell.group.name):
        curves = list(members)
        yield curves[0].cell.group, curves


def _at(curve: Curve, budget: int) -> tuple[float, float, float]:
    place = np.searchsorted(curve.budgets, budget)
    return curve.median[place], curve.low[place], curve.high[place]


def leads(search: Search, curves: list[Curve]) -> Iterator[Lead]:
    """At each power of two, and at the most trials that all arms had. Against the runner-up."""
    most = min(int(curve.budgets[-1]) for curve in curves)
    for budget in sorted({most, *(2**power for power in range(most.bit_length()))}):
        ranked = sorted(curves, key=lambda curve: -search.sign * _at(curve, budget)[0])
        (one, *our_band), (other, *their_band) = (_at(curve, budget) for curve in ranked[:2])
        if one == other:
            yield Lead(budget, "", "")
            continue
        outside = [not a <= x <= b for x, (a, b) in ((one, their_band), (other, our_band))]
        are_apart = our_band[0] > their_band[1] or our_band[1] < their_band[0]
        grade = "strong" if are_apart else _GRADES[sum(outside)]
        yield Lead(budget, ranked[0].cell.arm, "" if search.why_no_band else grade)


def sentences(search: Search) -> list[str]:
    """One for each data set, unless the best is merely the luckiest seed of one setting."""
    if search.why_no_band == ONE_SETTING:
        return []
    return [_sentence(search, *each) for each in by_group(search) if len(each[1]) > 1]


def _sentence(search: Search, group: Group, curves: list[Curve]) -> str:
    name, found, claims = search.comparison.arm_name, list(leads(search, curves)), []
    for arm, stretch in itertools.groupby(found, key=lambda lead: lead.arm):
        spans = []
        for evidence, same in itertools.groupby(stretch, key=lambda lead: lead.evidence):
            budgets = [lead.budget for lead in same]
            start = f"{budgets[0]:,} to " * (len(budgets) > 1)
            grade = " (within noise)" if evidence == "none" else f" ({evidence} evidence)"
            spans.append(f"{start}{counted(budgets[-1], 'trial')}{grade * bool(evidence)}")
        claims.append(f"{f'{name(arm)} leads' if arm else 'none leads'} with {listed(spans)}")
    if {lead.evidence for lead in found} == {"none"}:
        claims = [f"none clearly leads at any budget up to {found[-1].budget:,} trials"]
    # Beyond the bands, the median is only the luckiest trial.
    bounded = [b for b, *_ in found if all(np.isfinite(_at(curve, b)).all() for curve in curves)]
    budget, spread = max(bounded[1:], default=found[-1].budget), _spread(curves)
    scores = [f"{_score(_at(c, budget)[0], spread)} with {name(c.cell.arm)}" for c in curves]
    verb = "was" if search.why_no_band else "to expect is"
    return (
        f"In the search{f' with {group.name}' * bool(group.values)}, {'; '.join(claims)}. After "
        f"{counted(budget, 'trial')}, the best {search.objective.metric} {verb} {listed(scores)}."
    )


def _spread(curves: list[Curve]) -> float:
    """Sets the digits: those of the gap between the arms' best, but no more than five."""
    best = [float(curve.median[-1]) for curve in curves if math.isfinite(curve.median[-1])]
    size = max(map(abs, best), default=0)
    return min(max(max(best) - min(best), size / 1000), size / 10) if best else 0


def _score(value: float, spread: float) -> str:
    return rounded(value, spread) or "none"


def legend(search: Search) -> str:
    metric = search.objective.metric
    if reason := search.why_no_band:
        return (
            f"The best {metric} so far, in the order of the trials. Bands need independent random "
            f"trials, and there are none here, since {reason}. Part of any lead may be luck."
        )
    origin = search.comparison.origin
    assumed = " The table does not say how its settings were chosen: they are taken to be random."
    return (
        f"The median of the best {metric} among that many random trials, with an 80% band that "
        "holds at all budgets at once, as far as the trials can bound it. A failed trial counts as "
        "the worst. Evidence is weak if one curve's band excludes the other's median, fair if both "
        "do, and strong if the bands do not meet."
    ) + assumed * (not (origin.is_run_table and origin.knows_parameters))


def table(search: Search) -> Grid:
    arms, rows = search.comparison.arms, []
    for group, curves in by_group(search):
        if len(curves) < 2:
            continue
        if group.values:
            rows.append(Row((group.name, *[""] * (len(arms) + 2))))
        spread = _spread(curves)
        for budget, leader, evidence in leads(search, curves):
            scores = {curve.cell.arm: _banded(*_at(curve, budget), spread) for curve in curves}
            cells = (f"{budget:,}", *(scores.get(arm, "") for arm in arms), leader, evidence)
            rows.append(Row(cells, nested=bool(group.values)))
    return Grid(("trials", *arms, "leads", "evidence"), rows).without_blanks()


def _banded(median: float, low: float, high: float, spread: float) -> str:
    if math.isnan(low):
        return _score(median, spread)
    ends = (rounded(end, spread) or ("∞" if end > 0 else "−∞") for end in (low, high))
    return f"{_score(median, spread)} [{', '.join(ends)}]"
