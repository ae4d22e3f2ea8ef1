"""Accuracy by clause type, beside the paper's best."""

import textwrap
from collections.abc import Sequence

import numpy as np
import pandas as pd
from matplotlib.figure import Figure

from analysis import Section, blank_figure, finite_numbers
from blm.report.conditions import PAPER_ACCURACY, Condition, percent
from blm.report.drawing import add_legend, literal

_TITLE = "Accuracy by clause type"
_PREFIX = "accuracy_"
_USUAL = ("main", "completive", "relative")


def by_clause(conditions: Sequence[Condition], drawn: Sequence[Condition]) -> Section:
    columns = [str(name) for name in conditions[0].runs if str(name).startswith(_PREFIX)]
    found = [name.removeprefix(_PREFIX) for name in columns]
    clauses = [clause for clause in dict.fromkeys([*_USUAL, *found]) if clause in found]
    if not clauses:
        return Section(_TITLE, "These matrices do not name their clause. Add a column `Clause`.")
    rows = {
        condition.name: {
            **{clause: percent(condition.best, _PREFIX + clause) for clause in clauses},
            "all": percent(condition.best, "accuracy"),
        }
        for condition in conditions
    }
    text, caption = "", "Test accuracy in percent, as mean ± sd over runs."
    if any(condition.is_agreement for condition in conditions):
        best = {"all": f"{100 * PAPER_ACCURACY:.1f}"}
        rows["The paper’s best"] = dict.fromkeys(clauses, "") | best
        text = "The paper finds main clauses hardest, and gives no figure for each type."
    if any(condition.is_vib for condition in conditions):
        caption += " The VIB is at each setting’s best β and z."
    return Section(
        _TITLE,
        text,
        pd.DataFrame.from_dict(rows, orient="index"),
        _figure(drawn, clauses),
        caption=caption,
    )


def _figure(conditions: Sequence[Condition], clauses: list[str]) -> Figure:
    figure, axes = blank_figure(max(5.6, 1.3 * len(conditions)), 2.9)
    places, width = np.arange(len(conditions)), 0.7 / len(clauses)
    for at, clause in enumerate(clauses):
        values = [100 * finite_numbers(c.best, _PREFIX + clause) for c in conditions]
        axes.bar(
            places + (at - (len(clauses) - 1) / 2) * width,
            [each.mean() for each in values],
            0.9 * width,
            yerr=[each.std() for each in values],
            error_kw={"linewidth": 1},
            label=literal(clause),
        )
    if (own := places[[condition.is_agreement for condition in conditions]]).size:
        best, label = np.full(own.size, 100 * PAPER_ACCURACY), f"The paper’s {PAPER_ACCURACY:.1%}"
        axes.hlines(best, own - 0.5, own + 0.5, "black", "--", label=label, linewidth=1)
    chances = [100 * finite_numbers(condition.runs, "chance").mean() for condition in conditions]
    axes.hlines(chances, places - 0.5, places + 0.5, "black", ":", label="Chance", linewidth=1)
    axes.set_xticks(places, [literal(textwrap.fill(c.name, 17)) for c in conditions], fontsize=8)
    axes.set(ylabel="Test accuracy, %", ylim=(0, 103), xlim=(-0.5, len(conditions) - 0.5))
    add_legend(figure, [axes], 5)
    return figure
