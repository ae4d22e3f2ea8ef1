import csv
import math
import os

import numpy as np
import pandas as pd
import pytest
from hypothesis import example, given
from hypothesis import strategies as st

from analysis import InputError, analyze, read_table, write_table

FORMATS = pytest.mark.parametrize("suffix", [".csv", ".parquet"])


def round_trip(folder, table, suffix=".csv"):
    write_table(table, folder / f"runs{suffix}")
    return read_table(folder / f"runs{suffix}")


@FORMATS
def test_a_run_table_reads_back_with_its_types(folder, suffix):
    table = pd.DataFrame(
        {
            "trial": ["1234567890123456", "12e45678", "0000000000000012"],
            "seed": pd.array([2**62 + 1, None, -3], dtype="Int64"),
            "tied": pd.array([True, None, False], dtype="boolean"),
            "loss": [0.1 + 0.2, math.nan, -math.inf],
            "whole": [1.0, 2.0, 3.0],
            "arm": ["no", "NA", "None"],
            "version": ["1.1", "1.10", None],
            "=odd, name ": ['a "b",\nc', " padded ", "'=x"],
        }
    )
    pd.testing.assert_frame_equal(round_trip(folder, table, suffix), table, check_exact=True)


@FORMATS
def test_a_named_index_is_written(folder, four_runs, suffix):
    pd.testing.assert_frame_equal(
        round_trip(folder, four_runs.set_index("arch"), suffix), four_runs
    )


MIXED = ["None", 1, 2.5, True, [64, 32], {"a": [1, None]}, 2**70, "-x"]


@FORMATS
def test_mixed_and_nested_values_give_the_same_arms(folder, suffix):
    table = pd.DataFrame({"arm": [*MIXED, None] * 2, "loss": np.arange(18.0) ** 2})
    result = analyze(round_trip(folder, table, suffix), {"compare": "arm", "outcomes": ["loss"]})
    names = ["None", "1", "2.5", "True", "[64, 32]", '{"a": [1, null]}', str(2**70), "-x"]
    found = {arm: values.tolist() for arm, values in result.samples["loss"].items()}
    assert found == {name: [at**2, (at + 9) ** 2] for at, name in enumerate(names)}


def test_parquet_gives_mixed_values_back_whole(folder):
    back = round_trip(folder, pd.DataFrame({"arm": MIXED}), ".parquet")
    assert list(map(repr, back.arm)) == list(map(repr, MIXED))


SCALARS = st.booleans() | st.integers() | st.floats(allow_nan=False) | st.text("a1'=é ", max_size=4)
VALUES = (
    SCALARS | st.none() | st.lists(SCALARS, max_size=2) | st.dictionaries(st.just("k"), SCALARS)
)


@given(st.lists(VALUES, max_size=5))
def test_parquet_gives_back_whatever_a_study_returned(folder, values):
    table = pd.DataFrame({"x": pd.Series([*values, 1, "one"], dtype=object)})
    back = round_trip(folder, table, ".parquet").x.tolist()
    assert list(map(repr, back)) == list(map(repr, [*values, 1, "one"]))


@given(st.lists(st.floats(), min_size=1, max_size=6))
@example([1.234, 12.345])
def test_floats_read_back_exactly(folder, values):
    table = pd.DataFrame({"draw": 0, "x": values})
    np.testing.assert_array_equal(round_trip(folder, table).x, values)


TRICKY = st.sampled_from(["NA", "true", "1,5", "'1", "'NA", "'", "(1)", "sum", "inf", "x", "```"])


@given(st.lists(TRICKY | st.text("'\"=-+@,;|.1e\t\n é", min_size=1), min_size=1, max_size=6))
@example([";1\n1;", "\n;1"])
def test_text_reads_back_unchanged(folder, values):
    table = pd.DataFrame({"draw": range(len(values)), "x": values})
    assert round_trip(folder, table).x.tolist() == values


def test_text_is_no_formula_in_a_spreadsheet_and_numbers_stay_numbers(folder):
    write_table(pd.DataFrame({"@x": ["=1+1", "+a", "-a", "@a"], "y": -1.5}), folder / "runs.csv")
    with (folder / "runs.csv").open(newline="") as file:
        text, numbers = zip(*csv.reader(file), strict=True)
    assert text == ("'@x", "'=1+1", "'+a", "'-a", "'@a")
    assert numbers[1:] == ("-1.5",) * 4


