"""The parts of the page that answer the question."""

import math
from collections.abc import Iterator

from analysis.presenting import display, methods, prose
from analysis.presenting.display import name_of, rows_of, tested
from analysis.presenting.grid import Grid, Row
from analysis.presenting.rounding import p_value, rounded
from analysis.report.attachments import Attachments
from analysis.report.parts.blocks import Block, Caption, Findings, Fold, Part
from analysis.report.plots.forest import forest_plot
from analysis.result import Analysis

_FOREST = (
    "Effects with 95% intervals, each divided by its outcome’s standard deviation within the arms "
    "(Cohen’s d). A filled dot has p < 0.05. The numbers on the right are in the outcome’s own "
    "units."
)


def findings(result: Analysis) -> Iterator[Part]:
    if answers := prose.answers(result):
        block = Findings(
            prose.verdict(result), methods.which_test(result), result.warnings, answers
        )
        yield Part("findings", "Findings", [block])


def results(result: Analysis, attached: Attachments) -> Iterator[Part]:
    if not display.measured(result):
        return
    legend = methods.legend(result)
    layout = display.side_by_side if len(result.arms) <= 2 else display.stacked
    grid = attached.table("Results", layout(result), legend)
    drawn: list[Block] = []
    if (forest := forest_plot(result)) is not None:
        drawn = [attached.figure("Effects", forest), Caption(_FOREST)]
        legend += " Bold rows have p < 0.05."
    others = _other_tests(result, attached)
    yield Part("results", "Results", [*drawn, grid, Caption(legend), *others])


def _other_tests(result: Analysis, attached: Attachments) -> Iterator[Fold]:
    rows = []
    for outcome, arm, effect in tested(result):
        [row] = rows_of(result.effects, outcome, arm).to_dict("records")
        ends = [rounded(row[f"ci_{end}_bootstrap"], effect.se) for end in ("low", "high")]
        p_values = (
            row["p"],
            row["p_paired"],
            result._leading_holm[outcome, arm],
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
        return
    grouped = "paired p" if result._inputs.is_paired else "clustered p"
    header = ("outcome", "HC3 p", grouped, "Holm p", "randomised p", "bootstrap 95%", "d", "higher")
    caption = (
        "Holm corrects the test that the report leads with. d is the effect in standard deviations "
        "within the arms. Higher is the chance that a run exceeds one with "
        f"{result._inputs.spoken(result.arms[0])}, before any control, with a tie as half."
    )
    grid = attached.table("Other tests", Grid(header, rows).without_blanks(), caption)
    yield Fold("Other tests and effect sizes", [grid, Caption(caption)])
