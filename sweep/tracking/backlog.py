"""What a sweep's experiment still lacks of the journal, and the order in which it is sent."""

import time
from collections.abc import Callable, Iterator
from functools import partial
from itertools import islice
from pathlib import Path

from sweep.config.source import analysis_file_of
from sweep.events import Suggested, TrialEvent
from sweep.masking import Mask
from sweep.store.best_step import derive
from sweep.store.curves import Curves
from sweep.store.folder import SweepFolder
from sweep.store.journal import JournalReader, journal_id
from sweep.store.owner import claim
from sweep.store.plan import Plan, known_trials
from sweep.store.state import State
from sweep.tracking import location
from sweep.tracking.artifacts import Uploads
from sweep.tracking.client import Errors, connect, in_bulk
from sweep.tracking.experiments import (
    companion,
    link_to_report,
    open_experiment,
    publish_plan,
    publish_report,
    take_name,
)
from sweep.tracking.private import VIEW_TAG
from sweep.tracking.runs import TrialRuns
from sweep.tracking.view import View

_SECONDS_FOR_CURVES = 1
_TRIALS_AT_ONCE = 25


class Backlog:
    """Starts from what MLflow holds. After an error that leaves that unsure, make a new one."""

    def __init__(self, plan: Plan, folder: SweepFolder, mask: Mask) -> None:
        self.plan, self._folder, self._mask = plan, folder, mask
        self._client, self._uploads = connect(), Uploads()
        # A copy of a store has a copy of its MLflow too.
        owner = claim(folder) if location.chosen_uri() else journal_id(folder.journal)
        name = take_name(self._client, plan.name, owner)
        self._companion = companion(self._client, name, owner)
        self._experiment = open_experiment(self._client, name)
        self._runs = TrialRuns(self._client, self._experiment, folder, plan, self._uploads, mask)
        file = analysis_file_of(plan)
        self._file, self._view, self._shown = file, View(plan, file), ""
        self._trials = {trial.key: trial for trial in plan.trials}
        self._journal, self._state = JournalReader(folder.journal), State()
        self._curves: dict[str, Curves] = {}
        """Of the running trials."""
        self._changed: dict[str, None] = {}
        self.unsent: dict[str, None] = {}
        """The trials whose curves or files are yet to be sent."""
        self._sending: dict[str, Iterator[int]] = {}
        self._published: set[Path | None] = set()
        self._errors = Errors()
        self.points_sent = 0

    @property
    def sent_at(self) -> float:
        """When MLflow last took a batch or some files, or 0."""
        return self._runs.sent_at

    def catch_up(self, report: Path | None = None) -> bool:
        """Send all parameters and results, and then curves and files for a moment.

        Returns whether nothing is left. Raises the first error once the rest has had its turn.
        """
        self._read_journal()
        while self._changed:
            with in_bulk(self._client):
                for key in list(islice(self._changed, _TRIALS_AT_ONCE)):
                    self._attempt(partial(self._send_results, key))
                    del self._changed[key]
        self._publish(report)
        until = time.monotonic() + _SECONDS_FOR_CURVES
        while self.unsent and time.monotonic() < until:
            key = next(iter(self._sending or self.unsent))
            with in_bulk(self._client):  # one request, so that no run is marked whole too soon
                if not self._attempt(partial(self._send_more, key)):
                    del self.unsent[key]
        if not self.unsent and (errors := self._errors + self._uploads.errors):
            raise errors[0]
        return not self.unsent

    def _read_journal(self) -> None:
        changed = dict.fromkeys(self._state.running)
        for event in self._journal.new_events():
            self._state.apply([event])
            if isinstance(event, Suggested):  # it has no run until it starts
                self._view.parameters |= dict.fromkeys(event.values)
            elif isinstance(event, TrialEvent):
                changed[event.trial] = None
        if others := changed.keys() - self._trials.keys():
            earlier = known_trials(self._folder, others)
            self._view.add(earlier.values())
            self._trials |= earlier
        self._changed |= {key: None for key in changed if key in self._trials}

    def _attempt(self, action: Callable[[], bool]) -> bool:
        began = time.monotonic()
        try:
            has_more = action()
        except Exception as error:
            self._errors.add(error, began)
            if self._errors.are_too_slow:
                raise
            return False
        return has_more

    def _send_results(self, key: str) -> bool:
        record = self._state[key]
        self._sending.pop(key, None)
        self.unsent.pop(key, None)
        curves = self._journal.curves(key, self._curves.pop(key, None))
        if record.status == "running":
            self._curves[key] = curves
        derive(record, curves, self._file.best_step, self._file.curve_means)
        self._view.results |= dict.fromkeys(record.all_results)
        if has_more := self._runs.send_results(self._trials[key], record, curves):
            self.unsent[key] = None
        return has_more

    def _send_more(self, key: str) -> bool:
        if (requests := self._sending.pop(key, None)) is None:
            curves = self._journal.curves(key, self._curves.get(key))
            requests = self._runs.send_rest(self._trials[key], self._state[key], curves)
        if (sent := next(requests, None)) is not None:
            self._sending[key], self.points_sent = requests, self.points_sent + sent
        return sent is not None

    def _publish(self, report: Path | None) -> None:
        if (view := self._view.as_tag()) != self._shown:
            self._client.set_experiment_tag(self._experiment, VIEW_TAG, view)
            self._shown = view
        if not self._published:
            self._uploads.attempt(
                partial(publish_plan, self._client, self._companion, self.plan, self._mask)
            )
        if report and report not in self._published:
            self._uploads.attempt(partial(self._publish_report, report))
        self._published.add(report)

    def _publish_report(self, report: Path) -> None:
        publish_report(self._client, self._companion, report)
        link_to_report(self._client, self._experiment, self._companion)
