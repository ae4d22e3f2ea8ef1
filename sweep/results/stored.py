"""A stored sweep by its name: from the journal if it is here, or else from MLflow."""

import copy
import os
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Self

from analysis.report import collecting_rarely
from analysis.spec import Objective
from analysis.validation import unknown
from sweep.masking import Mask
from sweep.screen import count, warn
from sweep.store.analysis_log import extended_from
from sweep.store.best_step import derive, is_derived
from sweep.store.curves import Curve, Curves
from sweep.store.folder import SweepFolder, home
from sweep.store.journal import JournalReader, read_state
from sweep.store.plan import Plan, load_plan
from sweep.store.state import Record, State, masked
from sweep.store.status import provenance, trial_warnings
from sweep.store.trial_files import TrialFiles
from sweep.study import InputError
from sweep.tracking import location

if TYPE_CHECKING:
    from sweep.tracking.reader import ForeignExperiment, TrackedSweeps

_MOST_POINTS = 500


@dataclass(frozen=True)
class StoredSweep:
    plan: Plan
    state: State
    files: Callable[[str], Path]
    """The folder of a trial's files, by its key."""
    curves: Callable[[str], Curves]
    """Reads a trial's afresh at each call, since those of all may not fit in memory."""
    extended_from: Callable[[], int | None] = lambda: None
    """How many trials were planned at an earlier analysis, if the sweep has grown since."""
    folder: SweepFolder | None = None
    _thinned: dict[str, dict[str, Curve]] = field(default_factory=dict)

    @classmethod
    def in_folder(cls, folder: SweepFolder) -> Self:
        plan, reader = load_plan(folder), JournalReader(folder.journal)
        state = read_state(folder, reader)
        return cls(
            plan,
            state,
            lambda key: TrialFiles.of(folder, state[key].storage, key).fetch().files,
            reader.curves,
            lambda: extended_from(folder, plan, state),
            folder,
        )

    def mask(self, not_secret: Sequence[str] = ()) -> Mask:
        file = self.plan.written
        return Mask(file | {"not_secret": [file.get("not_secret"), *not_secret]})

    def masked(self, not_secret: Sequence[str] = ()) -> Self:
        """For what is passed on. Releases up to 0.2 stored secrets."""
        state, mask = copy.copy(self.state), self.mask(not_secret)
        state.records = {key: masked(each, mask) for key, each in state.records.items()}
        return replace(self, plan=self.plan.masked(mask), state=state)

    @cached_property
    def records(self) -> dict[str, Record]:
        """Of the plan's trials, with the results from their curves, which `state` may lack."""
        from sweep.config.source import derived_in  # `status` does without the schema

        return self.records_at(*derived_in(self.plan))

    def records_at(self, best_step: Objective | None, means: Sequence[str]) -> dict[str, Record]:
        records = {trial.key: self.state[trial.key] for trial in self.plan.trials}
        due = [key for key, record in records.items() if not is_derived(record, best_step, means)]
        for key in due:
            records[key] = replace(records[key])
            curves = self._read(key) if best_step or means else Curves()
            derive(records[key], curves, best_step, means)
        return records

    def thinned_curves(self) -> Iterator[tuple[str, dict[str, Curve]]]:
        """With as many points as a figure can show."""
        for trial in self.plan.trials:
            if trial.key not in self._thinned:
                self._read(trial.key)
            yield trial.key, self._thinned[trial.key]

    def _read(self, key: str) -> Curves:
        with collecting_rarely():
            curves = self.curves(key)
        self._thinned[key] = {name: curve.thinned(_MOST_POINTS) for name, curve in curves.items()}
        return curves

    def trial_files(self, key: str) -> TrialFiles | None:
        """None for a sweep that is only in MLflow."""
        return TrialFiles.of(self.folder, self.state[key].storage, key) if self.folder else None

    def provenance(self) -> dict[str, str]:
        return provenance(self.state[trial.key] for trial in self.plan.trials)

    def notes(self) -> list[str]:
        """What stays true of its runs wherever they go."""
        records = [self.state[trial.key] for trial in self.plan.trials]
        stale = dict.fromkeys(name for record in records for name in record.stale)
        notes = [*self.plan.notes, *map(_stale_note, stale)]
        if edited := [record.edited for record in records if record.edited]:
            names = ", ".join(dict.fromkeys(name for each in edited for name in each))
            notes.append(
                f"{names} changed while the sweep ran, so {count(len(edited), 'run')} may have "
                "used other code than the rest."
            )
        return notes + trial_warnings(self.plan, self.state)


