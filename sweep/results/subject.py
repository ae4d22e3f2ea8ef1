"""What a report is about: a stored sweep, a table, or an MLflow experiment of anyone's."""

from collections.abc import Callable
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING

import pandas as pd

from analysis import Design, Spec
from analysis.io.tables import file_and_sheet, read_table_file, without_gz
from analysis.runs import find_column, one_row_each
from analysis.spec import Objective, named_columns
from sweep.config import registry
from sweep.config.source import Source
from sweep.masking import Mask
from sweep.results.design import declared_design, designed_runs, own_instructions
from sweep.results.export import sweep_file_beside
from sweep.results.question import Instructions, Question
from sweep.results.stored import StoredSweep, find_runs
from sweep.scheduler.judge import missing_best_step
from sweep.screen import count
from sweep.store.analysis_log import record_analysis
from sweep.store.best_step import STEP
from sweep.store.folder import FORMAT, check_format
from sweep.store.table import curve_table
from sweep.study import InputError
from sweep.values import texts_in

if TYPE_CHECKING:
    from sweep.tracking.reader import ForeignExperiment

_TABLE_SUFFIXES = (".csv", ".tsv", ".parquet", ".xlsx", ".xlsm", ".xls", ".json", ".jsonl", ".gz")


@dataclass(frozen=True)
class Subject:
    title: str
    runs: pd.DataFrame
    own: Instructions
    """The sweep file that came with the runs, which is empty if none did."""
    place: Callable[[int], str]
    """Where a user finds a row of `runs`."""
    design: Design = field(default_factory=Design)
    notes: list[str] = field(default_factory=list)
    provenance: dict[str, str] = field(default_factory=dict)
    curves: Callable[[Spec], pd.DataFrame | None] = lambda _: None
    study: str | None = None
    """The study to ask for sections of its own."""
    files: Callable[[str], Path] = lambda key: Path("/dev/null", key)  # which never exists
    record_analysis: Callable[[], None] = lambda: None
    file: Path | None = None
    """Where the sweep file was when it ran."""
    best_step: Objective | None = None
    """The rule that its best/… results follow."""

    def changed_in_file(self) -> str | None:
        """The key in which the sweep file now asks for another analysis."""
        try:
            now = Source.read(self.file) if self.file and self.file.is_file() else self.own.source
        except ValueError:  # the file is being edited
            return None
        keys = ("analysis", "best_step")
        return next(
            (key for key in keys if now.data.get(key) != self.own.source.data.get(key)), None
        )


def find_subject(name: str, question: Question) -> Subject:
    file, _ = file_and_sheet(name)
    if file.suffix in (".yaml", ".yml") and file.is_file():
        raise InputError(
            f"{name} is a sweep file, not a table. To apply its `analysis` block to stored "
            f"runs: sweep analyze NAME --spec {name}"
        )
    if file.suffix in (".db", ".sqlite", ".sqlite3") and file.is_file():
        raise InputError(
            f"{name} is a database, not a table. If it is MLflow's, name an experiment, with "
            f"MLFLOW_TRACKING_URI=sqlite:///{name}. If Optuna's, save `trials_dataframe()` as CSV."
        )
    found = None if is_table(name) else find_runs(name)
    if isinstance(found, StoredSweep):
        return of_sweep(found, question)
    subject = _of_experiment(found, question) if found else of_table(name, question)
    # An export that has lost its sweep file may get it back through --spec.
    is_given_back = not (subject.best_step or question.best_step_overrides) and STEP in subject.runs
    if question.best_step(subject.own.source) != subject.best_step and not is_given_back:
        raise InputError(
            f"best_step: this needs the curves of a stored sweep, or a table with a row for each "
            f"step, and {name} is neither. Name one, or leave `best_step` as it was."
        )
    return subject


def is_table(name: str) -> bool:
    file, _ = file_and_sheet(name)
    return file.suffix.lower() in _TABLE_SUFFIXES or (file.exists() and not file.is_dir())


