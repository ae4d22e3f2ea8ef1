"""The results as tables of text, which the terminal and the report both show."""

import itertools
from collections import Counter, defaultdict
from collections.abc import Iterator
from typing import Any

import numpy as np
import pandas as pd

from analysis.comparison.effects import TESTED
from analysis.comparison.levels import value_groups
from analysis.comparison.regression import FLAT, Effect
from analysis.diagnostics.exclusions import ended_only
from analysis.io.values import label
from analysis.report.grid import Grid, Row
from analysis.report.rounding import format_mean, p_value, rounded
from analysis.result import Analysis

_EFFECT_HEADINGS = ("effect", "95% interval", "p")

ARROWS = {"maximize": " ↑", "minimize": " ↓", None: ""}


def name_of(
    result: Analysis, outcome: str, arm: str | None = None, *, labelled: bool = True
) -> str:
    """What the report calls an outcome, or one of its effects."""
    asked = result.spec.outcomes.get(outcome)  # The objective need not be among them.
    name = (asked.label if labelled and asked else None) or outcome
    if arm is None or len(result.arms) <= 2:
        return name
    return f"{name} ({result.comparison.arm_name(arm)})"


def arm_title(result: Analysis, arm: str) -> str:
    """In full, as in `flat attention (FA)`."""
    name, full = result.comparison.arm_name(arm), result.spec.label_of(arm)
    return f"{full} ({name})" if full else name


def rows_of(table: pd.DataFrame, outcome: str, arm: str) -> pd.DataFrame:
    rows = np.flatnonzero(table["outcome"].to_numpy() == outcome).tolist()
    levels = table["level"].to_numpy()
    return table.iloc[[row for row in rows if label(levels[row]) == arm]]


def measured(result: Analysis) -> list[str]:
    """The outcomes that some kept run has."""
    return [name for name, arms in result.samples.items() if any(map(len, arms.values()))]


def side_by_side(result: Analysis, *, labelled: bool = True) -> Grid:
    """A row for each outcome and a column for each arm. For at most two arms."""
    rows = []
    for outcome, samples in result.samples.items():
        effects = list(result.comparison.effects[outcome].values())
        name = name_of(result, outcome, labelled=labelled)
        cells = [name, *map(format_mean, samples.values())]
        cells += _leading_cells(result, outcome, effects[0]) if effects else ()
        cells.append(str(sum(map(len, samples.values()))))
        rows.append(Row(tuple(cells)))
    return Grid(("outcome", *result.arms, *_leading_headings(result), "n"), rows)


def _leading_headings(result: Analysis) -> tuple[str, ...]:
    more = ("anytime-valid",) if result.comparison.design.extended_from else ()
    return (*_EFFECT_HEADINGS, *more) if len(result.arms) > 1 else ()


def _leading_cells(result: Analysis, outcome: str, effect: Effect) -> list[str]:
    cells = [
        *effect_cells(effect),
        f"[{', '.join(ends)}]" if (ends := anytime(result, outcome, effect)) else "",
    ]
    return cells[: len(_leading_headings(result))]


def anytime(result: Analysis, outcome: str, effect: Effect) -> list[str]:
    """The ends of the anytime-valid interval, if there is one."""
    ends = result.comparison.anytime_interval(outcome, effect) or ()
    return [rounded(end, effect.se) or ("∞" if end > 0 else "-∞") for end in ends]


def stacked(result: Analysis, *, labelled: bool = True) -> Grid:
    """A row for each arm under each outcome: narrower, and for any number of arms."""
    compared, rows = _leading_headings(result), []
    for outcome, samples in result.samples.items():
        name = name_of(result, outcome, labelled=labelled)
        rows.append(Row((name, *[""] * (len(compared) + 2))))
        effects = result.comparison.effects[outcome]
        for arm, values in samples.items():
            effect = effects.get(arm)
            numbers = _leading_cells(result, outcome, effect) if effect else [""] * len(compared)
            cells = (arm, format_mean(values), *numbers, str(len(values)))
            rows.append(Row(cells, nested=True))
    return Grid(("outcome", "mean ± sd", *compared, "n"), rows)


