"""The parts of the page that put a comparison to the test."""

from collections.abc import Iterator

from analysis.comparing.regression import ALPHA
from analysis.presenting import display
from analysis.presenting.display import name_of, rows_of, tested
from analysis.presenting.grid import Grid, Row
from analysis.presenting.rounding import rounded
from analysis.presenting.trust import agreement, run_name
from analysis.report.attachments import Attachments
from analysis.report.parts.blocks import FOLDED_FORMATS, MOST_FOLDS, Caption, Fold, Part, Text
from analysis.report.plots.specifications import specification_curve
from analysis.report.plots.style import arm_colour
from analysis.result import Analysis
from analysis.runs.values import label
from analysis.wording import listed

_FEW_ROWS = 16
_CURVE = (
    "Each analysis with its 95% interval, in order of size, and below it the choices that it "
    "makes. A filled dot has p < 0.05. The shaded one is the analysis as written."
)


def subgroups(result: Analysis, attached: Attachments) -> Iterator[Part]:
    for place, by in enumerate(result.spec.by, start=1):
        if not (grid := display.interactions(result, by)).rows:
            continue
        table = result.by[result.by["by"] == by]
        clear = table[table["p_interaction_holm"] < ALPHA]
        names = [name_of(result, str(r.outcome), label(r.level)) for r in clear.itertuples()]
        text = "Not clearly, which does not show that it is the same everywhere."
        if names:
            text = f"Yes, for {listed(list(dict.fromkeys(names)))}."
        elif table["p_interaction"].isna().all():
            text = f"That cannot be tested: too few values of {by} have enough runs in both arms."
        elif table["p_interaction"].isna().any():
            text += " Where there is no p, it could not be tested."
        caption = (
            f"The interaction tests whether the effect is the same at every {by}, and Holm "
            "corrects that for the number of such tests."
        )
        detail = f"Each value of {by} has a fit of its own."
        if table["note"].any():
            detail += " Where cells are empty, tables/by.csv has the reason."
        each = attached.table(f"Effects by {by}", display.subgroups(result, by), detail)
        fold = Fold(
            f"The effect at each {by}", [each, Caption(detail)], len(each.rows) <= _FEW_ROWS
        )
        grid = attached.table(f"Interactions with {by}", grid, caption)
        title = f"Does the effect depend on {by}?"
        yield Part(f"by-{place}", title, [Text(text), grid, Caption(caption), fold])


def robustness(result: Analysis, attached: Attachments) -> Iterator[Part]:
    rows = []
    folds: list[Fold] = []
    for outcome, arm, effect in tested(result):
        name, curve = name_of(result, outcome, arm), rows_of(result.specifications, outcome, arm)
        count, varied, left_out = agreement(curve, effect), ["", "", ""], ""
        if count.analyses > 1:
            ends = (rounded(end, effect.se) for end in curve["estimate"].agg(["min", "max"]))
            shares = (count.same_sign, count.same_and_clear if effect.p < ALPHA else count.clear)
            varied = [" to ".join(ends), *(f"{n} of {count.analyses}" for n in shares)]
        for row in rows_of(result.influence, outcome, arm).to_dict("records"):
            left_out = run_name(row["trial"], row["row"]) if row["changes"] else "none"
        rows.append(Row((name, *varied, left_out), clear=effect.p < ALPHA))
        if count.analyses > 2 and len(folds) < MOST_FOLDS:
            figure = specification_curve(curve, arm_colour(result.arms.index(arm)))
            image = attached.figure(f"Specifications: {name}", figure, FOLDED_FORMATS)
            folds.append(Fold(f"Specification curve: {name}", [image, Caption(_CURVE)]))
    header = ("outcome", "effects", "same sign", "p < 0.05", "run that changes it")
    grid = Grid(header, rows).without_blanks()
    if len(grid.header) < 2:
        return
    unit = "pair" if result._inputs.is_paired else "run"
    text = f"Each effect is estimated again without one {unit} at a time, to see if one decides it."
    if len(grid.header) > 2:
        text = (
            "Each effect is estimated again under other choices: each bound of `keep` removed or "
            "moved in past a tenth of the runs, and with and without any controls and median "
            f"split. Separately, one {unit} at a time is left out."
        )
    grid = attached.table("Robustness", grid, text.replace("`", ""))
    yield Part("robustness", "Robustness", [Text(text), grid, *folds])
