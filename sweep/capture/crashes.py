"""How a program's Python scripts ended, which a pipe or a wrapper may hide."""

from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path


class Endings:
    """A script goes by its arguments, so a second try takes the place of the first."""

    def __init__(self, codes: Path) -> None:
        """`codes` has a file for each process id, with its exit code as one byte."""
        self._codes = codes
        self._last: dict[str, tuple[str, int | None]] = {}
        self.takers: set[str] = set()
        """Those that took some of the trial's parameters."""

    def hear(self, script: str, problem: str, pid: int | None) -> None:
        self._last.pop(script, None)
        self._last[script] = problem, pid

    def crashes(self, has_parameters: bool) -> Iterator[tuple[str, str, bool]]:
        """Each script's name and problem, and whether the trial did its work all the same.

        It did if that script took no parameter, and a later one took them and ended well.
        """
        is_done = False
        for script in reversed(self._last):
            if problem := self._problem(script):
                yield script.partition(" ")[0], problem, is_done and script not in self.takers
            else:
                is_done |= script in self.takers or not has_parameters

    def _problem(self, script: str) -> str:
        problem, pid = self._last[script]
        with suppress(OSError, IndexError):
            code = (self._codes / str(pid)).read_bytes()[0]
            return (problem or f"It exited with {code}.") if code else ""
        return problem
