"""Which columns of several tables are the same column."""

from collections import Counter, defaultdict

import pandas as pd

from analysis.runs.dialects import SWEEPLAB, Role, dialect_of
from analysis.runs.names import find_column
from analysis.text.folding import fold

_OWN = ("sweep", "trial", "status")


def common_headers(tables: list[pd.DataFrame]) -> list[dict[int, str]]:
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
