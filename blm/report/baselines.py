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
    if all(len(condition.cells) == 1 for condition in conditions):
        table = table.iloc[2:]  # There was no best to choose.
    findings = [
        _finding(conditions, _BLIND, "that never sees the context", "learnt the rules"),
        _finding(conditions, _UNTRAINED, "that is never trained", "learnt more than a sum"),
    ]
    return Section(
        "The model beside the baselines",
        " ".join(filter(None, findings)) or "No baseline here matches the VIB at its best β and z.",
        table.loc[(table != "").any(axis=1)],
        caption="In percent, with mean ± sd over runs. The best β and z are those with the highest "
        "validation accuracy. The baselines have the VIB’s training and test sets. The last three "
        "rows are shares of the test set. The paper’s figure is for basic matrices with the "
        "released kinds of answer, FlauBERT and BCE.",
    )


def _column(condition: Condition) -> dict[str, str]:
    runs = condition.runs
    return {
        "VIB, at its best β and z": percent(condition.best, "accuracy"),
        "Those β and z": ", ".join(condition.best_cell),
        "VIB, all runs": percent(runs, "accuracy"),
        "The paper’s best": f"{100 * PAPER_ACCURACY:.1f}",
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
        f"A solver {solver} comes within {100 * _NEAR:.0f} points of the VIB, or beats it, on: "
        f"{'; '.join(matched)}. There, accuracy does not show that the VIB has {claim}."
    )
