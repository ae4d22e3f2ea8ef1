"""The parts of the page that answer the question, and put the answer to the test."""

import math
from collections.abc import Iterator, Sequence

from analysis.comparison.regression import ALPHA
from analysis.io.values import label
from analysis.report import blocks, findings, methods, tables
from analysis.report.attachments import Attachments
from analysis.report.blocks import Block, Caption, Findings, Fold, Part, Text
from analysis.report.findings import agreement, run_name
from analysis.report.grid import Grid, Row
from analysis.report.plots.effects import forest_plot, specification_curve
from analysis.report.plots.style import arm_colour
from analysis.report.rounding import p_value, rounded
from analysis.report.tables import name_of, rows_of
from analysis.result import Analysis
from analysis.wording import listed

_FOREST = (
    "Effects with 95% intervals, each divided by its outcome’s standard deviation within the arms "
    "(Cohen’s d). A filled dot has p < 0.05. The numbers on the right are in the outcome’s own "
    "units."
)
_FEW_ROWS = 32
_CURVE = (
    "Each analysis with its 95% interval, in order of size, and below it the choices that it "
    "makes. A filled dot has p < 0.05. The shaded one is the analysis as written."
)


def answers(result: Analysis, warnings: Sequence[str]) -> Iterator[Part]:
    if (found := findings.answers(result)) or warnings:
        verdict, test = findings.verdict(result), methods.which_test(result)
        yield Part("findings", "Findings", [Findings(verdict, test, warnings, found)])


def results(result: Analysis, attached: Attachments) -> Iterator[Part]:
    if not tables.measured(result):
        return
    legend = methods.legend(result)
    layout = tables.side_by_side if len(result.arms) <= 2 else tables.stacked
    grid = attached.table("Results", layout(result), legend)
    drawn: list[Block] = []
    if (forest := forest_plot(result)) is not None:
        drawn = [attached.figure("Effects", forest), Caption(_FOREST)]
        legend += " Bold rows have p < 0.05."
    others = _other_tests(result, attached)
    yield Part("results", "Results", [*drawn, grid, Caption(legend), *others])


def _other_tests(result: Analysis, attached: Attachments) -> Iterator[Fold]:
    rows = []
    for outcome, arm, effect in result.comparison.tested():
        [row] = rows_of(result.effects, outcome, arm).to_dict("records")
        ends = [rounded(row[f"ci_{end}_bootstrap"], effect.se) for end in ("low", "high")]
        p_holm = result.comparison.p_holm[outcome, arm]
        cells = (
            name_of(result, outcome, arm),
            *map(p_value, (row["p"], row["p_paired"], p_holm, row["p_randomisation"])),
            f"[{', '.join(ends)}]" if all(ends) else "",
            "" if math.isnan(row["cohens_d"]) else rounded(row["cohens_d"], 0.1),
            f"{row['prob_higher']:.0%}",
        )
        rows.append(Row(cells))
    if not rows:
        return
    grouped = "paired p" if result.comparison.is_paired else "clustered p"
    header = ("outcome", "HC3 p", grouped, "Holm p", "randomised p", "bootstrap 95%", "d", "higher")
    caption = (
        "Holm corrects the test that the report leads with. d is the effect in standard deviations "
        "within the arms. Higher is the chance that a run exceeds one with "
        f"{result.comparison.arm_name(result.arms[0])}, before any control, with a tie as half."
    )
    grid = attached.table("Other tests", Grid(header, rows).without_blanks(), caption)
    yield Fold("Other tests and effect sizes", [grid, Caption(caption)])


def subgroups(result: Analysis, attached: Attachments) -> Iterator[Part]:
    for place, by in enumerate(result.spec.by, start=1):
        if not (grid := tables.interactions(result, by)).rows:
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
        detail = f"{methods.legend(result)} Each value of {by} has a fit of its own."
        if table["note"].any():
            detail += " Where cells are empty, tables/by.csv has the reason."
        each = attached.table(f"Effects by {by}", tables.subgroups(result, by), detail)
        shown: list[Block] = [each, Caption(detail)]
        if len(each.rows) > _FEW_ROWS:
            shown = [Fold(f"The means and effects at each {by}", shown)]
        grid = attached.table(f"Interactions with {by}", grid, caption)
        answer = Text(f"Does the effect depend on {by}? {text}")
        yield Part(f"by-{place}", f"Results by {by}", [*shown, answer, grid, Caption(caption)])


def robustness(result: Analysis, attached: Attachments) -> Iterator[Part]:
    rows = []
    folds: list[Fold] = []
    for outcome, arm, effect in result.comparison.tested():
        name, curve = name_of(result, outcome, arm), rows_of(result.specifications, outcome, arm)
        count, varied, left_out = agreement(curve, effect), ["", "", ""], ""
        if count.analyses > 1:
            ends = (rounded(end, effect.se) for end in curve["estimate"].agg(["min", "max"]))
            shares = (count.same_sign, count.same_and_clear if effect.p < ALPHA else count.clear)
            varied = [" to ".join(ends), *(f"{n} of {count.analyses}" for n in shares)]
        for row in rows_of(result.influence, outcome, arm).to_dict("records"):
            left_out = run_name(row["trial"], row["row"]) if row["changes"] else "none"
        rows.append(Row((name, *varied, left_out), clear=effect.p < ALPHA))
        if count.analyses > 2 and len(folds) < blocks.MOST_FOLDS:
            figure = specification_curve(curve, arm_colour(result.arms.index(arm)))
            image = attached.figure(f"Specifications: {name}", figure, blocks.FOLDED_FORMATS)
            folds.append(Fold(f"Specification curve: {name}", [image, Caption(_CURVE)]))
    header = ("outcome", "effects", "same sign", "p < 0.05", "run that changes it")
    grid = Grid(header, rows).without_blanks()
    if len(grid.header) < 2:
        return
    unit = "pair" if result.comparison.is_paired else "run"
    text = f"Each effect is estimated again without one {unit} at a time, to see if one decides it."
    if len(grid.header) > 2:
        text = (
            "Each effect is estimated again under other choices: each bound of `keep` removed or "
            "moved in past a tenth of the runs, and with and without any controls and median "
            f"split. Separately, one {unit} at a time is left out."
        )
    grid = attached.table("Robustness", grid, text.replace("`", ""))
    yield Part("robustness", "Robustness", [Text(text), grid, *folds])
