"""The paper's Figure 7: which errors grow when one latent unit is set to 0."""

from collections.abc import Callable, Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pandas as pd
from matplotlib.axes import Axes

from analysis import Section, finite_numbers
from blm.labels import RULES
from blm.report.conditions import Condition
from blm.report.drawing import GREY, add_legend, entitle, panels
from blm.report.rates import by_rule, error_types, read_rates
from blm.trial_files import ABLATION

_TITLE = "Figure 7. Ablation of each latent unit"
_PAPER_Z = 5
_MOST_UNITS = 10
_RULES = (
    " R1: the subject and the verb change number at every sentence. R2: the second attractor "
    "comes, goes or changes at the half. R3: the first attractor changes number every two "
    "sentences. R4: the second attractor keeps its number within a half."
)
_COUNTING = (
    " An answer counts for each rule that it breaks. A dash means that none is known to break the "
    "rule, as with R4 in the type I files, and with any rule under other sets of labels."
)


class _Ablation(NamedTuple):
    name: str
    changes: pd.DataFrame
    """In points, with a row for each unit."""
    kl: "pd.Series[float]"


def figure_7(conditions: Sequence[Condition], files: Callable[[str], Path]) -> Section | None:
    found = {c.name: ablation for c in conditions if (ablation := _best_run(c, files))}
    if not found:
        return None  # as for a table, which lacks the runs' files
    figure, grid = panels(len(found), 1, 5.9, 1.6)
    for axes, ablation in zip(grid, found.values(), strict=True):
        _draw(axes, ablation)
    grid[-1].set_xlabel("Unit set to 0")
    add_legend(figure, grid, 5)
    text = "If a unit held one rule, only the errors that break this rule would grow without it."
    caption = (
        "Changes in points on the test set. Units mean different things in different runs, so "
        "each setting shows one run: that with the best validation accuracy at the z nearest the "
        f"paper’s {_PAPER_Z}, and its {_MOST_UNITS} units of highest KL at most."
    )
    table = pd.DataFrame([row for name, each in found.items() for row in _rows(name, each)])
    if any(by_rule(each.changes) for each in found.values()):
        return Section(_TITLE, text + _RULES, table, figure, caption=caption + _COUNTING)
    return Section(_TITLE, text, table.drop(columns=[*RULES]), figure, caption=caption)


def _best_run(condition: Condition, files: Callable[[str], Path]) -> _Ablation | None:
    runs = condition.runs
    if "trial" not in runs:
        return None
    distance = (runs["latent_size"] - _PAPER_Z).abs()
    near = runs[distance == distance.min()]
    run = near.loc[[finite_numbers(near, "validation_accuracy").fillna(0).idxmax()]]
    if (changes := read_rates(files(run["trial"].item()) / ABLATION)) is None:
        return None
    kl = pd.Series({unit: finite_numbers(run, f"kl_{unit}").item() for unit in changes.index})
    units = sorted(kl.fillna(0).nlargest(_MOST_UNITS).index)
    name = (
        f"{condition.name}: β = {run['beta'].item()}, z = {len(changes)}, "
        f"accuracy {run['accuracy'].item():.1%}"
    )
    return _Ablation(name, 100 * changes.loc[units], kl)


def _draw(axes: Axes, ablation: _Ablation) -> None:
    kinds, places = error_types(ablation.changes), np.arange(len(ablation.changes))
    width = 0.8 / max(len(kinds), 1)
    for at, errors in enumerate(kinds):
        offset = (at - (len(kinds) - 1) / 2) * width
        axes.bar(places + offset, errors.rates, width, color=errors.colour, label=errors.name)
    axes.axhline(0, color=GREY, linewidth=0.8)
    if not ablation.changes.any(axis=None):
        axes.text(places.mean(), 2.5, "No single unit changes any rate.", ha="center", size=9)
    axes.set_xticks(places, map(str, ablation.changes.index))
    low, high = axes.get_ylim()
    axes.set(ylabel="Errors, points", ylim=(low, max(high, 5)))  # or one matrix would fill it
    entitle(axes, ablation.name, 90)


def _rows(setting: str, ablation: _Ablation) -> list[dict[str, str]]:
    broken = by_rule(ablation.changes)
    return [
        {
            "Setting": setting,
            "Unit": str(unit),
            "KL, nats": f"{ablation.kl[unit]:.2f}",
            "Accuracy": _signed(ablation.changes["accuracy"][unit]),
            **{rule: _signed(broken[rule][unit]) if rule in broken else "–" for rule in RULES},
        }
        for unit in ablation.changes.index
    ]


def _signed(points: float) -> str:
    return f"{points:+.1f}" if abs(points) >= 0.05 else "0.0"