def of_sweep(stored: StoredSweep, question: Question) -> Subject:
    stored = stored.masked(question.not_secret)
    plan, folder = stored.plan, stored.folder
    own = own_instructions(stored)
    means = own.file.curve_means + (question.so_far(own.source) or own).file.curve_means
    records = stored.records_at(best_step := question.best_step(own.source), means)
    finished = [key for key, record in records.items() if record.status == "finished"]
    if best_step and finished and not any(STEP in record.best for record in records.values()):
        names = dict.fromkeys(name for _, curves in stored.thinned_curves() for name in curves)
        raise InputError(f"{plan.name}: best_step.metric: {missing_best_step(best_step, names)}")
    runs, design = designed_runs(stored, own, records)
    return Subject(
        title=plan.name,
        runs=runs,
        own=own,
        place=lambda row: f"{plan.name}, row {row + 1}",
        design=design,
        notes=[*stored.notes(), *own.file.notes],
        provenance=stored.provenance(),
        curves=lambda _: curve_table(stored.thinned_curves()),
        study=plan.study if plan.study_reports or plan.study in registry.studies() else None,
        files=stored.files,
        record_analysis=lambda: record_analysis(folder, plan, stored.state) if folder else None,
        file=plan.start / plan.filename,
        best_step=best_step,
    )


def of_table(name: str, question: Question) -> Subject:
    file, sheet = file_and_sheet(name)
    beside = sweep_file_beside(file)
    source = Source.read(beside) if beside.exists() else Source("{}", name, file.parent)
    check_format(source.data.get("format", FORMAT), beside)
    Instructions(source)  # so that a fault is refused with its own line
    marked = [source.data.get("not_secret"), *question.not_secret]
    mask = Mask(source.data | {"not_secret": marked})
    source = Source(mask.yaml(source.text), source.label, source.folder)
    own, study = Instructions(source), str(source.data.get("study"))
    asked = question.so_far(source) or own
    table, lines = read_table_file(name, [column for _, column in named_columns(asked.spec)])
    given = asked.file.design or own.file.design or Design()
    best_step = question.best_step(source) or given.best_step
    table, hidden = _masked(table, mask)
    try:
        objective = asked.file.objective or given.objective
        layout = given.model_copy(update={"best_step": best_step, "objective": objective})
        runs, rows, curves = one_row_each(table, asked.spec, layout)
    except InputError as error:
        raise InputError(f"{name}: {error}") from None

    def place(run: int) -> str:
        row = rows[run]
        if lines and file.suffix.lower() not in (".xlsx", ".xlsm"):
            return f"{name}, line {lines[row]} (row {row + 1} under the header)"
        return f"{name}, row {lines[row] if lines else row + 1}"

    return Subject(
        title=str(source.data.get("name", sheet or without_gz(file).stem)),
        runs=runs,
        own=own,
        place=place,
        design=own.file.design or declared_design(own, runs),
        notes=[*own.file.notes, *hidden],
        provenance=own.file.provenance,
        curves=lambda _: curves,
        best_step=own.file.best_step if curves is None else question.best_step(source),
        # A table may come from anyone, so it can call on installed studies alone.
        study=study if study in registry.studies() else None,
    )


def _masked(table: pd.DataFrame, mask: Mask) -> tuple[pd.DataFrame, list[str]]:
    """With a note for each column that it changes."""
    table, notes = table.copy(deep=False), []
    for at, (header, column) in enumerate(table.items()):
        name, is_text = str(header).removeprefix("params."), column.dtype.kind == "O"
        texts = [*dict.fromkeys(texts_in(column.tolist()))] if is_text else []
        if texts and mask.is_among(texts, name):
            table.isetitem(at, column.map(partial(mask, name=name)).array)
            notes.append(f"`{name}` is masked. If it holds no secret: --set not_secret={name}")
    return table, notes


def _of_experiment(experiment: "ForeignExperiment", question: Question) -> Subject:
    runs, notes = _masked(experiment.table(), Mask({"not_secret": question.not_secret}))
    if gone := experiment.deleted:
        notes.append(f"This leaves out {count(gone, 'run')} deleted in MLflow.")

    def curves(spec: Spec) -> pd.DataFrame:
        places = [find_column(runs, name) for name in spec.outcomes]
        headers = [runs.columns[at] for at in places if at is not None] or list(runs.columns)
        metrics = [h.removeprefix("metrics.") for h in headers if h.startswith("metrics.")]
        return curve_table(experiment.curves(metrics).items())

    return Subject(
        title=experiment.name,
        runs=runs,
        own=Instructions(Source("{}", experiment.name, Path.cwd())),
        place=lambda row: f"{experiment.name}, row {row + 1}",
        notes=notes,
        curves=curves,
    )
