"""The trial's side of its working folder: importing from the copies, and noting what it opens.

Any Python from 3.8 on may run this, also one without sweeplab. code/usage.py reads the notes.
"""

from __future__ import annotations

import os
import sys

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable
    from typing import Any

COPIES = "SWEEP_COPIES"
"""Lines with the file of notes, the sweep file's folder, and then each copied folder and its tree.

A tree mirrors absolute paths. The first is the attempt's own.
"""
HEARD, READ, LISTED, APPENDED, OVERWRITTEN, DATABASE = "hrlaod"
MOST_NOTED = 1000
"""Of each kind and extension, in one process. So a million images hide no table."""
READING, SAVING = "sweep.reading", "sweep.saving"
"""Audit events for the compiled libraries that Python does not see."""

_STARTUP = os.path.dirname(__file__)
_PRODUCT = os.path.dirname(os.path.dirname(_STARTUP))
_SYSTEM = (
    *("/proc/", "/sys/", "/dev/", "/etc/", "/bin/", "/lib/", "/usr/bin/", "/usr/lib"),
    *("/usr/share/", os.path.dirname(os.__file__) + "/", os.path.dirname(sys.executable) + "/"),
)
_CACHES = ("/.cache/", "/.git/", "/__pycache__/")
_IN_HOME = (".", "nltk_data/", "scikit_learn_data/", "seaborn-data/", "tensorflow_datasets/")
_HOMES = ("HF_HOME", "TORCH_HOME", "KERAS_HOME", "XDG_CONFIG_HOME", "MPLCONFIGDIR")
_KINDS = {
    **dict.fromkeys(("open", "exec", READING), READ),
    **dict.fromkeys(("os.scandir", "os.listdir"), LISTED),
    **dict.fromkeys(("os.rename", SAVING), OVERWRITTEN),
    "sqlite3.connect": DATABASE,
}


def is_installed(path: str) -> bool:
    is_system = path.startswith(_SYSTEM) and not path.startswith("/dev/shm/")
    return is_system or "/site-packages/" in path or "/dist-packages/" in path


def is_library_cache(path: str, folder: str) -> bool:
    """As ~/.triton is, or what NUMBA_CACHE_DIR names, unless it holds the sweep file's `folder`."""
    if path.endswith(".lock") or any(name in path and name not in f"{folder}/" for name in _CACHES):
        return True
    names = [name for name in list(os.environ) if "CACHE" in name or name in _HOMES]
    places = [os.environ.get(name, "").rstrip("/") + "/" for name in names]
    places += [os.path.expanduser(f"~/{name}") for name in _IN_HOME]
    return any(path.startswith(each) and not f"{folder}/".startswith(each) for each in places)


class Listener:
    """An audit hook that tells `note` once of each file that is no library's own.

    In the `tree` of an attempt, a link to a large file of the project at `root` goes before that is
    overwritten. So the trial writes its own, and the user's stays.
    """

    def __init__(
        self, note: Callable[[str, str], object], folder: str, root: str = "", tree: str = ""
    ) -> None:
        self._note, self._folder, self._root, self._tree = note, folder, root, tree
        self._seen: dict[tuple[str, str, bool], set[str]] = {}

    def hear(self, event: str, arguments: Any) -> None:
        if (kind := _KINDS.get(event)) is None:
            return
        file = arguments[event == "os.rename"]
        if event == "exec":  # with cached bytecode, the source is never opened
            file = getattr(file, "co_filename", None)
        elif event == "open" and arguments[2] & (os.O_WRONLY | os.O_APPEND | os.O_CREAT):
            kind = OVERWRITTEN if arguments[2] & os.O_TRUNC else APPENDED
        if isinstance(file, (str, bytes, os.PathLike)):
            try:  # noqa: SIM105 (contextlib is slow to import)
                self._add(kind, os.fsdecode(file))
            except (OSError, ValueError):  # the call itself will fail too
                pass

    def _add(self, kind: str, name: str) -> None:
        if name.startswith("<") or "\n" in name or is_installed(path := os.path.abspath(name)):
            return
        is_in_tree = bool(self._tree) and path.startswith(f"{self._tree}/")
        usual = path[len(self._tree) :] if is_in_tree else path
        is_own = False
        if kind == OVERWRITTEN and is_in_tree:
            is_own = os.path.realpath(parent := os.path.dirname(path)) == parent
            is_ours = is_own and os.path.islink(path) and os.readlink(path) == usual
            if is_ours and usual.startswith(f"{self._root}/"):
                os.unlink(path)
        seen = self._seen.setdefault((kind, os.path.splitext(path)[1], is_own), set())
        if (
            len(seen) < MOST_NOTED
            and path not in seen
            and not is_library_cache(usual, self._folder)
        ):
            seen.add(path)
            self._note(kind, name)


def in_copy(path: str) -> str:
    """Where the trial has its copy of a folder, if it has one. sweeplab itself stays in place."""
    lines, real = os.environ[COPIES].split("\n")[2:], os.path.realpath(path)
    for root, tree in zip(lines[::2], lines[1::2]):  # noqa: B905 (Python 3.8)
        copy = tree + real
        is_inside = f"{real}/".startswith(f"{root}/") and real != _PRODUCT
        if is_inside and os.path.exists(copy) and os.path.realpath(copy) == copy:
            return copy
    return path


def install(on_reading: Callable[[str], None] | None = None) -> None:
    if COPIES not in os.environ:
        return
    notes, folder, root, tree = os.environ[COPIES].split("\n")[:4]
    sys.path[:] = [in_copy(path) if os.path.isabs(path) else path for path in sys.path]
    for name, module in list(sys.modules.items()):  # as setuptools makes them for `pip install -e`
        places = getattr(module, "MAPPING", {}) if name.startswith("__editable___") else {}
        for package, place in places.items():
            parent, last = os.path.split(place)
            places[package] = os.path.join(in_copy(parent), last)

    def note(kind: str, name: str) -> None:
        if name != notes:
            with open(notes, "ab", buffering=0) as file:
                file.write(os.fsencode(f"{kind}{name and os.path.abspath(name)}\n"))
        if kind == READ and on_reading:
            on_reading(name)

    def hear(event: str, arguments: Any) -> None:
        if event in _KINDS:
            listener.hear(event, arguments)
        elif event in ("subprocess.Popen", "os.system"):
            _keep_startup((arguments[3:] and arguments[3]) or os.environ)

    listener = Listener(note, folder, root, tree)
    try:
        note(HEARD, "")
    except OSError:  # this Python has outlived its trial, or runs on another machine
        return
    sys.addaudithook(hear)


def _keep_startup(variables: Any) -> None:
    """A launcher that sets PYTHONPATH would otherwise start a Python that nobody hears."""
    if isinstance(variables, (dict, type(os.environ))) and COPIES in variables:
        paths = os.fsdecode(variables.get("PYTHONPATH", ""))
        if _STARTUP not in paths:
            variables["PYTHONPATH"] = f"{_STARTUP}:{paths}" if paths else _STARTUP
