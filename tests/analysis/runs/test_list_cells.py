"""Three runs whose accuracies end at 0.5, 0.9 and 0.7, and peak one step earlier, 0.05 higher."""

import json
import math

import pandas as pd
import pytest

from analysis import InputError, analyze, pool, read_table, write_report, write_table

CURVES = [[0.1, 0.55, 0.5], [0.2, 0.95, 0.9], [0.3, 0.75, 0.7]]
LAYERS = [[64, 32], [128, 16], [8]]
BEST = {"best_step": {"metric": "acc", "goal": "maximize"}}
FORMS = {
    "numbers": {"acc": CURVES},
    "beside their steps": {"epoch": [[1, 2, 3]] * 3, "acc": CURVES},
    "objects": {"log": [[{"epoch": at, "acc": x} for at, x in enumerate(c, 1)] for c in CURVES]},
}
WRITERS = {
    "jsonl": lambda table, path: table.to_json(path, orient="records", lines=True),
    "parquet": lambda table, path: table.to_parquet(path),
    "csv": write_table,
    "pandas.csv": lambda table, path: table.to_csv(path),
}


def runs(**columns):
    settings = {"attempt": [1, 2, 3], "lr": [0.1, 0.2, 0.3], "layers": LAYERS}
    return pd.DataFrame(settings | columns)


@pytest.mark.parametrize("suffix", WRITERS)
@pytest.mark.parametrize("form", FORMS)
def test_a_list_of_results_is_a_curve_and_a_list_of_sizes_is_not(tmp_path, form, suffix):
    WRITERS[suffix](runs(**FORMS[form]), tmp_path / f"runs.{suffix}")
    table = read_table(tmp_path / f"runs.{suffix}")
    result = analyze(table)
    assert result.best["acc"].tolist() == pytest.approx([0.9, 0.7, 0.5])
    assert result.best["lr"][0] == 0.2
    assert result.runs["layers"].map(str).tolist() == table["layers"].map(str).tolist()
    own = result.curves.query("trial == 'row 2'")
    assert (own["step"].tolist(), own["value"].tolist()) == ([1, 2, 3], CURVES[1])


@pytest.mark.parametrize("form", FORMS)
def test_best_step_and_keep_choose_another_step(form):
    found = analyze(runs(**FORMS[form]), {}, BEST).runs
    assert found[["best/step", "best/acc"]].to_numpy().tolist() == [[2, c[1]] for c in CURVES]
    first = {"keep": {"step" if form == "numbers" else "epoch": [1, 1]}}
    assert analyze(runs(**FORMS[form]), first).kept["acc"].tolist() == [0.1, 0.2, 0.3]


def test_steps_under_another_key_are_named_by_the_design():
    logs = [[{"tokens": 50 * at, "value": x} for at, x in enumerate(c)] for c in CURVES]
    found = analyze(runs(acc=logs), {"outcomes": "acc"}, BEST | {"step": "tokens"}).runs
    assert found[["best/step", "acc"]].to_numpy().tolist() == [[50, c[2]] for c in CURVES]


def test_a_list_with_an_unknown_name_is_a_curve_once_it_is_named():
    assert analyze(runs(zeta=CURVES)).best.empty
    assert analyze(runs(zeta=CURVES), {"outcomes": "zeta"}).best["zeta"].tolist() == [0.5, 0.7, 0.9]


@pytest.mark.parametrize(
    ("name", "lists", "design"),
    [
        ("loss_weights", CURVES, {}),
        ("config.acc", CURVES, {}),
        ("acc", CURVES, {"parameters": ["acc"]}),
        ("recall_at", [[1, 5]] * 3, {}),
        ("losses", [["ce"], ["ce", "dice"], ["dice"]], {}),
        ("losses", [[{"name": "ce", "weight": size}] for size in (1, 2, 3)], {}),
        ("blocks", [[{"units": size}] for size in (8, 16, 32)], {}),
    ],
)
def test_a_list_that_is_a_setting_stays_one(name, lists, design):
    assert analyze(runs(**{name: lists}, loss=[3, 1, 2]), {}, design).runs[name].tolist() == lists


def test_lists_may_differ_in_length_and_share_their_keys(tmp_path):
    train = [[{"loss": 9 - at} for at in range(size)] for size in (9, 8, 7)]
    val = [[{"loss": 5}, {"loss": 4}], [{"loss": 6}], []]
    result = analyze(runs(train=train, val=val))
    assert result.runs["train.loss"].tolist() == [1, 2, 3]
    assert result.runs["val.loss"].tolist() == pytest.approx([4, 6, math.nan], nan_ok=True)
    assert "Learning curves" in write_report(result, tmp_path, title="t").read_text("utf-8")


def test_a_curve_that_ends_in_nan_has_no_result_and_a_cut_off_one_is_refused():
    texts = ["[0.1, nan]", "[0.2, 0.9]", "[0.3, 0.7]"]
    assert analyze(runs(acc=texts)).best["acc"].tolist() == [0.9, 0.7]
    with pytest.raises(InputError, match=r"row 1: .* has `\[0\.1, 0\.` where `acc` needs a number"):
        analyze(runs(acc=["[0.1, 0.", *map(json.dumps, CURVES[1:])]), {"outcomes": "acc"})


def test_a_list_with_two_values_for_one_step_is_refused():
    logs = [
        [{"epoch": 0, "phase": p, "acc": x} for p, x in zip("ab", c, strict=False)] for c in CURVES
    ]
    with pytest.raises(InputError, match="`log` has two values of one result at the same `epoch`"):
        analyze(runs(log=logs))


def test_pooled_tables_of_lists_are_compared_by_their_last_values():
    spec = {"compare": "sweep", "outcomes": "acc"}
    both = pool({"a": runs(acc=CURVES), "b": runs(acc=[[0.1, 0.2], [0.3], [0.2, 0.4]])}, spec)
    assert analyze(both, spec).effects["estimate"][0] == pytest.approx(0.3 - 0.7)