@pytest.mark.parametrize(
    "text",
    [
        "\ufeffarch,loss,steps\r\nFA,-0.5,1200\r\nOC,1.25,30\r\n",
        "arch;loss;steps\nFA;-0,5;1.200\nOC;1,25;30\n",
        "arch;loss;steps\nFA;−0,5;1\xa0200\nOC;1,25;30\n",
        'arch,loss,steps\nFA,"-0,5",1200\nOC,"1,25",30\n',
        'arch,loss,steps\nFA,(0.5),"1,200"\nOC,125%,\uff13\uff10\n',
        " arch \t loss\tsteps\n FA \t-5E-1\t1200.0\n\t\t\nOC\t+1.25\t30\n",
        "My runs\nExported,2024-01-05\n\narch,loss,steps\nFA,-.5,1200\nOC,1.25,30",
        "My runs;;;\n;Results;;\narch;loss;steps;\nFA;-0.5;1200;\nOC;1.25;30;\n",
        "arch,loss,steps\n,nats,(count)\nFA,-0.5,1200\nOC,1.25,30\n",
        "| arch | loss | steps |\n|:--|--:|---|\n| FA | -0.5 | 1200 |\n| OC | 1.25 | 30 |\n",
        "```csv\narch,loss,steps\nFA,-0.5,1200\nOC,1.25,30\n```\n",
    ],
)
def test_a_table_is_the_same_however_it_was_saved(read, text):
    expected = {"arch": ["FA", "OC"], "loss": [-0.5, 1.25], "steps": [1200, 30]}
    assert read(text).to_dict("list") == expected


def test_words_for_missing_count_only_among_numbers(read):
    table = read("arm,loss\nNA,NA\nnull,#DIV/0!\nnone,2\n")
    assert table.arm.tolist() == ["NA", "null", "none"]
    assert table.loss.isna().tolist() == [True, True, False]


def test_a_stray_word_leaves_the_other_numbers_readable(read):
    assert read("a;loss\nx;1,5\nx;oops\nx;2,5\n").loss.tolist() == [1.5, "oops", 2.5]


def test_a_list_of_sizes_is_no_decimal_comma(read):
    table = read('sizes,loss\n"64,32",0.5\n"64,320",3.927\n')
    assert table.to_dict("list") == {"sizes": ["64,32", "64,320"], "loss": [0.5, 3.927]}


def test_a_list_of_devices_does_not_make_points_thousands_marks(read):
    assert read('gpus,loss\n"0,1",1.250\n"2,3",3.927\n').loss.tolist() == [1.25, 3.927]


def test_notes_beside_the_table_are_a_column_but_a_split_cell_is_refused(read):
    assert read("arch,loss,\nFA,1,rerun\nOC,2,\n")["loss"].tolist() == [1, 2]
    with pytest.raises(InputError, match="line 3"):
        read("arch,loss,\nFA,1,\nOC,2,5,\nOC,3,\n")


def test_a_separator_inside_every_row_does_not_win(read):
    assert read("draw,a|b,loss\n0,x|y,1\n").columns.tolist() == ["draw", "a|b", "loss"]


def test_a_total_is_skipped_only_if_it_adds_up(read):
    text = "pooling,loss\nmax,1\nmax,2\nmean,3\nsum,4.5\n"
    assert read(text + "Total,10.5\n").loss.tolist() == [1, 2, 3, 4.5]
    assert read(text + "sum,7\n").loss.tolist() == [1, 2, 3, 4.5, 7]


def test_an_index_saved_by_pandas_becomes_a_column(folder, read, four_runs):
    assert read(four_runs.to_csv()).columns.tolist() == ["column 1", "arch", "loss"]
    four_runs.set_index("arch").to_parquet(folder / "runs.parquet")
    pd.testing.assert_frame_equal(read_table(folder / "runs.parquet"), four_runs)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("a\tsteps\nx\t7\nx\t1,234\n", "line 3: `1,234` in `steps` could have a decimal mark"),
        ("a,loss,loss\nx,1,2\n", "line 1: the header has `loss` twice"),
    ],
)
def test_an_ambiguous_table_is_refused(read, text, message):
    with pytest.raises(InputError, match=message):
        read(text)


def test_a_missing_cut_off_or_oversized_file_is_refused(tmp_path, four_runs):
    path = tmp_path / "runs.parquet"
    with pytest.raises(InputError, match=r"runs\.parquet: cannot be read"):
        read_table(path)
    path.write_bytes(four_runs.to_parquet()[:-20])
    with pytest.raises(InputError, match="cut off or damaged"):
        read_table(path)
    with path.open("wb") as file:
        file.truncate(500 * 10**6 + 1)
    with pytest.raises(InputError, match="at most 500 MB"):
        read_table(path)


def test_a_link_or_a_pipe_is_written_through(tmp_path, four_runs):
    (tmp_path / "link.csv").symlink_to("runs.csv")
    write_table(four_runs, tmp_path / "link.csv")
    os.mkfifo(tmp_path / "pipe.csv")
    with os.fdopen(os.open(tmp_path / "pipe.csv", os.O_RDONLY | os.O_NONBLOCK), "rb") as pipe:
        write_table(four_runs, tmp_path / "pipe.csv")
        assert pipe.read() == (tmp_path / "runs.csv").read_bytes() != b""


@pytest.mark.parametrize(
    ("name", "message"),
    [
        ("runs.xlsx", r"\.csv or \.parquet"),
        ("file/runs.csv", "a file is where its folder should be"),
        ("folder.csv", "cannot be written"),
    ],
)
def test_a_bad_destination_is_refused_and_leaves_nothing(tmp_path, four_runs, name, message):
    (tmp_path / "file").touch()
    (tmp_path / "folder.csv").mkdir()
    with pytest.raises(InputError, match=message):
        write_table(four_runs, tmp_path / name)
    assert sorted(path.name for path in tmp_path.iterdir()) == ["file", "folder.csv"]
