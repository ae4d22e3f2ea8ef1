"""Running a command line to its end, with its output streamed."""

import os
import selectors
import subprocess
import sys
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path

from sweep import reaper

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
