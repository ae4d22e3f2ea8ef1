"""Which header a name means. Prefixes, case and spacing are optional where they do not matter."""

from collections.abc import Iterator, Sequence

import pandas as pd

from analysis.errors import InputError, did_you_mean, nearest_or_all
from analysis.runs.dialects import ANYONES, OPTUNA, SWEEPLAB, Dialect, dialect_of
from analysis.text.folding import fold

_MOST_SUGGESTED = 4


def find_column(runs: pd.DataFrame, name: str) -> int | None:
    """The place of the column called `name`, else of the one that differs in prefix or case."""
    headers = [str(header) for header in runs.columns]
    places = matches(headers, name, dialect_of(headers))
    if len(places) > 1:
        both = " or ".join(f"`{headers[at]}`" for at in places)
        raise InputError(f"`{name}` could be the column {both}. Write the one you mean in full.")
    return places[0] if places else None


def short_name(runs: pd.DataFrame, header: str) -> str:
    """A header without its prefix, unless it needs that to be told from another."""
    headers, dialect = [str(each) for each in runs.columns], dialect_of(runs.columns)
    short = dialect.split(header)[1]
    return short if [headers[at] for at in matches(headers, short, dialect)] == [header] else header


def require_column(runs: pd.DataFrame, name: str, key: str) -> None:
    """Refuses a name that fits no column or several. `key` says where the user wrote it."""
    try:
        place = find_column(runs, name)
    except InputError as ambiguity:
        raise InputError(f"{key}: {ambiguity}") from None
    if place is None:
        raise InputError(f"{key}: the runs have no column `{name}`.{_hint(runs, name)}")


def _hint(runs: pd.DataFrame, name: str) -> str:
    dialect, headers = dialect_of(runs.columns), [str(header) for header in runs.columns]
    short = [short_name(runs, header) for header in headers]
    # A tool's own columns come first in its table, and would fill the list.
    if dialect.tool and dialect is not SWEEPLAB:
        short.sort(key=dialect.is_bookkeeping)
    bare = dialect.split(name)[1]
    longer = [f"`{each}`" for each in short if fold(bare) in fold(each)][:_MOST_SUGGESTED]
    return did_you_mean(name, [*short, *headers]) or (
        f" Did you mean {' or '.join(longer)}?" if longer else nearest_or_all(bare, short)
    )


def matches(headers: Sequence[str], name: str, dialect: Dialect) -> list[int]:
    """The places of the headers that fit `name` best. More than one makes it ambiguous.

    >>> headers = ["params.loss", "metrics.loss", "metrics.Top 1"]
    >>> [matches(headers, name, ANYONES) for name in ("loss", "results.loss", "top_1", "lr")]
    [[0, 1], [1], [2], []]
    """
    return next(filter(None, _ever_looser(headers, name, dialect)), [])


def _ever_looser(headers: Sequence[str], name: str, dialect: Dialect) -> Iterator[list[int]]:
    yield [at for at, header in enumerate(headers) if header == name]
    parts = [dialect.split(header) for header in headers]
    yield [at for at, (_, short) in enumerate(parts) if short == name]
    yield [at for at, header in enumerate(headers) if fold(header) == fold(name)]
    yield [at for at, (_, short) in enumerate(parts) if fold(short) == fold(name)]
    # The name has a prefix that the header spells otherwise, or lacks.
    role, rest = (OPTUNA if name.startswith(("params_", "user_attrs_")) else ANYONES).split(name)
    for wanted in (role, None) if role else ():
        for spell in (str, fold):
            yield [at for at, (r, s) in enumerate(parts) if (r, spell(s)) == (wanted, spell(rest))]
    for key in dialect.keys if name == "trial" else ():
        yield [at for at, header in enumerate(headers) if fold(header) == key][:1]
