"""Keeping a trial that trains in several processes to its own port and cards."""

import errno
import os
import re
import socket
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from sweep.worker.failure import TrialFailure

# After torch's default, and before the ports that the system gives to outgoing connections.
_PORTS = range(29501, 32768)
_FIXED_PORT = re.compile(
    r"(--(?:master|main[-_]process)[-_]port[= ]|--rdzv[-_]endpoint[= ](?:localhost|127\.0\.0\.1):)"
    r"[1-9]\d*"
)
_LAUNCHERS = ("torchrun", "torch.distributed.run", "accelerate", "deepspeed")
_OWN_CARDS = ("--num_gpus", "--num_accelerators", "--num_nodes", "--include", "--exclude")


@contextmanager
def own_port() -> Iterator[dict[str, str]]:
    """The variables that give a trial a free TCP port. torchrun reads its options from `PET_…`.

    Holding the UDP port of the same number keeps all other trials off it, those of any sweep.
    """
    for port in _PORTS:
        with socket.socket(type=socket.SOCK_DGRAM) as held:
            try:
                held.bind(("127.0.0.1", port))
                with socket.socket() as tried:
                    tried.bind(("127.0.0.1", port))
            except OSError as error:
                if error.errno == errno.EADDRINUSE:
                    continue
                break
            yield {"MASTER_PORT": str(port), "PET_RDZV_ENDPOINT": f"127.0.0.1:{port}"}
            return
    yield {}


def launched_apart(line: list[str]) -> list[str]:
    """A launcher's command with the trial's port, in place of any that all trials would share.

    A launcher comes before the script or module, unlike the value in `--strategy deepspeed`.
    Where neither is seen, it must be the program itself.
    """
    names = [Path(word).name for word in line]
    modules = {n + 1 for n, word in enumerate(line) if word in ("-m", "--module")}
    scripts = (n for n, name in enumerate(names) if name.endswith(".py") or n in modules)
    end = next((n for n in scripts if names[n] not in _LAUNCHERS), None)
    start = next((n + 1 for n in range(1 if end is None else end) if names[n] in _LAUNCHERS), None)
    if start is None or not (port := os.environ.get("MASTER_PORT")):
        return line
    options = line[start:end]
    for n, word in enumerate(options):
        before = f"{options[n - 1]} " if n else ""
        if fixed := _FIXED_PORT.fullmatch(word) or _FIXED_PORT.fullmatch(before + word):
            options[n] = fixed[1].removeprefix(before) + port
    if names[start - 1] == "deepspeed":
        if flag := next((w for w in options if w.partition("=")[0] in _OWN_CARDS), None):
            error = (
                f"With `{flag}`, deepspeed ignores which cards are the trial's. "
                "Leave that out, and give their number as `resources.gpu`."
            )
            raise TrialFailure(error, "", "deepspeed")
        options.insert(0, f"--master_port={port}")
    return [*line[:start], *options, *line[end or len(line) :]]


def refuse_relaunch(event: str, arguments: tuple[Any, ...]) -> None:
    """An audit hook. Lightning runs `sys.argv[0]` again for each device, and ours is empty."""
    if event == "subprocess.Popen" and arguments[1] == [sys.executable, str(Path.cwd())]:
        error = (
            "The study starts its script again for each device, as Lightning does, but a function "
            'has no script. Give the Trainer `strategy="ddp_spawn"`, or sweep a `command`.'
        )
        raise TrialFailure(error, "", "relaunch")
