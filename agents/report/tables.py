"""The paper's tables, with this sweep's values beside the paper's."""

from collections import defaultdict
from collections.abc import Iterator

import pandas as pd

from agents.report.columns import architectures, gaps, results
from agents.report.paper import ARCHS, DIFFERENCES, Measure, Table
from analysis import Analysis, Section, analyze, format_mean

OURS, THEIRS = "This sweep", "The paper"


def comparison_table(runs: pd.DataFrame, table: Table) -> Section:
    """Uses the paper's controls, whatever the sweep file's own `analysis` block asks for."""
    needed = [name for m in table.measures for name in (m.column, *m.controls, m.above_median)]
    columns = list(dict.fromkeys(filter(None, needed)))
    values = results(runs, columns)
    archs = architectures(values)
    # A run that lacks a control is left out of the test, but still has a value to average.
    means, result = (_analysis(values, table, controlled) for controlled in (False, True))
    rows = {measure.label: _row(means, result, measure, archs) for measure in table.measures}
    return Section(
        table.title,
        table.text + gaps(runs, columns),
        pd.DataFrame.from_dict(rows, orient="index"),
        caption=" ".join(_caption(means, result, table)),
    )


def _analysis(values: pd.DataFrame, table: Table, controlled: bool) -> Analysis:
    outcomes = {
        m.column: {"controls": m.controls if controlled else [], "above_median": m.above_median}
        for m in table.measures
    }
    baseline = next((arch for arch in ARCHS if arch in set(values["arch"])), None)
    spec = {"compare": "arch", "baseline": baseline, "outcomes": outcomes, "resamples": 0}
    return analyze(values, spec)


def _stars(p: float) -> str:
    return "*" * sum(p < level for level in (0.05, 0.01, 0.001))


def _row(
    means: Analysis, result: Analysis, measure: Measure, archs: list[str]
) -> dict[tuple[str, str], str]:
    samples = means.samples[measure.column]
    row = {(OURS, arch): format_mean(samples[arch]) if arch in samples else "" for arch in archs}
    tests = result.effects[result.effects["outcome"] == measure.column]
    for arch, p in tests[["level", "p"]].dropna().to_numpy():
        row[OURS, arch] += _stars(p)
    row[OURS, "runs"] = " + ".join(str(len(samples.get(arch, ()))) for arch in archs)
    for arch, value in zip(ARCHS, measure.published or (), strict=False):
        row[THEIRS, arch] = f"{value} {measure.mark}".strip()
    return row


def _caption(means: Analysis, result: Analysis, table: Table) -> Iterator[str]:
    controlled = " at equal message entropy" if table.measures[0].controls else ""
    baseline, *others = result.arms if len(result.arms) > 1 else ARCHS
    tested = f"{', '.join(others)} against {baseline}{controlled}"
    yield (
        f"Mean ± sd over runs. Stars test {tested}, unpaired and uncorrected: "
        "* p < 0.05, ** p < 0.01, *** p < 0.001."
    )
    if table.measures[0].published:
        yield "The paper is Bosc and Vincent (2022)."
    for mark in dict.fromkeys(measure.mark for measure in table.measures if measure.mark):
        yield f"{mark} Not the same quantity as ours: {DIFFERENCES[mark]}."
    if len(result.arms) < 2:
        yield "The kept runs have one architecture only, so nothing is tested."
    if any(_count(result, name) < _count(means, name) for name in means.samples):
        yield "Runs that lack an entropy count in the means but not in the tests."
    untested = defaultdict(list)
    for outcome, note in result.effects[["outcome", "note"]].to_numpy():
        if note:
            untested[note].append(outcome)
    for note, outcomes in untested.items():
        yield f"No test for {', '.join(dict.fromkeys(outcomes))}: {note}."


def _count(result: Analysis, outcome: str) -> int:
    return sum(map(len, result.samples[outcome].values()))
