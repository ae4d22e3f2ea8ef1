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
from typing import Any

from sweep.capture import metrics
from sweep.capture.metrics import Readings, Stream
from sweep.capture.printed import Text
from sweep.config.command import JSON_FILE, Provided, command_line, placeholders
from sweep.startup.sitecustomize import STARTUP
from sweep.startup.sweep_capture import FOLDER, PIPES, facts, send
from sweep.study import Trial
from sweep.worker.failure import TrialFailure, signal_name

_CANNOT_START = 127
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

        with open(1, "wb", closefd=False) as log:  # the trial's output.log
            log.write(f"$ {shlex.join(line)}\n".encode(errors="replace"))
            log.flush()
            out, err, start = Stream(log, read), Stream(log, read), os.fstat(1).st_size
            # After `env PYTHONPATH=…`, Python must still load sweeplab's hooks.
            hooked = [re.sub("^PYTHONPATH=", lambda own: f"{own[0]}{STARTUP}:", w) for w in line]
            code = _run(hooked, out, err)
        if code:
            exception = _exception_in(Path(facts()["output"]), start)
            raise _failure(line, code, out.last_lines(), err.last_lines(), exception)
        return readings.results


def _run(line: list[str], out: Stream, err: Stream) -> int:
    """The exit code as a shell gives it: 128 more than a signal's number."""
    stops = []
    # The program gets its own SIGTERM, and must find its pipes open for as long as it saves.
    signal.signal(signal.SIGTERM, lambda number, _: stops.append(number))
    (from_out, to_out), (from_err, to_err) = os.pipe(), os.pipe()
    inodes = " ".join(str(os.fstat(pipe).st_ino) for pipe in (to_out, to_err))
    Path(os.environ[FOLDER], PIPES).write_text(inodes)  # for torchrun's other ranks to avoid
    try:  # in a group of its own, so that a script's `kill 0` spares this process
        program = subprocess.Popen(line, stdout=to_out, stderr=to_err, process_group=0)
    except OSError as error:
        err.receive(f"{line[0]} cannot be started: {error.strerror}.\n".encode(errors="replace"))
        return _CANNOT_START
    finally:
        os.close(to_out)
        os.close(to_err)
    with selectors.DefaultSelector() as streams:
        for pipe, stream in ((from_out, out), (from_err, err)):
            streams.register(pipe, selectors.EVENT_READ, stream.receive)
        deadline = math.inf  # a process that the program leaves behind may hold a pipe
        while streams.get_map() and (stops or time.monotonic() < deadline):
            is_over = not stops and program.poll() is not None
            deadline = min(deadline, time.monotonic() + 1) if is_over else deadline
            if not (ready := streams.select(0 if is_over else 0.2)) and is_over:
                break
            for key, _ in ready:
                key.data(chunk := os.read(key.fd, 1 << 16))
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


def _exception_in(output: Path, start: int) -> list[str]:
    """The last traceback up to its exception, unless it is only a launcher's word of another."""
    with output.open("rb") as file:
        file.seek(max(start, output.stat().st_size - (1 << 16)))
        lines = metrics.readable(file.read()).split("\n")[-300:]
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
