"""From stored runs, or a table, to the terminal's comparison and the report."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import pandas as pd

import analysis
from analysis.columns import find_column
from analysis.errors import did_you_mean
from sweep import screen
from sweep.exporting import describe_table, sweep_file_beside
from sweep.loading import registry
from sweep.loading.study import load_study
from sweep.planning import yaml12
from sweep.planning.schema import AnalysisFile
from sweep.planning.source import Source
from sweep.store.table import curve_table, run_table
from sweep.stored import StoredSweep
from sweep.study import InputError


@dataclass(frozen=True)
class _Subject:
    """What a report is about."""

    title: str
    runs: pd.DataFrame
    source: Source
    notes: list[str]
    provenance: dict[str, str]
    curves: pd.DataFrame | None
    study: str | None
    """The study to ask for sections of its own."""
    files: Callable[[str], Path]


def report_sweep(
    stored: StoredSweep, out: Path, spec: Path | None = None, overrides: Mapping[str, Any] = {}
) -> None:
    plan = stored.plan
    source = Source(plan.sweep_file, plan.name, plan.start)
    subject = _Subject(
        title=plan.name,
        runs=run_table(plan, stored.history.records),
        source=source,
        notes=[*plan.notes, *source.parse(AnalysisFile).notes],
        provenance=stored.provenance(),
        curves=curve_table(stored.curves(trial.key for trial in plan.trials)),
        study=plan.study if plan.study_reports or plan.study in registry.studies() else None,
        files=stored.files,
    )
    _report(subject, spec, overrides, out)


def report_table(table: Path, out: Path, spec: Path | None, overrides: Mapping[str, Any]) -> None:
    if table.resolve() == (out / "runs.csv").resolve():
        raise InputError(f"the report would overwrite {table}. Choose another --out.")
    runs = analysis.read_table(table)
    beside = sweep_file_beside(table)
    source = Source.read(beside) if beside.exists() else Source("{}", str(table), table.parent)
    described, study = source.parse(AnalysisFile), str(source.data.get("study"))
    subject = _Subject(
        title=str(source.data.get("name", table.stem)),
        runs=runs,
        source=source,
        notes=described.notes,
        provenance=described.provenance,
        curves=None,
        # A table may come from anyone, so it can call on installed studies alone.
        study=study if study in registry.studies() else None,
        files=lambda key: table / key,  # below a file, so it never exists
    )
    _report(subject, spec, overrides, out)


def _report(subject: _Subject, spec: Path | None, overrides: Mapping[str, Any], out: Path) -> None:
    source = subject.source
    # What the user asks for now must exist, but what the sweep file named may await a backfill.
    awaited = _absent_measures(subject.runs, source.parse(AnalysisFile).analysis)
    asking = (Source.read(spec) if spec else source).override(_of_analysis(overrides))
    asked = asking.parse(AnalysisFile)
    if asked.analysis is None:
        raise InputError(
            f"{asking.label} has no `analysis` block to say what to compare. "
            "Give --spec a file that has one."
        )
    absent = [name for name in _absent_measures(subject.runs, asked.analysis) if name in awaited]
    runs = subject.runs.reindex(columns=[*subject.runs, *absent]) if absent else subject.runs
    try:
        result = analysis.analyze(runs, asked.analysis)
    except analysis.InputError as error:
        raise InputError(f"{asking.label}: {error}") from None
    caveats = list(dict.fromkeys([*subject.notes, *asked.notes]))
    notes = [*caveats]
    if absent:
        hint = did_you_mean(absent[0], map(str, subject.runs)) if len(absent) == 1 else ""
        names = ", ".join(f"`{name}`" for name in absent)
        notes.append(f"No run has {names}.{hint} `sweep backfill` computes missing measures.")
    screen.out.print(analysis.summary(result))
    for note in notes:
        screen.say(f"Note: {note}", "yellow")
    used = source.data | {"analysis": asking.data["analysis"]}
    page = analysis.write_report(
        result,
        out,
        title=subject.title,
        notes=notes,
        sections=_study_sections(subject, result.kept),
        sweep_file=yaml12.dump(used) if spec else source.text,
        curves=subject.curves,
        provenance=subject.provenance,
    )
    # So that the report's own table can be analysed again, with its caveats.
    describe_table(out / "runs.csv", used | {"name": subject.title}, caveats, subject.provenance)
    screen.say(f"Report: {page}")


def _absent_measures(runs: pd.DataFrame, spec: analysis.Spec | None) -> list[str]:
    if spec is None or "status" not in runs or not (runs["status"] == "finished").any():
        return []
    names = [
        name
        for measure, outcome in spec.outcomes.items()
        for name in (measure, *outcome.controls, outcome.above_median)
    ]
    return [name for name in dict.fromkeys(names) if name and find_column(runs, name) is None]


def _of_analysis(overrides: Mapping[str, Any]) -> Mapping[str, Any]:
    for path in overrides:
        if path.partition(".")[0] not in ("analysis", "notes"):
            raise InputError(f"--set {path}: the runs are made, so only `analysis.…` can change.")
    return overrides


def _study_sections(subject: _Subject, kept: pd.DataFrame) -> Sequence[analysis.Section]:
    """The comparison does not depend on the study's code, so it goes ahead without."""
    if subject.study is None:
        return []
    try:
        study = load_study(subject.study, subject.source.folder)
        if not study.defines("report"):
            return []
        with study.surroundings():
            returned = study.call("report", kept.copy(), subject.files) or []
        sections = returned if isinstance(returned, list | tuple) else [returned]
        if not all(isinstance(section, analysis.Section) for section in sections):
            raise InputError("the study's `report` must return a list of analysis.Section.")
    except InputError as error:
        screen.warn(f"the report lacks the study's own sections: {error}")
        return []
    return sections
