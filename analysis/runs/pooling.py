"""Several tables of runs as one, whichever tools wrote them."""

import re
from collections import Counter, defaultdict
from collections.abc import Hashable, Mapping, Sequence
from typing import Any

import numpy as np
import pandas as pd

from analysis.errors import InputError
from analysis.runs.columns import read_column
from analysis.runs.dialects import SWEEPLAB, Role, dialect_of
from analysis.runs.names import find_column
from analysis.runs.origin import read_origin
from analysis.runs.tidying import tidy
from analysis.runs.values import label
from analysis.spec import Spec, checked
from analysis.text.folding import fold

_OWN = ("sweep", "trial", "status")
_HASH = re.compile(r"[0-9a-f_]{8,}")


def pool(
    tables: Mapping[str, pd.DataFrame], spec: Spec | Mapping[str, Any] | None = None
) -> pd.DataFrame:
    """The runs of all `tables`, with each one's name in the column `sweep`.

    A run that is in several tables counts once, unless `spec` compares `sweep`. The index counts
    the rows of all tables in turn, so it has a gap where such a run was left out.

    >>> first = pd.DataFrame({"lr": [0.1], "loss": [2.0]})
    >>> second = pd.DataFrame({"LR": [0.2], "metrics.loss": [1.0]})
    >>> pool({"a": first, "b": second})
      sweep trial    status   lr  results.loss
    0     a   a/1  finished  0.1           2.0
    1     b   b/1  finished  0.2           1.0
    """
    if not tables:
        raise InputError("there is no table to pool. Give a mapping of names to DataFrames.")
    spec = checked(Spec, spec or {}, "analysis")
    tidied = {str(name): tidy(table).reset_index(drop=True) for name, table in tables.items()}
    headers = _common_headers(list(tidied.values()))
    parts, identities = [], []
    for (name, table), renamed in zip(tidied.items(), headers, strict=True):
        keys = _keys(table)
        statuses = read_origin(table, list(spec.outcomes)).status
        own = {
            "sweep": name,
            "trial": keys,
            "status": [s.removeprefix("status is ") for s in statuses],
        }
        rest = table.iloc[:, list(renamed)].set_axis(list(renamed.values()), axis="columns")
        parts.append(pd.concat([pd.DataFrame(own, dtype="str"), rest], axis="columns"))
        identities += _identities(table, keys)
    runs = pd.concat(parts, ignore_index=True)
    if spec.compare != "sweep":
        runs = runs.drop(index=_repeats(runs, identities, spec))
    # Curves and files go by `trial`.
    is_shared = runs.groupby("trial")["sweep"].transform("nunique") > 1
    return runs.assign(trial=runs["trial"].mask(is_shared, runs["sweep"] + "/" + runs["trial"]))


def _keys(table: pd.DataFrame) -> list[str]:
    place = find_column(table, "trial")
    return list(map(label, range(1, len(table) + 1) if place is None else table.iloc[:, place]))


def _identities(table: pd.DataFrame, keys: list[str]) -> list[Hashable]:
    """Equal for two rows that are one trial. None where that cannot be told."""
    if find_column(table, "trial") is None:
        return [None] * len(table)
    # Someone's own table can have a tool's headers, and number its runs from 1.
    if dialect_of(table.columns).has_own_keys and all(map(_HASH.fullmatch, keys)):
        # A trial's key says nothing of the code that ran it.
        table = table[[name for name in ("run.code", "run.data") if name in table]]
    rows = table.to_numpy(dtype=object)
    return [(key, *map(label, row)) for key, row in zip(keys, rows, strict=True)]


def _repeats(runs: pd.DataFrame, identities: Sequence[Hashable], spec: Spec) -> list[int]:
    """The rows that add nothing to another table's: a trial with other outcomes is another run."""
    sweeps, finished = runs["sweep"].tolist(), (runs["status"] == "finished").to_numpy()
    columns = [read_column(runs, name).numbers for name in spec.outcomes]
    outcomes = np.array(columns).reshape(len(columns), len(runs)).T
    known = ~np.isnan(outcomes) & finished[:, None]
    copies: dict[Hashable, list[int]] = defaultdict(list)
    repeats = []
    for row in np.lexsort((-known.sum(axis=1), ~finished)).tolist():  # the fullest copy first
        own = outcomes[row, known[row]]
        if any(
            sweeps[kept] != sweeps[row] and np.allclose(own, outcomes[kept, known[row]], 1e-9, 0)
            for kept in copies[identities[row]]
        ):
            repeats.append(row)
        elif identities[row]:
            copies[identities[row]].append(row)
    return repeats


def _common_headers(tables: list[pd.DataFrame]) -> list[dict[int, str]]:
    """For each table, the header that the column at each place has among all of them."""
    columns = [_columns(table) for table in tables]
    roles: dict[str, set[Role | None]] = defaultdict(set)
    for role, name in (column for each in columns for column in each.values()):
        roles[fold(name)] |= {role} - {None}
    spellings: dict[tuple[Role | None, str], str] = {}
    renamed = []
    for table, each in zip(tables, columns, strict=True):
        is_run_table = dialect_of(table.columns) is SWEEPLAB
        uses = Counter(fold(name) for _, name in each.values())
        headers = {}
        for place, (role, name) in each.items():
            known, is_alone = roles[fold(name)], uses[fold(name)] == 1
            # Without a prefix, it is the column that has one elsewhere.
            if not role and is_alone and not (is_run_table and name in ("draw", "seed")):
                role = next(iter(known)) if len(known) == 1 else None
            first = spellings.setdefault((role, fold(name)), name)
            headers[place] = (f"{role}." if role else "") + (first if is_alone else name)
        renamed.append(headers)
    return renamed


def _columns(table: pd.DataFrame) -> dict[int, tuple[Role | None, str]]:
    """Each column's role and name, but for the key and the status, which `pool` writes anew."""
    dialect, key = dialect_of(table.columns), find_column(table, "trial")
    columns: dict[int, tuple[Role | None, str]] = {}
    for place, header in enumerate(map(str, table.columns)):
        if place == key or (dialect.tool and fold(header) in dialect.status):
            continue
        column = ("tags", header) if fold(header) in _OWN else dialect.split(header)
        columns[place] = (None, header) if column in columns.values() else column
    return columns
