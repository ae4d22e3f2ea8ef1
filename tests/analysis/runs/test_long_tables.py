"""Four runs whose last losses are 5, 7, 1 and 3: the effect is -4, and its HC3 error is 2.

Each run's loss is 1 lower at epoch 4, and 2 higher at the other epochs.
"""

import math

import numpy as np
import pandas as pd
import pytest

from analysis import InputError, analyze, pool, write_report

SPEC = {"compare": "arch", "outcomes": ["loss"]}
BEST = {"best_step": {"metric": "loss", "goal": "minimize"}}
RUNS = [("FA", 0, 5.0), ("FA", 1, 7.0), ("OC", 0, 1.0), ("OC", 1, 3.0)]
EXPECTED = [4, pytest.approx(-4), pytest.approx(2)]


@pytest.fixture
def log():
    rows = [
        (f"{arch}{seed}", arch, seed, epoch, 0.1 / epoch, last + {4: -1, 6: 0}.get(epoch, 2))
        for arch, seed, last in RUNS
        for epoch in range(1, 7)
    ]
    table = pd.DataFrame(rows, columns=["run_name", "arch", "seed", "epoch", "lr", "loss"])
    return table.assign(acc=table["epoch"] / 10)


def by_metric(log):
    return log.drop(columns="lr").melt(["run_name", "arch", "seed", "epoch"], var_name="metric")


def effect(table, spec=SPEC, **design):
    return analyze(table, spec, design).effects[["n", "estimate", "se"]].iloc[0].tolist()


FORMS = {
    "a row for each epoch": lambda log: log,
    "no id": lambda log: log.drop(columns="run_name"),
    "numbered in each arm": lambda log: log.drop(columns="run_name").rename(
        columns={"seed": "run"}
    ),
    "told by a setting": lambda log: log.drop(columns="run_name").rename(columns={"seed": "depth"}),
    "W&B's history": lambda log: log.rename(columns={"epoch": "_step"}).assign(_runtime=range(24)),
    "epochs and steps": lambda log: log.assign(step=log["epoch"] * 50),
    "another name": lambda log: log.rename(columns={"epoch": "Epoch No"}),
    "the arm in one row": lambda log: log.assign(arch=log["arch"].where(log["epoch"] == 1)),
    "each epoch and metric": by_metric,
    "one retyped": lambda log: by_metric(log).pipe(
        lambda rows: rows.assign(metric=["Loss", *rows["metric"][1:]])
    ),
    "each metric": lambda log: by_metric(log[log["epoch"] == 6]).drop(columns="epoch"),
    "each metric, no id": lambda log: by_metric(log[log["epoch"] == 6]).drop(columns="run_name"),
    "a flag that changes": lambda log: log.drop(columns="run_name").assign(
        is_best=(log["epoch"] + log["seed"]) % 2 == 0
    ),
    "a scheduled decay": lambda log: log.drop(columns="run_name").assign(
        weight_decay=log["epoch"] / 100
    ),
    "Lightning's half rows": lambda log: pd.concat(
        [log.drop(columns="acc"), log.drop(columns="loss")]
    ),
}


@pytest.mark.parametrize("form", FORMS)
@pytest.mark.parametrize("is_shuffled", [False, True])
def test_a_long_table_counts_each_run_once(log, form, is_shuffled):
    table = FORMS[form](log.sample(frac=1, random_state=0) if is_shuffled else log)
    assert effect(table) == EXPECTED
    result = analyze(table, SPEC)
    assert f"its {len(table)} rows were read as 4 runs" in result.notes[0]
    assert result.runs["acc"].tolist() == [0.6] * 4


@pytest.mark.parametrize("form", [lambda log: log, by_metric])
def test_best_step_gives_every_curve_at_that_step(log, form):
    log.loc[log["epoch"] == 5, "loss"] = [4, 6, math.nan, 2]  # ties, and the earliest wins
    runs = analyze(form(log), SPEC, BEST).runs
    assert runs["best/loss"].tolist() == [4, 6, 0, 2]
    assert runs[["best/step", "best/acc"]].to_numpy().tolist() == [[4, 0.4]] * 4
    assert runs["loss"].tolist() == [5, 7, 1, 3]


def test_a_misspelt_curve_for_best_step_is_refused(log):
    with pytest.raises(InputError, match=r"no curve `los`\. Did you mean `loss`"):
        analyze(log, SPEC, {"best_step": {"metric": "los", "goal": "minimize"}})


