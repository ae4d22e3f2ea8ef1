"""The defaults and data behind a run: describing them, and preparing them for the trials."""

from contextlib import suppress
from dataclasses import dataclass
from typing import Any

from analysis.validation import Complaint
from sweep.code.version import Versions
from sweep.config.blocks import Params
from sweep.driver.plan import CheckedSweep
from sweep.events import Prepared, Preparing
from sweep.screen import say, warn
from sweep.store.journal import Journal
from sweep.store.state import State
from sweep.study import DataInfo, InputError
from sweep.values import digest
from sweep.worker.seeding import Seeder


@dataclass(frozen=True)
class Inputs:
    defaults: dict[str, Any]
    checksums: dict[str, str]
    """By trial key, if the study describes its data. A suggestion replaces its stand-in's."""
    notes: list[str]
    digest: str
    """Of the trials and data that `prepare` is for."""


def describe_inputs(sweep: CheckedSweep) -> Inputs:
    keys, described = [trial.key for trial in sweep.trials], []
    if sweep.study.defines("describe_data"):
        with sweep.study.surroundings():
            described = [_described(sweep, argument) for argument in sweep.arguments]
    checksums = {key: data.checksum for key, data in zip(keys, described, strict=False)}
    possible = [data.checksum for data in described[len(keys) :]]
    return Inputs(
        defaults=sweep.defaults,
        checksums=checksums,
        notes=list(dict.fromkeys(data.note for data in described if data.note)),
        digest=digest([keys, checksums, *possible]),
    )


def accept_suggestion(sweep: CheckedSweep, inputs: Inputs, key: str, given: Params) -> Params:
    """Resolve, check and describe a trial's parameters, as planning does for those it knows."""
    with sweep.study.surroundings():
        params = sweep.study.resolve(given)
        argument = sweep.params_type.build(params)
        if sweep.study.defines("describe_data"):
            inputs.checksums[key] = _described(sweep, argument).checksum
    return params


def describe_suggested(sweep: CheckedSweep, inputs: Inputs, state: State) -> None:
    """Describe the data of the trials that an earlier run gave their parameters."""
    for key in inputs.checksums:
        if (params := state[key].params) is not None:
            describe_trial(sweep, inputs, key, params)


def describe_trial(sweep: CheckedSweep, inputs: Inputs, key: str, params: Params) -> None:
    if inputs.checksums:
        # The type may have changed, as the trial will say if it runs.
        with sweep.study.surroundings(), suppress(Complaint):
            inputs.checksums[key] = _described(sweep, sweep.params_type.build(params)).checksum


def _described(sweep: CheckedSweep, argument: Any) -> DataInfo:
    data = sweep.study.call("describe_data", argument)
    if not (isinstance(data, DataInfo) and {type(data.checksum), type(data.note or "")} == {str}):
        raise InputError("the study's `describe_data` must return a sweep.study.DataInfo of text.")
    return data


def prepare(
    sweep: CheckedSweep, inputs: Inputs, code: str, journal: Journal, versions: Versions
) -> bool:
    """Call the study's `prepare`, unless it has run for these trials and data. Says if it did."""
    folder = journal.folder.prepared
    is_relied_on = any(
        journal.state[trial.key].status == "finished" or journal.has_checkpoint(trial.key)
        for trial in sweep.trials
    )
    last = journal.state.prepared
    # An edit may be a fix to `prepare`. But once trials rest on its files, those must stay.
    is_same = last and (is_relied_on or (last.code == code and not versions.changes()))
    if folder.exists() and last and last.digest == inputs.digest and is_same:
        return False
    folder.mkdir(exist_ok=True)
    if not sweep.study.defines("prepare"):
        return False
    say("Preparing again, for the new plan or data…" if is_relied_on else "Preparing…")
    journal.record(Preparing())
    with versions.preparing(), sweep.study.surroundings(), Seeder(sweep.trials[0].seed):
        sweep.study.call("prepare", sweep.arguments, folder)
    journal.record(Prepared(digest=inputs.digest, code=code))
    return True


def prepare_as_trained(sweep: CheckedSweep, journal: Journal, versions: Versions) -> bool:
    """Prepare for measuring finished trials, but never from other data than they had."""
    try:
        inputs = describe_inputs(sweep)
        describe_suggested(sweep, inputs, journal.state)
        for key, checksum in inputs.checksums.items():
            record = journal.state[key]
            if record.status == "finished" and record.data not in (None, checksum):
                raise InputError("the data differ from those that the trials were trained on.")
    except InputError as error:
        is_prepared = journal.state.prepared and journal.folder.prepared.exists()
        if not (is_prepared and sweep.study.defines("prepare")):
            raise
        warn(f"{error} Measuring goes on with the files that were last prepared.")
        return False
    return prepare(sweep, inputs, versions.own, journal, versions)
