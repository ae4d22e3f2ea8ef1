"""From stored runs, or a table, to the terminal's comparison and the report."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import pandas as pd

import analysis
from sweep import screen
from sweep.exporting import sweep_file_beside
from sweep.loading.study import load_study
from sweep.planning import yaml12
from sweep.planning.schema import AnalysisFile
from sweep.planning.source import Source
from sweep.store.table import run_table
from sweep.stored import StoredSweep
from sweep.study import InputError


def report_sweep(
    stored: StoredSweep, out: Path, spec: Path | None = None, overrides: Mapping[str, Any] = {}
) -> None:
    plan = stored.plan
    source = Source(plan.sweep_file, plan.name, Path(plan.folder))
    runs = run_table(plan, stored.history.records)
    _report(runs, plan.name, source, spec, overrides, out, stored)


def report_table(table: Path, out: Path, spec: Path | None, overrides: Mapping[str, Any]) -> None:
    if table.resolve() == (out / "runs.csv").resolve():
        raise InputError(f"the report would overwrite {table}. Choose another --out.")
    runs = analysis.read_table(table)
    beside = sweep_file_beside(table)
    source = Source.read(beside) if beside.exists() else Source("{}", str(table), table.parent)
    _report(runs, str(source.data.get("name", table.stem)), source, spec, overrides, out, None)


def _report(
    runs: pd.DataFrame,
    title: str,
    source: Source,
    spec: Path | None,
    overrides: Mapping[str, Any],
    out: Path,
    stored: StoredSweep | None,
) -> None:
    asking = (Source.read(spec) if spec else source).override(_of_analysis(overrides))
    asked = asking.parse(AnalysisFile)
    if asked.analysis is None:
        raise InputError(
            f"{asking.label} has no `analysis` block to say what to compare. "
            "Give --spec a file that has one."
        )
    try:
        result = analysis.analyze(runs, asked.analysis)
    except analysis.InputError as error:
        raise InputError(f"{asking.label}: {error}") from None
    of_runs = [*(stored.plan.notes if stored else []), *source.data.get("notes", [])]
    notes = list(dict.fromkeys([*of_runs, *asked.notes]))
    shown = (
        yaml12.dump(source.data | {"analysis": asking.data["analysis"]}) if spec else source.text
    )
    screen.out.print(analysis.summary(result))
    for note in notes:
        screen.say(f"Note: {note}", "yellow")
    sections = _study_sections(stored, runs) if stored else []
    page = analysis.write_report(
        result, out, title=title, notes=notes, sections=sections, sweep_file=shown
    )
    screen.say(f"Report: {page}")


def _of_analysis(overrides: Mapping[str, Any]) -> Mapping[str, Any]:
    for path in overrides:
        if path.partition(".")[0] not in AnalysisFile.model_fields:
            raise InputError(f"--set {path}: the runs are made, so only `analysis.…` can change.")
    return overrides


def _study_sections(stored: StoredSweep, runs: pd.DataFrame) -> Sequence[analysis.Section]:
    """The comparison does not depend on the study's code, so it goes ahead without."""
    plan = stored.plan
    if not plan.study_reports:
        return []
    try:
        study = load_study(plan.study, Path(plan.folder) if Path(plan.folder).is_dir() else Path())
        with study.surroundings():
            returned = study.call("report", runs.copy(), stored.files) or []
        sections = returned if isinstance(returned, list | tuple) else [returned]
        if not all(isinstance(section, analysis.Section) for section in sections):
            raise InputError("the study's `report` must return a list of analysis.Section.")
    except InputError as error:
        screen.warn(f"the report lacks the study's own sections: {error}")
        return []
    return sections
