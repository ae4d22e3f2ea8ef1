"""What one `sweep run` has to do: the search, and then the runs that confirm its winners."""

import shlex
from collections.abc import Iterator
from functools import partial
from pathlib import Path

from sweep import screen
from sweep.config.schema import SweepFile
from sweep.driver import preflight
from sweep.driver.code import Code
from sweep.driver.execution import Work
from sweep.driver.inputs import Inputs, accept_suggestion, prepare
from sweep.driver.plan import CheckedSweep
from sweep.driver.staging import Staging, storage_of
from sweep.scheduler.scheduler import Scheduler
from sweep.scheduler.winners import Confirmation
from sweep.store.folder import home
from sweep.store.journal import Journal, JournalReader
from sweep.store.plan import Plan, PlannedTrial
from sweep.store.state import Event
from sweep.values import brief
from sweep.worker.job import Assignment, Job


class Stages:
    """`plan` and `scheduler` are those of the stage that it last gave."""

    def __init__(
        self, sweep: CheckedSweep, inputs: Inputs, code: Code, git: dict[str, str], journal: Journal
    ) -> None:
        self._sweep, self._inputs, self._code, self._journal = sweep, inputs, code, journal
        storage = storage_of(sweep, journal.folder)
        self._shared = {"code": code.version, "git": git, "storage": storage}
        self._has_looked = False
        self._confirmation = Confirmation(sweep.file, sweep.trials, journal.state)
        self._replan()
        self.scheduler = self._scheduler(sweep.file, sweep.trials)

    def __iter__(self) -> Iterator[Work]:
        file = self._sweep.file
        if not file.confirm or (self.scheduler.unsettled and not self._is_confirming()):
            yield self._work()
            if not file.confirm or self.scheduler.unsettled:
                return
        if chosen := list(self._confirmation.choose()):
            self._journal.record(*chosen)
            self._replan()
        self._name_winners({event["trial"] for event in chosen})
        unsearched = file.model_copy(update={"search": "random", "pruning": None})
        self.scheduler = self._scheduler(unsearched, self._confirming)
        yield self._work()

    def _is_confirming(self) -> bool:
        """Whether that stage was cut short. Retrying failed trials now might change its winners."""
        state = self._journal.state
        return (
            all(state[key].status == "failed" for key in self.scheduler.unsettled)
            and any(state[trial.key].status == "pending" for trial in self._confirming)
            and not any(self._confirmation.choose())
        )

    def _replan(self) -> None:
        sweep, checksums = self._sweep, self._inputs.checksums
        trials = self._confirmation.trials()
        self._confirming = [trial for trial, winner in trials if winner]
        checksums |= {t.key: checksums[winner.key] for t, winner in trials if winner and checksums}
        self.plan = Plan(
            name=sweep.file.name,
            sweep_file=sweep.source.text,
            folder=str(sweep.source.folder),
            filename=Path(sweep.source.label).name,
            home=str(home()),
            study=sweep.file.study or shlex.join(sweep.file.target),
            study_reports=sweep.study.defines("report"),
            defaults=sweep.defaults,
            notes=[*self._inputs.notes, *self._confirmation.notes()],
            trials=[*sweep.trials, *(trial for trial, _ in trials)],
        )

    def _name_winners(self, new: set[str]) -> None:
        file = self._sweep.file
        tuned = [name for name in (*file.varied_axes, *file.random) if name not in file.group_names]
        for group, winner in self._confirmation.winners().items():
            whose = f" with {group}" if group else ""
            if not winner:
                screen.warn(f"no trial{whose} finished with a score, so none can be confirmed.")
            elif winner.key in new:
                values = [f"{n}={brief(winner.params[n])}" for n in tuned if n in winner.params]
                screen.say(f"Confirming the best{whose}: {', '.join(values) or 'its one setting'}.")

    def _scheduler(self, file: SweepFile, trials: list[PlannedTrial]) -> Scheduler:
        return Scheduler(
            file,
            trials,
            self._journal.state,
            inputs=lambda key: self._inputs.of(key) | self._shared,
            accept=partial(accept_suggestion, self._sweep, self._inputs),
            past=JournalReader(self._journal.folder.journal).new_events(),
        )

    def _work(self) -> Work:
        return Work(self.plan, self.scheduler, self._code, self._prepare, self._job, self._store)

    def _prepare(self) -> None:
        prepare(self._sweep, self._inputs, self._code.version, self._journal)
        self._code.keep()

    def _job(self, trial: Assignment, staging: Staging) -> Job:
        named = self._code.named(self._sweep.file.command or (), trial.params)
        return Job(trial, staging.site, staging.root, named)

    def _store(self, events: list[Event]) -> None:
        self._journal.append(events)
        finished = [event["trial"] for event in events if event["event"] == "finished"]
        if finished and self.scheduler.unsettled and not self._has_looked:
            self._has_looked, state = True, self._journal.state
            results = state[finished[0]].all_results
            preflight.check_first_results(self._sweep.file, self.plan, state, results)
