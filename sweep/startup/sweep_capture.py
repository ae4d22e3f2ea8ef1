"""The trial's side of capturing: wrapping a library's methods, and sending what they are given.

The modules beside it say what to wrap, which happens once the trial itself imports the
library. Any Python from 3.8 on may run them, also one without sweeplab. capture/collector.py writes
the trial's facts, and reads the records.
"""

from __future__ import annotations

import _thread
import atexit
import functools
import os
import sys

from .sweep_files import is_installed

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable
    from typing import Any

FOLDER = "SWEEP_CAPTURE"
FACTS, RECORDS, MLRUNS, PIPES = "trial.json", "records.jsonl", "mlruns", "pipes"
OTHER_RANKS, EXIT_CODES = "other-ranks", "exit-codes"
CONFIG = "SWEEP_CONFIG"
"""The trial's copy of the file under `config`, whose path ends in that of the user's."""
KILLED = "It was killed, perhaps for want of memory."
_WATCHED = "SWEEP_WATCHED"
CHILD_RUN = "a nested MLflow run"
STEP_KEYS = ("step", "global_step", "_step", "iteration", "iter", "epoch")

thread_errors: list[BaseException] = []
"""Of the threads that Python waits for. It prints them, and still exits with 0."""
_IN_A_WORD = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_+/=~%-"
_exit: dict[str, Any] = {}
_HOOKS: dict[str, Callable[[Any], None]] = {}
_runs: dict[tuple[str, Any], int] = {}
_within: set[int] = set()
"""The threads that are inside a wrapped call, where one library hands its values to another."""


def send(kind: str, *content: Any) -> None:
    records, encode = _channel()
    # One write in append mode, so that the lines of several processes do not mix.
    os.write(records, f"{encode([kind, *content])}\n".encode())


@functools.lru_cache(None)
def _channel() -> tuple[int, Callable[[Any], str]]:
    import json

    records = os.open(own_file(RECORDS), os.O_WRONLY | os.O_APPEND)
    return records, json.JSONEncoder(default=str).encode


@functools.lru_cache(None)
def facts() -> dict[str, Any]:
    import json

    with open(own_file(FACTS), "rb") as file:
        return dict(json.load(file))


def own_file(name: str) -> str:
    return os.path.join(_folder, name)


def head(text: str, most: int) -> str:
    """In whole words, since a part of a secret would not be masked."""
    return text if len(text) <= most else text[:most].rstrip(_IN_A_WORD)


def tail(text: str, most: int) -> str:
    return head(text[::-1], most)[::-1]


def is_other_rank() -> bool:
    distributed = sys.modules.get("torch.distributed")
    if hasattr(distributed, "get_rank") and distributed and distributed.is_initialized():
        return bool(distributed.get_rank())
    local = os.environ.get("LOCAL_RANK", "-1")  # -1 stands for a run that is not distributed
    return local != "-1" and os.environ.get("RANK", local) not in ("", "0")


def scalar(value: Any) -> Any:
    """None for an image, a histogram and the like."""
    if hasattr(value, "shape") and all(size == 1 for size in value.shape):
        value = value if hasattr(value, "item") else value.numpy()  # as TensorFlow's have none
        value = value.item() if hasattr(value, "item") else None
    return value if isinstance(value, (int, float, str)) else None


def flat(values: Any, prefix: str = "") -> dict[str, Any]:
    found = {}
    for name, value in values.items():
        if isinstance(value, dict):
            found.update(flat(value, f"{prefix}{name}."))
        elif (value := scalar(value)) is not None:
            found[f"{prefix}{name}"] = value
    return found


def report_values(
    source: str, values: Any, step: Any = None, kind: str = "point", run: Any = None
) -> None:
    """`run` tells apart what may be several trainings in one trial, such as folds."""
    values = flat(values)
    if _thread.get_ident() in _within:  # under another name it is a copy, unless it was asked for
        values = {name: value for name, value in values.items() if name in facts()["names"]}
    if values and not is_other_rank():
        number = run and _runs.setdefault((source, run), sum(s == source for s, _ in _runs) + 1)
        send(kind, source, values, scalar(step), number and f"run {number} of {source}")


def safely(action: Callable[..., Any], *arguments: Any, **options: Any) -> Any:
    try:
        return action(*arguments, **options)
    except Exception as error:
        problem = f"{action.__qualname__.partition('.')[0].strip('_')}: {error!r}"
        warn(f"capturing failed, so some values may be missing ({head(problem, 300)}).")
        return None


@functools.lru_cache(None)
def warn(warning: str) -> None:
    print(f"sweep: {warning}", file=sys.stderr)
    try:  # noqa: SIM105 (contextlib is slow to import)
        send("warning", warning)
    except OSError:
        pass


def around(owner: Any, name: str) -> Callable[[Any], None]:
    """The decorated function takes the place of `owner.name`, and gets that as its first."""

    def replace(function: Callable[..., Any]) -> None:
        usual = getattr(owner, name)
        setattr(owner, name, functools.wraps(usual)(lambda *a, **k: function(usual, *a, **k)))

    return replace


def watch(owner: Any, name: str) -> Callable[[Any], None]:
    """The decorated function sees each call of `owner.name` first, and cannot break it."""

    def replace(function: Callable[..., None]) -> None:
        @around(owner, name)
        def watched(usual: Any, /, *arguments: Any, **options: Any) -> Any:
            safely(function, *arguments, **options)
            if (thread := _thread.get_ident()) in _within:
                return usual(*arguments, **options)
            _within.add(thread)
            try:
                return usual(*arguments, **options)
            finally:
                _within.discard(thread)

    return replace


