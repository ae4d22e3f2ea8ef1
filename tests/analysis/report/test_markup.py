import html
import re

import pandas as pd
import pytest
from markdown_it import MarkdownIt

from analysis import analyze
from analysis.report.grid import Grid, Row, as_grid
from analysis.report.markup import as_latex, as_markdown, escape_latex
from analysis.report.tables import side_by_side

GROUPED = pd.DataFrame(
    {("Ours", "A"): ["-1.5 ± 0.2"], ("Ours", "B"): [2e-9], ("Theirs", "A"): [3]}, index=["a-1"]
)


def test_latex_has_booktabs_rules_a_grouped_header_and_true_minus_signs():
    assert as_latex(as_grid(GROUPED), "Two\nlines").splitlines() == [
        "% Two",
        "% lines",
        r"\begin{tabular}{lrrr}",
        r"\toprule",
        r"\multicolumn{1}{c}{} & \multicolumn{2}{c}{Ours} & \multicolumn{1}{c}{Theirs} \\",
        r"\cmidrule(lr){2-3} \cmidrule(lr){4-4}",
        r" & A & B & A \\",
        r"\midrule",
        r"a-1 & $-$1.5 $\pm$ 0.2 & 2e-09 & 3 \\",
        r"\bottomrule",
        r"\end{tabular}",
    ]


@pytest.mark.parametrize(
    ("text", "latex"),
    [
        ("50%_a&b", r"50\%\_a\&b"),
        ("<script>", r"\textless{}script\textgreater{}"),
        (r"\input{x}$#", r"\textbackslash{}input\{x\}\$\#"),
        ("[8]*", "{[}8]{*}"),
        ("--lr\n\nβ", r"-{}-lr  $\beta$"),
    ],
)
def test_latex_prints_users_text_as_it_is(text, latex):
    assert escape_latex(text) == latex


def test_bold_marks_single_cells_and_never_a_clear_effect(four_runs):
    grid = Grid(("arm", "x", "y"), [Row(("a", "-1", "2"), bold=(1,))])
    assert r"a & \textbf{$-$1} & 2 \\" in as_latex(grid)
    assert "| a | **-1** | 2 |" in as_markdown(grid)
    runs = four_runs.assign(loss=[41, 43, 1, 3])
    assert "textbf" not in as_latex(
        side_by_side(analyze(runs, {"compare": "arch", "outcomes": "loss"}))
    )


def test_markdown_names_each_heading_with_its_group():
    assert as_markdown(as_grid(GROUPED), "Caption.").splitlines() == [
        "|  | Ours: A | Ours: B | Theirs: A |",
        "| :-- | --: | --: | --: |",
        "| a-1 | -1.5 ± 0.2 | 2e-09 | 3 |",
        "",
        "Caption.",
    ]


def test_a_markdown_renderer_gives_users_text_back():
    cells = ["<script>", "50%_a&b", "a|b", "*x* _y_ `z`", "[a](b)", "&amp;", "a\\", "loss_iid_1"]
    rendered = MarkdownIt("js-default", {"html": True}).render(
        as_markdown(as_grid(pd.DataFrame({"value": cells})))
    )
    assert list(map(html.unescape, re.findall(r"<td[^>]*>([^<]*)</td>", rendered))) == cells
