"""Copying what is new in the journal to MLflow."""

from pathlib import Path

from sweep.store.curves import Curves
from sweep.store.folder import SweepFolder
from sweep.store.history import History
from sweep.store.journal import JournalReader
from sweep.store.plan import Plan, known_trials
from sweep.tracking.client import connect
from sweep.tracking.experiments import open_experiment, publish_plan, publish_report
from sweep.tracking.trial_runs import TrialRuns


class Copier:
    """Starts from what MLflow holds. After an error, which leaves that unsure, make a new one."""

    def __init__(self, plan: Plan, folder: SweepFolder) -> None:
        self._client = connect()
        self._companion = publish_plan(self._client, plan)
        self._runs = TrialRuns(self._client, open_experiment(self._client, plan.name), folder)
        self._trials = known_trials(folder)
        self._journal = JournalReader(folder.journal)
        self._history = History()
        self._curves = Curves()

    def catch_up(self) -> None:
        """Raises the first error, once every other trial has had its turn."""
        changed = dict.fromkeys(self._history.running)
        for event in self._journal.new_events():
            self._history.apply([event])
            if "trial" in event:
                changed[event["trial"]] = None
            if event["event"] == "points":
                self._curves.add(event)
        errors: list[Exception] = []
        for key in [key for key in changed if key in self._trials]:
            try:
                self._runs.sync(self._trials[key], self._history[key], self._curves.of(key))
            except Exception as error:
                errors.append(error)
                if len(errors) == 3:  # MLflow itself is in trouble
                    break
        if errors:
            raise errors[0]

    def publish_report(self, report: Path) -> None:
        publish_report(self._client, self._companion, report)
