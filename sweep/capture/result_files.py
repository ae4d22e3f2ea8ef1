"""The files that a sweep names under `results`. Those with rows are followed live."""

import csv
import json
import time
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from itertools import zip_longest
from pathlib import Path
from typing import Any

from analysis import InputError, decode
from analysis.io import yaml12
from sweep.capture.numbers import number
from sweep.capture.printed import json_object
from sweep.capture.records import Records, named_values
from sweep.startup.sweep_capture import STEP_KEYS

FILE = "a result file"
WHOLE, BY_ROW = (".json", ".yaml", ".yml"), (".jsonl", ".csv", ".tsv")


@dataclass
class _Followed:
    stamp: tuple[int, int] | None = None
    rows: list[str] = field(default_factory=list)
    """As text, since NaN equals nothing."""
    records: Records = field(default_factory=Records)


class ResultFiles:
    def __init__(
        self,
        patterns: Sequence[str],
        folders: Sequence[Path],
        is_own: Callable[[Path], bool],
        send: Callable[..., None],
        old_text: Callable[[Path], bytes] = lambda _: b"",
    ) -> None:
        """`folders` are where the trial starts, and its `{dir}`. `is_own` if the trial made it.

        `old_text` is what an earlier run left in a file to which the trial may have added rows.
        """
        self._old_text = old_text
        self._patterns, self._folders, self._is_own, self._send = patterns, folders, is_own, send
        self._earlier = {file: _stamp(file) for pattern in patterns for file in self._all(pattern)}
        self._followed: defaultdict[Path, _Followed] = defaultdict(_Followed)
        self._due, self._was_rewritten = 0.0, False

    def follow(self) -> None:
        """A file may be rewritten, so it is read whole, but for a twentieth of the time at most."""
        if self._patterns and (began := time.monotonic()) >= self._due:
            for pattern in self._patterns:
                for file in (f for f in self._new(pattern) if f.suffix.lower() in BY_ROW):
                    try:
                        self._read_rows(file, is_last=False)
                    except (OSError, ValueError, csv.Error):  # it is being written
                        continue
            self._due = began + max(0.5, 20 * (time.monotonic() - began))

    def finish(self) -> str | None:
        """Read them all. Returns why the trial has failed, if it has."""
        found = {pattern: self._new(pattern) or self._all(pattern) for pattern in self._patterns}
        if missing := [pattern for pattern, files in found.items() if not files]:
            return f"It wrote no {missing[0]}, which `results` names."
        files = dict.fromkeys(file for each in found.values() for file in each)
        self._was_rewritten |= bool(self._followed.keys() - files.keys())
        if (problem := self._read_all(files)) or not self._was_rewritten:
            return problem
        self._send("forget", FILE)  # so that nothing depends on when a file was looked at
        self._followed.clear()
        return self._read_all(files)

    def _read_all(self, files: Iterable[Path]) -> str | None:
        for file in sorted(files, key=lambda file: file.suffix.lower() in WHOLE):
            try:
                if file.suffix.lower() in BY_ROW:
                    self._read_rows(file, is_last=True)
                else:
                    self._read(file)
            except (OSError, ValueError, csv.Error) as error:
                return f"Its result file {self._name(file)} cannot be read: {error}"
        return None

    def _all(self, pattern: str) -> list[Path]:
        """A retry's files are in both folders, where the first has the newer."""
        folders = self._folders[pattern.startswith("{dir}/") :]
        each = (
            [
                f
                for f in sorted(folder.glob(pattern.removeprefix("{dir}/")))
                if f.is_file() and self._is_own(f)
            ]
            for folder in folders
        )
        return next(filter(None, each), [])

    def _new(self, pattern: str) -> list[Path]:
        return [file for file in self._all(pattern) if _stamp(file) != self._earlier.get(file)]

    def _name(self, file: Path) -> str:
        return str(file.relative_to(next(f for f in self._folders[::-1] if file.is_relative_to(f))))

    def _read(self, file: Path) -> None:
        text, name = decode(file.read_bytes(), self._name(file)), self._name(file)
        value = (
            json.loads(text)
            if file.suffix.lower() == ".json"
            else yaml12.Document(text, name).value
        )
        if isinstance(value, dict) and _is_history(value):
            rows = zip_longest(*value.values())
            value = [
                {n: v for n, v in zip(value, row, strict=True) if v is not None} for row in rows
            ]
        if isinstance(value, list) and all(isinstance(row, dict) for row in value):
            return self._add_rows(file, value, is_last=True)
        if not isinstance(value, dict):
            raise InputError('it should hold names with their values, as in {"acc": 0.9}.')
        step, key, values = named_values(value)
        return self._send("final", FILE, values | ({key: step} if key else {}), None, name)

    def _read_rows(self, file: Path, is_last: bool) -> None:
        if (stamp := _stamp(file)) != self._followed[file].stamp or is_last:
            self._followed[file].stamp = stamp
            text = file.read_text("utf-8-sig", "replace")
            rows = list(_rows(text if is_last else text[: text.rfind("\n") + 1], file))
            self._add_rows(file, rows[self._old_rows(file, rows) :], is_last)

    def _old_rows(self, file: Path, rows: list[dict[str, Any]]) -> int:
        """If it has none but those, a program has made the same again."""
        with suppress(ValueError, csv.Error):
            old = list(_rows(self._old_text(file).decode("utf-8-sig", "replace"), file))
            if len(old) < len(rows) and repr(old) == repr(rows[: len(old)]):
                return len(old)
        return 0

    def _add_rows(self, file: Path, rows: list[dict[str, Any]], is_last: bool) -> None:
        own, name = self._followed[file], self._name(file)
        texts = [repr(sorted(row.items(), key=str)) for row in rows]
        new = next((n for n, (a, b) in enumerate(zip_longest(texts, own.rows)) if a != b), None)
        if new is not None and (is_last or new < len(rows)):  # or else it is half written
            self._was_rewritten |= new < len(own.rows)
            own.rows = texts
            for row in rows[new:]:
                for step, values in own.records.add(row).items():
                    self._send("point", FILE, values, step, name)
        for unclear, readings in own.records.unclear() if is_last else ():
            for labels, value in readings.items():
                whose = " ".join([name, *(f"{key} {label}" for key, label in labels)])
                self._send("final", FILE, {unclear: value}, None, whose)


