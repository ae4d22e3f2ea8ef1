"""The story of one `sweep delete`."""

import sys
from collections.abc import Iterator
from contextlib import contextmanager, nullcontext
from pathlib import Path
from typing import TYPE_CHECKING

from rich.filesize import decimal

from sweep.events import Started
from sweep.results.ranking import file_of
from sweep.results.stored import StoredSweep, find_folder
from sweep.screen import count, printable, say, warn
from sweep.store.decision import needed
from sweep.store.folder import SweepFolder
from sweep.store.journal import JournalReader, forget_trials, locked, read_state
from sweep.store.owner import owner_of
from sweep.store.plan import load_plan
from sweep.store.removal import Removal
from sweep.study import InputError
from sweep.tracking import location

if TYPE_CHECKING:
    from sweep.tracking.deletion import RunDeletion


def delete(name: str, only_stale: bool, in_chosen_mlflow: bool, is_confirmed: bool) -> bool:
    """Whether the user agreed. The journal goes last, so that a second try finds what is left."""
    folder = SweepFolder.named(name)
    if folder.path.resolve() != folder.path:
        raise InputError(
            f"{folder.path} leads to {folder.path.resolve()}, and `delete` follows no link. "
            "Remove that folder yourself."
        )
    if in_chosen_mlflow and not location.chosen_uri():
        raise InputError("--mlflow is for the MLflow at MLFLOW_TRACKING_URI, which is not set.")
    if only_stale or (in_chosen_mlflow and not folder.journal.exists()):
        find_folder(name)
    with locked(folder) if folder.is_ours else nullcontext():
        stale = _stale(folder) if only_stale else None
        if stale == set():
            say(f"{name}: no trial has left the plan, so there is nothing to delete.")
            return True
        own = _runs(name, stale, None) if location.embedded_database().exists() else None
        if not (folder.is_ours or own):
            find_folder(name)  # which says what there is instead
        chosen = _runs(name, stale, folder) if in_chosen_mlflow else None
        top = str(location.artifact_root())
        artifacts = _reachable([Removal(place, top) for place in own.artifacts()] if own else [])
        places = {root: _reachable(each) for root, each in _places(folder, stale)}

        what = f"{count(len(stale), 'trial')} that left the plan of " if stale else ""
        say(f"This deletes {what}`{name}`:")
        for root, removals in places.items():
            if removals:
                say(f"  {_size(removals)} in {printable(root)}")
        if own:
            runs = count(len(own.runs), "run")
            more = decimal(sum(removal.size(with_shared=False) for removal in artifacts))
            say(f"  {runs} in {location.embedded_database()}, with {more} more of artifacts")
        if uri := location.chosen_uri():
            where = f"MLflow at {location.without_credentials(uri)}"
            if in_chosen_mlflow:
                say(f"  {count(len(chosen.runs) if chosen else 0, 'run')} in {where}")
            else:
                say(f"{where} is left as it is. To delete the runs there too, add --mlflow now.")
        if stale and _awaits_extension(folder):
            warn("longer trials have yet to start. Without these, they train from the beginning.")
        if not (is_confirmed or _agrees()):
            say("Nothing was deleted.")
            return False

        for removal in artifacts:
            removal.remove()
        for deletion in filter(None, (chosen, own)):
            with _mlflow_errors():
                deletion.delete()
        for removals in places.values():
            for removal in removals:
                removal.remove()
        if stale:
            forget_trials(folder, stale)
    if places and not stale:
        try:
            folder.path.rmdir()
        except OSError:
            say(f"{folder.path} stays, since it holds files that sweeplab did not make.")
    say("Deleted.")
    return True


def _stale(folder: SweepFolder) -> set[str]:
    return read_state(folder).records.keys() - {trial.key for trial in load_plan(folder).trials}


def _awaits_extension(folder: SweepFolder) -> bool:
    stored = StoredSweep.in_folder(folder)
    is_waiting = any(
        not stored.state[t.key].last_started for t in needed(stored.plan, stored.state)
    )
    return is_waiting and file_of(stored).extend_on is not None


def _runs(name: str, stale: set[str] | None, folder: SweepFolder | None) -> "RunDeletion | None":
    from sweep.tracking.deletion import RunDeletion  # MLflow takes seconds to import

    with _mlflow_errors():
        deletion = RunDeletion(name, stale, folder)
    return None if deletion.is_empty else deletion


@contextmanager
def _mlflow_errors() -> Iterator[None]:
    try:
        yield
    except InputError:
        raise
    except Exception as error:
        raise OSError(f"{location.describe(error)}\nThe sweep's folder is kept.") from None


def _places(folder: SweepFolder, stale: set[str] | None) -> Iterator[tuple[str, list[Removal]]]:
    """What to remove in each storage, and then in the sweep's folder."""
    if not folder.is_ours:
        return
    kinds = ("/trials/{}", "/copies/{}", "/inputs/{}.json")
    parts = [kind.format(key) for key in stale or () for kind in kinds]
    for root in _storages(folder):
        yield root, [Removal(root + part, str(Path(root).parents[1])) for part in parts or [""]]
    root, parts = str(folder.path), parts or [f"/{entry.name}" for entry in folder.entries()]
    yield root, [Removal(root + part, root) for part in parts]


def _storages(folder: SweepFolder) -> list[str]:
    """Only a place that ends in NAME/ID is this store's to delete."""
    try:
        events = JournalReader(folder.journal).new_events()
        named = {each.storage for each in events if isinstance(each, Started) and each.storage}
    except InputError:
        warn("the journal is damaged, so any files under `storage:` are left as they are.")
        return []
    owner = owner_of(folder) if named else None
    own = {p for p in named if owner and p.endswith(f"/{folder.path.name}/{owner.id[:8]}")}
    for place in sorted(named - own):
        say(f"{printable(place)} stays: it belongs to the store of which this is a copy.")
    for place in sorted(own) if owner and not owner.is_sure else ():
        say(
            f"{printable(place)} stays: this store came from another disk, so it may be a copy. "
            "If it was moved, remove that folder yourself."
        )
    return sorted(own) if owner and owner.is_sure else []


def _reachable(removals: list[Removal]) -> list[Removal]:
    found = [removal for removal in removals if removal.exists]
    for parent in {Path(each.place).parent for each in found if not each.is_within_root}:
        warn(f"{printable(str(parent))} leads out of the store, so what it holds is left as it is.")
    return [removal for removal in found if removal.is_within_root]


def _size(removals: list[Removal]) -> str:
    return decimal(sum(removal.size() for removal in removals))


def _agrees() -> bool:
    print("It cannot be undone. Delete? [y/N] ", end="", file=sys.stderr, flush=True)
    if not (answer := sys.stdin.readline()):
        say("")
        raise InputError("no answer came, so nothing was deleted. In a script, add --yes.")
    return answer.strip().lower() in ("y", "yes")
