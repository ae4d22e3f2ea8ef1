"""Copying what is new in the journal to MLflow."""

from pathlib import Path

from sweep.screen import warn
from sweep.store.curves import Curves
from sweep.store.folder import SweepFolder
from sweep.store.history import History
from sweep.store.journal import JournalReader
from sweep.store.plan import Plan, known_trials
from sweep.tracking.client import connect
from sweep.tracking.experiments import open_experiment, publish_plan
from sweep.tracking.report_copy import publish_report
from sweep.tracking.trial_runs import TrialRuns
from sweep.tracking.view import VIEW_TAG, saved_view, varying_parameters


class Copier:
    """Starts from what MLflow holds. After an error, which leaves that unsure, make a new one."""

    def __init__(self, plan: Plan, folder: SweepFolder) -> None:
        self._client = connect()
        self._companion = publish_plan(self._client, plan)
        self._experiment = open_experiment(self._client, plan.name)
        self._runs = TrialRuns(self._client, self._experiment, folder)
        self._parameters = dict.fromkeys(varying_parameters(plan))
        self._results: dict[str, None] = {}
        self._view: str | None = None
        self._trials = known_trials(folder)
        self._journal = JournalReader(folder.journal)
        self._history = History()
        self._curves = Curves()

    def catch_up(self) -> None:
        """Raises the first error, once every other trial has had its turn."""
        changed = dict.fromkeys(self._history.running)
        for event in self._journal.new_events():
            self._history.apply([event])
            if event["event"] == "suggested":  # the trial has no run until it starts
                self._parameters |= dict.fromkeys(event["values"])
            elif "trial" in event:
                changed[event["trial"]] = None
            self._curves.apply(event)
            self._results |= dict.fromkeys(event.get("results", ()))
        self._update_view()
        had_set_aside = self._runs.set_aside
        errors: list[Exception] = []
        for key in [key for key in changed if key in self._trials]:
            try:
                points, revision = self._curves.of(key), self._curves.revisions[key]
                self._runs.sync(self._trials[key], self._history[key], points, revision)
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
        if (view := saved_view(self._parameters, self._results)) != self._view:
            self._client.set_experiment_tag(self._experiment, VIEW_TAG, view)
            self._view = view

    def publish_report(self, report: Path) -> None:
        publish_report(self._client, self._companion, report)
