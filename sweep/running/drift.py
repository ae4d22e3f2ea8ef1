"""Warnings for a run that would mix new code, defaults or data with old, or leave trials out."""

from collections.abc import Mapping
from contextlib import suppress

from sweep.planning.checked import CheckedSweep
from sweep.running.inputs import Inputs
from sweep.screen import count
from sweep.store.history import Record
from sweep.store.ledger import Ledger
from sweep.store.plan import load_plan
from sweep.study import InputError


def drift(sweep: CheckedSweep, inputs: Inputs, ledger: Ledger) -> list[str]:
    records = {trial.key: ledger.history[trial.key] for trial in sweep.trials}
    finished = {key: record for key, record in records.items() if record.status == "finished"}
    resuming = {
        key: record
        for key, record in records.items()
        if record.status not in sweep.file.settled and not record.has_diverged
        if ledger.has_checkpoint(key)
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


def left_out(sweep: CheckedSweep, ledger: Ledger) -> int:
    """How many finished trials of the stored plan the new one lacks."""
    with suppress(FileNotFoundError, InputError):
        gone = {t.key for t in load_plan(ledger.folder).trials} - {t.key for t in sweep.trials}
        return sum(ledger.history[key].status == "finished" for key in gone)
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
