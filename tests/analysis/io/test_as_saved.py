"""Any table gives the same values in whichever way a person or a program saves it."""

import csv
import io
import math

import openpyxl
import pytest
from hypothesis import given
from hypothesis import strategies as st

from analysis import InputError, read_table

HEADER = ["modèle", "val/loss (nats)", "steps"]
ROW = st.tuples(
    st.sampled_from(["FA", "OC", "très grand", 'a "b"', "x,y", "x;y", "two\nlines"]),
    st.floats(-1e9, 1e9) | st.none(),
    st.integers(-(10**12), 10**12),
)
# The first rows show the decimal mark, and are as full as a header.
TABLES = st.lists(ROW, max_size=8).map(lambda rows: [("FA", 0.5, 7), ("OC", -2.25, 1200), *rows])
STYLES = st.fixed_dictionaries(
    {
        "separator": st.sampled_from(",;\t|"),
        "mark": st.sampled_from(".,"),
        "thousands": st.booleans(),
        "missing": st.sampled_from(["", "NA", "nan", "NaN", "N/A", "null", "None", "-", "#N/A"]),
        "line_end": st.sampled_from(["\n", "\r\n", "\r"]),
        "quoting": st.sampled_from([csv.QUOTE_MINIMAL, csv.QUOTE_ALL]),
        "padding": st.sampled_from(["{}", " {}", "{}  "]),
        "above": st.sampled_from([[], [[]], [["My runs"], []], [["My runs", "", ""]]]),
        "below": st.sampled_from([[], [[]], [["", "", ""]]]),
    }
)
ENCODINGS = st.sampled_from(["utf-8", "utf-8-sig", "utf-16", "cp1252"])
SUFFIXES = st.sampled_from([".xlsx", ".parquet"])


def written(rows, separator, mark, thousands, missing, line_end, quoting, padding, above, below):
    def cell(value):
        if value is None or isinstance(value, str):
            return padding.format(value or missing)
        number = f"{value:,}" if thousands else repr(value)
        return padding.format(number.translate({46: ",", 44: "."}) if mark == "," else number)

    text = io.StringIO()
    writer = csv.writer(text, delimiter=separator, quoting=quoting)
    writer.writerows([*above, *([cell(value) for value in row] for row in rows), *below])
    return text.getvalue().replace("\r\n", line_end)


def values(table):
    assert table.columns.tolist() == HEADER
    return [(a, None if math.isnan(b) else b, c) for a, b, c in table.to_numpy(dtype=object)]


@given(TABLES, STYLES, ENCODINGS)
def test_text_gives_the_values_that_were_saved(read, rows, style, encoding):
    assert values(read(written([HEADER, *rows], **style), encoding)) == rows


@given(TABLES, st.integers(0, 3), st.integers(0, 2))
def test_a_sheet_gives_the_values_wherever_its_table_starts(folder, rows, top, left):
    rows = [(a, b and float(f"{b:.15g}"), c) for a, b, c in rows]  # a spreadsheet's precision
    book = openpyxl.Workbook()
    for row in [*[["My runs"], [], []][:top], *([None] * left + list(r) for r in [HEADER, *rows])]:
        book.active.append(row)
    book.save(folder / "runs.xlsx")
    assert values(read_table(folder / "runs.xlsx")) == rows


@given(st.text("ab1,.;\t\"'\n\r -e%", max_size=40) | st.binary(max_size=20).map(bytes.hex))
def test_any_text_is_a_table_or_is_refused_by_name(read, text):
    try:
        table = read(text)
    except InputError as error:
        assert "runs.csv" in str(error)  # noqa: PT017
    else:
        assert len(table) <= len(text.splitlines())


@pytest.fixture(scope="module")
def binary_files(folder, read):
    table = read("arch,loss\nFA,1\nOC,2\n")
    table.to_excel(folder / "whole.xlsx")
    table.to_parquet(folder / "whole.parquet")
    return {path.suffix: path.read_bytes() for path in folder.glob("whole.*")}


@given(SUFFIXES, st.floats(0.01, 0.99))
def test_a_binary_file_that_is_cut_anywhere_is_refused(folder, binary_files, suffix, share):
    content, path = binary_files[suffix], folder / f"cut{suffix}"
    path.write_bytes(content[: int(share * len(content))])
    with pytest.raises(InputError, match="cut off or damaged"):
        read_table(path)


@given(SUFFIXES, st.floats(0.01, 0.99), st.binary(min_size=1, max_size=3))
def test_a_damaged_binary_file_is_read_or_refused_by_name(folder, binary_files, suffix, share, new):
    content, path = binary_files[suffix], folder / f"damaged{suffix}"
    at = int(share * len(content))
    path.write_bytes(content[:at] + new + content[at + len(new) :])
    try:
        table = read_table(path)
    except InputError as error:
        assert path.name in str(error)  # noqa: PT017
    else:
        assert len(table) <= 2
