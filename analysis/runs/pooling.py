"""Several tables of runs as one, whichever tools wrote them."""

import re
from collections import defaultdict
from collections.abc import Hashable, Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from analysis.errors import InputError
from analysis.runs.columns import read_column
from analysis.runs.common_headers import common_headers
from analysis.runs.dialects import TOOL, VERSIONS, dialect_of
from analysis.runs.names import find_column
from analysis.runs.origin import Origin, read_origin
from analysis.runs.statuses import UNKNOWN
from analysis.runs.tidying import tidy
from analysis.runs.values import label
from analysis.spec import Spec, checked

_HASH = re.compile(r"[0-9a-f_]{8,}")


class Part(NamedTuple):
    table: pd.DataFrame  # tidy
    origin: Origin


class Pool(NamedTuple):
    runs: pd.DataFrame
    parts: dict[str, Part]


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
    return pooled(tables, checked(Spec, spec or {}, "analysis")).runs


def pooled(tables: Mapping[str, pd.DataFrame], spec: Spec) -> Pool:
    """As `pool`, with what each table said of its runs before it lost its tool's headers."""
    if not tables:
        raise InputError("there is no table to pool. Give a mapping of names to DataFrames.")
    parts = {str(name): _part(table, spec) for name, table in tables.items()}
    headers = common_headers([part.table for part in parts.values()])
    pieces, identities = [], []
    for (name, (table, origin)), renamed in zip(parts.items(), headers, strict=True):
        keys = _keys(table)
        own = {
            "sweep": name,
            "trial": keys,
            "status": [status.removeprefix(UNKNOWN) for status in origin.status],
        }
        if not origin.is_run_table and (tool := dialect_of(table.columns).tool):
            own[TOOL] = tool
        rest = table.iloc[:, list(renamed)].set_axis(list(renamed.values()), axis="columns")
        pieces.append(pd.concat([pd.DataFrame(own, dtype="str"), rest], axis="columns"))
        identities += _identities(table, keys)
    runs = pd.concat(pieces, ignore_index=True)
    if spec.compare != "sweep":
        runs = runs.drop(index=_repeats(runs, identities, spec))
    # Curves and files go by `trial`.
    is_shared = runs.groupby("trial")["sweep"].transform("nunique") > 1
    trials = runs["trial"].mask(is_shared, runs["sweep"] + "/" + runs["trial"])
    return Pool(runs.assign(trial=trials), parts)


def _part(table: pd.DataFrame, spec: Spec) -> Part:
    table = tidy(table).reset_index(drop=True)
    return Part(table, read_origin(table, list(spec.outcomes)))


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
        table = table[[name for name in VERSIONS if name in table]]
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
