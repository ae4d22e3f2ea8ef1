"""Makes this Python read code and configuration from the snapshot, under their usual paths.

So `__file__`, the working folder and all that is written stay as they are. Any Python from 3.8 on
may run this, also one without sweeplab. store/snapshot.py describes the snapshot's folder.
"""

from __future__ import annotations

import _imp
import _thread
import builtins
import io
import os
import sys
import time
from importlib.machinery import (
    BYTECODE_SUFFIXES,
    EXTENSION_SUFFIXES,
    ExtensionFileLoader,
    FileFinder,
    ModuleSpec,
    SourceFileLoader,
    SourcelessFileLoader,
)

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

SNAPSHOT, LOG = "SWEEP_SNAPSHOT", "SWEEP_USED"
CONFIGURATION = (".yaml", ".yml", ".json", ".toml", ".ini", ".cfg", ".conf", ".gin", ".jsonnet")
FROZEN = "frozen"
"""In a line of the log, where a file that was not frozen has its hash."""
REWRITTEN = "rewritten@"
"""In the same place, before the time at which a frozen file changed during this attempt."""
STARTUP = os.path.dirname(__file__)

_TRACKED = (".py", ".sh", *CONFIGURATION)
_NOT_THE_USERS = ("/site-packages/", "/dist-packages/", "/.", os.path.dirname(os.__file__) + "/")
_MOST_HASHED, _MOST_BYTES = 100, 16 << 20  # beyond that, JSON files are data
_WRITING = os.O_WRONLY | os.O_RDWR
_LOADERS: Any = [
    (ExtensionFileLoader, EXTENSION_SUFFIXES),
    (SourceFileLoader, [".py"]),
    (SourcelessFileLoader, BYTECODE_SUFFIXES),
]
_open, _open_code, _stat = io.open, io.open_code, os.stat
_Loader: Any = SourceFileLoader
_Finder: Any = FileFinder
_get_code, _find_spec = _Loader.get_code, _Finder.find_spec


