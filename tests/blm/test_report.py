"""The report's sections, from invented runs whose numbers can be checked by eye."""

import json
from itertools import product

import numpy as np
import pandas as pd
import pytest
from matplotlib.text import Text

from blm.report import beside_baselines, by_clause, conditions_of, figure_6, figure_7, heat_maps
from blm.report.rates import by_rule, error_types
from blm.study import report

ERRORS = {"error_agreement_error": 0.5, "error_N1_alter": 0.25, "error_N2_alter": 0.25}
ACCURACY = {(1, 2): 0.6, (1, 5): 0.8, (16, 2): 0.9, (16, 5): 0.3}


@pytest.fixture
def runs():
    rows = []
    for draw, answers, (beta, z) in product((0, 1), ("released", "balanced"), ACCURACY):
        accuracy = ACCURACY[beta, z] + 0.02 * draw - 0.2 * (answers == "balanced")
        rows.append(
            {"trial": f"{answers}-{beta}-{z}-{draw}", "draw": draw, "lr": 0.1 + draw}
            | {"answers": answers, "beta": beta, "z": z, "accuracy": accuracy}
            | {"validation_accuracy": 0.5 + 0.1 * draw + 0.2 * ((beta, z) == (1, 5))}
            | {"accuracy_relative": accuracy + 0.1, "accuracy_main": accuracy - 0.1}
            | {"chance": 1 / 6, "blind_edit_distance": 1 if answers == "released" else 1 / 6}
            | {"error_agreement_error": 1 - accuracy}
            | {f"kl_{unit}": unit / 10 for unit in range(1, z + 1)}
        )
    return pd.DataFrame(rows)


@pytest.fixture
def files(runs, tmp_path):
    for run in runs.itertuples():
        errors = ERRORS if run.answers == "released" else {"error_R1+R4": 0.75, "error_R4": 0.25}
        epochs = [
            {"accuracy": accuracy} | {name: part * (1 - accuracy) for name, part in errors.items()}
            for accuracy in (0.2, run.accuracy)
        ]
        changes = [
            {"accuracy": -lost} | {name: part * lost for name, part in errors.items()}
            for lost in 0.04 * np.arange(run.z) * run.draw
        ]
        (tmp_path / run.trial).mkdir()
        (tmp_path / run.trial / "epochs.json").write_text(json.dumps(epochs))
        (tmp_path / run.trial / "ablation.json").write_text(json.dumps(changes))
    return lambda trial: tmp_path / trial


def maps_of(runs):
    return heat_maps(conditions_of(runs), conditions_of(runs))


def test_the_baselines_stand_beside_the_cell_that_validation_chooses(runs):
    found = beside_baselines(conditions_of(runs))
    assert found.table["released answers"].to_dict() == {
        "VIB, at its best β and z": "81.0 ± 1.4",
        "Those β and z": "1, 5",
        "The model, all runs": "66.0 ± 24.5",
        "The paper’s best": "84.2",
        "Chance": "16.7",
        "No context: the answer fewest edits from the others": "100.0",
    }
    assert "released answers (100.0% against 81.0%)" in found.text
    assert "balanced" not in found.text


def test_a_heat_map_has_beta_down_and_z_across_with_the_spread(runs):
    axes = maps_of(runs).figure.axes[0]
    np.testing.assert_allclose(axes.images[0].get_array(), [[61, 81], [91, 31]])
    assert [label.get_text() for label in axes.get_yticklabels()] == ["1", "16"]
    assert {text.get_position(): text.get_text() for text in axes.texts}[1, 0] == "81.0\n± 1.4"


def test_clauses_stand_beside_the_papers_figure(runs):
    table = by_clause(conditions_of(runs), conditions_of(runs)).table
    assert table.loc["balanced answers"].tolist() == ["51.0 ± 1.4", "71.0 ± 1.4", "61.0 ± 1.4"]
    assert table.loc["The paper’s best", "all"] == "84.2"


def test_figure_6_has_the_mean_accuracy_each_error_and_chance(runs, files):
    axes = figure_6(conditions_of(runs)[0], files).figure.axes[1]
    assert axes.get_title() == "β = 1, z = 5"
    assert {line.get_label(): line.get_ydata()[-1] for line in axes.lines} == pytest.approx(
        {"Correct": 81, "AE (R1)": 9.5, "Alter N1 (R1)": 4.75, "Alter N2 (R3)": 4.75}
        | {"Chance": 100 / 6}
    )


def test_figure_7_counts_errors_for_each_rule_that_they_break(runs, files):
    table = figure_7(conditions_of(runs), files).table.set_index(["Setting", "Unit"])
    assert table.loc["released answers", "2"].tolist() == ["0.20", "-4.0", "+3.0", "–", "+1.0", "–"]
    assert table.loc["balanced answers", "2"].tolist() == ["0.20", "-4.0", "+3.0", "–", "–", "+4.0"]