def dropped(result: Analysis, *, labelled: bool = True) -> Grid:
    """How many runs each reason dropped, and from which outcomes."""
    excluded = ended_only(result.excluded)
    arms_of: defaultdict[tuple[str, str], list[str]] = defaultdict(list)
    for outcome, reason, level in excluded[["outcome", "reason", "level"]].to_numpy():
        arms_of[label(outcome), reason].append(label(level))
    # Outcomes that share a control lose the same runs, and get one row.
    outcomes_of: defaultdict[tuple[str, tuple[str, ...]], list[str]] = defaultdict(list)
    for (outcome, reason), levels in arms_of.items():
        name = name_of(result, outcome, labelled=labelled) if outcome else "every outcome"
        outcomes_of[reason, tuple(levels)].append(name)
    arms = result.arms if 2 <= len(result.arms) <= 4 else ()
    rows = []
    for (reason, lost), outcomes in outcomes_of.items():
        counts = Counter(lost)
        by_arm = [str(counts[arm]) for arm in arms]
        named = ", ".join(outcomes) if len(outcomes) <= 3 else f"{len(outcomes)} outcomes"
        rows.append(Row((reason, named, *by_arm, str(len(lost)))))
    return Grid(("why dropped", "from", *arms, "runs"), rows, text_columns=2)


def selection(result: Analysis) -> Grid:
    """What became of each arm's runs, without the columns that count none."""
    counts = result.selection.drop(columns="level")
    shown = [name for name in counts if name in ("planned", "complete") or counts[name].any()]
    rows = [
        Row((arm, *(f"{count:,}" for count in row)))
        for arm, row in zip(result.arms, counts[shown].to_numpy(), strict=True)
    ]
    return Grid((result.spec.compare or "", *map(str, shown)), rows)


def interactions(result: Analysis, by: str, *, labelled: bool = True) -> Grid:
    """For each effect, where it is lowest and highest, and whether that is more than chance."""
    rows = []
    for name, found in _by_effect(result, by, labelled):
        known = [row for row in found if not row["note"]]
        known += [row | {"estimate": 0} for row in found if row["note"] == FLAT]
        known.sort(key=lambda row: row["estimate"])
        ends = [f"{rounded(r['estimate'], r['se'])} at {r['value']}" for r in known] or [""]
        p, adjusted = found[0]["p_interaction"], found[0]["p_interaction_holm"]
        cells = (name, ends[0], ends[-1], p_value(p), p_value(adjusted))
        rows.append(Row(cells))
    return Grid((f"effect by {by}", "lowest", "highest", "interaction p", "Holm p"), rows)


def subgroups(result: Analysis, by: str, *, labelled: bool = True) -> Grid:
    """Under each outcome, a row for each value: the arms' means, and then each effect."""
    comparison, (baseline, *others) = result.comparison, result.arms
    table = result.by[result.by["by"] == by]
    headings = [*_EFFECT_HEADINGS]
    if len(others) > 1:
        headings = [f"{arm} − {baseline}" for arm in others]
    groups, rows = value_groups(comparison.columns[by], comparison.kept.kept), []
    for outcome in dict.fromkeys(table["outcome"]):
        name = name_of(result, outcome, labelled=labelled)
        rows.append(Row((name, *[""] * (len(result.arms) + len(headings) + 1))))
        effects = {
            (arm, row["value"]): Effect(**{key: row[key] for key in (*TESTED, "note")})
            for arm in others
            for row in rows_of(table, outcome, arm).to_dict("records")
        }
        for value, runs in groups.items():
            sample = comparison.samples[outcome].only(runs[comparison.samples[outcome].rows])
            means = [format_mean(sample.outcome[sample.arm == arm]) for arm in result.arms]
            found = [effect_cells(effects.get((arm, value), Effect(note="none"))) for arm in others]
            numbers = found[0] if len(others) == 1 else [" ".join(f[:2]).strip() for f in found]
            rows.append(Row((value, *means, *numbers, str(len(sample.rows))), nested=True))
    return Grid((by, *result.arms, *headings, "n"), rows)


def _by_effect(result: Analysis, by: str, labelled: bool) -> Iterator[tuple[str, list[Any]]]:
    table = result.by[result.by["by"] == by]
    for outcome, arm in itertools.product(result.samples, result.arms[1:]):
        if found := rows_of(table, outcome, arm).to_dict("records"):
            yield name_of(result, outcome, arm, labelled=labelled), found


def effect_cells(effect: Effect) -> tuple[str, str, str]:
    if effect.note:
        return "", "", ""
    estimate, low, high = (
        rounded(value, effect.se) for value in (effect.estimate, effect.ci_low, effect.ci_high)
    )
    return estimate, f"[{low}, {high}]", p_value(effect.p)
