import gzip
import json

import numpy as np
import openpyxl
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from analysis import InputError, analyze, read_table

RUNS = [
    {"config": {"arch": arch, "opt": {"lr": 0.1}}, "metrics": {"loss": loss}, "sizes": [8, 4]}
    for arch, loss in [("FA", 5), ("FA", 7), ("OC", 1), ("OC", 3)]
]
LINES = "".join(json.dumps(run) + "\n" for run in RUNS)


def saved(folder, name, text):
    content = text.encode()
    (folder / name).write_bytes(gzip.compress(content) if name.endswith(".gz") else content)
    return folder / name


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("runs.jsonl", LINES),
        ("runs.jsonl.gz", LINES),
        ("runs.log", "\n" + LINES.replace("\n", "\r\n\r\n")),
        ("runs.json", json.dumps(RUNS, indent=2)),
        ("runs.json", json.dumps({"version": 1, "runs": RUNS})),
        ("runs.csv.gz", "arch,config.opt.lr,loss\nFA,.1,5\nFA,.1,7\nOC,.1,1\nOC,.1,3\n"),
    ],
)
def test_json_and_gzip_give_the_same_effect(tmp_path, name, text):
    runs = read_table(saved(tmp_path, name, text))
    assert runs["config.opt.lr"].tolist() == [0.1] * 4
    effects = analyze(runs, {"compare": "arch", "outcomes": ["loss"]}).effects
    assert effects[["estimate", "se"]].iloc[0].tolist() == pytest.approx([-4, 2])


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (LINES[:-9], "line 4: this is not valid JSON"),
        (LINES + "3\n", "line 5: a run must be an object"),
        ("[]", "no run in it"),
        ('{"loss": {"0": 1, "1": 2}}', 'orient="records"'),
        ('{"analysis": {"compare": "arch"}}', "--spec"),
        ('[{"a.b": 1, "a": {"b": 2}}]', "two keys give the column `a.b`"),
        ("[" * 10**5, "nested too deeply"),
        (json.dumps([{f"k{at}": 1} for at in range(8000)]), "over 50 million cells"),
    ],
    ids=range(8),
)
def test_json_that_is_no_table_is_refused(tmp_path, text, message):
    with pytest.raises(InputError, match=message):
        read_table(saved(tmp_path, "runs.json", text))


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (gzip.compress(LINES.encode())[:-9], "cut off or damaged"),
        (gzip.compress(b"1" * 10**7) * 51, "over 500 MB"),
        (gzip.compress(b"1\n" * 6 * 10**6), "over 5 million rows"),
    ],
    ids=range(3),
)
def test_a_gzip_file_that_is_damaged_or_unpacks_to_too_much_is_refused(tmp_path, content, message):
    (tmp_path / "runs.gz").write_bytes(content)
    with pytest.raises(InputError, match=message):
        read_table(tmp_path / "runs.gz")


def one_long_text():
    return pa.DictionaryArray.from_arrays(np.zeros(1000, np.int32), ["x" * 10**6])


@pytest.mark.parametrize(
    ("column", "message"),
    [
        (lambda: np.zeros(6 * 10**6, np.int8), "over 5 million rows"),
        (one_long_text, "over 500 MB"),
        (lambda: pa.ListArray.from_arrays([0, 1000], one_long_text()), "over 500 MB"),
    ],
)
def test_a_small_parquet_file_with_a_huge_table_is_refused(tmp_path, column, message):
    pq.write_table(pa.table({"a": column()}), tmp_path / "runs.parquet", store_schema=False)
    with pytest.raises(InputError, match=message):
        read_table(tmp_path / "runs.parquet")


@pytest.mark.parametrize("last", [1, "=1+1"])
def test_a_small_workbook_with_a_huge_sheet_is_refused(tmp_path, last):
    book = openpyxl.Workbook()
    book.active["A1"], book.active["XFD9000"] = "loss", last
    book.save(tmp_path / "runs.xlsx")
    with pytest.raises(InputError, match="over 50 million cells"):
        read_table(tmp_path / "runs.xlsx")
