"""A trial's output on its way to output.log, which holds no secret and has a greatest size."""

import fcntl
import os
import sys
from contextlib import suppress

from sweep.masking import Mask

MOST_BYTES = 20_000_000
KEPT_BYTES = 5_000_000
"""Of the start, and at least as many of the end."""
GAP = b"\n[sweep: the output was too long, so its middle is left out.]\n"
_PIPE_BYTES = 1 << 20


def new_pipe() -> tuple[int, int]:
    """A large one, so that a trial seldom waits while its worker talks to the driver."""
    pipe, theirs = os.pipe()
    os.set_blocking(pipe, False)
    with suppress(OSError, AttributeError):
        fcntl.fcntl(pipe, fcntl.F_SETPIPE_SZ, _PIPE_BYTES)
    return pipe, theirs


class Output:
    def __init__(self, pipe: int, log: int, mask: Mask, is_shown: bool = False) -> None:
        """`log` is open for reading and appending."""
        self._pipe, self._log, self._mask, self._is_shown = pipe, log, mask, is_shown
        self._unfinished = b""

    def take(self, is_last: bool = False) -> bytes:
        """What has come since, as it came. The log gets whole lines, which split no secret."""
        try:
            new = os.read(self._pipe, _PIPE_BYTES)
        except BlockingIOError:
            new = b""
        text = self._unfinished + new
        end = max(text.rfind(b"\n"), text.rfind(b"\r")) + 1
        if is_last or len(text) - end > _PIPE_BYTES or (self._is_shown and not new):  # a prompt
            end = len(text)
        self._unfinished = text[end:]
        if end:
            self._write(self._mask.content(text[:end]))
        return new

    def add(self, text: bytes) -> None:
        """sweeplab's own lines, after the trial's."""
        if text:
            self._write(b"\n" + self._mask.content(text))

    def _write(self, text: bytes) -> None:
        if self._is_shown:
            print(text.decode(errors="replace"), end="", file=sys.stderr, flush=True)
        if (size := os.fstat(self._log).st_size) + len(text) > MOST_BYTES:
            text = GAP + os.pread(self._log, KEPT_BYTES, size - KEPT_BYTES) + text
            os.ftruncate(self._log, KEPT_BYTES)  # in place, since the trial's lock is on this file
        while text:
            text = text[os.write(self._log, text) :]