def hook(*modules: str) -> Callable[[Any], None]:
    return lambda function: _HOOKS.update(dict.fromkeys(modules, function))


class _Finder:
    def find_spec(self, name: str, path: Any, target: Any = None) -> Any:
        if name not in _HOOKS:
            return None
        finders = [
            each for each in sys.meta_path if each is not self and hasattr(each, "find_spec")
        ]
        others = (finder.find_spec(name, path, target) for finder in finders)
        spec: Any = next(filter(None, others), None)
        # A module of the user's may only share a library's name.
        if spec and spec.origin and ("." in name or _is_library(name, spec.origin)):

            @around(spec.loader, "exec_module")
            def exec_module(usual: Any, module: Any) -> None:
                usual(module)
                safely(_HOOKS[name], module)

        return spec


def _is_library(name: str, origin: str) -> bool:
    beside = {"wandb": "sdk", "mlflow": "tracking"}.get(name, "os.py")
    return os.path.exists(os.path.join(os.path.dirname(origin), beside))


def is_users_script() -> bool:
    """As opposed to a launcher, a library's helper, or a one-line probe."""
    main = sys.argv[0] if getattr(sys, "argv", None) else ""
    return main not in ("", "-c", "-m") and not is_installed(os.path.abspath(main))


@functools.lru_cache(None)
def took_parameters() -> None:
    _watch_exit()
    send("took", _exit["arguments"])


def hear_of_reading(path: str) -> None:
    copy = os.environ.get(CONFIG, "")
    if copy and os.path.basename(path) == os.path.basename(copy):
        real = os.path.realpath(path)
        if copy.endswith(real):
            safely(send, "config opened", real == copy)
            if is_users_script() or _WATCHED not in os.environ:  # a library may kill its workers
                safely(took_parameters)


@functools.lru_cache(None)
def _watch_exit() -> None:
    """Since a pipe would hide how this process ends."""
    _exit.update(arguments=" ".join(sys.argv), code=0)
    send("exit", _exit["arguments"], KILLED, None)
    os.environ[_WATCHED], pid = "1", os.getpid()

    @around(sys, "exit")
    def exit(usual: Any, code: Any = None) -> None:
        _exit["code"] = code if _thread.get_ident() == main else _exit["code"]
        usual(code)

    def at_once(usual: Any, *arguments: Any) -> None:
        _exit["code"] = arguments[0] if len(arguments) == 1 else 0
        _tell_exit(pid)
        usual(*arguments)

    main = _thread.get_ident()
    for name in ("_exit", "execv", "execve"):
        around(os, name)(at_once)


def watch_threads(threading: Any) -> None:
    @watch(threading, "excepthook")
    def excepthook(ending: Any) -> None:
        if ending.thread and not ending.thread.daemon and ending.exc_type is not SystemExit:
            thread_errors.append(ending.exc_value)


def _tell_exit(pid: int) -> None:
    if os.getpid() == pid and (_exit or is_users_script()):
        error = getattr(sys, "last_value", None) or next(iter(thread_errors), None)
        code, process = _exit.get("code"), None if thread_errors else pid  # whose code is then 0
        problem = (
            f"{type(error).__name__}: {error}" if error else code and f"It exited with {code}."
        )
        try:
            arguments = _exit.get("arguments", " ".join(sys.argv))
            send("exit", arguments, head(str(problem or ""), 500), process)
        except OSError:  # this Python has outlived its trial
            pass


def _at_exit(pid: int) -> None:
    """Python tells nobody the code of `raise SystemExit`, so glibc is asked to write it down."""
    _tell_exit(pid)
    if _exit and os.getpid() == pid:
        try:
            import ctypes

            libc = ctypes.CDLL(None)
            libc.fopen.restype = ctypes.c_void_p
            if file := libc.fopen(os.fsencode(own_file(f"{EXIT_CODES}/{pid}")), b"w"):
                libc.on_exit(libc.fputc, ctypes.c_void_p(file))  # it calls fputc(code, file)
        except (ImportError, OSError, AttributeError):  # another C library
            pass


def install() -> None:
    for hooks in ("sweep_hooks", "sweep_mlflow", "sweep_parsers"):
        __import__(f"{__package__}.{hooks}")
    hook("threading")(watch_threads)
    sys.meta_path.insert(0, _Finder())
    for name in {"argparse", "threading"} & sys.modules.keys():  # by a .pth file
        safely(_HOOKS[name], sys.modules[name])
    atexit.register(_at_exit, os.getpid())
    # A helper may be killed on purpose: by the script that started it, or by the shell, whose `&`
    # makes it ignore Ctrl-C.
    signals = sys.modules["_signal"]
    is_helper = _WATCHED in os.environ or signals.getsignal(signals.SIGINT) == signals.SIG_IGN
    if is_users_script() and not is_helper and os.path.exists(own_file(RECORDS)):
        safely(_watch_exit)
    if is_other_rank():  # its output is kept, but goes past the trial's reader
        safely(_bypass_reader)


def _bypass_reader() -> None:
    with open(own_file(PIPES)) as file:
        pipes = file.read().split()
    for stream in (1, 2):
        if str(os.fstat(stream).st_ino) in pipes:
            os.dup2(log := os.open(own_file(OTHER_RANKS), os.O_RDWR), stream)
            os.close(log)


_folder = os.environ.get(FOLDER, "")
