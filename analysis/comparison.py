"""From a table of runs and a spec to effects: select the runs, then fit each outcome."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import asdict
from typing import Any

import numpy as np
import pandas as pd

from analysis import selection
from analysis.arms import find_arms, lookalike_notes, with_null_arm
from analysis.columns import Column, find_column, read_column, unknown_column
from analysis.regression import hc3_effects
from analysis.result import Analysis
from analysis.selection import Drop, Selection
from analysis.spec import Design, Spec, checked

_ONE_ARM = "all runs"
# A sweep's own table has no gaps, so an empty cell in it is a value: null.
_RUN_TABLE = frozenset({"trial", "draw", "seed", "status"})
_EFFECT_TYPES = {
    "outcome": "str",
    "level": "object",
    "n": "int64",
    **dict.fromkeys(["estimate", "se", "ci_low", "ci_high", "p"], "float64"),
    "baseline": "object",
    "note": "str",
}


def analyze(
    runs: pd.DataFrame,
    spec: Spec | Mapping[str, Any],
    design: Design | Mapping[str, Any] | None = None,
) -> Analysis:
    """Compares the arms of `spec.compare` on each outcome, by OLS with HC3 errors.

    A name or a baseline that the table lacks is an `InputError`. Too little data is not: the
    effects are then empty, with the reason in their `note`.

    >>> runs = pd.DataFrame({"arch": ["FA", "FA", "OC", "OC"], "loss": [5, 7, 1, 3]})
    >>> effects = analyze(runs, {"compare": "arch", "outcomes": ["loss"]}).effects
    >>> effects[["level", "estimate", "se"]].round(6).to_dict("records")
    [{'level': 'OC', 'estimate': -4.0, 'se': 2.0}]
    """
    spec = checked(Spec, spec, "analysis")
    design = checked(Design, design or {}, "design")
    finished = selection.finished_runs(read_column(runs, "status"))
    columns = {}
    for key, name in _named_columns(spec):
        # Results have no columns until a run finishes.
        if find_column(runs, name) is None and finished.kept.any():
            raise unknown_column(runs, name, key)
        columns[name] = read_column(runs, name)
    factor = _one_arm(len(runs)) if spec.compare is None else columns[spec.compare]
    if _RUN_TABLE.issubset(runs.columns):
        factor = with_null_arm(factor, finished.kept)
    levels = find_arms(factor, spec.baseline)
    arms = tuple(levels)

    kept = selection.with_label(finished, factor)
    for name, (low, high) in spec.keep.items():
        kept = selection.within(kept, columns[name], low, high)

    drops: dict[str | None, Sequence[Drop]] = {None: kept.drops}
    samples = {}
    effects = []
    for name, outcome in spec.outcomes.items():
        controls = [columns[control] for control in outcome.controls]
        split = None if outcome.above_median is None else columns[outcome.above_median]
        usable = selection.for_outcome(kept, columns[name], controls, split)
        samples[name] = {
            arm: columns[name].numbers[usable.kept & (factor.labels == arm)] for arm in arms
        }
        sizes = {arm: len(values) for arm, values in samples[name].items()}
        usable, rows = _compare(usable, columns[name], factor, controls, levels, sizes)
        drops[name] = usable.drops
        effects += rows

    return Analysis(
        spec=spec,
        runs=runs.copy(),
        kept=runs[kept.kept],
        kept_arms=tuple(factor.labels[kept.kept]),
        effects=pd.DataFrame(effects, columns=list(_EFFECT_TYPES), dtype=object).astype(
            _EFFECT_TYPES
        ),
        excluded=_excluded(drops, runs, None if spec.compare is None else factor),
        arms=arms,
        samples=samples,
        notes=tuple(_notes(spec, finished, kept, arms)),
    )


def _named_columns(spec: Spec) -> Iterator[tuple[str, str]]:
    """Each column's name, after the key of the spec that holds it."""
    if spec.compare is not None:
        yield "compare", spec.compare
    for name in spec.keep:
        yield "keep", name
    for name, outcome in spec.outcomes.items():
        yield "outcomes", name
        for control in outcome.controls:
            yield f"outcomes.{name}.controls", control
        if outcome.above_median is not None:
            yield f"outcomes.{name}.above_median", outcome.above_median


def _one_arm(count: int) -> Column:
    return read_column(pd.DataFrame({"arm": [_ONE_ARM] * count}), "arm")


def _compare(
    usable: Selection,
    outcome: Column,
    factor: Column,
    controls: Sequence[Column],
    levels: Mapping[str, Any],
    sizes: Mapping[str, int],
) -> tuple[Selection, list[dict[str, Any]]]:
    """The runs of one outcome's fit, and its rows of the effects table."""
    if len(levels) < 2:
        return usable, []
    baseline, *others = levels
    if sizes[baseline] > 1 and any(sizes[other] > 1 for other in others):
        usable = selection.without_lone_runs(usable, factor, sizes)
    used = usable.kept
    effects = hc3_effects(
        outcome.numbers[used],
        factor.labels[used],
        sizes,
        {c.name: (c.labels if c.categorical else c.numbers)[used] for c in controls},
    )
    shared = {"outcome": outcome.name, "n": int(used.sum()), "baseline": levels[baseline]}
    return usable, [
        {**shared, "level": levels[arm], **asdict(effect)} for arm, effect in effects.items()
    ]


def _excluded(
    drops: Mapping[str | None, Sequence[Drop]], runs: pd.DataFrame, factor: Column | None
) -> pd.DataFrame:
    entries = [
        (outcome, drop)
        for outcome, group in drops.items()
        for drop in sorted(group, key=lambda drop: drop.row)
    ]
    rows = np.array([drop.row for _, drop in entries], dtype=np.int64)
    table = pd.DataFrame(
        {
            "row": rows + 1,
            "level": pd.Series(None if factor is None else factor.values[rows], dtype=object),
            "outcome": pd.Series([outcome for outcome, _ in entries], dtype="str"),
            "reason": pd.Series([drop.reason for _, drop in entries], dtype="str"),
            "value": pd.Series([drop.value for _, drop in entries], dtype=object),
        },
        index=range(len(rows)),
    )
    if find_column(runs, "trial") is not None:
        table.insert(0, "trial", pd.Series(read_column(runs, "trial").labels[rows], dtype="str"))
    return table


def _notes(spec: Spec, finished: Selection, kept: Selection, arms: Sequence[str]) -> Iterator[str]:
    if not finished.kept.any():
        yield "No run has finished, so there is nothing to compare yet."
    elif not kept.kept.any():
        yield "Every finished run was dropped, so there is nothing to compare."
    if spec.compare is None:
        yield "Nothing is compared. To compare arms, name a column under `analysis.compare`."
    elif len(arms) == 1:
        yield f"There is one arm only: {spec.compare} is always {arms[0]}. Add another to compare."
    else:
        yield from lookalike_notes(spec.compare, arms)
    if not spec.outcomes:
        yield "No outcome is named. List the results of interest under `analysis.outcomes`."
