"""What one `sweep run` has to do: the search, and then the runs that confirm its winners."""

import math
import shlex
from collections.abc import Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from dataclasses import replace
from functools import partial
from pathlib import Path

from sweep import screen
from sweep.code.archive import git_facts
from sweep.code.function import TEXT
from sweep.config.schema import SweepFile
from sweep.config.source import Source
from sweep.config.trials import expand
from sweep.driver import preflight
from sweep.driver.earlier import search_trials
from sweep.driver.execution import Work
from sweep.driver.inputs import Inputs, accept_suggestion, describe_trial, prepare
from sweep.driver.premises import Premises, names_of
from sweep.driver.rereading import read_again
from sweep.driver.staging import Staging
from sweep.driver.stop import forget_requests, heed_requests
from sweep.events import Event, Finished
from sweep.scheduler.extension import shorter_trials
from sweep.scheduler.scheduler import Origin, Scheduler
from sweep.scheduler.stopping import Stopping, with_rule
from sweep.scheduler.winners import Confirmation
from sweep.store.decision import decision
from sweep.store.folder import home
from sweep.store.journal import JournalReader
from sweep.store.plan import Plan, PlannedTrial, known_trials, load_plan, stored_plans
from sweep.store.state import State
from sweep.store.status import installed_versions
from sweep.study import InputError
from sweep.values import brief
from sweep.worker.job import Assignment, Job


