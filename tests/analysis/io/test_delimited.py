import csv
import gzip

import pytest
from hypothesis import given
from hypothesis import strategies as st

from analysis import InputError, analyze, read_file, read_rows, read_table, write_rows
from analysis.io.text import decode


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "utf-32", "cp1252"])
@pytest.mark.parametrize("newline", ["\n", "\r\n", "\r"])
def test_text_is_the_same_however_it_was_saved(encoding, newline):
    text = "name: café €\nseed: 0\n"
    assert decode(text.replace("\n", newline).encode(encoding), "f") == text


@given(st.text("a1,;\t\n×é€±−\u00a0\u200bᴸ模", max_size=30))
def test_utf_8_is_never_taken_for_another_encoding_however_little_it_looks_like_prose(text):
    assert decode(text.encode(), "f") == text


@pytest.mark.parametrize(
    ("content", "note"),
    [
        ("сеть".encode("cp1251"), 'was read as Windows-1252. If text such as "ñåòü" looks wrong'),
        ("réseau,2\n".encode() + "réseau".encode("cp1252"), 'such as "rÃ©seau" looks wrong'),
    ],
)
def test_garbled_text_is_never_silent(tmp_path, caplog, content, note):
    (path := tmp_path / "runs.csv").write_bytes(b"arch,loss\n" + content + b",1\n")
    assert note in analyze(read_table(path)).notes[0]
    decode(content, str(path))
    assert note in caplog.text


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (bytes(range(256)), "f.*this is not text"),
        ("abc".encode("utf-16")[:-1], "damaged"),
        ("a,b\n".encode("utf-16-le"), "Save it again as UTF-8"),
        (gzip.compress(b"a,b", mtime=0), "gzip archive"),
        (b"PK\x03\x04", "spreadsheet"),
        (b"name,loss\nfirst,1\0\n", "line 2: there is a NUL"),
    ],
)
def test_what_is_not_text_is_refused(content, message):
    with pytest.raises(InputError, match=message):
        decode(content, "f")


@pytest.mark.parametrize(
    ("text", "lines"),
    [
        ("Arg,Arg.Pos\n0,a b\n1,c\n", [2, 3]),
        ("x\tARG.POS \t arg\n\ta b \t 0\n9\tc\t1", [2, 3]),
        ("Corpus, v1\n\nArg;Arg.Pos;\n0;a b;\n;;\n1;c;\n", [4, 6]),
        ('sep=|\n"Arg"|"Arg.Pos"\n"0"| "a b" \n1|c\n', [3, 4]),
        ("Arg,Arg.Pos\n0,a b\nArg,Arg.Pos\n1,c\n", [2, 4]),
        ('Arg,Arg.Pos,x\n0,a b,"two\nlines"\n1,c,\n', [2, 4]),
    ],
)
def test_rows_come_with_their_lines_in_the_order_of_columns_asked(text, lines):
    rows = read_rows(text.encode(), "f", ["Arg", "Arg.Pos"])
    assert rows == [(lines[0], ("0", "a b")), (lines[1], ("1", "c"))]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", "f: there is no table"),
        ("arch,los\nOC,1\n", r"f, line 1: .*no column `loss`\. Did you mean `los`\?"),
        ("arch,loss,loss\nOC,1,2\n", "`loss` twice"),
        ("arch,loss,seed\nOC,1,0\nFA,2", "f, line 3: .*cut off"),
        ("arch,loss\nOC,1\nFA,2,5\n", "f, line 3: .*3 against 2"),
        ('arch,loss\nOC,"1\nFA,2\n', "f, line 2: a quote opens here and never closes"),
    ],
)
def test_a_broken_table_names_the_line(text, message):
    with pytest.raises(InputError, match=message):
        read_rows(text.encode(), "f", ["arch", "loss"])


CELLS = st.text("'\"=-+@,;|1\t\n é", min_size=1) | st.sampled_from(["'1", "'NA", "l'eau"])


@given(st.lists(st.tuples(CELLS, CELLS), max_size=4), st.sampled_from([".csv", ".tsv"]))
def test_written_rows_read_back_and_hold_no_formula(folder, rows, suffix):
    path = folder / f"rows{suffix}"
    write_rows(path, [("first", "second"), *rows])
    assert [cells for _, cells in read_rows(read_file(path), "f", ["first", "second"])] == rows
    with path.open(encoding="utf-8", newline="") as file:
        cells = list(csv.reader(file, delimiter="\t" if suffix == ".tsv" else ","))
    assert cells[0] == ["first", "second"]
    assert not any(cell.startswith(tuple("=+-@")) for row in cells for cell in row)
