"""A stored sweep by its name: from the journal if it is here, or else from MLflow."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from pathlib import Path
from typing import Self

from sweep.complaints import unknown
from sweep.provenance import provenance
from sweep.screen import warn
from sweep.store.curves import Point, read_curves
from sweep.store.folder import SweepFolder, home
from sweep.store.history import History
from sweep.store.plan import Plan, load_plan
from sweep.study import InputError
from sweep.tracking import location


@dataclass(frozen=True)
class StoredSweep:
    plan: Plan
    history: History
    files: Callable[[str], Path]
    """The folder of a trial's files, by its key."""
    curves: Callable[[Iterable[str]], dict[str, list[Point]]]

    @classmethod
    def in_folder(cls, folder: SweepFolder) -> Self:
        return cls(
            load_plan(folder),
            History.read(folder),
            lambda key: folder.trial(key).files,
            lambda keys: read_curves(folder.journal, keys),
        )

    def provenance(self) -> dict[str, str]:
        return provenance(self.history[trial.key] for trial in self.plan.trials)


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
    here = {folder.path.name: folder for folder in SweepFolder.all()}
    if name in here:
        return StoredSweep.in_folder(here[name])
    known = list(here)
    if location.chosen_uri() or location.embedded_database().exists():
        from sweep.tracking.reader import TrackedSweeps

        try:
            tracked = TrackedSweeps()
            if plan := tracked.plan(name):
                history = History()
                history.records = tracked.records(name)
                return StoredSweep(plan, history, tracked.files, tracked.curves)
            known += [other for other in tracked.names() if other not in here]
        except InputError:
            raise
        except Exception as error:
            problem = f"`{name}` is not in {home()}, and {location.describe(error)}"
            raise InputError(problem) from None
    if not known:
        raise InputError(f"{home()} holds no sweep yet. Run one, or set SWEEP_HOME to your store.")
    raise InputError(unknown("sweep", name, known))
