"""The warnings that `sweep run` gives before its first trial, and just after it."""

import re
import shlex
from collections.abc import Iterator, Mapping
from contextlib import suppress

import analysis
from analysis.spec import Objective, named_columns
from sweep import screen
from sweep.config.command import placeholders
from sweep.config.schema import SECTIONS, STARTUP, SweepFile
from sweep.driver.inputs import Inputs
from sweep.driver.plan import CheckedSweep
from sweep.results.ranking import best_of_each_group
from sweep.results.stored import StoredSweep
from sweep.scheduler.scheduler import TrialQueue
from sweep.screen import count
from sweep.store.journal import Journal
from sweep.store.plan import Plan, load_plan
from sweep.store.state import Record, State
from sweep.store.status import SweepStatus
from sweep.study import InputError
from sweep.values import digest, texts_in

_LOOKALIKES = {
    r"(?i)yes|no|on|off": "a boolean, write true or false",
    r"None": "no value, write null",
    r"[-+−]?\d+(_\d+)+(\.\d*)?|[-+−]?\d+,\d+|−[\d.e-]+": "a number, write it as 1000 or -0.5",
    r"[-+]?[\d.][\d.e-]*(;? +[-+]?[\d.][\d.e-]*)+": "several numbers, write [1, 2]",
    r"[“‘].*[”’]": "what is in the quotes, type plain ones",
}


def cautions(sweep: CheckedSweep) -> Iterator[str]:
    yield from _accidental_text(sweep)
    file = sweep.file
    if file.is_adaptive:
        if file.samples <= STARTUP:
            yield f"tpe adapts only after {STARTUP} random draws. Raise `samples` beyond that."
    elif file.command and (repeats := _repeats(sweep)):
        if file.sections_of("seed"):
            fix = "Remove the parameter `seed`, and pass `{seed}` in `command`."
        elif "seed" not in placeholders(file.command):
            fix = "Pass each its own seed in `command`, as in --seed={seed}."
        else:
            return
        yield (
            f"the program gets another trial's parameters again in {count(repeats, 'trial')}, with "
            "no new seed. If it seeds itself, those are copies, which the analysis would count as "
            f"evidence. {fix}"
        )


def _accidental_text(sweep: CheckedSweep) -> Iterator[str]:
    """`bias: no` would be true to Python. A typed study or a program does its own converting."""
    source = sweep.source
    if sweep.file.command or not isinstance(sweep.arguments[0], dict):
        return
    given = set(texts_in([source.data.get(section) for section in SECTIONS]))
    for text, line in source.unquoted.items():
        for form, fix in _LOOKALIKES.items():
            if text in given and re.fullmatch(form, text):
                yield (
                    f"{source.label}, line {line}: `{text}` reaches the study as text. "
                    f"For {fix}. If text is meant, put it in quotes."
                )


def _repeats(sweep: CheckedSweep) -> int:
    return len(sweep.trials) - len({digest(trial.params) for trial in sweep.trials})


def drift(sweep: CheckedSweep, inputs: Inputs, journal: Journal) -> list[str]:
    records = {trial.key: journal.state[trial.key] for trial in sweep.trials}
    finished = {key: record for key, record in records.items() if record.status == "finished"}
    resuming = {
        key: record
        for key, record in records.items()
        if record.status not in sweep.file.settled and not record.has_diverged
        if journal.has_checkpoint(key)
    }
    fix = (
        f"If the change affects results, set `version: {sweep.file.version + 1}` "
        "to run everything afresh."
    )
    return [
        f"{count(number, noun)} {verb} with {what}. {fix}"
        for group, noun, verb in (
            (finished, "finished trial", "ran"),
            (resuming, "unfinished trial", "will go on from a checkpoint made"),
        )
        for what, number in _differences(group, inputs).items()
        if number
    ]


def left_out(sweep: CheckedSweep, journal: Journal) -> int:
    """How many finished trials of the stored plan the new one lacks."""
    with suppress(FileNotFoundError, InputError):
        gone = {t.key for t in load_plan(journal.folder).trials} - {t.key for t in sweep.trials}
        return sum(journal.state[key].status == "finished" for key in gone)
    return 0


