"""The parts of the page that set arms against tasks: the main table, aggregates and trends."""

from collections.abc import Iterator

import numpy as np
import pandas as pd

from analysis.across_tasks import AcrossTasks
from analysis.best_step import curve_name
from analysis.comparison.cells import groups_by, tuned_parameters
from analysis.diagnostics.parameters import ranking
from analysis.ranking import by_group, is_repeat
from analysis.report import settings, task_text
from analysis.report.attachments import Attachments
from analysis.report.blocks import Block, Caption, Fold, Panels, Part, Text
from analysis.report.main_table import main_tables
from analysis.report.plots import tasks as plots
from analysis.report.plots.style import COLOURS
from analysis.report.tables import name_of
from analysis.result import Analysis

_MOST_SETTINGS = 5


def main(result: Analysis, attached: Attachments) -> Iterator[Part]:
    blocks: list[Block] = []
    for name, grid, caption in main_tables(result):
        title = f"Main: {name}" if blocks else "Main"
        shown: list[Block] = [attached.table(title, grid, caption, is_float=True), Caption(caption)]
        blocks += [Fold(name, shown)] if blocks else shown
    if blocks:
        if not any(outcome.goal for outcome in result.spec.outcomes.values()):
            blocks.append(Caption("To have the best in bold, give an outcome a `goal`."))
        yield Part("main", "Main table", "For a paper", blocks, is_open=bool(result.spec.by))


def across(result: Analysis, points: pd.DataFrame | None, attached: Attachments) -> Iterator[Part]:
    if not result.across:
        return
    first, caption = next(iter(result.across.values())), task_text.method(result)
    grid = attached.table("Aggregate", task_text.aggregate_grid(result, [*result.across]), caption)
    blocks: list[Block] = [Text(" ".join(task_text.sentences(result, first.name)))]
    blocks += [grid, Caption(caption)]
    if len(result.arms) <= len(COLOURS):
        blocks += _figures(result, first, points, attached)
    gist = "Each arm over all tasks, on one scale"
    yield Part("across", "Across tasks", gist, blocks, bool(task_text.scaled_outcomes(result)))


def _figures(
    result: Analysis, across: AcrossTasks, points: pd.DataFrame | None, attached: Attachments
) -> list[Block]:
    profile = plots.performance_profile(across, name_of(result, across.name))
    images = [attached.figure("Performance profile", profile)]
    caption = "The profile shows the share of each arm's runs that score above each value."
    name = curve_name(across.name)
    if points is not None and (
        curve := plots.scaled_curve(result, across, points[points["name"] == name])
    ):
        images.append(attached.figure("Scaled curve", curve))
        caption += (
            " The curve is the median and quartiles over all tasks, against the share of each "
            "task's steps."
        )
    return [Panels(images), Caption(caption)]


def trend(result: Analysis, attached: Attachments) -> Iterator[Part]:
    """Where the task is a number, such as a model's size."""
    comparison, search, by = result.comparison, result.comparison.searched, result.spec.by
    if len(by) != 1 or is_repeat(by[0]) or len(result.arms) > len(COLOURS):
        return
    task, ranked = comparison.columns[by[0]], ranking(search)
    if comparison.is_confirmed:
        winners = [np.flatnonzero(cell.runs) for cell, _ in settings.chosen(comparison)]
        name = next(iter(result.spec.outcomes), "")
    else:
        best = by_group(result.ranked).values() if result.design.objective else ()
        winners, name = (
            [np.array([*each[0].scores]) for each in best],
            ranked.outcome if ranked else "",
        )
    sizes = np.array([task.numbers[rows[0]] for rows in winners])
    tuned = tuned_parameters(search, groups_by(search, by))
    tuned = [column for column in tuned if len(set(column.labels[search.planned])) > 1]
    if not (name and tuned and len(set(sizes)) > 1 and np.isfinite(sizes).all()):
        return
    figure = plots.trend(result, name, task, tuned[:_MOST_SETTINGS], winners)
    caption = f"The best setting at each {task.name}, and its mean score" + (
        " on fresh seeds." if comparison.is_confirmed else " in the search, which was partly luck."
    )
    blocks: list[Block] = [attached.figure(f"Tuned by {task.name}", figure), Caption(caption)]
    yield Part("trend", f"Tuned by {task.name}", "How the best score and settings move", blocks)
