"""Which header a name means. Prefixes, case and spacing are optional where they do not matter."""

from collections.abc import Iterator, Sequence

from analysis.delimited import fold
from analysis.dialects import ANYONES, OPTUNA, Dialect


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