def _differences(records: Mapping[str, Record], inputs: Inputs) -> dict[str, int]:
    changed = [
        [
            n
            for n, value in (record.defaults or {}).items()
            if inputs.defaults.get(n, value) != value
        ]
        for record in records.values()
    ]
    names = ", ".join(dict.fromkeys(name for each in changed for name in each))
    return {
        "other code": sum(record.code != inputs.code for record in records.values()),
        f"other defaults ({names})": sum(map(bool, changed)),
        "other data": sum(r.data != inputs.checksums.get(key) for key, r in records.items()),
    }


NO_RESULTS = (
    "the program printed no line of JSON, so there is no result. "
    'In Python: print(json.dumps({"loss": loss})), with no `indent`.'
)


class Lookout:
    """It only warns: another arm may have the result, or a backfill may add it."""

    def __init__(self, file: SweepFile, plan: Plan, state: State) -> None:
        self._file = file
        self._plan = plan
        self._history = state
        self._started: set[str] = set()
        self._has_looked = False

    def note_start(self, key: str) -> None:
        """Looks at the first trial that has finished since this run began, if there is one yet."""
        if self._has_looked:
            return
        statuses = {other: self._history[other].status for other in self._started}
        self._started = {key, *(other for other in statuses if statuses[other] == "running")}
        if first := next((other for other in statuses if statuses[other] == "finished"), None):
            self._has_looked = True
            if self._file.command and not self._history[first].results:
                screen.warn(NO_RESULTS)
            elif problems := " ".join(self._problems(first)):
                screen.warn(
                    f"after the first trial, {problems} The sweep goes on: `analysis` can be "
                    "corrected afterwards, and no trial runs again for that."
                )

    def _problems(self, key: str) -> Iterator[str]:
        file, results = self._file, self._history[key].results.keys()
        parameters = {*file.fixed, *file.grid, *file.random, *self._plan.defaults}
        named = named_columns(file.analysis) if file.analysis else ()
        doubtful = {name: place for place, name in named if name not in results ^ parameters}
        if not doubtful:
            return
        from analysis.runs import require_column  # pandas loads slowly
        from sweep.store.table import run_table

        runs = run_table(self._plan, self._history.records)
        for name, place in doubtful.items():
            try:
                require_column(runs, name, f"analysis.{place}")
            except analysis.InputError as error:
                yield str(error)


def introduce(sweep: CheckedSweep, inputs: Inputs, journal: Journal, queue: TrialQueue) -> None:
    total, left = len(sweep.trials), len(queue.unsettled)
    screen.say(f"{sweep.file.name}: {screen.count(total, 'trial')}, {left or 'none'} to run.")
    for note in inputs.notes:
        screen.say(f"Note: {note}", "yellow")
    for warning in (*cautions(sweep), *drift(sweep, inputs, journal)):
        screen.warn(warning)
    if gone := left_out(sweep, journal):
        screen.say(
            f"This plan leaves out {screen.count(gone, 'finished trial')} of the last one. "
            "Nothing is deleted: running the earlier file or overrides brings it all back."
        )


def conclude(status: SweepStatus, queue: TrialQueue) -> None:
    if status.failures:
        screen.say(f"\n{status.explain_failures()}\n")
    if queue.unsettled:
        screen.say(
            f"Stopped early: the first {len(queue.first)} trials all failed in the same way. "
            "Run the sweep again to go on, starting with the other trials.",
            "red",
        )
    screen.say(status.headline)


def remark_on_results(sweep: CheckedSweep, stored: StoredSweep) -> None:
    """For a sweep in which some trial has finished."""
    if sweep.file.objective:
        _name_the_best(stored, sweep.file.objective)
    if sweep.file.command and not any(stored.state[t.key].results for t in sweep.trials):
        screen.warn(NO_RESULTS)


def _name_the_best(stored: StoredSweep, objective: Objective) -> None:
    try:
        best = best_of_each_group(stored, objective)[0]
    except InputError as error:
        screen.warn(f"{error} Check `objective.metric`.")
        return
    whose = "trial's" if len(best.trials) == 1 else "setting's mean"
    command = f"sweep best {shlex.quote(stored.plan.name)}"
    screen.say(f"The best {whose} {best.metric} is {best.value:.6g}. For parameters: {command}")
