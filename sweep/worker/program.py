"""A command, checked when a sweep is planned and run as each trial's `train`."""

import json
import os
import selectors
import shlex
import signal
import subprocess
import sys
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import Any

from sweep.config.command import JSON_FILE, Setting, command_line, placeholders
from sweep.study import Trial
from sweep.worker import environment, metrics, reaper
from sweep.worker.code_version import files_version
from sweep.worker.executable import Checker, source_files
from sweep.worker.failure import TrialFailure
from sweep.worker.metrics import Readings, Stream

_ANY_SETTING = Setting(seed=0, dir=Path(), device="cpu", threads=1)
_OPERATORS = {"|", "&&", "||", ">", ">>", "<", "2>&1"}


class Program:
    """Its functions are called in the sweep file's folder."""

    def __init__(self, command: tuple[str, ...], folder: Path) -> None:
        self._command = tuple(map(_from_home, command))
        self._folder = folder
        self._checker = Checker()

    def version(self) -> str:
        return files_version(source_files(self._command, self._folder))

    def check(self, params: dict[str, Any]) -> None:
        """Complain if a trial with these parameters could not start."""
        self._checker.check(command_line(self._command, params, _ANY_SETTING))

    def train(self, params: dict[str, Any], trial: Trial) -> dict[str, Any]:
        setting = Setting(trial.seed, trial.dir, trial.device, environment.threads())
        line = command_line(self._command, params, setting)
        if "json_file" in placeholders(self._command):
            (trial.dir / JSON_FILE).write_text(json.dumps(params))
        readings = Readings(trial.log)
        with open(1, "wb", closefd=False) as log:  # in a worker, the trial's output.log
            log.write(f"$ {shlex.join(line)}\n".encode(errors="replace"))
            log.flush()
            out, err = Stream(log, readings.read), Stream(log, readings.read)
            code = run(line, environment.for_trial(), out.receive, err.receive)
        if code:
            raise _failure(line, code, out.last_lines(), err.last_lines())
        if not readings.results:
            print("sweep: no line was a JSON object, so there are no results.", file=sys.stderr)
        return readings.results


def _from_home(argument: str) -> str:
    return f"{Path.home()}{argument[1:]}" if argument.startswith("~/") else argument


def _failure(line: list[str], code: int, out: list[str], err: list[str]) -> TrialFailure:
    ending = f"The program exited with code {code}{_signal(code)}"
    # After a signal, the last line is only whatever the program happened to be saying.
    last = [] if _signal(code) else (err or out)[-1:]
    error = ": ".join([ending, *(metrics.with_advice(text.strip()[-500:]) for text in last)])
    if operator := next((argument for argument in line if argument in _OPERATORS), None):
        error += f" (There is no shell, so it got `{operator}` as an argument. Use a script.)"
    details = [f"$ {shlex.join(line)}", *out[-5 if err else 0 :], *err]
    return TrialFailure(error, "\n".join(details), cause=ending)


def _signal(code: int) -> str:
    number = code - 128 if code > 0 else -code
    if number == signal.SIGKILL:
        return " (SIGKILL, as when memory runs out)"
    return f" ({signal.Signals(number).name})" if number in set(signal.Signals) else ""


_KEEPER = str(Path(__file__).with_name("keeper.py"))
_CHUNK = 1 << 16
_PATIENCE = 1.0

Receiver = Callable[[bytes], None]
"""Takes each piece of a stream, and no bytes at its end."""


def run(line: Sequence[str], environment: Mapping[str, str], out: Receiver, err: Receiver) -> int:
    """The exit code. However this ends, the program and all that it spawned end too."""
    # A dead worker's reaper must spare the keeper, which alone finds orphans that lack the mark.
    unmarked = dict(environment)
    mark = f"{reaper.MARK}={unmarked.pop(reaper.MARK, '')}"
    keeper = subprocess.Popen(
        [sys.executable, "-P", _KEEPER, mark, *line],
        env=unmarked,
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
        stderr=subprocess.PIPE,
        start_new_session=True,  # or a signal to the caller's group would end it before its work
    )
    assert keeper.stdout
    assert keeper.stderr
    with keeper, selectors.DefaultSelector() as streams:
        streams.register(keeper.stdout, selectors.EVENT_READ, out)
        streams.register(keeper.stderr, selectors.EVENT_READ, err)
        while streams.get_map():
            # A process that is no descendant, such as a server, may have been handed a pipe.
            is_over = keeper.poll() is not None
            ready = streams.select(0 if is_over else _PATIENCE)
            if is_over and not ready:
                break
            for stream, _ in ready:
                stream.data(chunk := os.read(stream.fd, _CHUNK))
                if not chunk:
                    streams.unregister(stream.fd)
        return keeper.wait()
