"""CSV and TSV files as rows of text: finding the separator and the header, reading and writing."""

import csv
import io
import re
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import islice
from pathlib import Path

from analysis.errors import InputError, did_you_mean
from analysis.io.atomic import write_atomically
from analysis.io.cells import fold, guard, unguard
from analysis.io.text import decode

# In order of preference: a comma is the one most often found inside a cell.
_SEPARATORS = "\t;|,"
SAMPLE_ROWS = 200
_CODE_FENCE = "```"
_RULE = re.compile(r"[-: ]+")
_LINE = re.compile(r".*\n|.+")
_NUMERIC = re.compile(r"[-+]?[\d.,]*\d(e[-+]?\d+)?", re.IGNORECASE)

Row = tuple[int, list[str]]


@dataclass(frozen=True)
class Layout:
    """How a text is cut into cells, and where its header is."""

    separator: str
    header_line: int
    header: list[str]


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


def find_layout(text: str, source: str, columns: Sequence[str] = ()) -> Layout:
    """The header is the first row that names all of `columns`, or else the first full row."""
    samples = {separator: _sample(text, separator) for separator in _SEPARATORS}
    wanted = {fold(column) for column in columns}
    for separator, rows in samples.items():
        for line, cells in rows:
            if wanted and wanted <= {fold(cell) for cell in cells}:
                return Layout(separator, line, cells)
    separator = max(samples, key=lambda separator: _regularity(samples[separator]))
    return Layout(separator, *header_row(samples[separator], source))


def body(text: str, source: str, layout: Layout) -> Iterator[Row]:
    """The rows under the header, unstripped, each with a cell for every named column."""
    width = max(place for place, name in enumerate(layout.header) if name) + 1
    for line, cells in under_header(_records(text, source, layout.separator), layout):
        # A spreadsheet gives a column of notes an empty header, and every row the same width.
        overflows = len(cells) != len(layout.header) and "".join(cells[width:]).strip()
        if len(cells) < width or overflows:
            fix = (
                "The file may be cut off: get it again, or complete or delete this row."
                if len(cells) < width
                else f"Name every column, and quote cells that hold {layout.separator!r}."
            )
            raise InputError(
                f"{source}, line {line}: this row and the header on line {layout.header_line} "
                f"differ in their number of cells, {len(cells)} against {width}. {fix}"
            )
        yield line, cells


def under_header(rows: Iterable[Row], layout: Layout) -> Iterator[Row]:
    first, *others = layout.header
    for line, cells in rows:
        # Files joined end to end repeat their header.
        repeats = cells[0].strip("\ufeff ") == first and [c.strip() for c in cells[1:]] == others
        is_markdown = cells == [_CODE_FENCE] or (
            layout.separator == "|" and _RULE.fullmatch("".join(cells))
        )
        if line > layout.header_line and not repeats and not is_markdown:
            yield line, cells


def _records(text: str, source: str, separator: str) -> Iterator[Row]:
    """The rows that hold anything, each with the line it starts on."""
    # The csv module refuses cells over 128 kB, and a run's result may be a long list.
    csv.field_size_limit(2**31 - 1)
    exhausted = False

    def lines() -> Iterator[str]:
        nonlocal exhausted
        yield from map(re.Match.group, _LINE.finditer(text))
        exhausted = True

    reader = csv.reader(lines(), delimiter=separator, skipinitialspace=True)
    line = 1
    for cells in reader:
        # The reader looks past the last line only while it is inside quotes. Its strict mode
        # would say so too, but also refuses a stray space after a closing quote.
        if exhausted:
            raise InputError(
                f"{source}, line {line}: a quote opens here and never closes. The file may be "
                "cut off: get it again, or close the quote."
            )
        if cells and (cells[0].strip() or "".join(cells).strip()):
            yield line, cells
        line = reader.line_num + 1


def _sample(text: str, separator: str) -> list[Row]:
    rows = []
    try:
        for line, cells in islice(_records(text, "", separator), SAMPLE_ROWS):
            # After an apostrophe, spaces belong to the text.
            rows.append((line, [cell if cell[:1] == "'" else cell.strip() for cell in cells]))
    except InputError:
        pass  # A wrong separator can leave a quote open. With the right one, `body` reports it.
    return rows


def _regularity(rows: list[Row]) -> tuple[float, int]:
    """The share of rows that have the commonest width of two cells or more, and that width."""
    widths = Counter(len(cells) for _, cells in rows if len(cells) > 1)
    return max(((count / len(rows), width) for width, count in widths.items()), default=(0, 0))


def header_row(rows: list[Row], source: str) -> Row:
    """Skips titles, which fill few of the table's columns."""
    if not rows:
        raise InputError(f"{source}: there is no table in it. It needs a header row, then rows.")
    filled = [sum(map(bool, cells)) for _, cells in rows]
    usual = sorted(filled)[len(filled) // 2]
    at = next(at for at, count in enumerate(filled) if count > usual / 2)
    # In a narrow table a title can be nearly as wide as the header under it.
    while (
        at + 1 < len(rows)
        and filled[at + 1] > filled[at]
        and (rows[at][1][0] or not rows[at][1][-1])
        and not any(_NUMERIC.fullmatch(cell) for cell in rows[at + 1][1])
    ):
        at += 1
    return rows[at]
