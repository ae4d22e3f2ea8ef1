"""Making each trial's MLflow run equal to its record in the journal. Every step can be repeated."""

import itertools
import time
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field

from mlflow import MlflowClient
from mlflow.entities import Metric, Param, Run, RunInfo, RunTag

from sweep.masking import Mask
from sweep.store.best_step import MEANS
from sweep.store.curves import Curves, Point
from sweep.store.folder import SweepFolder
from sweep.store.journal import journal_id
from sweep.store.plan import Plan, PlannedTrial
from sweep.store.state import Record, masked
from sweep.store.trial_files import TrialFiles
from sweep.tracking import fields
from sweep.tracking.artifacts import Uploads, has_files, upload_files
from sweep.tracking.client import all_runs
from sweep.tracking.experiments import user
from sweep.tracking.private import USER_TAG
from sweep.values import digest

_POINTS_WITH_RESULTS = 400
_POINTS_PER_REQUEST = 999  # and the tag that counts them: the client splits a batch of over 1,000
_WITHOUT_FILES = " without files"


@dataclass
class _Copy:
    """What MLflow is known to hold of a trial."""

    info: RunInfo
    status: str
    synced: str = ""
    in_plan: str = ""
    params: set[str] = field(default_factory=set)
    metrics: set[str] = field(default_factory=set)
    next_point: int = 0
    is_deleted: bool = False
    revision: int = 0

    @property
    def run_id(self) -> str:
        return str(self.info.run_id)


