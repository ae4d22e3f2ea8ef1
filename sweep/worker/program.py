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
from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import Any, BinaryIO

from sweep.capture import egg
from sweep.capture.printed import OTHER_RANK, Reader
from sweep.capture.streams import CHUNK, Stream, readable
from sweep.config.command import JSON_FILE, Provided, command_line, nested, placeholders
from sweep.startup.sitecustomize import STARTUP
from sweep.startup.sweep_capture import CONFIG, FOLDER, OTHER_RANKS, PIPES, facts, send, tail
from sweep.study import Trial
from sweep.worker.distributed import launched_apart
from sweep.worker.failure import TrialFailure, signal_name

_CANNOT_START = 127
_CONTAINER = "container"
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
            (trial.dir / JSON_FILE).write_text(json.dumps(nested(params)))
        os.environ[CONFIG] = facts()["config"]
        reader = Reader(facts()["names"], facts()["patterns"], params, send, trial.log)
        with open(1, "wb", closefd=False) as output:
            log = _Log(output)
            log.write("", f"$ {shlex.join(line)}\n".encode(errors="replace"))
            out, err = (Stream(partial(log.write, name), reader.read) for name in ("out", "err"))
            ranks = Stream(None, log.write_unread)
            code, is_stopped = _run(_as_started(launched_apart(line)), out, err, ranks)
        reader.finish()
        if is_stopped:  # even an exit code of 0 then stands for work that was cut short
            signal.raise_signal(signal.SIGTERM)
        if code:
            raise _failure(line, code, out.last_lines(), err.last_lines(), _exception_in(log.tail))
        return reader.results


class _Log:
    """A line never mixes two streams, so that it can be read again as it was read now."""

    def __init__(self, output: BinaryIO) -> None:
        self._output, self.tail, self._stream = output, b"\n", ""

    def write(self, stream: str, chunk: bytes) -> None:
        if chunk:
            chunk = b"\n" * (stream != self._stream and self.tail[-1:] not in b"\r\n") + chunk
            self._output.write(chunk)
            self._output.flush()
            self.tail, self._stream = (self.tail + chunk)[-CHUNK:], stream

    def write_unread(self, line: str) -> None:
        self.write("", f"{OTHER_RANK}{line}\n".encode())


def _as_started(line: list[str]) -> list[str]:
    # After `env PYTHONPATH=…`, Python must still load sweeplab's hooks.
    line = [
        _with_secrets(re.sub("^PYTHONPATH=", lambda own: f"{own[0]}{STARTUP}:", w)) for w in line
    ]
    container = Path(os.environ[FOLDER], _CONTAINER)
    container.unlink(missing_ok=True)
    options = {"conda": "--no-capture-output", "docker": f"--cidfile={container}"}
    option = options.get(Path(line[0]).name) if line[1:2] == ["run"] else None
    is_given = option and any(word.startswith(option.partition("=")[0]) for word in line)
    return [*line[:2], option, *line[2:]] if option and not is_given else line


def _end_container(docker: str) -> None:
    """It would outlive a `docker run` that is killed."""
    with suppress(OSError):
        name = Path(os.environ[FOLDER], _CONTAINER).read_text()
        subprocess.Popen([docker, "stop", "-t", "3", name], stdout=subprocess.DEVNULL)


def _with_secrets(argument: str) -> str:
    names = facts()["secrets"]
    return re.sub(r"\$(\w+)", lambda m: os.environ[m[1]] if m[1] in names else m[0], argument)


def _run(line: list[str], out: Stream, err: Stream, ranks: Stream) -> tuple[int, bool]:
    """The exit code as a shell gives it, and whether the trial was told to stop."""
    stops = []

    def stop(number: int, _: object) -> None:
        stops.append(number)
        _end_container(line[0])

    # The program gets its own SIGTERM, and must find its pipes open for as long as it saves.
    signal.signal(signal.SIGTERM, stop)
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
        return _CANNOT_START, False
    finally:
        os.close(to_out)
        os.close(to_err)
    with selectors.DefaultSelector() as streams:
        for pipe, take in {
            from_out: out.receive,
            from_err: err.receive,
            from_ranks: ranks.receive,
        }.items():
            streams.register(pipe, selectors.EVENT_READ, take)
        deadline = math.inf  # a process that the program leaves behind may hold a pipe
        while len(streams.get_map()) > 1 and (stops or time.monotonic() < deadline):
            is_over = not stops and program.poll() is not None
            deadline = min(deadline, time.monotonic() + 1) if is_over else deadline
            if not (ready := streams.select(0 if is_over else 0.2)) and is_over:
                break
            for key, _ in ready:
                key.data(chunk := os.read(key.fd, CHUNK))
                if not chunk:
                    streams.unregister(key.fd)
        for key in streams.get_map().values():
            key.data(b"")
    code = program.wait()
    signal.signal(signal.SIGTERM, signal.SIG_DFL)
    return code if code >= 0 else 128 - code, bool(stops)


def _from_home(argument: str) -> str:
    return f"{Path.home()}{argument[1:]}" if argument.startswith("~/") else argument


def _exception_in(output: bytes) -> list[str]:
    """The last traceback up to its exception, unless it is only a launcher's word of another."""
    lines = tail(readable(output), CHUNK // 2).split("\n")[-300:]
    text = re.sub(r"(?m)^\[rank\d+\]: ", "", "\n".join(lines).replace(OTHER_RANK, ""))
    found = [each for each in _TRACEBACK.findall(text) if "ChildFailedError" not in each]
    return found[-1].split("\n") if found else []


def _failure(
    line: list[str], code: int, out: list[str], err: list[str], exception: list[str]
) -> TrialFailure:
    ending = f"The program exited with code {code}{_signal(code)}"
    # After a signal, the last line is only whatever the program happened to be saying.
    said = [text for text in exception or err or out if "HYDRA_FULL_ERROR" not in text]
    last = [] if _signal(code) else said[-1:]
    error = ": ".join([ending, *(egg.with_advice(tail(text.strip(), 500)) for text in last)])
    if operator := next((argument for argument in line if argument in _OPERATORS), None):
        error += f" (There is no shell, so it got `{operator}` as an argument. Use a script.)"
    details = [f"$ {shlex.join(line)}", *out[-5 if err else 0 :], *err]
    details += exception[-20:] if exception and exception[-1].rstrip() not in err else []
    kind = exception[-1].partition(":")[0] if exception else ""
    return TrialFailure(error, "\n".join(details), cause=f"{ending} {kind}")


def _signal(code: int) -> str:
    return f" ({signal_name(code - 128)})" if code - 128 in set(signal.Signals) else ""
