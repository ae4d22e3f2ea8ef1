"""The cells of a CSV or TSV file as text, for a study's own data."""

import csv
import io
from collections.abc import Iterable, Sequence
from pathlib import Path

from analysis.atomic import write_atomically
from analysis.errors import InputError, did_you_mean
from analysis.text.decoding import decode
from analysis.text.delimited import Layout, body, find_layout
from analysis.text.folding import fold
from analysis.text.guards import guard, unguard


def read_rows(
    content: bytes, source: str, columns: Sequence[str]
) -> list[tuple[int, tuple[str, ...]]]:
    """For each row of a CSV or TSV file, its line number and the stripped text of `columns`.

    >>> read_rows(b"My runs\\n\\nLoss;Arch\\n1,5; OC\\n", "runs.csv", ["arch", "loss"])
    [(4, ('OC', '1,5'))]
    """
    text = decode(content, source)
    layout = find_layout(text, source, columns)
    places = [_place(column, layout, source) for column in columns]
    return [
        (line, tuple([unguard(cells[place]) for place in places]))
        for line, cells in body(text, source, layout)
    ]


def read_header(content: bytes, source: str, columns: Sequence[str] = ()) -> tuple[int, list[str]]:
    """The line and the names of the header that `read_rows` finds, for files whose columns vary.

    The names are in lower case, with `_` for spaces and hyphens.

    >>> read_header(b"My runs\\n\\nTest loss;Arch;\\n1,5;OC;\\n", "runs.csv")
    (3, ['test_loss', 'arch'])
    """
    layout = find_layout(decode(content, source), source, columns)
    return layout.header_line, [fold(name) for name in layout.header if name]


def write_rows(path: str | Path, rows: Iterable[Sequence[object]]) -> None:
    """Writes a header and then rows, whole or not at all, with tabs if the name ends in .tsv.

    Text that a spreadsheet would run gets an apostrophe, which `read_rows` removes.
    """
    text = io.StringIO()
    separator = "\t" if Path(path).suffix.lower() == ".tsv" else ","
    csv.writer(text, delimiter=separator, lineterminator="\n").writerows(
        [guard(cell) if isinstance(cell, str) else cell for cell in row] for row in rows
    )
    write_atomically(path, text.getvalue().encode())


def _place(column: str, layout: Layout, source: str) -> int:
    places = [at for at, name in enumerate(layout.header) if name == column] or [
        at for at, name in enumerate(layout.header) if fold(name) == fold(column)
    ]
    where = f"{source}, line {layout.header_line}"
    if not places:
        hint = (
            did_you_mean(column, layout.header) or " Add it, or check that this is the right file."
        )
        raise InputError(f"{where}: the header has no column `{column}`.{hint}")
    if len(places) > 1:
        raise InputError(f"{where}: the header has `{column}` twice. Rename or delete one.")
    return places[0]
