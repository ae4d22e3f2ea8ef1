"""The parts of the page that answer the question, and put the answer to the test."""

import math
from collections.abc import Iterator
from functools import partial

from analysis.comparison.regression import ALPHA
from analysis.io.values import label
from analysis.report import blocks, findings, methods, tables
from analysis.report.attachments import Attachments
from analysis.report.blocks import Block, Caption, Findings, Fold, Part, Text
from analysis.report.findings import agreement, left_out
from analysis.report.grid import Grid, Row
from analysis.report.plots.effects import specification_curve
from analysis.report.plots.style import arm_colour
from analysis.report.rounding import p_phrase, p_value, rounded
from analysis.report.tables import name_of, rows_of
from analysis.result import Analysis
from analysis.wording import listed

_FEW_ROWS = 32
_CURVE = (
    "The effect in each variant of the analysis, with its 95% interval, and below it the choices "
    "that the variant makes (a specification curve). A filled dot has p < 0.05. The shaded one is "
    "the analysis as written."
)


def answers(result: Analysis) -> Iterator[Part]:
    if found := findings.answers(result):
        verdict, test = findings.verdict(result), methods.which_test(result)
        gist = "Each comparison in words, and how well it holds"
        yield Part("findings", "Findings", gist, [Findings(verdict, test, found)])


def results(result: Analysis, attached: Attachments) -> Iterator[Part]:
    if not tables.measured(result):
        return
    legend = methods.legend(result)
    if scaled := [name_of(result, name) for name in result.unpooled]:
        legend += f" For {listed(scaled)}, these pool raw scores over the tasks, which misleads."
    layout = tables.side_by_side if len(result.arms) <= 2 else tables.stacked
    grid = attached.table("Results", layout(result), legend)
    shown: list[Block] = [grid, Caption(legend), *_other_tests(result, attached)]
    is_open = len(grid.rows) <= _FEW_ROWS and not scaled
    yield Part("results", "Results", "The numbers, in each outcome’s own units", shown, is_open)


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
        "HC3 p treats the runs as independent. Holm p is the report's own p, corrected for the "
        "number of comparisons. d is the difference in standard deviations (Cohen's d). Higher is "
        "the chance that a run exceeds one with "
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
        tests = table["p_interaction"].dropna().unique()
        p = f" ({p_phrase(tests[0])})" if len(tests) == 1 else ""
        text = f"No evidence that the effect depends on {by}{p}. It may still vary."
        if names:
            text = f"The effect depends on {by} for {listed(list(dict.fromkeys(names)))}{p}."
        elif not len(tests):
            text = f"Too few values of {by} have enough runs to test if the effect depends on it."
        elif table["p_interaction"].isna().any():
            text += " Where there is no p, it could not be tested."
        caption = (
            f"A small interaction p says that the effect is not the same at every {by}. Holm p is "
            "corrected for the number of such tests."
        )
        detail = f"{methods.legend(result)} Each value of {by} has a fit of its own."
        if table["note"].any():
            detail += " Where cells are empty, tables/by.csv has the reason."
        each = attached.table(f"Effects by {by}", tables.subgroups(result, by), detail)
        shown: list[Block] = [each, Caption(detail)]
        if len(each.rows) > _FEW_ROWS:
            shown = [Fold(f"The means and effects at each {by}", shown)]
        grid = attached.table(f"Interactions with {by}", grid, caption)
        shown = [Text(text), *shown, grid, Caption(caption)]
        yield Part(
            f"by-{place}", f"Results by {by}", "Whether the effect is the same for each", shown
        )


def robustness(result: Analysis, attached: Attachments) -> Iterator[Part]:
    rows = []
    folds: list[Fold] = []
    for outcome, arm, effect in findings.unscaled(result):
        name, curve = name_of(result, outcome, arm), rows_of(result.specifications, outcome, arm)
        count, varied, decisive = agreement(curve, effect), ["", "", ""], ""
        if count.analyses > 1:
            ends = (rounded(end, effect.se) for end in curve["estimate"].agg(["min", "max"]))
            shares = (count.same_sign, count.same_and_clear if effect.p < ALPHA else count.clear)
            varied = [" to ".join(ends), *(f"{n} of {count.analyses}" for n in shares)]
        for row in rows_of(result.influence, outcome, arm).to_dict("records"):
            decisive = left_out(result, row["row"]) if row["changes"] else "none"
        rows.append(Row((name, *varied, decisive)))
        if count.analyses > 2 and len(folds) < blocks.MOST_FOLDS:
            figure = partial(specification_curve, curve, arm_colour(result.arms.index(arm)))
            image = attached.figure(f"Specifications: {name}", figure, blocks.FOLDED_FORMATS)
            folds.append(Fold(f"{name}, in each variant", [image, Caption(_CURVE)]))
    unit = "pair" if result.comparison.is_paired else "run"
    header = ("outcome", "effects", "same sign", "p < 0.05", f"{unit} that changes it")
    grid = Grid(header, rows).without_blanks()
    if len(grid.header) < 2:
        return
    text = f"Each effect is estimated again without one {unit} at a time, to see if one decides it."
    if len(grid.header) > 2:
        text = (
            "Each effect is estimated again in variants of the analysis. Each filter in `keep` is "
            "removed, or tightened until it drops about 10% more runs. Any controls and median "
            f"split are turned on and off. Separately, one {unit} at a time is left out."
        )
    grid = attached.table("Robustness", grid, text.replace("`", ""))
    gist = "Whether other choices would change the answer"
    yield Part("robustness", "Robustness", gist, [Text(text), grid, *folds])
