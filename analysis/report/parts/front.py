"""The part of the page about trade-offs: the settings that no other beats on every goal."""

from collections.abc import Iterator

import pandas as pd
from matplotlib.figure import Figure

from analysis.diagnostics.parameters import runs_to_rank
from analysis.ranking import Setting, by_group, pareto_front, ranked
from analysis.report.attachments import Attachments
from analysis.report.blocks import Block, Caption, Part
from analysis.report.grid import as_grid
from analysis.report.names import run_names
from analysis.report.plots import style
from analysis.report.tables import name_of
from analysis.result import Analysis
from analysis.wording import listed

_MOST_ROWS, _MOST_GROUPS = 30, 8


def front(result: Analysis, attached: Attachments) -> Iterator[Part]:
    search, objective = result.comparison.searched, result.design.objective
    goals = {each.metric: each.goal for each in objective.each} if objective else {}
    is_sought = len(goals) > 1
    if not is_sought and result.comparison.is_confirmed:
        return  # Its outcomes are test scores, by which no setting may be chosen.
    if not is_sought:
        goals |= {n: o.goal for n, o in result.spec.outcomes.items() if o.goal and n not in goals}
    goals = goals if is_sought else dict([*goals.items()][:2])
    if len(goals) < 2 or len(result.ranked) < 2 or len(by_group(result.ranked)) > _MOST_GROUPS:
        return
    rankings = [ranked(runs_to_rank(search, name), goal) for name, goal in goals.items()]
    best = pareto_front(rankings, [*goals.values()])
    if not best or not (is_sought or len(best) > len(by_group(result.ranked))):
        return
    names, runs = [name_of(result, name) for name in goals], run_names(result.comparison)
    rows = [[runs[same[0].runs[0].key], *(each.mean for each in same)] for same in best]
    table = pd.DataFrame(rows, columns=["run", *names])
    attached.data("front", table)
    caption = (
        f"Each dot is a setting. A line joins the Pareto front of each arm and task: the settings "
        f"that no other beats on {listed(names)} at once. The best of many is partly lucky."
    )
    figure = attached.figure("Trade-offs", _plot(rankings, best, names))
    blocks: list[Block] = [figure, Caption(caption), as_grid(table[:_MOST_ROWS])]
    yield Part("front", "Trade-offs", "The Pareto front", blocks, is_open=is_sought)


def _plot(
    rankings: list[list[Setting[int]]], best: list[list[Setting[int]]], names: list[str]
) -> Figure:
    figure, panels = style.titled_panels([f"{names[0]} against {name}" for name in names[1:]])
    scores = {setting.runs[0].key: setting.mean for setting in rankings[0]}
    for at, axes in enumerate(panels, 1):
        for number, (group, settings) in enumerate(by_group(rankings[at]).items()):
            dots = [(s.mean, scores[s.runs[0].key]) for s in settings if s.runs[0].key in scores]
            line = sorted((same[at].mean, same[0].mean) for same in best if same[0].group == group)
            colour = style.arm_colour(number)
            axes.plot(*zip(*dots, strict=True), "o", ms=3, alpha=0.3, color=colour)
            axes.plot(*zip(*line, strict=True), "o-", ms=4, color=colour)
        axes.set_xlabel(names[at], parse_math=False)
    return figure
