import pandas as pd
import pytest

from analysis import analyze

SPEC = {"compare": "arch", "outcomes": ["loss"]}


@pytest.fixture
def seeded(four_runs):
    return four_runs.assign(seed=[0, 1, 0, 1])[["arch", "seed", "loss"]]


@pytest.mark.parametrize("column", ["seed", "Fold", "run"])
def test_a_row_of_means_is_left_out_and_listed(seeded, column):
    added = pd.DataFrame({"arch": ["FA", "OC"], "seed": ["Mean", "std."], "loss": [6, 1.4]})
    runs = pd.concat([seeded, added]).rename(columns={"seed": column})
    result = analyze(runs, SPEC, {"run": []})
    assert result.effects[["n", "estimate", "lost"]].to_numpy().tolist() == [
        [4, pytest.approx(-4), 0]
    ]
    assert result.excluded.reason.tolist() == ["a summary of other runs"] * 2


def test_a_failed_run_is_left_out_however_rare_the_word(runs):
    runs = runs.drop(columns="status").assign(state=["passed"] * 39 + ["failed"])
    assert len(analyze(runs, SPEC).kept) == 39
    assert analyze(runs.replace({"passed": "good"}), SPEC).kept.empty  # with a note on `good`


def test_a_status_without_a_known_word_gets_a_note(four_runs):
    notes = analyze(four_runs.assign(status=[0, 0, 0, 137]), SPEC).notes
    assert any("although `status` is 0 and 137" in note for note in notes)


def test_rounded_rows_that_repeat_with_their_seed_get_a_warning(seeded):
    warnings = analyze(pd.concat([seeded, seeded]), SPEC).warnings
    assert any(warning.startswith("The table repeats 4 rows") for warning in warnings)