@pytest.mark.parametrize("form", [lambda log: log, by_metric])
def test_a_run_that_ends_in_nan_does_not_get_an_earlier_value(log, form):
    log.loc[5, "loss"] = math.nan
    assert analyze(form(log), SPEC).excluded["reason"].iloc[0] == "loss is missing"


def test_a_result_of_every_other_epoch_is_its_last_value(log):
    log.loc[log["epoch"] % 2 == 1, "loss"] = math.nan
    result = analyze(log.drop(index=5), SPEC)
    assert result.runs["loss"].tolist() == [4, 7, 1, 3]
    assert "last epoch (from 5 to 6)" in result.notes[0]


def test_a_curve_that_breaks_off_is_missing_and_unequal_ends_are_told():
    rows = [(f"{a}{s}", a, e) for a in "ab" for s in range(3) for e in range(20 if a == "a" else 4)]
    table = pd.DataFrame(rows, columns=["run_id", "arch", "epoch"])
    has_loss = (table["epoch"] % 2 == 1) & ((table["run_id"] != "a0") | (table["epoch"] < 6))
    result = analyze(table.assign(loss=pd.Series(np.sin(table.index)).where(has_loss)), SPEC)
    assert result.excluded["trial"].tolist() == ["a0"]
    assert "Runs with a usually end at 19, and those with b at 3" in result.notes[0]