class Redirect:
    """Its methods stand in for Python's own. Unlike functions, they do not bind to a class."""

    def __init__(self) -> None:
        self.folder = ""
        self._is_audited = False

    def install(self, folder: str, log: str | None) -> None:
        """Without `log`, this is the driver, whose other threads are none of the study's."""
        self.folder, self._log, self._thread = folder, log, _thread.get_ident()
        self._own = os.path.dirname(log) if log else folder
        self._logged: set[str] = set()
        self._room = _MOST_HASHED
        self._spawns_since = float("inf")
        self._replace(self.open, self.open_code, self.stat)
        _Loader.get_code = lambda loader, name: self._code(loader, name)
        _Finder.find_spec = lambda finder, name, target=None: self._spec(finder, name)
        sys.path_hooks.append(self._deleted_folder)
        for missing in [path for path, finder in sys.path_importer_cache.items() if not finder]:
            del sys.path_importer_cache[missing]
        for calls in (os.supports_dir_fd, os.supports_fd, os.supports_follow_symlinks):
            calls.add(self.stat)
        if not self._is_audited:  # such a hook cannot be removed
            self._is_audited = True
            sys.addaudithook(self._audit)

    def remove(self) -> None:
        self.folder = ""
        self._replace(_open, _open_code, _stat)
        _Loader.get_code, _Finder.find_spec = _get_code, _find_spec
        sys.path_hooks.remove(self._deleted_folder)

    def _replace(self, opening: Any, opening_code: Any, stat: Any) -> None:
        builtins.open, io.open, io.open_code, os.stat = opening, opening, opening_code, stat
        if "tokenize" in sys.modules:  # by which tracebacks and `inspect` read source
            sys.modules["tokenize"]._builtin_open = opening  # type: ignore[attr-defined]

    def open(self, file: Any, mode: str = "r", *arguments: Any, **options: Any) -> Any:
        if (
            mode in ("r", "rb", "rt")
            and (path := self._tracked(file))
            and (copy := self.read(path))
        ):
            options.setdefault("opener", lambda _, flags: os.open(copy, flags))  # keeps `name`
        return _open(file, mode, *arguments, **options)

    def open_code(self, path: str) -> Any:
        return self.open(path, "rb")

    def stat(self, path: Any, **options: Any) -> os.stat_result:
        """The copy has the file's old time, by which caches such as Numba's tell its version."""
        real = None if options.get("dir_fd") else self._tracked(path)
        copy = real and self._copy(real)
        return _stat(copy) if real and copy and _differs(real, copy) else _stat(path, **options)

    def read(self, path: str) -> str | None:
        """The copy to read in place of `path`, if there is one. Logs what the trial gets."""
        copy = self._copy(path)
        if copy and not path.endswith(CONFIGURATION) and starts_programs(copy):
            self._spawns_since = min(self._spawns_since, time.time() - 0.1)
        if self._log and (copy or self._is_hashed(path)):
            line = f"{FROZEN if copy else _hash(path)} {path}\n"
            if copy and (changed := _changed(path)) >= _changed(f"{self._own}/began"):
                line += f"{REWRITTEN}{changed} {path}\n"
            if line not in self._logged:
                self._logged.add(line)
                with _open(self._log, "ab") as log:
                    log.write(os.fsencode(line))
        return copy

    def _tracked(self, file: Any) -> str | None:
        name = os.fspath(file) if isinstance(file, (str, os.PathLike)) else None
        is_tracked = self.folder and isinstance(name, str) and name.endswith(_TRACKED)
        return os.path.realpath(str(name)) if is_tracked and "\0" not in str(name) else None

    def _copy(self, path: str) -> str | None:
        copy = f"{self.folder}/files{path}"
        marks = (f"{folder}/written{path}" for folder in (self.folder, self._own))
        if not os.access(copy, os.R_OK) or any(os.access(mark, os.F_OK) for mark in marks):
            return None
        # What changes beside code that starts other programs may be those programs' output.
        if path.endswith(CONFIGURATION) and _changed(path) > self._spawns_since:
            return None
        return copy

    def _is_hashed(self, path: str) -> bool:
        if any(part in path for part in _NOT_THE_USERS) or not os.access(path, os.R_OK):
            return False
        status = _stat(path)  # a device or a pipe has no size
        self._room -= not path.endswith(".py")
        return 0 < status.st_size < _MOST_BYTES and (path.endswith(".py") or self._room >= 0)

    def _audit(self, event: str, arguments: Any) -> None:
        """A file that a trial writes is an output, which every trial must read as it is now.

        But frozen code that one trial overwrites changes for that trial alone.
        """
        if event in ("subprocess.Popen", "os.system"):
            _keep_startup((arguments[3:] and arguments[3]) or os.environ)
        if event == "open" and arguments[2] & _WRITING:
            files = arguments[:1]
        elif event == "os.rename":
            files = arguments[:2]
        elif event == "os.remove":
            name, folder = arguments  # shutil.rmtree gives a name in an open folder
            files = [name if folder == -1 else f"/proc/self/fd/{folder}/{name}"]
        else:
            return
        for path in filter(None, map(self._tracked, files)):
            is_code = path.endswith((".py", ".sh")) and self._copy(path)
            is_the_study = self._log or self._thread == _thread.get_ident()
            if is_the_study and not path.startswith(self.folder):
                mark_written(self._own if is_code else self.folder, path)

    def _code(self, loader: SourceFileLoader, name: str) -> Any:
        if not (self.folder and (copy := self.read(os.path.realpath(loader.path)))):
            return _get_code(loader, name)
        code = _get_code(SourceFileLoader(name, copy), name)  # cached beside the copy
        _imp._fix_co_filename(code, loader.path)  # type: ignore[attr-defined]
        return code

    def _spec(self, finder: Any, name: str) -> ModuleSpec | None:
        """Finds a module that has been deleted or has changed its shape, as on another branch."""
        live: ModuleSpec | None = _find_spec(finder, name)
        if not hasattr(finder, "real_path"):
            finder.real_path = os.path.realpath(finder.path)
        tail = name.rpartition(".")[2]
        copy = f"{self.folder}/files{finder.real_path}/{tail}"
        if not self.folder or isinstance(live and live.loader, ExtensionFileLoader):
            return live
        from importlib.util import spec_from_file_location

        for ending in ("/__init__.py", ".py"):
            if os.access(copy + ending, os.R_OK):
                return spec_from_file_location(name, os.path.join(finder.path, tail + ending))
        if live is None and os.access(copy + "/", os.R_OK):
            live = ModuleSpec(name, None)
            live.submodule_search_locations = [os.path.join(finder.path, tail)]
        return live

    def _deleted_folder(self, path: str) -> FileFinder:
        if os.access(f"{self.folder}/files{os.path.realpath(path)}/", os.R_OK):
            return FileFinder(path, *_LOADERS)
        raise ImportError(path)


