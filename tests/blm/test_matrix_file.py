import csv
import io
import subprocess
import sys
from collections import Counter
from dataclasses import replace

import pytest

from blm.generation.variants import make_variant
from blm.matrices import Matrix, distinct_sentences
from blm.matrix_file import read_matrices, read_released, write_matrices
from blm.released import BLM_AGR
from sweep.study import InputError

CONTEXT = tuple(f"L'élève n° {n}, à Noël" for n in range(1, 8))
MATRIX = Matrix(CONTEXT, ("un", "deux", "trois"), ("short", "ok", "long"), correct=1)
ROW = {
    "ID": "0",
    **{f"Sent_{n}": text for n, text in enumerate(CONTEXT, 1)},
    "Answer_1": "un",
    "Answer_2": "deux",
    "Answer_3": "trois",
    "Answer_value_1": "False",
    "Answer_value_2": "True",
    "Answer_value_3": "False",
    "Answer_label_1": "short",
    "Answer_label_2": "ok",
    "Answer_label_3": "long",
}


@pytest.fixture
def saved(tmp_path):
    def save(*rows, header=None, separator=",", encoding="utf-8"):
        text = io.StringIO()
        lines = [header or rows[0], *(row.values() for row in rows)]
        csv.writer(text, delimiter=separator).writerows(lines)
        (tmp_path / "m.csv").write_bytes(text.getvalue().encode(encoding))
        return tmp_path / "m.csv"

    return save


@pytest.mark.parametrize("separator", [",", ";", "\t", "|"])
@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "cp1252"])
def test_any_usual_separator_and_encoding(saved, separator, encoding):
    assert read_matrices(saved(ROW, separator=separator, encoding=encoding)) == [MATRIX]


def test_columns_come_in_any_order_and_case_among_others(saved):
    row = {"": "0", "Answer_template_9": "x"} | {name.upper(): ROW[name] for name in reversed(ROW)}
    assert read_matrices(saved(row)) == [MATRIX]
    assert read_matrices(saved(dict(reversed(row.items())))) == [MATRIX]


@pytest.mark.parametrize("header", [range(17), range(1, 18), ["", *range(16)]])
def test_a_numbered_header_means_the_released_order(saved, header):
    assert read_matrices(saved(ROW, header=header)) == [MATRIX]


def test_numbered_columns_are_taken_by_their_numbers(saved):
    numbered = dict(enumerate(ROW.values()))
    assert read_matrices(saved(dict(reversed(numbered.items())))) == [MATRIX]
    del numbered[3]
    with pytest.raises(InputError, match="line 1: the header has no column `3`"):
        read_matrices(saved(numbered))
    with pytest.raises(InputError, match="line 2: Sent_1 is '0'"):
        read_matrices(saved(numbered, header=range(16)))


def test_apostrophes_accents_and_spaces_get_one_spelling(saved):
    assert read_matrices(saved(ROW | {"Sent_1": " L’e\u0301lève  n°\u00a01, à Noël"})) == [MATRIX]


@pytest.mark.parametrize(("yes", "no"), [("TRUE", "FALSE"), ("VRAI", "FAUX"), ("1", "0")])
def test_values_as_spreadsheets_save_them(saved, yes, no):
    values = {"Answer_value_1": no, "Answer_value_2": yes, "Answer_value_3": no}
    assert read_matrices(saved(ROW | values)) == [MATRIX]


@pytest.mark.parametrize(
    ("change", "problem"),
    [
        ({"Answer_value_2": "False"}, "this row has no correct answer"),
        ({"Answer_value_3": "True"}, "this row has 2 correct answers"),
        ({"Answer_value_1": "maybe"}, "Answer_value_1 is 'maybe'"),
        ({"Sent_4": " "}, "Sent_4 is empty"),
        ({"Answer_3": ""}, "Answer_3 is empty"),
        ({"Answer_label_1": ""}, "Answer_label_1 is empty"),
    ],
)
def test_a_bad_row_is_refused_with_its_file_and_line(saved, change, problem):
    with pytest.raises(InputError, match=f"m.csv, line 3: {problem}"):
        read_matrices(saved(ROW, ROW | change))


@pytest.mark.parametrize("column", [name for name in ROW if name not in ("ID", "Sent_7")])
def test_a_missing_column_is_named(saved, column):
    with pytest.raises(InputError, match=f"m.csv, line 1: the header has no column `{column}`"):
        read_matrices(saved({name: text for name, text in ROW.items() if name != column}))


