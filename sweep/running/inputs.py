"""The code and data behind a run: recording them, preparing them, and noticing a change."""

from dataclasses import dataclass
from typing import Any

from sweep.loading.code_version import code_version
from sweep.planning.checked import CheckedSweep
from sweep.provenance import installed_versions
from sweep.screen import count, warn
from sweep.store.history import History
from sweep.store.ledger import Ledger
from sweep.study import DataInfo, InputError
from sweep.values import digest


@dataclass(frozen=True)
class Inputs:
    code: str
    defaults: dict[str, Any]
    checksums: dict[str, str]
    """By trial key, if the study describes its data."""
    notes: list[str]

    def of(self, key: str) -> dict[str, Any]:
        return {
            "code": self.code,
            "defaults": self.defaults,
            "data": self.checksums.get(key),
            "versions": installed_versions(),
        }


def describe_inputs(sweep: CheckedSweep) -> Inputs:
    study, described = sweep.study, {}
    if study.defines("describe_data"):
        with study.surroundings():
            for trial, params in zip(sweep.trials, sweep.arguments, strict=True):
                described[trial.key] = study.call("describe_data", params)
    if not all(isinstance(data, DataInfo) for data in described.values()):
        raise InputError("the study's `describe_data` must return a sweep.study.DataInfo.")
    return Inputs(
        code=code_version(study.module),
        defaults=sweep.defaults,
        checksums={key: data.checksum for key, data in described.items()},
        notes=list(dict.fromkeys(data.note for data in described.values() if data.note)),
    )


def prepare(sweep: CheckedSweep, inputs: Inputs, ledger: Ledger) -> None:
    """Call the study's `prepare`, unless it has already run for these trials, code and data."""
    folder = ledger.folder.prepared
    wanted = digest([[trial.key for trial in sweep.trials], inputs.code, inputs.checksums])
    if folder.exists() and ledger.history.prepared == wanted:
        return
    folder.mkdir(exist_ok=True)
    if sweep.study.defines("prepare"):
        ledger.record({"event": "prepared", "digest": None})  # in case it stops halfway
        with sweep.study.surroundings():
            sweep.study.call("prepare", sweep.arguments, folder)
    ledger.record({"event": "prepared", "digest": wanted})


def inputs_as_trained(sweep: CheckedSweep, ledger: Ledger) -> Inputs:
    """Prepare for measuring finished trials, but never from other data than they had."""
    try:
        inputs = describe_inputs(sweep)
        for key, checksum in inputs.checksums.items():
            record = ledger.history[key]
            if record.status == "finished" and record.data not in (None, checksum):
                raise InputError("the data differ from those that the trials were trained on.")
    except InputError as error:
        is_prepared = ledger.history.prepared and ledger.folder.prepared.exists()
        if not (is_prepared and sweep.study.defines("prepare")):
            raise
        warn(f"{error} Measuring goes on with the files that were last prepared.")
        return Inputs(code_version(sweep.study.module), sweep.defaults, {}, [])
    prepare(sweep, inputs, ledger)
    return inputs


def drift(sweep: CheckedSweep, inputs: Inputs, history: History) -> list[str]:
    """A warning for each of code, defaults and data that the finished trials had otherwise."""
    finished = {t.key: history[t.key] for t in sweep.trials if history[t.key].status == "finished"}
    changed = {
        name: None
        for record in finished.values()
        for name, value in (record.defaults or {}).items()
        if inputs.defaults.get(name, value) != value
    }
    differing = {
        "other code": [r for r in finished.values() if r.code != inputs.code],
        f"other defaults ({', '.join(changed)})": [
            record
            for record in finished.values()
            if any((record.defaults or {}).get(n) != inputs.defaults[n] for n in changed)
        ],
        "other data": [r for key, r in finished.items() if r.data != inputs.checksums.get(key)],
    }
    return [
        f"{count(len(records), 'finished trial')} ran with {what}. If the change affects "
        f"results, set `version: {sweep.file.version + 1}` to run everything afresh."
        for what, records in differing.items()
        if records
    ]
