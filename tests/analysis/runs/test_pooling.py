import math

import pandas as pd
import pytest

from analysis import analyze, pool

SPEC = {"outcomes": ["loss"]}


def table(keys, loss, status="finished"):
    hashes = [key * 16 for key in keys]
    return pd.DataFrame({"trial": hashes, "draw": 0, "seed": 0, "status": status, "loss": loss})


def rows(runs):
    return list(zip(runs["sweep"], runs["loss"], strict=True))


def test_tools_share_columns_and_statuses():
    optuna = {"number": [0, 1], "state": ["COMPLETE", "FAIL"], "params_lr": 1, "user_attrs_loss": 2}
    mlflow = {"run_id": ["r"], "status": "KILLED", "params.LR": "1e-3", "metrics.loss": 3}
    runs = pool({"a": pd.DataFrame(optuna), "b": pd.DataFrame(mlflow)})
    assert runs.to_dict("list") == {
        "sweep": ["a", "a", "b"],
        "trial": ["0", "1", "r"],
        "status": ["finished", "failed", "failed"],
        "run.tool": ["Optuna", "Optuna", "MLflow"],
        "params.lr": [1, 1, 0.001],
        "results.loss": [2, 2, 3],
    }


def test_a_trial_in_two_sweeps_counts_once_unless_the_sweeps_are_compared():
    tables = {"a": table("ab", [1, 2]), "b": table("bc", [2, 3])}
    assert rows(pool(tables, SPEC)) == [("a", 1), ("a", 2), ("b", 3)]
    compared = pool(tables, {"compare": "sweep", **SPEC})
    assert len(compared) == compared["trial"].nunique() == 4


@pytest.mark.parametrize("status", ["pending", "finished"])
def test_the_copy_with_results_is_the_one_that_counts(status):
    tables = {"a": table("a", [math.nan], status), "b": table("a", [1])}
    assert rows(pool(tables, SPEC)) == [("b", 1)]


def test_a_trial_with_other_outcomes_or_other_code_is_another_run():
    assert rows(pool({"a": table("a", [1]), "b": table("a", [2])}, SPEC)) == [("a", 1), ("b", 2)]
    tables = {name: table("a", [1]).assign(**{"run.code": name}) for name in "ab"}
    assert len(pool(tables, SPEC)) == 2


def test_runs_that_are_only_numbered_alike_all_count():
    tables = {name: table("a", [1]).assign(trial="1", lr=lr) for name, lr in [("a", 1), ("b", 2)]}
    assert pool(tables)["trial"].tolist() == ["a/1", "b/1"]


def test_a_tables_own_sweep_column_is_kept_aside():
    runs = pool({"a": pd.DataFrame({"Sweep": ["x1"], "loss": 1})})
    assert runs[["sweep", "tags.Sweep"]].to_numpy().tolist() == [["a", "x1"]]


@pytest.mark.parametrize(("prefix", "is_warned"), [("params_", True), ("params.", False)])
def test_the_warning_about_optunas_sampler_survives_pooling(four_runs, prefix, is_warned):
    theirs = four_runs.rename(columns={"arch": f"{prefix}arch"}).assign(number=range(4))
    runs = pool({"a": four_runs, "b": theirs})
    notes = analyze(runs, {"compare": "arch", **SPEC}).notes
    assert any("Optuna's sampler" in note for note in notes) == is_warned