def _is_history(columns: dict[str, Any]) -> bool:
    """As Keras's is. Lists without a step or a loss may as well hold a value for each fold."""
    has_lists = all(isinstance(column, list) for column in columns.values())
    return has_lists and not columns.keys().isdisjoint({"loss", *STEP_KEYS})


def _rows(text: str, file: Path) -> Iterator[dict[str, Any]]:
    if file.suffix.lower() == ".jsonl":
        for line, content in enumerate(text.splitlines(), 1):
            if (record := json_object(content) if content.strip() else {}) is None:
                raise InputError(f"line {line} is no JSON object.")
            yield record
        return
    lines = [line for line in text.splitlines(keepends=True) if line.strip() and line[0] != "#"]
    delimiter = max(",;\t", key=lines[0].count) if lines else ","
    for row in csv.DictReader(lines, delimiter=delimiter):
        if any(row.pop(None, ())):
            raise InputError("a row has more cells than its first line has names.")
        cells = {name.strip(): cell.strip() for name, cell in row.items() if cell and cell.strip()}
        if any(name != cell for name, cell in cells.items()):  # a resumed script repeats the header
            yield {name: _value(cell, delimiter) for name, cell in cells.items() if name}


def _value(cell: str, delimiter: str) -> float | str:
    found = number(cell.replace(",", ".") if delimiter == ";" else cell)
    return cell if found is None else found


def _stamp(file: Path) -> tuple[int, int]:
    return (status := file.stat()).st_size, status.st_mtime_ns
