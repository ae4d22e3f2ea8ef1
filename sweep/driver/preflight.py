"""The warnings that `sweep run` gives before its first trial, and just after it."""

import re
from collections.abc import Iterator
from pathlib import Path

from analysis.ranking import is_seed
from analysis.spec import named_columns
from sweep import screen
from sweep.config import registry
from sweep.config.blocks import Params
from sweep.config.command import placeholders
from sweep.config.schema import RANDOM_DRAWS, SECTIONS, SweepFile
from sweep.config.trials import group_of
from sweep.driver.earlier import what_an_edit_does
from sweep.driver.plan import CheckedSweep, what_is_confirmed
from sweep.scheduler.scheduler import Scheduler
from sweep.scheduler.winners import copied_seeds
from sweep.screen import count
from sweep.store.decision import needed
from sweep.store.journal import Journal
from sweep.store.plan import Plan
from sweep.store.state import State
from sweep.study import InputError
from sweep.values import digest, texts_in

NO_RESULTS = (
    "the program reported no result. From printed text such as `loss=0.5`, only the names in "
    "`objective`, `analysis` or `metrics` are read. Name one, and run the sweep again, which "
    "trains nothing twice."
)
_LOOKALIKES = {
    r"(?i)yes|no|on|off": "a boolean, write true or false",
    r"None": "no value, write null",
    r"[-+−]?\d+(_\d+)+(\.\d*)?|[-+−]?\d+,\d+|−[\d.e-]+": "a number, write it as 1000 or -0.5",
    r"[-+]?[\d.][\d.e-]*(;? +[-+]?[\d.][\d.e-]*)+": "several numbers, write [1, 2]",
    r"[“‘].*[”’]": "what is in the quotes, type plain ones",
}


def introduce(
    sweep: CheckedSweep, plan: Plan, scheduler: Scheduler, notes: list[str], journal: Journal
) -> None:
    file = sweep.file
    records = {trial.key: journal.state[trial.key] for trial in plan.trials}
    left = sum(not file.is_settled(records[t.key]) for t in needed(plan, journal.state))
    screen.say(f"{plan.name}: {count(len(records), 'trial')}, {left or 'none'} to run.")
    if file.confirm and scheduler.unsettled:
        screen.say(what_is_confirmed(file))
    for note in notes:
        screen.say(f"Note: {note}", "yellow")
    for warning in file_warnings(sweep):
        screen.warn(warning)
    if gone := what_an_edit_does(plan.trials, journal.folder, journal.state):
        screen.say(gone)
    if file.extend_on and left and (gone or scheduler.shorter):
        longer = len(scheduler.shorter) or "None"
        screen.say(
            f"{longer} of its trials can continue one with a lower value of {file.extend_on}."
        )


def file_warnings(sweep: CheckedSweep) -> Iterator[str]:
    """What a sweep file allows, but is probably not meant to do."""
    yield from _accidental_text(sweep)
    file = sweep.file
    if entry := registry.studies().get(str(file.study)):
        module, _, function = entry.partition(":")
        copy, installed = f"{module.replace('.', '/')}.py", Path(str(sweep.study.module.__file__))
        if (sweep.source.folder / copy).is_file() and not installed.samefile(
            sweep.source.folder / copy
        ):
            yield (
                f"`study: {file.study}` trains the installed package, and not the copy in this "
                f"folder. For the copy, write `study: {copy}:{function}`."
            )
    if file.search == "tpe" and file.samples <= RANDOM_DRAWS:
        yield f"tpe adapts only after {RANDOM_DRAWS} random draws. Raise `samples` beyond that."
    yield from copied_seeds(file)
    is_seeded = any("{seed}" in text for text in texts_in(sweep.trials[0].params))
    if file.command and not is_seeded and (repeats := _repeats(sweep)):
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
    file, params = sweep.file, [trial.params for trial in sweep.trials]
    repeats = 0 if file.is_adaptive else len(params) - len(set(map(digest, params)))
    cells = {group_of(file, each) for each in params}
    is_fresh = any(map(is_seed, file.roles.repeats))
    return repeats + (len(cells) * file.confirm.samples if file.confirm and not is_fresh else 0)


def check_first_results(file: SweepFile, plan: Plan, state: State, results: Params) -> None:
    """Say now what the report would say only after the last trial.

    It only warns: another arm may have the result, or a backfill may add it.
    """
    if any(record.reading.get("unclear") for record in state.records.values()):
        return  # the sweep is about to stop, and say why
    if file.command and not results:
        screen.warn(NO_RESULTS)
    elif problems := " ".join(_absent_columns(file, plan, state, results)):
        screen.warn(
            f"after the first trial, {problems} The sweep goes on: `analysis` can be "
            "corrected afterwards, and no trial runs again for that."
        )


def _absent_columns(file: SweepFile, plan: Plan, state: State, results: Params) -> Iterator[str]:
    parameters = {*file.fixed, *file.axes, *file.random, *plan.defaults}
    named = named_columns(file.analysis) if file.analysis else ()
    doubtful = {name: place for place, name in named if name not in results.keys() ^ parameters}
    if not doubtful:
        return
    from analysis.runs import require_column  # pandas loads slowly
    from sweep.store.table import run_table

    runs = run_table(plan, state.records)
    for name, place in doubtful.items():
        try:
            require_column(runs, name, f"analysis.{place}")
        except InputError as error:
            yield str(error)