def test_uneven_steps_are_steps_and_an_unknown_counter_must_be_named():
    table = pd.DataFrame([run for run in RUNS for _ in range(12)], columns=["arch", "seed", "loss"])
    counter = pd.Series(np.arange(48) % 7 + 1).groupby(np.arange(48) // 12).cumsum()
    table["loss"] += np.arange(48) % 12 - 11
    assert effect(table.assign(global_step=counter)) == EXPECTED
    table["tokens"] = counter
    with pytest.raises(InputError, match=r"arch and seed has about 12 rows.*design\.step=tokens"):
        analyze(table, SPEC)
    assert effect(table, step="tokens") == EXPECTED
    assert effect(table, run=[])[0] == effect(table, parameters=["tokens"])[0] == 48
    without_id = table.assign(seed=table["seed"].map({0: "x", 1: "y"}))
    notes = analyze(without_id.rename(columns={"seed": "data"}), SPEC).notes
    assert "along which `tokens` rises" in notes[0]


@pytest.mark.parametrize(
    ("by", "dropped"), [(["arch"], []), (["arch", "seed"], []), (["arch", "seed"], ["seed"])]
)
def test_several_files_of_curves_are_read_as_one_such_file_is(by, dropped):
    rows = [(a, s, 50 * at, last + 11 - at) for a, s, last in RUNS for at in range(12)]
    table = pd.DataFrame(rows, columns=["arch", "seed", "frame", "loss"])
    files = {str(key): part.drop(columns=dropped) for key, part in table.groupby(by)}
    with pytest.raises(InputError, match=r"about 12 rows.*design\.step=frame"):
        pool(files, SPEC)
    assert effect(pool(files, SPEC, {"step": "frame"})) == EXPECTED
    assert len(pool(files, SPEC, {"run": []})) == 48


@pytest.mark.parametrize(
    ("column", "kinds"), [("split", ["val", "test"]), ("metric", ["topsim", "posdis"])]
)
def test_a_row_for_each_split_or_unknown_metric_gets_a_note(column, kinds):
    table = pd.DataFrame(RUNS * 2, columns=["arch", "seed", "value"])
    table[column] = np.repeat(kinds, 4)
    notes = analyze(table, {"compare": "arch", "outcomes": "value"}).notes
    assert notes[0].startswith(f"If each run has a row for each `{column}`")


def test_keep_chooses_the_epoch_or_the_metric(log):
    assert analyze(log, SPEC | {"keep": {"epoch": [4, 4]}}).kept["loss"].tolist() == [4, 6, 0, 2]
    spec = {"compare": "arch", "outcomes": ["value"]}
    assert effect(by_metric(log), spec | {"keep": {"metric": "loss"}}) == EXPECTED
    with pytest.raises(InputError, match=r"Name loss and acc under `analysis\.outcomes`"):
        analyze(by_metric(log), spec)


def test_rows_for_training_and_validation_are_not_two_runs(log):
    both = pd.concat([log.assign(split="train", loss=0.0), log.assign(split="val")])
    with pytest.raises(InputError, match=r"Choose one under `analysis\.keep`"):
        analyze(both, SPEC)
    assert effect(both, SPEC | {"keep": {"split": "val"}}) == EXPECTED


def test_the_curves_reach_the_report(log, tmp_path):
    result = analyze(log.drop(columns="run_name"), SPEC)
    own = result.curves.query("trial == 'OC seed=0' and name == 'loss'")
    assert own["step"].tolist() == [1, 2, 3, 4, 5, 6]
    assert own["value"].tolist() == [3, 3, 3, 0, 3, 1]
    assert "Learning curves" in write_report(result, tmp_path, title="t").read_text("utf-8")


def test_a_word_at_the_last_step_is_refused_with_its_own_row(log):
    log = log.astype({"loss": object})
    log.loc[11, "loss"] = "diverged"
    with pytest.raises(InputError, match="row 12: run FA1 has `diverged`"):
        analyze(log, SPEC)


def test_each_runs_own_log_is_one_run_in_a_pool(log):
    logs = {name: rows[["arch", "epoch", "loss"]] for name, rows in log.groupby("run_name")}
    assert effect(pool(logs, SPEC)) == EXPECTED
    assert analyze(pool(logs, SPEC), SPEC).notes[0].startswith("FA0: The table has a row for each")


def test_a_few_epochs_without_an_id_could_be_a_setting(log):
    table = log[log["epoch"].isin([3, 6])].drop(columns=["run_name", "lr"])
    with pytest.raises(InputError, match=r"`design: \{step: epoch\}`.*`design: \{run: \[\]\}`"):
        analyze(table, SPEC)
    assert effect(table, step="epoch") == EXPECTED
    assert effect(table, run=[])[0] == effect(table, parameters=["arch", "epoch"])[0] == 8


def test_iterations_that_form_a_curve_are_not_taken_for_the_trials_of_a_search():
    table = pd.DataFrame({"arch": np.repeat(["FA", "OC"], 30), "iteration": [*range(30)] * 2})
    with pytest.raises(InputError, match="step: iteration"):
        analyze(table.assign(loss=1 / (1 + table["iteration"])), SPEC)


def test_runs_that_nothing_tells_apart_are_refused(log):
    with pytest.raises(InputError, match=r"2 rows have arch = FA and epoch = 1.*`design\.run`"):
        analyze(log[["arch", "epoch", "loss"]], SPEC)


def test_the_design_names_columns_that_nobody_else_calls_so(log):
    table = log.rename(columns={"run_name": "job", "epoch": "t"})
    for design in ({"run": "job"}, {}):
        with pytest.raises(InputError, match=r"same (job|run_id)\..*`design\.step`"):
            effect(table.assign(run_id=table["job"]), **design)
    assert effect(table, run="job", step="t") == EXPECTED


RNG = np.random.default_rng(0)


@pytest.mark.parametrize(
    "columns",
    [
        {"epochs": np.tile(np.arange(1, 11), 6)},
        {"fold": np.tile(np.arange(10), 6)},
        {"lr": np.tile(np.geomspace(1e-4, 1, 10), 6)},
        {"attempt": np.tile(np.arange(30), 2)},
        {"params.epoch": np.tile(np.arange(1, 11), 6)},
        {"epoch": np.tile(np.arange(1, 11), 6), "run_id": [f"r{at}" for at in range(60)]},
        {"epoch": RNG.integers(5, 15, 60)},  # where each run stopped
        {"epoch": RNG.integers(5, 90, 60), "lr": RNG.random(60)},
        {"epoch": RNG.choice([49, 50], 60), "step": RNG.integers(900, 999, 60)},
        {"epoch": 10, "step": 500},
        {"iteration": np.tile(np.arange(30), 2), "seed": 0},
        {"run_name": np.repeat(["a", "b"], 30), "warmup_steps": RNG.integers(999, size=60)},
        {"run_name": [f"r{max(at, 1)}" for at in range(60)], "epochs": np.arange(60)},
        {"id": [f"r{at}" for at in range(60)], "epoch": np.tile(np.arange(1, 11), 6)},
        {"step": np.arange(60), "seed": 0, "lr": RNG.random(60)},
        {"step": np.tile([0.1, 0.01], 30)},
        {"run": np.tile(["first", "second"], 30), "epoch": RNG.permutation(60)},
        {"name": np.tile(["dice", "focal"], 30), "score": RNG.random(60)},
        {"step": np.tile(np.arange(30), 2), "dropout": RNG.random(60)},
        {"metric": np.tile(["cosine", "euclidean"], 30), "score": RNG.random(60)},
    ],
)
def test_a_table_with_a_row_for_each_run_is_left_alone(columns):
    table = pd.DataFrame(
        {"arch": np.repeat(["FA", "OC"], 30), "seed": np.arange(60) // 10 % 3, **columns}
    )
    assert effect(table.assign(loss=np.sin(2 * np.arange(60))))[0] == 60
