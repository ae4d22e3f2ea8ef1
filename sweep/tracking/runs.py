"""Making each trial's MLflow run equal to its record in the journal. Every step can be repeated."""

from collections import defaultdict
from dataclasses import dataclass, field
from pathlib import Path

from mlflow import MlflowClient
from mlflow.entities import Run, RunTag

from sweep.config.source import best_step_of
from sweep.screen import warn
from sweep.store.best_step import derive
from sweep.store.curves import Curves, Point
from sweep.store.folder import SweepFolder, TrialFolder
from sweep.store.journal import JournalReader, journal_id
from sweep.store.plan import Plan, PlannedTrial, known_trials
from sweep.store.state import Record, State
from sweep.store.trial_files import TrialFiles
from sweep.tracking import fields
from sweep.tracking.client import all_runs, connect
from sweep.tracking.experiments import open_experiment, publish_plan, publish_report
from sweep.tracking.view import VIEW_TAG, saved_view, varying_parameters
from sweep.values import digest


class ExperimentCopy:
    """Starts from what MLflow holds. After an error, which leaves that unsure, make a new one."""

    def __init__(self, plan: Plan, folder: SweepFolder) -> None:
        self.plan = plan
        self._client = connect()
        self._companion = publish_plan(self._client, plan)
        self._experiment = open_experiment(self._client, plan.name)
        self._runs = TrialRuns(self._client, self._experiment, folder)
        self._parameters = dict.fromkeys(varying_parameters(plan))
        self._results: dict[str, None] = {}
        self._view: str | None = None
        self._trials = known_trials(folder)
        self._journal = JournalReader(folder.journal)
        self._state = State()
        self._curves = Curves()
        self._best_step = best_step_of(plan)

    def catch_up(self) -> None:
        """Raises the first error, once every other trial has had its turn."""
        changed = dict.fromkeys(self._state.running)
        for event in self._journal.new_events():
            self._state.apply([event])
            if event["event"] == "suggested":  # the trial has no run until it starts
                self._parameters |= dict.fromkeys(event["values"])
            elif "trial" in event:
                changed[event["trial"]] = None
            self._curves.apply(event)
            self._results |= dict.fromkeys(event.get("results", ()))
        for key in changed if self._best_step else ():
            if (record := self._state[key]).status == "finished":
                derive(record, self._curves.of(key), self._best_step)
                self._results |= dict.fromkeys(record.best)
        self._update_view()
        had_set_aside = self._runs.set_aside
        errors: list[Exception] = []
        for key in [key for key in changed if key in self._trials]:
            try:
                points, revision = self._curves.of(key), self._curves.revisions[key]
                self._runs.sync(self._trials[key], self._state[key], points, revision)
            except Exception as error:
                errors.append(error)
                if len(errors) == 3:  # MLflow itself is in trouble
                    break
        if self._runs.set_aside and not had_set_aside:
            warn(
                "MLflow has runs of these trials from another or a deleted store. As each is "
                "replaced, it moves to the experiment's deleted runs, where it can be restored."
            )
        if errors := errors + self._runs.upload_errors:
            raise errors[0]

    def _update_view(self) -> None:
        if (view := saved_view(self.plan, self._parameters, self._results)) != self._view:
            self._client.set_experiment_tag(self._experiment, VIEW_TAG, view)
            self._view = view

    def publish_report(self, report: Path) -> None:
        publish_report(self._client, self._companion, report)


_POINTS_PER_CALL = 5000
_MAX_UPLOAD_ERRORS = 3  # each may have waited long for the server


@dataclass
class _Copy:
    """What MLflow is known to hold of a trial."""

    run_id: str
    status: str
    started: int
    synced: str | None = None
    params: set[str] = field(default_factory=set)
    metrics: set[str] = field(default_factory=set)
    points: int = 0
    is_deleted: bool = False
    revision: int = 0


