"""Whether the search gave each arm its chance: a range that fits, as many trials, enough steps."""

import itertools
import math
import re
from collections import defaultdict
from collections.abc import Iterator, Sequence

import numpy as np
import pandas as pd

from analysis.arrays import Floats
from analysis.comparison import Comparison
from analysis.comparison.cells import Cell, cell_names
from analysis.diagnostics.best_by_budget import ONE_SETTING, Search
from analysis.diagnostics.ranges import Range, ends, proposal
from analysis.estimators.edges import BEST
from analysis.goals import guess_goal
from analysis.io.dialects import dialect_of
from analysis.runs.columns import find_column, read_column
from analysis.runs.curves import usable_points
from analysis.spec import Goal
from analysis.wording import MOST_NAMED, Minor, counted, short

_MORE_TRIALS, _MORE_TIME = 1.1, 1.5
_FEWEST_SECONDS = 5
_FEWEST_POINTS = 5
_WORTH_TRAINING = 0.03
_HELD_OUT = re.compile(r"val|dev|test", re.IGNORECASE)


def fairness_warnings(search: Search | None, ranges: Sequence[Range]) -> Iterator[str]:
    if search is None:
        return
    edges = list(_edges(search, ranges))
    if len(edges) > MOST_NAMED:
        edges[MOST_NAMED - 1 :] = [
            f"{len(edges) - MOST_NAMED + 1} more ranges may be too narrow: see tables/ranges.csv."
        ]
    yield from edges
    if search.why_no_band != ONE_SETTING:
        yield from _unequal_budgets(search)


def _edges(search: Search, ranges: Sequence[Range]) -> Iterator[str]:
    """One warning for all the data sets on which an arm's range fails in the same way."""
    alike = defaultdict(list)
    for each in ranges:
        if each.edge and (wider := proposal(each)):
            where = str(each.space.where)
            alike[each.cell.arm, each.column.name, each.edge, where].append((each, wider))
    for (_, name, edge, _), found in alike.items():
        (first, wider), cells = found[0], [each.cell for each, _ in found]
        low, high, _ = ends(first.space)
        best = np.concatenate([each.best for each, _ in found])
        values = " to ".join(dict.fromkeys([short(best.min()), short(best.max())]))
        whose = "the values that were tried go" if first.is_observed else "the range goes"
        if_possible = " if it can be negative" * (wider[0] < 0 <= low)
        arms, place = (
            cell_names(search.comparison, cells),
            f"the {edge} edge of the range of {name}",
        )
        seen, theirs = (
            f"The best trials of {arms} lie at {place}",
            f"They have {values}, and {whose}",
        )
        if not wider[0] <= best.min() <= best.max() <= wider[1]:  # another parameter put them there
            seen = f"With the other parameters held equal, scores of {arms} improve up to {place}"
            theirs = whose.capitalize()
        advice = f"Try {short(wider[0])} to {short(wider[1])}{if_possible}."
        if search.comparison.origin.guess:
            advice = f"But {name} was only guessed to be a parameter."
        yield (
            f"{seen}, so a better value may lie beyond. {theirs} from {short(low)} to "
            f"{short(high)}. {advice}"
        )


def _unequal_budgets(search: Search) -> Iterator[str]:
    seconds, trials, times = search.comparison.origin.seconds, [], []
    for _, members in itertools.groupby(search.cells, key=lambda cell: cell.group.name):
        cells = list(members)
        counts = [int(cell.runs.sum()) for cell in cells]
        if max(counts) > max(_MORE_TRIALS * min(counts), min(counts) + 1):
            trials.append((cells, counts))
        known = [seconds[cell.runs & np.isfinite(seconds)] for cell in cells]
        if all(map(len, known)):
            spent = [round(each.mean() * n) for each, n in zip(known, counts, strict=True)]
            if max(spent) > max(_MORE_TIME * min(spent), min(spent) + _FEWEST_SECONDS):
                times.append((cells, spent))
    if trials:
        yield (
            f"The arms had unequal numbers of trials: {_widest(search, trials, 'trial')}. More "
            "trials find better settings, so compare the tuning curves at the same budget."
        )
    if times:
        yield Minor(
            f"The arms had unequal time to search: {_widest(search, times, 'second')}. In equal "
            "time, the faster arm could have had more trials."
        )


