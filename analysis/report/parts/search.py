"""The parts of the page about the search: the settings that it chose, and how the arms fared."""

from collections.abc import Iterator

from analysis.report import settings, tuning_text
from analysis.report.attachments import Attachments
from analysis.report.blocks import Block, Caption, Fold, Part, Text
from analysis.report.plots.style import COLOURS
from analysis.report.plots.tuning_plot import tuning_plot
from analysis.result import Analysis

_MOST_GROUPS = 12


def chosen(result: Analysis, attached: Attachments) -> Iterator[Part]:
    if (grid := settings.table(result)).rows:
        caption = "The best settings of the search, with the mean ± sd of their confirming runs."
        blocks: list[Block] = [attached.table("Chosen settings", grid, caption), Caption(caption)]
        yield Part("chosen", "Chosen settings", "The winners of the search", blocks)


def curves(result: Analysis, attached: Attachments) -> Iterator[Part]:
    if (search := result.search) is None or not search.curves:
        return
    groups, legend = list(tuning_text.by_group(search)), tuning_text.legend(search)
    blocks: list[Block] = [*map(Text, tuning_text.sentences(search)[:_MOST_GROUPS])]
    if len(result.arms) <= len(COLOURS):
        blocks.append(attached.figure("Tuning", tuning_plot(groups[:_MOST_GROUPS], search)))
    more = f" These are the first {_MOST_GROUPS} of {len(groups)}." * (len(groups) > _MOST_GROUPS)
    blocks.append(Caption(legend + more))
    if (grid := tuning_text.table(search)).rows:
        blocks.append(Fold("The numbers", [attached.table("Tuning", grid, legend)]))
    yield Part("tuning", "Tuning curves", "The best score after each number of trials", blocks)
