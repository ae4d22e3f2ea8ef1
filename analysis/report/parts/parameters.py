"""The parts of the page about the parameters."""

from collections.abc import Iterator, Sequence
from functools import partial

import pandas as pd

from analysis.comparison.regression import ALPHA
from analysis.diagnostics.importance import FEWEST_RUNS
from analysis.diagnostics.parameters import ranking
from analysis.report import best_runs
from analysis.report.attachments import Attachments
from analysis.report.blocks import FOLDED_FORMATS, MOST_FOLDS, Block, Caption, Fold, Part, Text
from analysis.report.grid import Grid, Row
from analysis.report.plots.marginals import marginal_plot
from analysis.report.tables import name_of
from analysis.result import Analysis

_BEST_SHOWN, _BEST_OF_EACH = 10, 3
_MOST_RANKED = 4
_MOST_PARAMETERS_DRAWN = 24
_ORDINALS = ("matters most", "second", "third", "fourth")


def best(result: Analysis, attached: Attachments) -> Iterator[Part]:
    if not best_runs.is_wanted(result):
        return
    caption = "The best of many runs was partly lucky. " + (
        "Report the confirming runs instead."
        if result.comparison.is_confirmed
        else "Before you report its result, run its settings on fresh seeds, as `confirm` does."
    )
    title = "Best settings" if best_runs.have_repeats(result) else "Best runs"
    if not best_runs.has_best(result):
        title, caption = "Lowest and highest runs", ""
    grid = best_runs.table(result, _BEST_SHOWN, _BEST_OF_EACH)
    grid = attached.table(title, grid, caption.replace("`", ""))
    text = f"{best_runs.heading(result)} {best_runs.most_important(result)}"
    blocks: list[Block] = [Text(text), grid, Caption(caption * (len(grid.rows) > 1))]
    yield Part(
        "best",
        title,
        "With their settings",
        blocks,
        is_open=len(result.arms) < 2 or bool(result.comparison.favouring),
    )


def what_matters(result: Analysis, attached: Attachments) -> Iterator[Part]:
    title = "What else matters" if result.spec.compare else "What matters"
    title += " in the search" * result.comparison.is_confirmed
    origin, gist = result.comparison.origin, "How the results depend on each parameter"
    if folds := _marginals(result, attached):
        yield Part("parameters", title, gist, [*_ranking(result, attached), *folds])
    elif result.samples and not result.design.parameters and not origin.is_run_table:
        text = (
            "The table does not say which columns are parameters. To see what each does, list "
            "them under `design.parameters`."
        )
        yield Part("parameters", title, gist, [Text(text)])


def _ranking(result: Analysis, attached: Attachments) -> list[Block]:
    guess = result.comparison.origin.guess
    if result.importance.empty:
        few = f" Ranking the parameters takes at least {FEWEST_RUNS} runs."
        return [Text(guess + few * bool(result.comparison.searched.kept.kept.sum() < FEWEST_RUNS))]
    caption = (
        "How much each parameter matters, as its share of what all of them explain (fANOVA "
        "on ranks). Shares add up to 100% even if nothing matters, and are rough below "
        "about 50 runs. One in brackets has no clear effect when it is tested alone."
    )
    grid = attached.table("Importance", _importance(result), caption)
    return [Text(guess), grid, Caption(caption)]


def _importance(result: Analysis) -> Grid:
    groups = result.importance.groupby("outcome", sort=False)
    count = min(_MOST_RANKED, int(groups.size().max()))
    rows = []
    for outcome, shares in groups:
        cells = [
            ("{} {:.0%}" if p < ALPHA else "({} {:.0%})").format(parameter, share)
            for parameter, share, p in shares[["parameter", "importance", "p_holm"]].to_numpy()
        ]
        rows.append(Row((name_of(result, str(outcome)), *(cells + [""] * count)[:count])))
    return Grid(("outcome", *_ORDINALS[:count]), rows, text_columns=count + 1)


def first_plot(result: Analysis, attached: Attachments) -> Sequence[Block]:
    """The outcome that ranks the runs, against each parameter. Empty if there is none."""
    by = ranking(result.comparison)
    means = result.marginals[result.marginals["outcome"] == (by and by.outcome)]
    return _plot(result, by.outcome, means, attached) if by and len(means) else []


def _marginals(result: Analysis, attached: Attachments) -> list[Fold]:
    by = ranking(result.comparison)
    return [
        Fold(
            f"{name_of(result, str(outcome))}, by each parameter",
            _plot(result, str(outcome), means, attached),
            is_open=by is not None and by.outcome == outcome,
        )
        for outcome, means in list(result.marginals.groupby("outcome", sort=False))[:MOST_FOLDS]
    ]


def _plot(
    result: Analysis, outcome: str, means: pd.DataFrame, attached: Attachments
) -> list[Block]:
    name = name_of(result, outcome)
    arms = {arm: result.comparison.arm_name(arm) for arm in result.arms}
    order = best_runs.by_importance(result, outcome, list(means["parameter"].unique()))
    figure = partial(marginal_plot, means, order[:_MOST_PARAMETERS_DRAWN], arms)
    caption = (
        f"The mean of {name}, ± one standard error, at each value of each parameter and over "
        "all values of the others."
    )
    if len(order) > _MOST_PARAMETERS_DRAWN:
        caption += f" These are the first {_MOST_PARAMETERS_DRAWN} of {len(order)} parameters."
    return [attached.figure(f"Parameters: {name}", figure, FOLDED_FORMATS), Caption(caption)]