class Stages:
    """`plan` and `scheduler` are those of the stage that it last gave."""

    def __init__(
        self, staging: Staging, inputs: Inputs, began: float, keeps_finished: bool
    ) -> None:
        """It refuses to go on from finished trials that had other code or data."""
        self._staging, self._sweep, self._journal = staging, staging.sweep, staging.journal
        sweep, state = staging.sweep, staging.journal.state
        self._inputs, self._deadline = inputs, began + (sweep.file.time_budget or math.inf)
        self._has_looked = False
        forget_requests(self._journal.folder)
        shorter = self._shorter(sweep.file, sweep.trials)
        self._parents = {key: longer for longer, keys in shorter.items() for key in keys}
        self._keeps_finished = keeps_finished
        self.premises = Premises(staging, self._checksum)
        self._search = search_trials(sweep, self._journal.folder, state)
        planned = {trial.key for trial in sweep.trials}
        for trial in (trial for trial in self._search if trial.key not in planned):
            describe_trial(sweep, inputs, trial.key, trial.params)
        self._confirmation = Confirmation(sweep.file, self._search, state)
        self._replan()
        theirs, other_project = self._of_other_project()
        if keeps_finished:
            self.premises.accept([*self._keys(), *theirs])
        self.premises.refuse_changes(self.settled([*self._keys(), *theirs]), other_project)
        self.premises.watch(self._keys())
        read_again(sweep.file, self.plan.trials, self._journal)
        self._replan()  # its winners may have gained their scores
        self._code = staging.versions.label(self.settled(self._keys()))
        self._git = git_facts(sweep.source.folder)
        self.scheduler = self._scheduler(sweep.file, self._search, shorter)

    def __iter__(self) -> Iterator[tuple[Plan, Work]]:
        file = self._sweep.file
        if not file.confirm or (self.scheduler.unsettled and not self._is_confirming()):
            yield self._work()
            if not file.confirm or self.scheduler.unsettled:
                return
        if chosen := list(self._confirmation.choose()):
            self._journal.record(*chosen)
            self._replan()
            self.check_again()  # a winner may have been confirmed before
        self._name_winners({event.trial for event in chosen})
        shorter = self._shorter(file.confirming, self._confirming)
        self.scheduler = self._scheduler(file.confirming, self._confirming, shorter)
        yield self._work()

    def settled(self, keys: Iterable[str]) -> list[str]:
        state, file = self._journal.state, self._sweep.file
        return [key for key in dict.fromkeys(keys) if file.is_settled(state[key])]

    def check_again(self) -> None:
        self._staging.versions.look_again()
        self.premises.refuse_changes(self.settled(self._keys()))

    def _keys(self) -> list[str]:
        """Of the trials on which the answer will rest."""
        return [*(trial.key for trial in self.plan.trials), *self._parents]

    def _checksum(self, key: str) -> str | None:
        return self._inputs.checksums.get(self._parents.get(key, key))

    def _of_other_project(self) -> tuple[list[str], str | None]:
        """The trials of the stored plan and its folder, if that is another than this sweep's."""
        with suppress(FileNotFoundError, InputError):
            plan = load_plan(self._journal.folder)
            version = Source(plan.sweep_file, plan.name, plan.start).data.get("version", 1)
            is_elsewhere = Path(plan.folder).resolve() != self._staging.project.folder
            if is_elsewhere and version == self._sweep.file.version:
                return [trial.key for trial in plan.trials], plan.folder
        return [], None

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
        checksums |= {t.key: checksums[winner] for t, winner in trials if winner and checksums}
        planned = [*self._search, *(trial for trial, _ in trials)]
        kept = self.settled([*(trial.key for trial in planned), *self._parents])
        self.plan = Plan(
            name=sweep.file.name,
            sweep_file=sweep.source.text,
            folder=str(sweep.source.folder),
            filename=Path(sweep.source.label).name,
            home=str(home()),
            study=sweep.file.study or shlex.join(sweep.file.target),
            study_reports=sweep.study.defines("report"),
            defaults=sweep.defaults,
            notes=[*self._inputs.notes, *self._confirmation.notes(), *self.premises.notes(kept)],
            trials=planned,
        )
        if sweep.file.stop:
            self.plan = with_rule(
                self.plan, sweep.file, self._journal.state, stored_plans(self._journal.folder)
            )

    def _name_winners(self, new: set[str]) -> None:
        tuned = (file := self._sweep.file).tuned
        for group, winner in self._confirmation.winners().items():
            whose = f" with {group}" if group else ""
            if not winner:
                within = " within `keep`" * bool(file.analysis and file.analysis.keep)
                screen.warn(
                    f"no trial{whose} finished with a score{within}, so none can be confirmed."
                )
            elif winner.key in new:
                values = [f"{n}={brief(winner.params[n])}" for n in tuned if n in winner.params]
                screen.say(f"Confirming the best{whose}: {', '.join(values) or 'its one setting'}.")

    def _scheduler(
        self, file: SweepFile, trials: list[PlannedTrial], shorter: dict[str, list[str]]
    ) -> Scheduler:
        state, is_tested = self._journal.state, file.stop and trials and trials[0].stage != "search"
        begun = [key for key in self._keys() if state[key].last_started]
        void = {key for key in begun if state[key].is_void and not self._keeps_finished}
        return Scheduler(
            file,
            trials,
            state,
            origin=self._origin,
            accept=partial(accept_suggestion, self._sweep, self._inputs),
            past=JournalReader(self._journal.folder.journal).new_events({t.key for t in trials}),
            curves=self._journal.curves,
            shorter=shorter,
            changed={k for k in begun if self.premises.changes(k) or self._other_defaults(k)},
            outdated={*void, *filter(self.premises.unaccepted, begun)},
            stopping=Stopping(self.plan, [t for t in trials if not t.is_earlier], state, _test)
            if is_tested
            else None,
            deadline=self._deadline,
            submit=ThreadPoolExecutor(1).submit,
        )

    def warn_of_changes(self) -> None:
        """Of those that do not stop the sweep."""
        state, unsettled = self._journal.state, self.scheduler.unsettled
        again = [key for key in self.scheduler.outdated & unsettled if not state[key].has_diverged]
        if again := [key for key in again if self.premises.unaccepted(key)]:
            changed = names_of(map(self.premises.unaccepted, again))
            screen.say(
                f"{screen.count(len(again), 'unfinished trial')} will start again, after the "
                f"change to {changed}. To go on from what they saved, add --keep-finished.",
                "yellow",
            )
        others = [names for key in self._keys() if (names := self._other_defaults(key))]
        if which := ", ".join(dict.fromkeys(name for each in others for name in each)):
            screen.warn(f"{screen.count(len(others), 'trial')} had other defaults ({which}).")

    def _other_defaults(self, key: str) -> list[str]:
        """The names of those that the trial had otherwise."""
        now, then = self._inputs.defaults, self._journal.state[key].defaults or {}
        length = self._sweep.file.extend_on if key in self._parents else None
        return [
            name for name, value in then.items() if now.get(name, value) != value if name != length
        ]

    def _origin(self, key: str) -> Origin:
        inputs, storage = self._inputs, self._staging.storage
        data, versions = inputs.checksums.get(key), installed_versions()
        return Origin(self._code, inputs.defaults, data, versions, self._git, storage)

    def _shorter(self, file: SweepFile, trials: list[PlannedTrial]) -> dict[str, list[str]]:
        if not file.extend_on:
            return {}
        study, journal = self._sweep.study, self._journal
        if file.is_adaptive:  # whose keys rest on stand-ins that the plan leaves out
            with study.surroundings():
                trials = expand(file, study.resolve)
        earlier, default = (
            known_trials(journal.folder, journal.state.records),
            self._sweep.defaults.get(str(file.extend_on)),
        )
        return shorter_trials(file, trials, earlier.values(), journal.state, default)

    def _work(self) -> tuple[Plan, Work]:
        self.scheduler.look()  # one may be due from before a kill
        self._store(self.scheduler.decisions())
        review = partial(self.premises.review, scheduler=self.scheduler)
        heed = partial(heed_requests, self._journal.folder, self.scheduler)
        return self.plan, Work(self.scheduler, self._prepare, self._job, self._store, review, heed)

    def _prepare(self) -> None:
        staging, versions = self._staging, self._staging.versions
        if prepare(self._sweep, self._inputs, self._code, self._journal, versions):
            staging.copy_project()
            self.check_again()
        versions.archive(map(staging.project.name_of, staging.files), self._code, staging.mask)
        if function := self._sweep.study.function:
            versions.archive_text(TEXT, function.text(), self._code, staging.mask)

    def _job(self, trial: Assignment, staging: Staging) -> Job:
        if (parent := trial.parent) and not parent.root:
            trial = replace(trial, parent=replace(parent, root=str(self._journal.folder.path)))
        renewed = tuple(change.name for change in staging.versions.changes(trial.key))
        return Job(trial, staging.site, staging.root, renewed=renewed)

    def _store(self, events: list[Event]) -> None:
        self._journal.append(events)
        finished = [event.trial for event in events if isinstance(event, Finished)]
        if finished and self.scheduler.unsettled and not self._has_looked:
            self._has_looked, state = True, self._journal.state
            results = state[finished[0]].all_results
            preflight.check_first_results(self._sweep.file, self.plan, state, results)


def _test(plan: Plan, state: State, looks: list[int]) -> str | None:
    from sweep.results.looks import reason_to_stop  # pandas and SciPy load slowly

    return reason_to_stop(plan, state, looks)