class _MainScript:
    """Python opens its script in C, but first offers it to the path hooks, as it would a zip."""

    def __init__(self, copy: str) -> None:
        self._copy = copy

    def __call__(self, path: str) -> _MainScript:
        if os.path.realpath(path) != os.path.realpath(sys.argv[0]):
            raise ImportError(path)
        self._path = path
        return self

    def find_spec(self, name: str, target: object = None) -> ModuleSpec:
        sys.path_hooks.remove(self)
        del sys.path_importer_cache[self._path]
        is_safe = getattr(sys.flags, "safe_path", False)
        sys.path[:1] = [] if is_safe else [os.path.dirname(os.path.realpath(self._path))]
        return ModuleSpec(name, self)  # type: ignore[arg-type]

    def get_code(self, name: str) -> Any:
        return compile("__loader__.run(globals())", "<snapshot>", "exec")

    def run(self, names: dict[str, Any]) -> None:
        loader = SourceFileLoader("__main__", self._path)
        names.update(__file__=self._path, __spec__=None, __package__=None, __loader__=loader)
        try:
            with _open(self._copy, "rb") as file:
                source = file.read()
            exec(compile(source, self._path, "exec", dont_inherit=True), names)
        except Exception as error:
            own = error.__traceback__ and error.__traceback__.tb_next  # without these frames
            sys.excepthook(type(error), error.with_traceback(own), own)
            sys.exit(1)


def _keep_startup(variables: Any) -> None:
    """A launcher that sets PYTHONPATH would otherwise start a Python that knows no snapshot."""
    if isinstance(variables, (dict, type(os.environ))) and SNAPSHOT in variables:
        paths = os.fsdecode(variables.get("PYTHONPATH", ""))
        if STARTUP not in paths:
            variables["PYTHONPATH"] = f"{STARTUP}:{paths}" if paths else STARTUP


def starts_programs(source: str | os.PathLike[str]) -> bool:
    with _open(source, "rb") as file:
        text = file.read()
    return b"subprocess" in text or b"os.system" in text or b"os.popen" in text


def mark_written(folder: str, path: str) -> None:
    try:  # noqa: SIM105 (contextlib is slow to import)
        os.makedirs(f"{folder}/written{path}", exist_ok=True)
    except OSError:  # the snapshot goes when its command ends
        pass


def _differs(path: str, copy: str) -> bool:
    return not os.access(path, os.F_OK) or _stat(path).st_mtime_ns != _stat(copy).st_mtime_ns


def _changed(path: str) -> float:
    try:
        return _stat(path).st_ctime
    except OSError:
        return time.time()


def _hash(path: str) -> str:
    import hashlib

    with _open(path, "rb") as file:
        return hashlib.sha256(file.read()).hexdigest()[:12]


def _start() -> None:
    import importlib.util  # noqa: F401 (before the finder that needs it)

    if folder := os.environ.get(SNAPSHOT):
        redirect.install(folder, os.environ.get(LOG))
        script = getattr(sys, "argv", [""])[0]
        is_script = script[:1] not in ("", "-") and not os.path.isdir(script)
        if is_script and (copy := redirect.read(os.path.realpath(script))):
            sys.path_hooks.insert(0, _MainScript(copy))
    if os.environ.get("SWEEP_CAPTURE"):
        package = sys.modules["_sweep_startup"] = type(sys)("_sweep_startup")
        package.__path__ = [STARTUP]  # this folder under a name that needs no sweeplab
        __import__("_sweep_startup.sweep_capture").sweep_capture.install()
    # This file hides any other of its name, such as Debian's or the user's.
    own = sys.modules.pop(__name__)
    sys.path[:] = [folder for folder in sys.path if folder != STARTUP]
    try:
        __import__(__name__)
    except ImportError as error:
        if error.name != __name__:
            raise
    finally:
        sys.modules.setdefault(__name__, own)


redirect = Redirect()
if __name__ == "sitecustomize":
    _start()