class TrialRuns:
    def __init__(self, client: MlflowClient, experiment_id: str, folder: SweepFolder) -> None:
        self._client = client
        self._experiment_id = experiment_id
        self._folder = folder
        self._journal = journal_id(folder.journal)
        self._copies: dict[str, _Copy] = {}
        self._rivals: defaultdict[str, list[str]] = defaultdict(list)
        """Runs of the same trials from another journal, whose curves must not mix with these."""
        self.set_aside = 0
        self.upload_errors: list[Exception] = []
        for run in all_runs(client, experiment_id):
            key, copy = run.data.tags.get(fields.TRIAL_TAG), _copy_of(run)
            if key and run.data.tags.get(fields.JOURNAL_TAG) == self._journal:
                self._adopt(key, copy)
            elif key and not copy.is_deleted:
                self._rivals[key].append(copy.run_id)

    def _adopt(self, key: str, copy: _Copy) -> None:
        """A request to create a run that MLflow's client repeated leaves an empty twin."""
        if twin := self._copies.get(key):
            twin, copy = sorted(
                [twin, copy],
                key=lambda c: (c.started, c.revision, bool(c.synced), not c.is_deleted),
            )
            if not twin.is_deleted:
                self._client.delete_run(twin.run_id)
        self._copies[key] = copy

    def sync(self, trial: PlannedTrial, record: Record, points: list[Point], revision: int) -> None:
        for run_id in self._rivals.pop(trial.key, []):
            self._client.delete_run(run_id)
            self.set_aside += 1
        copy = self._copies.get(trial.key)
        # A run that began earlier is that of a trial which `sweep delete --stale` has taken.
        started = fields.milliseconds(record.first_started)
        if copy is None or copy.revision < revision or copy.started < started:
            if copy and not copy.is_deleted:  # MLflow cannot delete a point
                self._client.delete_run(copy.run_id)
            copy = self._create(trial, record, revision)
        if copy.is_deleted:
            self._client.restore_run(copy.run_id)
            copy.is_deleted = False
        status = fields.RUN_STATUS[record.status]
        times = [record.last_started, record.updated, record.measured_at]
        rare = filter(None, [record.best_step, trial.stage, record.looks])
        state = digest([status, times, record.measured_by, len(points), *rare])[:12]
        if (copy.status, copy.synced) == (status, state):
            return

        if status != "RUNNING" and not self._try_upload(copy.run_id, trial, record):
            state += " without files"
            if (copy.status, copy.synced) == (status, state):
                return
        while len(points) - copy.points > _POINTS_PER_CALL:
            chunk = points[copy.points : copy.points + _POINTS_PER_CALL]
            self._client.log_batch(copy.run_id, fields.curve_metrics(chunk))
            copy.points += len(chunk)
        # MLflow refuses a new value for a parameter, as after a change of the study's defaults.
        all_params = fields.params(trial, record)
        params = [param for param in all_params if param.key not in copy.params]
        metrics = fields.curve_metrics(points[copy.points :]) + fields.result_metrics(record)
        metrics += fields.best_metrics(record, points, copy.metrics)
        tags = [*self._tags(copy.run_id, trial, record), RunTag(fields.SYNCED_TAG, state)]
        # The client splits a long batch, so the tag that vouches for the rest may need its own.
        if len(metrics) > 500 or len(params) + len(tags) > 100:
            self._client.log_batch(copy.run_id, metrics, params, tags[:-1])
            metrics, params, tags = [], [], tags[-1:]
        self._client.log_batch(copy.run_id, metrics, params, tags)
        if status != "RUNNING":
            self._client.set_terminated(copy.run_id, status, fields.milliseconds(record.updated))
        elif copy.status != status:
            self._client.update_run(copy.run_id, status)
        copy.params.update(param.key for param in all_params)
        copy.status, copy.synced, copy.points = status, state, len(points)

    def _create(self, trial: PlannedTrial, record: Record, revision: int) -> _Copy:
        tags = {
            fields.TRIAL_TAG: trial.key,
            fields.JOURNAL_TAG: self._journal,
            fields.DRAW_TAG: trial.draw,
            fields.SEED_TAG: trial.seed,
        } | ({fields.REVISION_TAG: revision} if revision else {})
        run = self._client.create_run(
            self._experiment_id,
            fields.milliseconds(record.first_started),
            {name: str(value) for name, value in tags.items()},
            fields.storable(trial.label)[:250],
        )
        self._copies[trial.key] = _copy_of(run)
        return self._copies[trial.key]

    def _tags(self, run_id: str, trial: PlannedTrial, record: Record) -> list[RunTag]:
        exact = fields.exact_record(record)
        if len(exact) > fields.MAX_VALUE:
            self._client.log_text(run_id, exact, fields.RECORD_FILE)
            exact = fields.RECORD_FILE
        return fields.tags(trial, record, exact)

    def _try_upload(self, run_id: str, trial: PlannedTrial, record: Record) -> bool:
        """Whether it worked. A file that the server refuses must not keep the results out."""
        if len(self.upload_errors) == _MAX_UPLOAD_ERRORS:
            return False
        try:
            folder = TrialFiles.of(self._folder, record.storage, trial.key).fetch()
            upload_files(self._client, run_id, folder, record)
        except Exception as error:
            self.upload_errors.append(error)
            return False
        return True


def _copy_of(run: Run) -> _Copy:
    return _Copy(
        run.info.run_id,
        run.info.status,
        run.info.start_time,
        run.data.tags.get(fields.SYNCED_TAG),
        set(run.data.params),
        set(run.data.metrics),
        is_deleted=run.info.lifecycle_stage == "deleted",
        revision=int(run.data.tags.get(fields.REVISION_TAG, 0)),
    )


def upload_files(client: MlflowClient, run_id: str, folder: TrialFolder, record: Record) -> None:
    has_clash = any((folder.files / name).exists() for name in ("output.log", "traceback.txt"))
    own = "sweep/" if has_clash else ""
    if folder.output.exists() and folder.output.stat().st_size:
        client.log_artifact(run_id, str(folder.output), own.rstrip("/") or None)
    if record.traceback:
        text = f"{record.error}\n\n{record.traceback}".encode(errors="replace").decode()
        client.log_text(run_id, text, f"{own}traceback.txt")
    if record.status == "pending":  # its files are not final, and an interrupt should be quick
        return
    for file in sorted(folder.files.rglob("*")):
        if file.is_file():  # unlike a broken link, which would fail every upload
            within = file.parent.relative_to(folder.files)
            client.log_artifact(run_id, str(file), str(within) if within.parts else None)
