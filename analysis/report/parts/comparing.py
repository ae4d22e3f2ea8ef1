"""The parts of the page that put a comparison to the test."""

import math
from collections.abc import Iterator

from analysis.comparing.regression import ALPHA, Effect
from analysis.presenting import display
from analysis.presenting.display import name_of, rows_of
from analysis.presenting.grid import Grid, Row
from analysis.presenting.rounding import p_value, rounded
from analysis.presenting.trust import agreement, run_name
from analysis.report.attachments import Attachments
from analysis.report.parts.shapes import FOLDED_FORMATS, MOST_FOLDS, Fold, Part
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


def other_tests(result: Analysis, attached: Attachments) -> Fold | None:
    rows = []
    for outcome, arm, effect in _tested(result):
        [row] = rows_of(result.effects, outcome, arm).to_dict("records")
        ends = [rounded(row[f"ci_{end}_bootstrap"], effect.se) for end in ("low", "high")]
        p_values = (
            row["p"],
            row["p_paired"],
            result.leading_holm[outcome, arm],
            row["p_randomisation"],
        )
        cells = (
            name_of(result, outcome, arm),
            *map(p_value, p_values),
            f"[{', '.join(ends)}]" if all(ends) else "",
            "" if math.isnan(row["cohens_d"]) else rounded(row["cohens_d"], 0.1),
            f"{row['prob_higher']:.0%}",
        )
        rows.append(Row(cells))
    if not rows:
        return None
    grouped = "paired p" if result.inputs.is_paired else "clustered p"
    header = ("outcome", "HC3 p", grouped, "Holm p", "randomised p", "bootstrap 95%", "d", "higher")
    caption = (
        "Holm corrects the test that the report leads with. d is the effect in standard deviations "
        "within the arms. Higher is the chance that a run exceeds one with "
        f"{result.inputs.spoken(result.arms[0])}, before any control, with a tie as half."
    )
    grid = attached.table("Other tests", _without_blanks(Grid(header, rows)), caption)
    return Fold("Other tests and effect sizes", caption, grid)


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
        fold = Fold(f"The effect at each {by}", detail, each, is_open=len(each.rows) <= _FEW_ROWS)
        grid = attached.table(f"Interactions with {by}", grid, caption)
        yield Part(f"by-{place}", f"Does the effect depend on {by}?", text, grid, caption, [fold])


def robustness(result: Analysis, attached: Attachments) -> Part | None:
    rows = []
    folds: list[Fold] = []
    for outcome, arm, effect in _tested(result):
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
            folds.append(Fold(f"Specification curve: {name}", _CURVE, image=image))
    header = ("outcome", "effects", "same sign", "p < 0.05", "run that changes it")
    grid = _without_blanks(Grid(header, rows))
    if len(grid.header) < 2:
        return None
    unit = "pair" if result.inputs.is_paired else "run"
    text = f"Each effect is estimated again without one {unit} at a time, to see if one decides it."
    if len(grid.header) > 2:
        text = (
            "Each effect is estimated again under other choices: each bound of `keep` removed or "
            "moved in past a tenth of the runs, and with and without any controls and median "
            f"split. Separately, one {unit} at a time is left out."
        )
    grid = attached.table("Robustness", grid, text.replace("`", ""))
    return Part("robustness", "Robustness", text, grid, folds=folds)


def _tested(result: Analysis) -> Iterator[tuple[str, str, Effect]]:
    for outcome in result.samples:
        for arm, effect in result.leading[outcome].items():
            if not effect.note:
                yield outcome, arm, effect


def _without_blanks(grid: Grid) -> Grid:
    places = range(len(grid.header))
    return grid.columns(*(at for at in places if any(row.cells[at] for row in grid.rows)))