def _widest(search: Search, gaps: list[tuple[list[Cell], list[int]]], unit: str) -> str:
    cells, amounts = min(gaps, key=lambda gap: min(gap[1]) / max(gap[1]))
    most, least = (cells[amounts.index(end(amounts))] for end in (max, min))
    others = f", and likewise in {counted(len(gaps) - 1, 'more case')}" * (len(gaps) > 1)
    return (
        f"{counted(max(amounts), unit)} for {cell_names(search.comparison, [most])} against "
        f"{min(amounts):,} for {search.comparison.arm_name(least.arm)}{others}"
    )


def ended_early(comparison: Comparison, curves: pd.DataFrame | None) -> Iterator[str]:
    """An arm whose usual run ends before half of another's, as after a crash that went unseen."""
    if curves is None or len(comparison.arms) < 2 or find_column(comparison.runs, "trial") is None:
        return
    kept, keys = comparison.kept.kept, read_column(comparison.runs, "trial").labels
    arm_of = dict(zip(keys[kept], comparison.factor.labels[kept], strict=True))
    if (points := usable_points(curves, list(arm_of))).empty:
        return
    names = [name for name in comparison.spec.outcomes if (points["name"] == name).any()]
    name = names[0] if names else points["name"].mode()[0]
    last = points[points["name"] == name].groupby("trial")["step"].max()
    ends = last.groupby(last.index.map(arm_of)).median()
    if 2 * (ends.min() + 1) <= ends.max() + 1:
        short, long = (comparison.arm_name(str(arm)) for arm in (ends.idxmin(), ends.idxmax()))
        yield (
            f"The curves of {short} end early: `{name}` usually stops at step {ends.min():g}, "
            "against "
            f"{ends.max():g} with {long}. Unless that is meant, look at a run's output."
        )


def still_improving(search: Search | None, curves: pd.DataFrame | None) -> Iterator[str]:
    """Judged by most of the best trials of each cell."""
    if search is None or curves is None or curves.empty:
        return
    keys, best = read_column(search.comparison.runs, "trial").labels, []
    for cell in search.cells:
        rows = np.flatnonzero(cell.runs & np.isfinite(search.scores))
        best.append(keys[rows[np.argsort(-search.scores[rows], kind="stable")[:BEST]]])
    points = usable_points(curves, list(itertools.chain(*best)))
    if (followed := _followed(search, list(points["name"].unique()))) is None:
        return
    name, goal = followed
    improves = {
        trial: _improves(each["value"].to_numpy() * (1 if goal == "maximize" else -1))
        for trial, each in points[points["name"] == name].sort_values("step").groupby("trial")
    }
    cells = [
        cell
        for cell, trials in zip(search.cells, best, strict=True)
        if 2 * sum(improves.get(trial, False) for trial in trials) > len(trials)
    ]
    if cells:
        yield (
            f"In the best trials of {cell_names(search.comparison, cells)}, {name} was still "
            "improving at the last step. Longer training may change the result."
        )


def _followed(search: Search, names: list[str]) -> tuple[str, Goal] | None:
    """The objective's own curve, or else one of held-out data: a training loss always improves."""
    objective, dialect = search.objective, dialect_of(search.comparison.runs.columns)
    metric = dialect.split(objective.metric)[1]
    for name in (metric, re.sub(r"^(best|final|last)[/_]", "", metric)):
        if name in names:
            return name, objective.goal
    goals = ((name, guess_goal(str(name))) for name in names if _HELD_OUT.search(str(name)))
    return next(((name, goal) for name, goal in goals if goal), None)


def _improves(values: Floats) -> bool:
    """The last quarter has the best value, and beats the one before by enough, and beyond noise."""
    if len(values) < _FEWEST_POINTS or not np.ptp(values / 2):
        return False
    values, quarter = values / np.abs(values).max(), max(round(len(values) / 4), 1)
    gain = values[-quarter:].mean() - values[-2 * quarter : -quarter].mean()
    noise = math.sqrt((np.diff(values[-2 * quarter - 1 :], 2) ** 2).mean() / 6)
    enough = max(_WORTH_TRAINING * (values.max() - values[0]), 2 * noise * math.sqrt(2 / quarter))
    return bool(gain > enough and values[-quarter:].max() > values[:-quarter].max())
