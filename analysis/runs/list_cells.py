"""Curves that a table holds as a list in each run's cell."""

import json
import re
from collections import Counter
from collections.abc import Iterator
from typing import Any

import numpy as np
import pandas as pd

from analysis.errors import InputError
from analysis.goals import guess_goal
from analysis.io.dialects import SWEEPLAB, dialect_of
from analysis.runs.long_tables import (
    hashable,
    headers_of,
    is_measured,
    named_settings,
    step_columns,
)
from analysis.spec import Design, Spec

_CURVE = re.compile(r"history|curve", re.IGNORECASE)
# pandas writes a list to CSV as Python prints it.
_AS_JSON = {"'": '"', "nan": "NaN", "inf": "Infinity", "None": "null"}
_AS_JSON |= {"True": "true", "False": "false"}
_AS_PYTHON = re.compile(r"'|\b(nan|inf|None|True|False)\b")


def listed_curves(table: pd.DataFrame, spec: Spec, design: Design) -> dict[str, pd.DataFrame]:
    """For each column of curves, a row for each `run` and `step`, with a column for each curve.

    `table` is tidy, and its index counts the runs.
    """
    if (dialect := dialect_of(table.columns)) is SWEEPLAB:  # whose curves are stored apart
        return {}
    settings = named_settings(table, spec, design)
    lists = {
        header: entries
        for header in table.columns
        if header not in settings and dialect.split(header)[0] not in ("params", "tags")
        if (entries := _entries(table[header])) is not None
    }
    asked = [
        *spec.outcomes,
        *(rule.metric for rule in (design.objective, design.best_step) if rule),
    ]
    steps = [header for header in step_columns(table, design) if header in lists]
    uses = Counter([*table.columns, *(key for each in lists.values() for key in each.columns)])
    found = {}
    for header, entries in lists.items():
        names = {key: _name(header, key, uses, asked) for key in entries.columns}
        points = entries.rename(columns=names)
        own = step_columns(entries, design)
        # Objects without steps may describe a model, as in losses: [{name: dice, weight: 0.5}].
        if header not in steps and _are_curves(
            table, header, points, asked, "" in names or bool(own)
        ):
            counters = [entries[key] for key in own]
            counters += [lists[name][""].rename(name) for name in steps if "" in lists[name]]
            points = points.drop(columns=[names[key] for key in own])
            measured = [name for name in points.columns if is_measured(points, name)]
            if measured:
                found[header] = _with_steps(points[measured], counters, header)
    return found


def _name(header: str, key: str, uses: Counter[str], asked: list[str]) -> str:
    """An object's key, after its column's name only where that is needed or asked for."""
    if key in ("", "value"):
        return header
    return f"{header}.{key}" if uses[key] > 1 or f"{header}.{key}" in asked else key


def _are_curves(
    table: pd.DataFrame, header: str, points: pd.DataFrame, asked: list[str], is_named: bool
) -> bool:
    """`is_named` says whether `header` names what the points measure."""
    if headers_of(points, asked) or dialect_of(table.columns).split(header)[0] == "results":
        return True
    names = [*[header] * is_named, *(name.removeprefix(f"{header}.") for name in points.columns)]
    if not (_CURVE.search(header) or any(map(guess_goal, names))):
        return False
    return bool(hashable(table[header]).nunique() > table[header].count() / 2)


def _with_steps(
    points: pd.DataFrame, counters: list["pd.Series[Any]"], header: str
) -> pd.DataFrame:
    """By the first counter that tells the points apart. Without any, they count from 1."""
    run, place = (points.index.get_level_values(level) for level in (0, 1))
    fitting = [counter for counter in counters if counter.index.equals(points.index)]
    for counter in fitting or [pd.Series(place + 1, points.index, name="step")]:
        steps = pd.to_numeric(counter, errors="coerce").astype(float)
        # An entry without a step holds final results.
        index = pd.MultiIndex.from_arrays([run, steps.fillna(np.inf)], names=["run", "step"])
        if not any(index[column.notna()].has_duplicates for _, column in points.items()):
            rows = points.assign(**{str(counter.name): steps})
            return rows.set_axis(index).sort_index(kind="stable")
    raise InputError(
        f"a list in `{header}` has two values of one result at the same `{counter.name}`. Give "
        "each its own key, such as `train_loss` and `val_loss`, or its own `step`."
    )


def _entries(column: "pd.Series[Any]") -> pd.DataFrame | None:
    """A row for each run and place in its list. Plain values are in the column ""."""
    if column.dtype.kind != "O":
        return None
    cells = [_parsed(cell) for cell in column.dropna()]
    if not any(isinstance(cell, list) and cell for cell in cells):
        return None
    entries = pd.Series(cells, column.dropna().index, dtype=object)
    entries = entries[[cell != [] for cell in cells]].explode()
    rows = [dict(_flat(entry, "")) for entry in entries]
    if any(isinstance(row.get(""), list) for row in rows):  # such as a confusion matrix
        return None
    return pd.DataFrame(rows, [entries.index, entries.groupby(level=0).cumcount()])


def _flat(entry: Any, name: str) -> Iterator[tuple[str, Any]]:
    if not isinstance(entry, dict):
        yield name, entry.tolist() if isinstance(entry, np.ndarray) else entry
        return
    for key, value in entry.items():
        yield from _flat(value, f"{name}.{key}" if name else str(key))


def _parsed(cell: Any) -> Any:
    if isinstance(cell, np.ndarray | tuple):
        return list(cell)
    if isinstance(cell, str) and cell.lstrip().startswith("["):
        for text in (cell, _AS_PYTHON.sub(lambda word: _AS_JSON[word[0]], cell)):
            try:
                return json.loads(text)
            except (ValueError, RecursionError):
                continue
    return cell