@pytest.mark.parametrize("column", ["Sent_0", "Answer_0"])
def test_a_sentence_beyond_the_numbering_is_not_dropped_silently(saved, column):
    with pytest.raises(InputError, match=f"the header has `{column}`"):
        read_matrices(saved(ROW | {column: "deux"}))


def test_a_context_that_ends_in_its_answer_is_reported(saved, capsys):
    read_matrices(saved(ROW | {"Sent_8": "deux"}))
    assert "sent_8 is the correct answer in every row" in capsys.readouterr().err.lower()


def test_a_header_alone_is_refused(saved):
    with pytest.raises(InputError, match="no rows"):
        read_matrices(saved(header=ROW))


def test_a_wrong_answer_that_equals_the_right_one_is_reported(saved, capsys):
    matrices = read_matrices(saved(ROW | {"Answer_3": "un"}, ROW | {"Answer_3": "deux"}))
    assert "m.csv, line 3: a wrong answer has the same text" in capsys.readouterr().err
    assert [matrix.ambiguous for matrix in matrices] == [False, True]


@pytest.mark.parametrize(
    ("change", "warning"),
    [
        ({"Answer_label_1": "SHORT"}, "the label `SHORT` and `short` on line 2 count as two"),
        ({"Clause": "main."}, "the clause `main.` and `main` on line 2 count as two"),
        ({"Item": "\uff11"}, "the item `\uff11` and `1` on line 2 count as two"),
        ({"Answer_label_2": "OK", "Item": "short"}, None),
    ],
)
def test_a_name_in_two_spellings_is_reported(saved, capsys, change, warning):
    row = ROW | {"Clause": "main", "Item": "1"}
    read_matrices(saved(row, row | change))
    printed = capsys.readouterr().err
    assert f"m.csv, line 3: {warning}" in printed if warning else not printed


def test_a_sentence_is_not_written_as_a_formula(tmp_path):
    matrix = replace(MATRIX, answers=("=1+1", "- Oui, dit-il.", "'=trois"))
    write_matrices([matrix], tmp_path / "m.csv")
    assert ",'=1+1," in (tmp_path / "m.csv").read_text("utf-8")
    assert read_matrices(tmp_path / "m.csv") == [matrix]


def test_what_is_written_reads_back_even_with_unequal_numbers_of_answers(french, tmp_path):
    matrices = [*french[:30], replace(MATRIX, item="x", substitution="first=y")]
    write_matrices(matrices, tmp_path / "m.csv")
    assert read_matrices(tmp_path / "m.csv") == matrices


def test_a_tsv_file_gets_tabs(tmp_path):
    write_matrices([MATRIX], tmp_path / "m.tsv")
    assert (tmp_path / "m.tsv").read_text("utf-8").startswith("ID\tSent_1\t")


def test_without_a_column_items_are_told_by_shared_sentences(french, tmp_path):
    def items(matrices):
        bare = [replace(m, item=None) for m in matrices]
        write_matrices(bare, tmp_path / "m.csv")
        return [matrix.item for matrix in read_matrices(tmp_path / "m.csv")]

    main = [matrix for matrix in french if matrix.clause == "main"]
    pairs = set(zip(items(main), (matrix.item for matrix in main), strict=True))
    assert len(pairs) == len(dict(pairs)) == 40
    assert set(items(make_variant(french, "varied", 0))) == {None}


def test_a_released_file_is_known_however_it_was_saved(released, saved):
    with BLM_AGR.files[2].path.open(encoding="utf-8", newline="") as file:
        copy = saved(*csv.DictReader(file), header=range(26), separator=";", encoding="cp1252")
    assert read_matrices(copy) == released[-768:]


def test_the_release_has_its_known_size(released):
    assert Counter(m.clause for m in released) == {"main": 768, "completive": 768, "relative": 768}
    assert Counter(m.item for m in released) == {str(item): 72 for item in range(32)}
    assert len({matrix.sequence for matrix in released}) == 24
    assert len(distinct_sentences(released)) == 4352


def test_a_missing_release_says_how_to_fetch_it(tmp_path, monkeypatch):
    monkeypatch.setenv("SWEEP_DATA", str(tmp_path))
    with pytest.raises(InputError, match="sweep data fetch blm-agr"):
        read_released()


def test_what_every_command_imports_stays_light():
    check = (
        "import sys, blm.cli, blm.released; "
        "print(*{'numpy', 'pydantic', 'torch', 'yaml'} & set(sys.modules), end='')"
    )
    assert subprocess.check_output([sys.executable, "-c", check], text=True) == ""
