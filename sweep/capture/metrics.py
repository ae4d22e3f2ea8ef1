"""A program's output: passed on as it comes, cut into lines, and read where it is JSON."""

import json
import re
import sys
from collections import defaultdict
from collections.abc import Callable, Iterator, Mapping
from pathlib import Path
from typing import Any

from sweep.startup.sweep_capture import STEP_KEYS

MAX_LINE = 1 << 20
_TAIL_BYTES = 4000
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
        self._tail = (self._tail + chunk)[-_TAIL_BYTES:]
        text = self._unfinished + (chunk.replace(b"\r", b"\n") or b"\n")
        if self._is_skipping:
            _, ending, text = text.partition(b"\n")
            self._is_skipping = not ending
        whole, _, self._unfinished = text.rpartition(b"\n")
        for line in readable(whole).split("\n"):
            self._read_line(line)
        if len(self._unfinished) > MAX_LINE:
            if self._unfinished.startswith(b"{"):
                print("\nsweep: a line of over 1 MB is not read as JSON.", file=sys.stderr)
            self._unfinished, self._is_skipping = b"", True

    def last_lines(self) -> list[str]:
        """As a terminal would show them, with only the last state of a progress bar."""
        shown = [line.rstrip().rpartition("\r")[2] for line in readable(self._tail).split("\n")]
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


MAX_NAMES = 1000
TOO_MANY = f"only the first {MAX_NAMES:,} names are kept."
PART = r"train(?:ing)?|test(?:ing)?|val(?:id(?:ation)?)?|eval(?:uation)?|dev"

_PART_KEYS = ("mode", "phase", "split")
# Only these, since a program may also echo a parameter that happens to be called `mode`.
_PART = re.compile(rf"({PART})([\W\d_].{{0,40}})?", re.IGNORECASE)
# tqdm leaves its line open, so what is printed next follows the bar's [00:01<00:09, 9.1it/s].
_BAR_END = re.compile(r"\[[\d:]+(?:<|, )[^\]]{0,500}\] *(?=\{)")
_MEANT_AS_JSON = re.compile(r'\{ *".*\},?')
_PRINTED_FLOAT = re.compile(r'"(?:[^"\\]|\\.)*+"?|(?P<nan>-?\bnan\b)|(?P<inf>\binf\b)')


class Readings:
    def __init__(self, log: Callable[[int, Mapping[str, float]], None]) -> None:
        self._log = log
        self._steps: dict[str, int] = {}
        self._said: set[str] = set()
        self.results: dict[str, Any] = {}
        """The last value under each name."""

    def read(self, line: str) -> bool:
        """Whether it was a line of JSON."""
        line = line.strip()
        if line.endswith("}") and not line.startswith("{") and (bar := _BAR_END.search(line)):
            line = line[bar.end() :]
        record = json_object(line) if line.startswith("{") else console_record(line)
        if record:
            self._add(record)
        elif record is None and _MEANT_AS_JSON.fullmatch(line):
            self._say_once("a line like this is not valid JSON: ", line[:200])
        return record is not None

    def _add(self, record: dict[str, Any]) -> None:
        step, key, values = named_values(record)
        self.results |= {key: step} if key else {}
        points: dict[int, dict[str, float]] = defaultdict(dict)
        for name, value in values.items():
            if self._admits(name):
                self.results[name] = value
                if is_number(value):
                    points[self._advance(name, step)][name] = value
        for place, numbers in points.items():
            self._log(place, numbers)

    def _advance(self, name: str, step: int | None) -> int:
        """A curve never stands still or goes back, where its first value would hide this one."""
        earliest = self._steps.get(name, -1) + 1
        self._steps[name] = max(step or 0, earliest)
        return self._steps[name]

    def _admits(self, name: str) -> bool:
        if name in self.results or len(self.results) < MAX_NAMES:
            return True
        self._say_once(TOO_MANY)
        return False

    def _say_once(self, note: str, example: str = "") -> None:
        if note not in self._said:
            self._said.add(note)
            print(f"sweep: {note}{example}", file=sys.stderr)


def json_object(line: str) -> dict[str, Any] | None:
    # printf and f-strings write `nan`. Without that line, a diverged run would look sound.
    if "nan" in line or "inf" in line:
        spelling = {"nan": "NaN", "inf": "Infinity"}
        line = _PRINTED_FLOAT.sub(lambda match: spelling.get(match.lastgroup or "", match[0]), line)
    try:
        record: dict[str, Any] = json.loads(line)
        if "\\ud" in line.lower():  # half a surrogate pair cannot be stored
            record = json.loads(json.dumps(record, ensure_ascii=False).encode(errors="replace"))
    except (ValueError, RecursionError):
        return None
    return record


def named_values(record: dict[str, Any]) -> tuple[int | None, str | None, dict[str, Any]]:
    """A line's step, the key that held it, and the other values under their whole names."""
    key = next((key for key in STEP_KEYS if is_step(record.get(key))), None)
    step = int(record.pop(key)) if key else None
    part = next((key for key in _PART_KEYS if _is_part(record.get(key))), None)
    return step, key, dict(_flattened(record, f"{record.pop(part).strip()}/" if part else ""))


def is_number(value: Any) -> bool:
    return type(value) is float or (type(value) is int and abs(value) < 1e300)


def is_step(value: Any) -> bool:
    return type(value) in (int, float) and 0 <= value < 2**62 and value % 1 == 0


def _is_part(value: Any) -> bool:
    return isinstance(value, str) and bool(_PART.fullmatch(value.strip()))


def _flattened(record: dict[str, Any], prefix: str) -> Iterator[tuple[str, Any]]:
    for key, value in record.items():
        if isinstance(value, dict):
            yield from _flattened(value, f"{prefix}{key}/")
        else:
            yield f"{prefix}{key}", value


_CONSOLE = re.compile(r"(train|test): epoch (\d+), loss \S+, (.*)")
_ABSENT = re.compile(r"No module named '?egg(?![\w-])")


def console_record(line: str) -> dict[str, Any] | None:
    """A line of `ConsoleLogger(as_json=False)`, as it would be with `as_json=True`."""
    if not (match := _CONSOLE.fullmatch(line)):
        return None
    try:
        pairs = [pair.rpartition("=") for pair in match[3].split(", ")]
        values = {name: float(value) for name, _, value in pairs}
    except ValueError:
        return None
    return values | {"mode": match[1], "epoch": int(match[2])}


def with_advice(problem: str) -> str:
    """Someone told only that `egg` is missing would install a stranger's package."""
    if not _ABSENT.search(problem):
        return problem
    return (
        f"{problem.rstrip('.')}. EGG comes from its own repository, "
        "https://github.com/facebookresearch/EGG, and not from PyPI, where `egg` is unrelated."
    )
