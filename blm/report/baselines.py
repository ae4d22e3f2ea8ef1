"""The model's accuracy beside what needs no context, no training or only memory."""

from collections.abc import Sequence

import pandas as pd

from analysis import Section, finite_numbers
from blm.audit.baselines import SOLVERS
from blm.audit.overlap import OVERLAPS
from blm.report.conditions import PAPER_ACCURACY, Condition, percent

_BLIND = [key for key in SOLVERS if key.startswith("blind_")]
_UNTRAINED = [key for key in SOLVERS if key.startswith("analogy_")]
_NEAR = 0.05


def beside_baselines(conditions: Sequence[Condition]) -> Section:
    table = pd.DataFrame({condition.name: _column(condition) for condition in conditions})
    findings = [
        _finding(conditions, _BLIND, "that never sees the context", "learnt the rules"),
        _finding(conditions, _UNTRAINED, "that is never trained", "learnt more than a sum"),
    ]
    caption = (
        "In percent, with mean ± sd over runs. The baselines have the model’s training and test "
        "sets. The last three rows are shares of the test set."
    )
    if any(len(condition.cells) > 1 for condition in conditions):
        caption += " The best β and z are those with the highest validation accuracy."
    else:
        table = table.iloc[2:]  # There was no best to choose.
    if any(condition.is_agreement for condition in conditions):
        caption += (
            " The paper’s figure is for basic matrices with the released kinds of answer, "
            "FlauBERT and BCE."
        )
    return Section(
        "The model beside the baselines",
        " ".join(filter(None, findings)) or "No baseline here matches the model.",
        table.loc[(table != "").any(axis=1)],
        caption=caption,
    )


def _column(condition: Condition) -> dict[str, str]:
    runs, is_vib = condition.runs, condition.is_vib
    return {
        "VIB, at its best β and z": percent(condition.best, "accuracy") if is_vib else "",
        "Those β and z": ", ".join(condition.best_cell) if is_vib else "",
        "The model, all runs": percent(runs, "accuracy"),
        "The paper’s best": f"{100 * PAPER_ACCURACY:.1f}" if condition.is_agreement else "",
        **{title: percent(runs, key) for key, title in (SOLVERS | OVERLAPS).items()},
    }


def _finding(conditions: Sequence[Condition], keys: list[str], solver: str, claim: str) -> str:
    scores = {
        c.name: pd.Series([finite_numbers(c.runs, key).mean() for key in keys]).max()
        for c in conditions
    }
    matched = [
        f"{c.name} ({scores[c.name]:.1%} against {c.best['accuracy'].mean():.1%})"
        for c in conditions
        if scores[c.name] >= c.best["accuracy"].mean() - _NEAR
    ]
    if not matched:
        return ""
    return (
        f"A solver {solver} comes within {100 * _NEAR:.0f} points of the model, or beats it, on: "
        f"{'; '.join(matched)}. There, accuracy does not show that the model has {claim}."
    )