@pytest.mark.parametrize(
    "labels",
    [
        ["N1_alter", "N2_alter", "agreement_error_V"],
        ["R1", "R1+R5", "R5"],
        ["R1", "R2"],
        ["coordination"],
    ],
)
def test_another_set_of_labels_is_drawn_whole_and_claims_none_of_the_papers_rules(labels):
    # In the later releases, N1_alter changes the first attractor, so it breaks R3 and not R1.
    rates = pd.DataFrame({f"error_{label}": [0.1] for label in labels})
    assert [errors.name for errors in error_types(rates)] == labels
    assert by_rule(rates) == {}


def test_drawn_betas_are_shown_in_ranges(runs):
    table = maps_of(runs.assign(beta=range(16), answers="released")).table
    assert list(table["β"].unique()) == ["0–3", "4–7", "8–11", "12–15"]
    assert table["Runs"].sum() == 16


def test_a_number_in_the_grid_separates_runs(runs):
    gridded = runs.assign(lr=runs["answers"].map({"released": 0.1, "balanced": 0.01}), answers="")
    assert [each.name for each in conditions_of(gridded)] == ["lr = 0.1", "lr = 0.01"]


def test_one_run_with_a_formula_for_a_name_and_no_files_still_draws(runs, tmp_path):
    one = runs[:1].rename(columns={"accuracy_main": r"accuracy_$\oops$"})
    sections = report(one, lambda trial: tmp_path / "absent")
    assert sections[0].table.iloc[0, 0] == "60.0"
    _, one_cell, clauses = sections
    assert one_cell.figure is None
    clauses.figure.draw_without_rendering()


def words_of(sections):
    texts = [f"{each.text} {each.caption}" for each in sections]
    texts += [each.table.to_string() for each in sections if each.table is not None]
    figures = [each.figure for each in sections if each.figure]
    return " ".join(texts + [text.get_text() for f in figures for text in f.findobj(Text)])


@pytest.mark.parametrize(("label", "shown"), [("agreement_error", True), ("passive", False)])
def test_the_papers_figure_and_rules_stand_only_beside_agreement(runs, tmp_path, label, shown):
    rates = {"accuracy": 0.6, f"error_{label}": 0.4}
    for name in ("epochs.json", "ablation.json"):
        (tmp_path / name).write_text(json.dumps([rates]))
    words = words_of(report(runs[:1].assign(**rates), lambda trial: tmp_path))
    assert [each in words for each in ("84.2", "R1", "R4", "main clauses")] == [shown] * 4


def test_among_other_data_only_agreement_gets_the_papers_figure(runs):
    own = runs[:2].assign(data=["blm-agr", "verbs.csv"], error_passive=[None, 0.2])
    conditions = conditions_of(own.assign(error_agreement_error=[0.4, None]))
    assert beside_baselines(conditions).table.loc["The paper’s best"].tolist() == ["84.2", ""]
    lines = {c.get_label(): c for c in by_clause(conditions, conditions).figure.axes[0].collections}
    assert [line[:, 0].tolist() for line in lines["The paper’s 84.2%"].get_segments()] == [
        [-0.5, 0.5]
    ]


def test_another_model_has_nothing_of_the_latent_though_it_records_beta_and_z(runs, files):
    sections = report(runs[:2].assign(model="feed-forward"), files)
    assert [each.title[:8] for each in sections] == ["The mode", "Accuracy", "Figure 6"]
    assert sections[0].table.iloc[0, 0] == "70.0 ± 14.1"
    assert not [word for word in ("β", "VIB", "KL") if word in words_of(sections)]


def test_in_a_mixed_sweep_the_latent_is_shown_for_the_vib_alone(runs, files):
    mixed = runs[:4].assign(
        model=[None, "vib", "own.py:Net", "own.py:Net"], layer=[None, -1, -1, -1]
    )
    beside, maps, clauses, *_, ablation = report(mixed, files)
    assert beside.table.iloc[:3].to_dict("list") == {
        "vib": ["80.0", "1, 5", "70.0 ± 14.1"],
        "own.py:Net": ["", "", "60.0 ± 42.4"],
    }
    assert clauses.table["all"].tolist() == ["80.0", "60.0 ± 42.4", "84.2"]
    assert maps.table["Accuracy, %"].tolist() == ["60.0", "80.0"]
    assert set(ablation.table["Setting"]) == {"vib"}


def test_the_winners_of_two_splits_do_not_compete(runs):
    conditions = conditions_of(runs[:2].assign(stage="confirm", split_seed=[0, 1]))
    assert [each.name for each in conditions] == ["split_seed = 0", "split_seed = 1"]


def test_no_runs_give_one_sentence(runs, files):
    assert [each.text[:11] for each in report(runs[:0], files)] == ["No kept run"]


def test_each_of_many_layers_is_its_own_condition(runs):
    layers = runs.iloc[[0] * 13].assign(layer=range(13), draw=0)
    assert [each.name for each in conditions_of(layers)] == [f"layer = {n}" for n in range(13)]


def test_runs_without_errors_are_not_taken_for_agreement(runs):
    trimmed = runs.drop(columns=runs.filter(regex="^error_").columns)
    assert {each.is_agreement for each in conditions_of(trimmed)} == {False}
