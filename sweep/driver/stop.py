"""`sweep stop` on this store: it leaves a request, which the driver looks for as it runs."""

import shutil
import time
from collections.abc import Callable
from contextlib import suppress

from sweep import screen
from sweep.events import Pruned
from sweep.results.stored import find_folder
from sweep.scheduler.scheduler import Scheduler
from sweep.store.folder import SweepFolder
from sweep.store.journal import holding, is_held, read_state
from sweep.store.plan import find_trial, load_plan
from sweep.store.state import Record
from sweep.study import InputError

_WHOLE = "sweep"
_POLL_SECONDS = 0.2


def stop(name: str, text: str | None) -> None:
    folder = find_folder(name)
    trial = find_trial(load_plan(folder).trials, text) if text else None
    if trial and read_state(folder)[trial.key].status == "finished":
        raise InputError(f"trial {trial.label} has finished already.")
    if not (trial or is_held(folder.lock)):
        return screen.say(f"`{name}` is not running.")
    request = folder.requests / (trial.key if trial else _WHOLE)
    # A driver that is starting forgets all requests, so only the journal shows that one was met.
    while is_held(folder.lock):
        if not request.exists():
            if trial and _is_over(read_state(folder)[trial.key]):
                break
            with suppress(FileNotFoundError):
                folder.requests.mkdir(exist_ok=True)
                request.touch()
        time.sleep(_POLL_SECONDS)
    request.unlink(missing_ok=True)
    if not trial:
        return screen.say(f"`{name}` has stopped. `sweep run` goes on from here.")
    if not _is_over(read_state(folder)[trial.key]):
        with holding(folder) as journal:
            journal.record(Pruned(trial=trial.key, is_stopped=True))
    if read_state(folder)[trial.key].status == "finished":
        return screen.say(f"Trial {trial.label} finished before it could be stopped.")
    return screen.say(f"Trial {trial.label} has stopped, and will not run again.")


def _is_over(record: Record) -> bool:
    return record.status == "finished" or record.is_stopped


def forget_requests(folder: SweepFolder) -> None:
    """Those that a killed `sweep stop` has left."""
    shutil.rmtree(folder.requests, ignore_errors=True)


def heed_requests(folder: SweepFolder, scheduler: Scheduler, store: Callable[[], None]) -> None:
    with suppress(FileNotFoundError):
        for request in folder.requests.iterdir():
            if request.name == _WHOLE:
                scheduler.stop(KeyboardInterrupt())
            elif scheduler.stop_trial(request.name):
                store()
                request.unlink()