class TrialRuns:
    def __init__(
        self,
        client: MlflowClient,
        experiment_id: str,
        folder: SweepFolder,
        plan: Plan,
        uploads: Uploads,
        mask: Mask,
    ) -> None:
        self._client, self._uploads, self._mask = client, uploads, mask
        self._conditional = plan.conditional
        self._planned = {trial.key for trial in plan.trials}
        self._experiment_id = experiment_id
        self._folder = folder
        self._journal = journal_id(folder.journal)
        self._copies: dict[str, _Copy] = {}
        self.sent_at = 0.0
        for run in all_runs(client, experiment_id):
            key, journal = map(run.data.tags.get, (fields.TRIAL_TAG, fields.JOURNAL_TAG))
            if key and journal == self._journal:
                self._adopt(key, _copy_of(run))

    def _adopt(self, key: str, copy: _Copy) -> None:
        """A request to create a run that MLflow's client repeated leaves an empty twin."""
        if twin := self._copies.get(key):
            twin, copy = sorted(
                [twin, copy],
                key=lambda c: (c.info.start_time, c.revision, bool(c.synced), not c.is_deleted),
            )
            if not twin.is_deleted:
                self._client.delete_run(twin.run_id)
        self._copies[key] = copy

    def send_results(self, trial: PlannedTrial, record: Record, curves: Curves) -> bool:
        """With the parameters, the status and a few points. Returns whether more is to be sent."""
        copy = self._run_for(trial, record, curves.revision)
        status = fields.RUN_STATUS[record.status]
        state, in_plan = _state(trial, record, curves), str(trial.key in self._planned).lower()
        if (copy.status, copy.synced.removesuffix(_WITHOUT_FILES)) == (status, state):
            if copy.in_plan != in_plan:
                self._client.set_tag(copy.run_id, fields.IN_PLAN_TAG, in_plan)
                copy.in_plan = in_plan
            return copy.synced != state

        trial, record = trial.masked(self._mask), masked(record, self._mask)
        points = list(itertools.islice(curves.points(copy.next_point), _POINTS_WITH_RESULTS))
        files = TrialFiles.of(self._folder, record.storage, trial.key)
        has_more = len(points) == _POINTS_WITH_RESULTS or (
            status != "RUNNING" and (files.is_remote or has_files(files.folder, record))
        )
        # MLflow refuses a new value for a parameter, as after a change of the study's defaults.
        all_params = fields.params(trial, record, self._conditional)
        params = [param for param in all_params if param.key not in copy.params]
        metrics = fields.result_metrics(record) + fields.best_metrics(record, curves, copy.metrics)
        tags = [*fields.tags(trial, record), RunTag(fields.IN_PLAN_TAG, in_plan)]
        if len(metrics) > 500 or len(params) + len(tags) > 98:  # or the last tags might go first
            self._client.log_batch(copy.run_id, metrics, params, tags)
            metrics, params, tags = [], [], []
        synced = "" if has_more else state
        self._send(copy, points, metrics, params, [*tags, RunTag(fields.SYNCED_TAG, synced)])
        if status != "RUNNING":
            self._client.set_terminated(copy.run_id, status, fields.milliseconds(record.updated))
        elif copy.status != status:
            self._client.update_run(copy.run_id, status)
        copy.params.update(param.key for param in all_params)
        copy.status, copy.synced, copy.in_plan = status, synced, in_plan
        return has_more

    def send_rest(self, trial: PlannedTrial, record: Record, curves: Curves) -> Iterator[int]:
        """The other points and the files. After each request it yields how many points went."""
        copy, state = self._copies[trial.key], _state(trial, record, curves)
        points = curves.points(copy.next_point) if not copy.synced else iter(())
        while batch := list(itertools.islice(points, _POINTS_PER_REQUEST)):
            self._send(copy, batch)
            yield len(batch)

        def upload() -> None:
            folder = TrialFiles.of(self._folder, record.storage, trial.key).fetch()
            upload_files(self._client, copy.info, folder, masked(record, self._mask), self._mask)
            self.sent_at = time.monotonic()

        if record.status != "running" and not self._uploads.attempt(upload):
            state += _WITHOUT_FILES
        if state != copy.synced:
            self._client.set_tag(copy.run_id, fields.SYNCED_TAG, state)
            copy.synced = state

    def _send(
        self,
        copy: _Copy,
        points: list[tuple[int, Point]],
        metrics: Sequence[Metric] = (),
        params: Sequence[Param] = (),
        tags: Sequence[RunTag] = (),
    ) -> None:
        """With a tag that says how far the curves have come, since a repeated batch is slow."""
        end = points[-1][0] + 1 if points else copy.next_point
        metrics = [*metrics, *fields.curve_metrics([point for _, point in points])]
        tags = [*tags, RunTag(fields.POINTS_TAG, str(end))] if points else tags
        self._client.log_batch(copy.run_id, metrics, params, tags)
        copy.next_point, self.sent_at = end, time.monotonic()

    def _run_for(self, trial: PlannedTrial, record: Record, revision: int) -> _Copy:
        copy = self._copies.get(trial.key)
        # A run that began earlier is that of a trial which `sweep delete --stale` has taken.
        started = fields.milliseconds(record.first_started)
        if copy is None or copy.revision < revision or copy.info.start_time < started:
            if copy and not copy.is_deleted:  # MLflow cannot delete a point
                self._client.delete_run(copy.run_id)
                copy.is_deleted = True
            copy = self._create(trial, record, revision)
        if copy.is_deleted:
            self._client.restore_run(copy.run_id)
            copy.is_deleted = False
        return copy

    def _create(self, trial: PlannedTrial, record: Record, revision: int) -> _Copy:
        tags = {
            fields.TRIAL_TAG: trial.key,
            fields.JOURNAL_TAG: self._journal,
            fields.DRAW_TAG: trial.draw,
            fields.SEED_TAG: trial.seed,
            USER_TAG: user(),
        } | ({fields.REVISION_TAG: revision} if revision else {})
        run = self._client.create_run(
            self._experiment_id,
            fields.milliseconds(record.first_started),
            {name: str(value) for name, value in tags.items()},
            fields.storable(self._mask(trial.label))[:250],
        )
        self._copies[trial.key] = _copy_of(run)
        return self._copies[trial.key]


def _state(trial: PlannedTrial, record: Record, curves: Curves) -> str:
    status, points = fields.RUN_STATUS[record.status], sum(len(c.steps) for c in curves.values())
    times = [record.last_started, record.updated, record.measured_at]
    means = [name for name in record.best if name.startswith(MEANS)]
    rare = filter(None, [record.best_step, trial.stage, record.looks, means, trial.cell])
    return digest([status, times, record.measured_by, points, *rare])[:12]


def _copy_of(run: Run) -> _Copy:
    tags = run.data.tags
    return _Copy(
        run.info,
        run.info.status,
        tags.get(fields.SYNCED_TAG, ""),
        tags.get(fields.IN_PLAN_TAG, ""),
        set(run.data.params),
        set(run.data.metrics),
        next_point=int(tags.get(fields.POINTS_TAG, 0)),
        is_deleted=run.info.lifecycle_stage == "deleted",
        revision=int(tags.get(fields.REVISION_TAG, 0)),
    )
