"""What one `sweep run` has to do: the search, and then the runs that confirm its winners."""

import math
import shlex
from collections.abc import Iterator
from dataclasses import replace
from functools import partial
from pathlib import Path

from sweep import screen
from sweep.config.schema import SweepFile
from sweep.config.trials import expand
from sweep.driver import preflight
from sweep.driver.code import Code
from sweep.driver.execution import Work
from sweep.driver.inputs import Inputs, accept_suggestion, prepare
from sweep.driver.plan import CheckedSweep
from sweep.driver.staging import Staging, storage_of
from sweep.scheduler.extension import shorter_trials
from sweep.scheduler.scheduler import Scheduler
from sweep.scheduler.stopping import Stopping, with_rule
from sweep.scheduler.winners import Confirmation
from sweep.store.decision import decision
from sweep.store.folder import home
from sweep.store.journal import Journal, JournalReader
from sweep.store.plan import Plan, PlannedTrial, known_trials
from sweep.store.state import Event, State
from sweep.values import brief
from sweep.worker.job import Assignment, Job


class Stages:
    """`plan` and `scheduler` are those of the stage that it last gave."""

    def __init__(
        self,
        sweep: CheckedSweep,
        inputs: Inputs,
        code: Code,
        git: dict[str, str],
        journal: Journal,
        began: float,
    ) -> None:
        self._deadline = began + (sweep.file.time_budget or math.inf)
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
        self.scheduler = self._scheduler(file.confirming, self._confirming)
        yield self._work()

    def _is_confirming(self) -> bool:
        """Whether that stage was cut short. Retrying failed trials now might change its winners."""
        state = self._journal.state
        return (
            all(state[key].status == "failed" for key in self.scheduler.unsettled)
            and any(state[trial.key].status == "pending" for trial in self._confirming)
            and not decision(self.plan, state)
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
        if sweep.file.stop:
            self.plan = with_rule(self.plan, sweep.file, self._journal.state)

    def _name_winners(self, new: set[str]) -> None:
        tuned = self._sweep.file.tuned
        for group, winner in self._confirmation.winners().items():
            whose = f" with {group}" if group else ""
            if not winner:
                screen.warn(f"no trial{whose} finished with a score, so none can be confirmed.")
            elif winner.key in new:
                values = [f"{n}={brief(winner.params[n])}" for n in tuned if n in winner.params]
                screen.say(f"Confirming the best{whose}: {', '.join(values) or 'its one setting'}.")

    def _scheduler(self, file: SweepFile, trials: list[PlannedTrial]) -> Scheduler:
        state, is_tested = self._journal.state, file.stop and trials and trials[0].stage != "search"
        return Scheduler(
            file,
            trials,
            state,
            inputs=lambda key: self._inputs.of(key) | self._shared,
            accept=partial(accept_suggestion, self._sweep, self._inputs),
            past=JournalReader(self._journal.folder.journal).new_events({t.key for t in trials}),
            curves=self._journal.curves,
            shorter=self._shorter(file, trials) if file.extend_on else {},
            stopping=Stopping(self.plan, trials, state, _test) if is_tested else None,
            deadline=self._deadline,
        )

    def _shorter(self, file: SweepFile, trials: list[PlannedTrial]) -> dict[str, list[str]]:
        study, journal = self._sweep.study, self._journal
        if file.is_adaptive:  # whose keys rest on stand-ins that the plan leaves out
            with study.surroundings():
                trials = expand(file, study.resolve)
        earlier, default = (
            known_trials(journal.folder, journal.state.records),
            self._sweep.defaults.get(str(file.extend_on)),
        )
        return shorter_trials(file, trials, earlier.values(), journal.state, default)

    def _work(self) -> Work:
        self.scheduler.look()  # one may be due from before a kill
        self._store(self.scheduler.decisions())
        return Work(self.plan, self.scheduler, self._code, self._prepare, self._job, self._store)

    def _prepare(self) -> None:
        prepare(self._sweep, self._inputs, self._code.version, self._journal)
        self._code.keep()

    def _job(self, trial: Assignment, staging: Staging) -> Job:
        named = self._code.named(self._sweep.file.command or (), trial.params)
        if (parent := trial.parent) and not parent.root:
            trial = replace(trial, parent=replace(parent, root=str(self._journal.folder.path)))
        return Job(trial, staging.site, staging.root, named)

    def _store(self, events: list[Event]) -> None:
        self._journal.append(events)
        finished = [event["trial"] for event in events if event["event"] == "finished"]
        if finished and self.scheduler.unsettled and not self._has_looked:
            self._has_looked, state = True, self._journal.state
            results = state[finished[0]].all_results
            preflight.check_first_results(self._sweep.file, self.plan, state, results)


def _test(plan: Plan, state: State, looks: list[int]) -> str | None:
    from sweep.results.looks import reason_to_stop  # pandas and SciPy load slowly

    return reason_to_stop(plan, state, looks)
