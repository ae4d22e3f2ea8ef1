"""Runs as JSON Lines or as a JSON array. A nested key becomes a column such as `config.lr`."""

import json
import re
from collections.abc import Iterator
from typing import Any

import pandas as pd

from analysis.errors import InputError
from analysis.io.limits import check_size

SUFFIXES = (".json", ".jsonl", ".ndjson")
_START = re.compile(r'\s*(\[\s*)?\{\s*"')
_VALUE = re.compile(r"\S")


def is_json(text: str, suffix: str) -> bool:
    return suffix in SUFFIXES or bool(_START.match(text))


def from_json(text: str, source: str) -> tuple[pd.DataFrame, list[int]]:
    """The runs, and the line of each if the file is JSON Lines."""
    check_size(source, cells=text.count(","))
    try:
        values = list(_values(text))
        runs, lines = [value for _, value in values], [line for line, _ in values]
        if len(runs) == 1:
            runs, lines = _listed(runs[0], source), []
        rows = []
        for at, run in enumerate(runs):
            where = f"{source}, line {lines[at]}" if lines else f"{source}, item {at + 1}"
            rows.append(_row(run, where))
        names = {name for row in rows for name in row}
        if not names:
            raise InputError(f"{source}: there is no run in it. It needs an object for each.")
        check_size(source, rows=len(rows), cells=len(rows) * len(names))
        return pd.DataFrame(rows), lines
    except json.JSONDecodeError as error:
        raise InputError(
            f"{source}, line {error.lineno}: this is not valid JSON ({error.msg}). The file may "
            "be cut off: get it again, or correct or delete this line."
        ) from None
    except InputError:
        raise
    except (RecursionError, ValueError, OverflowError):
        raise InputError(
            f"{source}: a value is nested too deeply, too long or damaged. Save the runs again."
        ) from None


def _values(text: str) -> Iterator[tuple[int, Any]]:
    """Each with its first line. One may take several lines, as `jq` prints it."""
    decoder, line, start, end = json.JSONDecoder(), 1, 0, 0
    while found := _VALUE.search(text, end):
        line, start = line + text.count("\n", start, found.start()), found.start()
        value, end = decoder.raw_decode(text, start)
        yield line, value


def _listed(whole: Any, source: str) -> list[Any]:
    """The runs of a file that is one value: an array, an object around one, or a single run."""
    if not isinstance(whole, dict):
        return whole if isinstance(whole, list) else [whole]
    if "analysis" in whole:
        raise InputError(
            f"{source} holds an `analysis` block, not runs. To apply it: "
            f"sweep analyze NAME --spec {source}"
        )
    arrays = [v for v in whole.values() if isinstance(v, list) and v and isinstance(v[0], dict)]
    if len(arrays) == 1:
        return arrays[0]
    if arrays or all(isinstance(value, dict | list) for value in whole.values()):
        raise InputError(
            f"{source}: this is one JSON object, not a list of runs. Save an array with an object "
            'for each run, as pandas does with `to_json(orient="records")`.'
        )
    return [whole]


def _row(run: Any, where: str) -> dict[str, Any]:
    if not isinstance(run, dict):
        raise InputError(f'{where}: a run must be an object, as in {{"lr": 0.1, "loss": 2}}.')
    row: dict[str, Any] = {}
    for name, value in _flat(run, ""):
        if name in row:
            raise InputError(f"{where}: two keys give the column `{name}`. Rename one.")
        row[name] = value
    return row


def _flat(run: dict[str, Any], prefix: str) -> Iterator[tuple[str, Any]]:
    for key, value in run.items():
        if isinstance(value, dict):
            yield from _flat(value, f"{prefix}{key}.")
        else:
            yield prefix + key, value
