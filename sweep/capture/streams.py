"""A program's output: passed on as it comes, and cut into lines."""

import re
import sys
from collections.abc import Callable
from pathlib import Path

from sweep.startup.sweep_capture import tail

MAX_LINE, CHUNK = 1 << 20, 1 << 16
_TAIL_CHARACTERS = 4000
_TAIL_LINES = 20
_TERMINAL_CODE = re.compile(r"\x1b\[[0-?]*[ -/]*[@-~]|\ufeff")


class Stream:
    """Each of a program's two has its own, so a progress bar on one breaks no line of the other."""

    def __init__(
        self, log: Callable[[bytes], None] | None, read_line: Callable[[str], None]
    ) -> None:
        self._log = log
        self._read_line = read_line
        self._unfinished = b""
        self._is_skipping = False
        self._tail = b""

    def receive(self, chunk: bytes) -> None:
        """No bytes mean that the stream has ended."""
        if self._log:
            self._log(chunk)
        self._tail = (self._tail + chunk)[-8 * _TAIL_CHARACTERS :]
        text = self._unfinished + (chunk.replace(b"\r", b"\n") or b"\n")
        if self._is_skipping:
            _, ending, text = text.partition(b"\n")
            self._is_skipping = not ending
        whole, _, self._unfinished = text.rpartition(b"\n")
        for line in filter(None, readable(whole).split("\n")):
            self._read_line(line)
        if len(self._unfinished) > MAX_LINE:
            if self._unfinished.startswith(b"{"):
                print("\nsweep: a line of over 1 MB is not read as JSON.", file=sys.stderr)
            self._unfinished, self._is_skipping = b"", True

    def receive_all(self, output: bytes) -> None:
        """What was stored, in the pieces that a pipe would give."""
        for start in range(0, len(output) + CHUNK, CHUNK):
            self.receive(output[start : start + CHUNK])

    def last_lines(self) -> list[str]:
        """As a terminal would show them, with only the last state of a progress bar."""
        shown = [
            line.rstrip().rpartition("\r")[2]
            for line in tail(readable(self._tail), _TAIL_CHARACTERS).split("\n")
        ]
        return [line for line in shown if line][-_TAIL_LINES:]


class GrowingFile:
    """Follows a file that a trial's processes append lines to."""

    def __init__(self, path: Path) -> None:
        self._path, self._offset = path, 0

    def new_lines(self) -> bytes:
        """Only whole ones, without the last line break."""
        with self._path.open("rb") as file:
            file.seek(self._offset)
            lines = file.read().rpartition(b"\n")[0]
        self._offset += len(lines) + bool(lines)
        return lines


def readable(output: bytes) -> str:
    text = output.decode(errors="replace")
    return _TERMINAL_CODE.sub("", text) if "\x1b" in text or "\ufeff" in text else text
