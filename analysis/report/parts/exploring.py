"""The parts of the page about the parameters."""

from analysis.comparing.regression import ALPHA
from analysis.exploring.best import ranking
from analysis.exploring.importance import FEWEST_RUNS
from analysis.presenting import leaders
from analysis.presenting.display import name_of
from analysis.presenting.grid import Grid, Row
from analysis.report.attachments import Attachments
from analysis.report.parts.shapes import FOLDED_FORMATS, MOST_FOLDS, Fold, Part
from analysis.report.plots.marginals import marginal_plot
from analysis.result import Analysis

_BEST_SHOWN = 10
_MOST_RANKED = 4
_MOST_PARAMETERS_DRAWN = 24
_ORDINALS = ("matters most", "second", "third", "fourth")


def best(result: Analysis, attached: Attachments) -> Part:
    caption = (
        "The best of many runs was partly lucky. Run its parameters again with other seeds before "
        "you report its result."
    )
    grid = attached.table("Best runs", leaders.best_runs(result, _BEST_SHOWN), caption)
    text = f"{leaders.heading(result)} {leaders.most_important(result)}"
    return Part("best", "Best runs", text, grid, caption if len(grid.rows) > 1 else "")


def what_matters(result: Analysis, attached: Attachments) -> Part | None:
    title = "What else matters" if result.spec.compare else "What matters"
    folds = _marginals(result, attached)
    if not folds:
        if result.design.parameters or result.inputs.origin.is_run_table or not result.samples:
            return None
        text = (
            "The table does not say which columns are parameters. To see what each does, list "
            "them under `design.parameters`."
        )
        return Part("parameters", title, text)
    text = result.inputs.origin.guess
    if result.importance.empty:
        if len(result.kept) < FEWEST_RUNS:
            text += f" Ranking the parameters takes at least {FEWEST_RUNS} runs."
        return Part("parameters", title, text, folds=folds)
    caption = (
        "Each parameter's share in what the parameters explain, by Optuna's fANOVA on ranks. "
        "Shares add up to 100% even if nothing matters, and are rough below about 50 runs. One in "
        "brackets has no clear effect when it is tested alone."
    )
    grid = attached.table("Importance", _importance(result), caption)
    return Part("parameters", title, text, grid, caption, folds)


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


def _marginals(result: Analysis, attached: Attachments) -> list[Fold]:
    by = ranking(result.inputs)
    arms = {arm: result.inputs.spoken(arm) for arm in result.arms}
    folds = []
    for outcome, means in list(result.marginals.groupby("outcome", sort=False))[:MOST_FOLDS]:
        ranked = result.importance["parameter"][result.importance["outcome"] == outcome]
        known = list(means["parameter"].unique())
        order = list(dict.fromkeys([*(name for name in ranked if name in known), *known]))
        name = name_of(result, str(outcome))
        figure = marginal_plot(means, order[:_MOST_PARAMETERS_DRAWN], arms)
        image = attached.figure(f"Parameters: {name}", figure, FOLDED_FORMATS)
        caption = (
            f"The mean of {name}, ± one standard error, at each value of each parameter and over "
            "all values of the others."
        )
        if len(order) > _MOST_PARAMETERS_DRAWN:
            caption += f" These are the first {_MOST_PARAMETERS_DRAWN} of {len(order)} parameters."
        is_first = by is not None and by.outcome == outcome
        folds.append(Fold(f"{name}, by each parameter", caption, image=image, is_open=is_first))
    return folds
