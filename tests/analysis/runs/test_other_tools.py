"""The same eight runs, as other tools hand them out.

By hand: FA has 5.5, 7.5, 6.5 and 8.5, and OC 4 less. Each variance is 5/3, so the HC3 error is
sqrt(2 × (5/3) / 3). `fixtures/mlflow-ui.csv` came from the download button of MLflow 3.18, and
`fixtures/tune.csv` from `get_dataframe().to_csv()` of Ray 2.61, with the host's name replaced.
"""

import math
from pathlib import Path

import optuna
import pandas as pd
import pytest

from analysis import InputError, analyze, read_table
from analysis.runs.origin import read_origin
from analysis.runs.tidying import tidy

FIXTURES = Path(__file__).with_name("fixtures")
RUNS = [
    (arch, rate, loss - 4 * (arch == "OC"))
    for arch in ("FA", "OC")
    for rate, loss in {0.1: 5.5, 0.01: 7.5, 0.001: 6.5, 1e-5: 8.5}.items()
]
EXPECTED = ["OC", 8, pytest.approx(-4), pytest.approx(math.sqrt(10) / 3)]


def effect(runs, outcome="val/loss", **more):
    spec = {"compare": "arch", "outcomes": [outcome], **more}
    effects = analyze(runs, spec, {"adaptive": False}).effects
    return effects[["level", "n", "estimate", "se"]].iloc[0].tolist()


def saved_as(suffix, table, folder):
    path = folder / f"runs{suffix}"
    {".csv": table.to_csv, ".parquet": table.to_parquet, ".xlsx": table.to_excel}[suffix](path)
    return read_table(path)


@pytest.fixture(scope="module")
def study():
    def objective(trial):
        trial.suggest_categorical("arch", ["FA", "OC"])
        trial.suggest_float("learning rate", 1e-5, 1, log=True)
        trial.report(99, step=0)
        if trial.number >= len(RUNS):
            raise optuna.TrialPruned if trial.number == len(RUNS) else ArithmeticError
        trial.set_user_attr("val/loss", RUNS[trial.number][2])
        return RUNS[trial.number][2]

    study = optuna.create_study()
    for arch, rate, _ in [*RUNS, *RUNS[:3]]:
        study.enqueue_trial({"arch": arch, "learning rate": rate})
    study.optimize(objective, n_trials=10, catch=ArithmeticError)
    return study


@pytest.mark.parametrize("suffix", [None, ".csv", ".parquet", ".xlsx"])
def test_optunas_frame_leaves_out_the_pruned_trial_although_it_has_a_value(study, folder, suffix):
    frame = study.trials_dataframe()
    assert frame["value"][8] == 99
    frame = frame.drop(columns="system_attrs_fixed_params") if suffix == ".parquet" else frame
    runs = saved_as(suffix, frame, folder) if suffix else frame
    assert effect(runs, "value")[:2] == effect(runs, "val/loss")[:2] == EXPECTED[:2]
    assert effect(runs.drop(index=runs.index[8]), "value") == EXPECTED
    origin = read_origin(runs)
    assert origin.status.tolist() == ["finished"] * 8 + ["pruned", "failed", "pending"]
    assert origin.parameters == ["params_arch", "params_learning rate"]
    assert origin.results == ["value", "user_attrs_val/loss"]


def test_optunas_frame_with_headers_retyped_as_words(study):
    frame = study.trials_dataframe().rename(columns=lambda name: name.replace("_", " ").title())
    assert effect(frame.drop(index=8)) == EXPECTED


def test_optunas_frame_with_two_rows_of_headers(study):
    assert effect(study.trials_dataframe(multi_index=True).drop(index=8), "value") == EXPECTED


def test_optunas_objectives_go_by_their_names():
    study = optuna.create_study(directions=["minimize", "maximize"])
    with pytest.warns(optuna.exceptions.ExperimentalWarning):
        study.set_metric_names(["val/loss", "accuracy"])
    arms = {"arch": optuna.distributions.CategoricalDistribution(["FA", "OC"])}
    for arch, _, loss in RUNS:
        trial = optuna.create_trial(params={"arch": arch}, distributions=arms, values=[loss, 0])
        study.add_trial(trial)
    assert effect(study.trials_dataframe()) == EXPECTED


@pytest.mark.parametrize("load", [read_table, pd.read_csv])
def test_mlflows_download(load):
    runs = load(FIXTURES / "mlflow-ui.csv")
    assert effect(runs) == EXPECTED
    assert effect(runs, "log likelihood")[2] == pytest.approx(1)
    assert effect(runs, "metrics.précision")[1] == 8
    origin = read_origin(tidy(runs))
    assert origin.parameters == ["arch", "layers", "lr", "scheduler", "tied"]
    assert "were taken to be: arch, layers, lr, scheduler, tied." in origin.guess
    assert origin.seconds_per_run == 90


