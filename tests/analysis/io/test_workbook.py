import openpyxl
import pandas as pd
import pytest

from analysis import InputError, read_table
from analysis.io.tables import read_table_file

RUNS = [["arch", "loss"], ["FA", 5], ["FA", 7], ["OC", 1], ["OC", 3]]
COSTS = [["item", "euros"], *(["GPU", price] for price in range(4))]


def workbook(folder, merge=None, **sheets):
    book = openpyxl.Workbook()
    for title, rows in sheets.items():
        sheet = book.create_sheet(title)
        for row in rows:
            sheet.append(row)
    if merge:
        sheet.merge_cells(merge)
    book.save(folder / "runs.xlsx")
    return folder / "runs.xlsx"


def test_a_sheet_of_notes_is_passed_over(folder, four_runs):
    path = workbook(folder, Notes=[["Read me first"]], Runs=RUNS)
    assert read_table(path).to_dict("list") == four_runs.to_dict("list")


def test_of_two_tables_the_name_or_the_wanted_columns_choose(folder):
    path = workbook(folder, Costs=COSTS, Runs=RUNS)
    assert read_table_file(path, ["loss"]).runs.columns.tolist() == RUNS[0]
    assert read_table(f"{path}#Costs").columns.tolist() == COSTS[0]
    with pytest.raises(InputError, match=r"`Costs` or `Runs`\. Name one"):
        read_table(path)
    with pytest.raises(InputError, match=r"Did you mean `Runs`\?"):
        read_table(f"{path}#runz")


def test_a_cell_merged_downwards_holds_for_each_of_its_rows(folder):
    path = workbook(folder, merge="A2:A3", Runs=RUNS)
    assert read_table(path)["arch"].tolist() == ["FA", "FA", "OC", "OC"]


def test_text_that_pandas_saved_as_a_formula_reads_back(folder):
    table = pd.DataFrame({"note": ["=1+1", "plain"], "tied": [True, False], "loss": [0.1, 1e-9]})
    table.to_excel(folder / "runs.xlsx", index=False)
    assert read_table(folder / "runs.xlsx").to_dict("list") == table.to_dict("list")


def test_points_in_text_beside_decimal_commas_are_not_taken_on_trust(folder):
    rows = [["lr", "loss", "steps"], [0.1, "0,5", "1.200"], [0.2, "0,25", "25.653"]]
    with pytest.raises(InputError, match=r"`1\.200` in `steps` could have a decimal mark"):
        read_table(workbook(folder, Runs=rows))


def test_rows_keep_the_numbers_that_the_spreadsheet_shows(folder):
    path = workbook(folder, Runs=[["My runs"], [], *RUNS[:3], [], *RUNS[3:]])
    assert read_table_file(path).lines == [4, 5, 7, 8]
