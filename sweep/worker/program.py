"""A command, run as each trial's `train`."""

import json
import math
import os
import re
import selectors
import shlex
import signal
import subprocess
import time
from pathlib import Path
from typing import Any, BinaryIO

from sweep.capture import metrics
from sweep.capture.metrics import Readings, Stream
from sweep.capture.printed import Text
from sweep.config.command import JSON_FILE, Provided, command_line, placeholders
from sweep.startup.sitecustomize import STARTUP
from sweep.startup.sweep_capture import FOLDER, OTHER_RANKS, PIPES, facts, send
from sweep.study import Trial
from sweep.worker.failure import TrialFailure, signal_name

_CANNOT_START = 127
_CHUNK = 1 << 16
_OPERATORS = {"|", "&&", "||", ">", ">>", "<", "2>&1"}
_TRACEBACK = re.compile(r"Traceback \(most recent call last\):\n(?:[ \t].*\n)+\S.*")


class Program:
    def __init__(self, command: tuple[str, ...]) -> None:
        self.command = tuple(map(_from_home, command))

    def train(self, params: dict[str, Any], trial: Trial) -> dict[str, Any]:
        named = placeholders(self.command)
        provided = Provided(trial.seed, trial.dir, trial.device, int(os.environ["OMP_NUM_THREADS"]))
        line = command_line(self.command, params, provided)
        if "json_file" in named:
            (trial.dir / JSON_FILE).write_text(json.dumps(params))
        readings = Readings(trial.log)
        text = Text(facts()["names"], facts()["patterns"], params, send)

        def read(line: str) -> None:
            if readings.read(line):
                text.read_patterns(line)
            else:
                text.read(line)

        with open(1, "wb", closefd=False) as output:
            log = _Log(output)
            log.write(f"$ {shlex.join(line)}\n".encode(errors="replace"))
            out, err = Stream(log.write, read), Stream(log.write, read)
            # After `env PYTHONPATH=…`, Python must still load sweeplab's hooks.
            hooked = [re.sub("^PYTHONPATH=", lambda own: f"{own[0]}{STARTUP}:", w) for w in line]
            code = _run(list(map(_with_secrets, hooked)), out, err, log)
        if code:
            raise _failure(line, code, out.last_lines(), err.last_lines(), _exception_in(log.tail))
        return readings.results


class _Log:
    def __init__(self, output: BinaryIO) -> None:
        self._output, self.tail = output, b""

    def write(self, chunk: bytes) -> None:
        self._output.write(chunk)
        self._output.flush()
        self.tail = (self.tail + chunk)[-_CHUNK:]


def _with_secrets(argument: str) -> str:
    names = facts()["secrets"]
    return re.sub(r"\$(\w+)", lambda m: os.environ[m[1]] if m[1] in names else m[0], argument)


def _run(line: list[str], out: Stream, err: Stream, log: _Log) -> int:
    """The exit code as a shell gives it: 128 more than a signal's number."""
    stops = []
    # The program gets its own SIGTERM, and must find its pipes open for as long as it saves.
    signal.signal(signal.SIGTERM, lambda number, _: stops.append(number))
    (from_out, to_out), (from_err, to_err) = os.pipe(), os.pipe()
    inodes = " ".join(str(os.fstat(pipe).st_ino) for pipe in (to_out, to_err))
    Path(os.environ[FOLDER], PIPES).write_text(inodes)  # for torchrun's other ranks to avoid
    (fifo := Path(os.environ[FOLDER], OTHER_RANKS)).unlink(missing_ok=True)
    os.mkfifo(fifo)
    from_ranks = os.open(fifo, os.O_RDWR | os.O_NONBLOCK)  # which never comes to an end
    try:  # in a group of its own, so that a script's `kill 0` spares this process
        program = subprocess.Popen(line, stdout=to_out, stderr=to_err, process_group=0)
    except OSError as error:
        err.receive(f"{line[0]} cannot be started: {error.strerror}.\n".encode(errors="replace"))
        return _CANNOT_START
    finally:
        os.close(to_out)
        os.close(to_err)
    with selectors.DefaultSelector() as streams:
        for pipe, take in {
            from_out: out.receive,
            from_err: err.receive,
            from_ranks: log.write,
        }.items():
            streams.register(pipe, selectors.EVENT_READ, take)
        deadline = math.inf  # a process that the program leaves behind may hold a pipe
        while len(streams.get_map()) > 1 and (stops or time.monotonic() < deadline):
            is_over = not stops and program.poll() is not None
            deadline = min(deadline, time.monotonic() + 1) if is_over else deadline
            if not (ready := streams.select(0 if is_over else 0.2)) and is_over:
                break
            for key, _ in ready:
                key.data(chunk := os.read(key.fd, _CHUNK))
                if not chunk:
                    streams.unregister(key.fd)
        for key in streams.get_map().values():
            key.data(b"")
    code = program.wait()
    signal.signal(signal.SIGTERM, signal.SIG_DFL)
    if stops:  # even an exit code of 0 then stands for work that was cut short
        signal.raise_signal(signal.SIGTERM)
    return code if code >= 0 else 128 - code


def _from_home(argument: str) -> str:
    return f"{Path.home()}{argument[1:]}" if argument.startswith("~/") else argument


def _exception_in(output: bytes) -> list[str]:
    """The last traceback up to its exception, unless it is only a launcher's word of another."""
    lines = metrics.readable(output).split("\n")[-300:]
    text = re.sub(r"(?m)^\[rank\d+\]: ", "", "\n".join(lines))
    found = [each for each in _TRACEBACK.findall(text) if "ChildFailedError" not in each]
    return found[-1].split("\n") if found else []


def _failure(
    line: list[str], code: int, out: list[str], err: list[str], exception: list[str]
) -> TrialFailure:
    ending = f"The program exited with code {code}{_signal(code)}"
    # After a signal, the last line is only whatever the program happened to be saying.
    last = [] if _signal(code) else (exception or err or out)[-1:]
    error = ": ".join([ending, *(metrics.with_advice(text.strip()[-500:]) for text in last)])
    if operator := next((argument for argument in line if argument in _OPERATORS), None):
        error += f" (There is no shell, so it got `{operator}` as an argument. Use a script.)"
    details = [f"$ {shlex.join(line)}", *out[-5 if err else 0 :], *err]
    details += exception[-20:] if exception and exception[-1].rstrip() not in err else []
    kind = exception[-1].partition(":")[0] if exception else ""
    return TrialFailure(error, "\n".join(details), cause=f"{ending} {kind}")


def _signal(code: int) -> str:
    return f" ({signal_name(code - 128)})" if code - 128 in set(signal.Signals) else ""