def _stale_note(name: str) -> str:
    return (
        f"{name} kept changing just before trials read it, and they got it as it was when the "
        "sweep started. If they write it themselves, their results are wrong: have them write it "
        "in the trial's own folder, and raise `version`."
    )


def readable_sweeps() -> list[StoredSweep]:
    """All in the store, with a warning for each that cannot be read."""
    sweeps = []
    for folder in SweepFolder.all():
        try:
            sweeps.append(StoredSweep.in_folder(folder))
        except InputError as error:
            warn(str(error))
    return sweeps


def find_folder(name: str) -> SweepFolder:
    """For work that needs the journal and the checkpoints."""
    for folder in SweepFolder.all():
        if folder.path.name == name:
            return folder
    find_sweep(name)
    raise InputError(
        f"`{name}` is in MLflow, but its checkpoints are not in {home()}. "
        "Set SWEEP_HOME to the store that ran it."
    )


def find_sweep(name: str) -> StoredSweep:
    with _lookup(name) as (here, tracked):
        if found := _sweep(name, here, tracked):
            return found
        _refuse_sweep_file(name)
        raise _unknown("sweep", name, [*here, *(tracked.names() if tracked else [])])


def find_runs(name: str) -> "StoredSweep | ForeignExperiment":
    """For analysis, which takes any MLflow experiment too."""
    with _lookup(name) as (here, tracked):
        if found := _sweep(name, here, tracked):
            return found
        if tracked and (experiment := tracked.foreign(name)):
            return experiment
        if os.path.isdir(name):  # noqa: PTH112 (pathlib raises for a name that is too long)
            raise InputError(f"{name} is a folder. Name a table in it, or a sweep or experiment.")
        known = [*here, *(tracked.experiments() if tracked else [])]
        raise _unknown("file, sweep or MLflow experiment", name, known)


@contextmanager
def _lookup(name: str) -> Iterator[tuple[dict[str, SweepFolder], "TrackedSweeps | None"]]:
    """The store's sweeps, and MLflow if there is one and they lack `name`."""
    here = {folder.path.name: folder for folder in SweepFolder.all()}
    if name in here or not (location.chosen_uri() or location.embedded_database().exists()):
        yield here, None
        return
    from sweep.tracking.reader import TrackedSweeps

    try:
        yield here, TrackedSweeps()
    except InputError:
        raise
    except Exception as error:
        raise InputError(f"`{name}` is not in {home()}, and {location.describe(error)}") from None


def _sweep(
    name: str, here: dict[str, SweepFolder], tracked: "TrackedSweeps | None"
) -> StoredSweep | None:
    if name in here:
        return StoredSweep.in_folder(here[name])
    if not tracked or not (plan := tracked.plan(name)):
        return None
    state = State()
    state.records = tracked.records(name)
    return StoredSweep(
        plan, state, tracked.files, tracked.curves, lambda: tracked.extended_from(name, plan)
    )


def _refuse_sweep_file(name: str) -> None:
    """It is what `sweep run` took, but it may have been edited since, or run under two names."""
    if name.endswith((".yaml", ".yml")):
        own = [s.plan.name for s in readable_sweeps() if s.plan.filename == Path(name).name]
        fix = f"Give its name: {' or '.join(own)}." if own else f"Run it first: sweep run {name}"
        raise InputError(f"{name} is a sweep file, and this command takes a stored sweep. {fix}")


def _unknown(kind: str, name: str, known: list[str]) -> InputError:
    if not known:
        return InputError(
            f"there is no {kind} `{name}`: {home()} holds no sweep yet. Run one, or set "
            "SWEEP_HOME to your store or MLFLOW_TRACKING_URI to your MLflow."
        )
    return InputError(unknown(kind, name, list(dict.fromkeys(known))))