def test_none_is_an_arm_in_mlflows_download():
    spec = {"compare": "scheduler", "outcomes": ["val/loss"]}
    assert analyze(read_table(FIXTURES / "mlflow-ui.csv"), spec).arms == ("None", "cosine")


def test_a_parameter_and_a_metric_of_one_name_are_told_apart_in_a_download(read):
    runs = read("Start Time,Duration,Run ID,Status,loss,loss\n2024-01-01,1s,a1,FINISHED,mse,0.5\n")
    assert runs[["params.loss", "metrics.loss"]].to_numpy().tolist() == [["mse", 0.5]]
    with pytest.raises(InputError, match=r"`params\.loss` or `metrics\.loss`"):
        analyze(runs, {"outcomes": ["loss"]})


def test_tunes_frame_says_how_to_leave_out_the_trials_that_broke_off():
    runs = read_table(FIXTURES / "tune.csv")
    origin = read_origin(runs)
    assert origin.parameters == ["config/arch", "config/optimizer/lr", "config/layers"]
    assert origin.results == ["val/loss"]
    assert "2 of 10 made fewer than 3" in origin.notes[0]
    assert "`training_iteration: [3, inf]`" in origin.notes[0]
    assert effect(runs, keep={"training_iteration": [3, "inf"], "optimizer/lr": [0, 1]}) == EXPECTED


def test_a_run_with_several_rows_is_pointed_out():
    runs = read_table(FIXTURES / "mlflow-ui.csv")
    [note] = read_origin(pd.concat([runs, runs[:2]])).notes
    assert f"Run {runs['Run ID'][0]} has 2 rows, and 1 more" in note


def wandb_download(states):
    header = "Name State Notes User Tags Created Runtime Sweep arch lr out_dir _wandb val/loss"
    rows = [
        [at, state, "-", "", "", "2025-01-01T10:00:00.000Z", 60, "", arch, rate, f"o{at}", "", loss]
        for at, (state, (arch, rate, loss)) in enumerate(zip(states, RUNS * 2, strict=False))
    ]
    return "\n".join(",".join(f'"{cell}"' for cell in row) for row in [header.split(), *rows])


def test_wandbs_download(read):
    runs = read(wandb_download(["finished"] * 8 + ["crashed", "killed", "running"]))
    assert effect(runs) == EXPECTED
    origin = read_origin(runs)
    assert origin.status[8:].tolist() == ["failed", "failed", "running"]
    assert (origin.parameters, origin.results) == (["arch", "lr"], ["val/loss"])
    assert origin.seconds_per_run == 60


def test_the_download_of_a_wandb_chart_is_refused(read):
    runs = read("Step,a-1 - loss,a-1 - loss__MIN,a-1 - loss__MAX\n0,1,1,1\n1,2,2,2\n")
    with pytest.raises(InputError, match="a row for each step"):
        read_origin(runs)


def test_a_plain_tables_parameters_are_its_settings_before_the_first_result(runs):
    runs.insert(3, "lr", range(40))
    origin = read_origin(runs.assign(layers=[[8, 4]] * 40))
    assert (origin.parameters, origin.results) == (["arch", "lr", "optimizer"], ["entropy", "loss"])
    assert "taken to be: arch, lr, optimizer." in origin.guess


def nested(parent_loss, child_loss):
    parents = [{"run_id": f"p{at}", "params.arch": arch} for at, arch in enumerate(["FA", "OC"])]
    children = [
        {"run_id": f"c{at}", "tags.mlflow.parentRunId": f"p{at // 4}", "metrics.loss": child_loss}
        for at in range(8)
    ]
    parents = [parent | {"metrics.loss": parent_loss} for parent in parents]
    return tidy(pd.DataFrame(parents + children).assign(status="FINISHED"))


def test_nested_runs_have_their_parents_parameters_and_count_in_their_place():
    runs = nested(1.0, 2.0)
    assert runs["params.arch"].tolist() == ["FA", "OC"] + ["FA"] * 4 + ["OC"] * 4
    assert (read_origin(runs, ["loss"]).status == "finished").tolist() == [False] * 2 + [True] * 8


def test_parents_count_when_only_they_have_the_outcome():
    status = read_origin(nested(1.0, math.nan), ["loss"]).status
    assert (status == "finished").tolist() == [True] * 2 + [False] * 8
