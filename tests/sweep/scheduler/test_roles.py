"""Each parameter's role, and the one winner that follows from them."""

import random
import shlex
from collections import defaultdict

import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import analysis
import sweep
from analysis.report.settings import paragraph
from benchmarks.confirming import coverage_with_folds
from benchmarks.simulation import FAILED, finished, simulate
from sweep.capture.collector import Logged
from sweep.results.design import designed_runs, own_instructions
from sweep.results.ranking import best_of_each_group, file_of
from sweep.scheduler.search import Tpe

UNIT = {"low": 0, "high": 1}
HIGHEST = {"objective": {"metric": "y", "goal": "maximize"}}


def swept(score, **keys):
    def trial(job):
        results = score(job.params, random.Random(f"{job.seed} {sorted(job.params.items())}"))
        yield 1, FAILED if results is None else finished(**results)

    return simulate(HIGHEST | {"retries": 0} | keys, trial)


def analysed(stored):
    runs, design = designed_runs(stored, own := own_instructions(stored), stored.records)
    return analysis.analyze(runs, own.spec, design)


def best(stored):
    return best_of_each_group(stored, file_of(stored).objective)


@pytest.mark.parametrize("repeat", ["seed", "trainer.seed", "fold", "cv_fold", "split_seed"])
def test_a_lucky_repeat_does_not_win(repeat):
    scores = {0.1: [95, 50, 50], 0.01: [80, 81, 82]}
    stored = swept(
        lambda p, _: {"y": scores[p["lr"]][p[repeat]]}, grid={"lr": [0.1, 0.01], repeat: [0, 1, 2]}
    )
    assert [(each.params, each.value) for each in best(stored)] == [({"lr": 0.01}, 81)]
    said = str(analysis.summary(analysed(stored), verbose=False))
    assert "The best mean y is 81, over 3 runs, with lr = 0.01." in said


@pytest.mark.parametrize(
    ("role", "winners"),
    [
        ({"tune": "seed"}, [{"lr": 1, "seed": 0, "n": 1}]),
        ({"average_over": "n"}, [{"lr": 2}]),
        (
            {"analysis": {"by": "seed"}},
            [{"lr": 1, "seed": 0, "n": 1}, {"lr": 2, "seed": 1, "n": 1}],
        ),
    ],
)
def test_a_role_that_is_named_goes_before_the_usual_one(role, winners):
    scores = {1: [9, 0], 2: [5, 6]}
    grid = {"lr": [1, 2], "seed": [0, 1], "n": [0, 1]}
    stored = swept(lambda p, _: {"y": scores[p["lr"]][p["seed"]] + p["n"]}, grid=grid, **role)
    assert [each.params for each in best(stored)] == winners


def test_a_setting_that_lacks_the_hard_fold_does_not_win_by_that():
    scores = {1: [90, 90, None], 2: [85, 85, 60]}

    def score(params, _):
        return (y := scores[params["lr"]][params["fold"]]) and {"y": y}

    stored = swept(score, grid={"lr": [1, 2], "fold": [0, 1, 2]})
    assert best(stored)[0].params == {"lr": 2}
    assert "a better mean, 90, but a score in only 2 of its 3" in next(best(stored)[0].notes())
    table = analysed(stored).runs.dropna(subset="y")[["lr", "fold", "y"]]
    assert analysis.analyze(table, {}, HIGHEST).best["lr"].tolist() == [2, 2, 2, 1, 1]


def test_what_only_names_a_repeat_makes_no_setting_of_its_own():
    scores = {0.1: [95, 50, 50], 0.01: [80, 81, 82]}
    cells = [{"fold": fold, "file": f"{fold}.csv"} for fold in range(3)]
    keys = {"grid": {"lr": [0.1, 0.01]}, "cells": cells, "confirm": {"samples": 2}}
    stored = swept(lambda p, _: {"y": scores[p["lr"]][p["fold"]]}, **keys)
    assert [(each.params, each.value) for each in best(stored)] == [({"lr": 0.01}, 81)]
    assert [t.params["file"] for t in stored.plan.in_stage("confirm")] == [
        c["file"] for c in cells
    ] * 2
    assert "tuned for" not in " ".join(analysed(stored).notes)
    table = analysed(stored).runs[["lr", "fold", "y"]][:6].assign(out=list("abcdef"))
    design = HIGHEST | {"parameters": ["lr", "fold", "out"]}
    assert analysis.analyze(table, {}, design).best["lr"][0] == 0.01


def test_in_anyone_s_table_settings_need_not_share_their_seeds():
    table = pd.DataFrame({"lr": [1, 1, 2, 2, 3], "seed": [7, 8, 9, 10, 11], "y": [9, 1, 6, 6, 8]})
    assert analysis.analyze(table, {}, HIGHEST).best["lr"].tolist() == [2, 2, 1, 1, 3]


@settings(max_examples=25)
@given(
    role=st.sampled_from(["tune", "average_over", "by"]),
    repeat=st.sampled_from(["seed", "fold"]),
    search=st.sampled_from([{}, {"random": {"x": UNIT}}, {"random": {"x": [1, 2]}}]),
    has_limit=st.booleans(),
    seed=st.integers(0, 99),
)
def test_every_caller_names_the_same_winner(role, repeat, search, has_limit, seed):
    def score(_, noise):
        return {"y": noise.random(), "cost": noise.random()} if noise.random() > 0.05 else None

    asked = {"compare": "arm", "resamples": 0, "keep": {"cost": [0, 0.9]} if has_limit else {}}
    keys = {"analysis": asked | {"by": "n"}} if role == "by" else {"analysis": asked, role: "n"}
    grid = {"arm": ["a", "b"], "n": [1, 2], repeat: [0, 1]}
    stored = swept(score, grid=grid, samples=3, seed=seed, confirm={"samples": 2}, **keys, **search)
    result, winners = analysed(stored), best(stored)
    names = ["arm", *["n"] * (role != "average_over"), *["x"] * bool(search)]
    cell = names[: 1 + (role == "by")]

    # By hand: the fewest lost or absent repeats for each scored one, and then the highest mean.
    runs = result.runs[result.runs["stage"] == "search"]
    runs = runs.assign(y=runs["y"].where(runs["cost"] <= 0.9) if has_limit else runs["y"])
    merit = runs.groupby(names)["y"].agg(share=lambda y: y.notna().mean(), mean="mean")
    ordered = merit.dropna().sort_values(["share", "mean"], ascending=False).reset_index()

    def settings_in(table):
        return {*table.drop_duplicates(cell)[names].itertuples(index=False, name=None)}

    expected = settings_in(ordered)
    assert settings_in(pd.DataFrame([each.params for each in winners])) == expected
    assert settings_in(result.runs[result.runs["stage"] == "confirm"]) == expected
    assert settings_in(result.runs.set_index("trial").loc[result.best["trial"]]) == expected


def test_a_suggestion_runs_on_every_fold_and_the_sampler_learns_the_mean(monkeypatch):
    told, usual = {}, Tpe.candidates

    def candidates(self, cell, draw, past):
        told.update({each.values["x"]: [*each.scores] for each in past if each.has_ended})
        return usual(self, cell, draw, past)

    monkeypatch.setattr(Tpe, "candidates", candidates)
    stored = swept(
        lambda p, _: {"y": p["x"] + p["fold"], "cost": p["x"]},
        search="tpe",
        samples=20,
        grid={"fold": [0, 10, 20]},
        random={"x": UNIT},
        analysis={"keep": {"cost": [0, 0.5]}},
    )
    runs = analysed(stored).runs
    assert runs.groupby("x")["fold"].agg(list).tolist() == [[0, 10, 20]] * 20
    assert told == {x: [pytest.approx(x + 10)] * (x <= 0.5) for x in told}
    assert len(told) > 15
    assert best(stored)[0].params["x"] == runs["x"][runs["x"] <= 0.5].max()


def test_pruning_compares_a_fold_with_the_same_fold():
    def trial(job):
        for step in range(3):
            yield 1, Logged([(step, 0, {"y": job.params["lr"] - 100 * job.params["fold"]})])
        yield 1, finished(y=job.params["lr"] - 100 * job.params["fold"])

    grid = {"lr": [*range(1, 9), 0], "fold": [0, 1]}
    stored = simulate(HIGHEST | {"grid": grid, "pruning": True}, trial, workers=1)
    pruned = [t.params for t in stored.plan.trials if stored.state[t.key].status == "pruned"]
    assert pruned == [{"lr": 0, "fold": 0}, {"lr": 0, "fold": 1}]


def test_confirming_runs_cover_every_fold_on_seeds_that_are_fresh():
    stored = swept(
        lambda p, noise: {"y": p["lr"] + noise.random() / 9},
        grid={"arm": ["a", "b"], "lr": [1, 2], "fold": [0, 1, 2], "torch_seed": [0, 1]},
        confirm={"samples": 4},
        analysis={"compare": "arm"},
    )
    folds = defaultdict(list)
    for trial in stored.plan.in_stage("confirm"):
        assert (trial.params["lr"], trial.params["torch_seed"]) == (2, trial.seed)
        folds[trial.params["arm"], trial.seed].append(trial.params["fold"])
    assert list(folds.values()) == [[0, 1, 2]] * 8
    result = analysed(stored)
    assert result.effects[["n", "pairs", "df_paired"]].iloc[0].tolist() == [24, 4, pytest.approx(3)]
    assert "on 4 fresh seeds with every fold" in paragraph(result)


@pytest.mark.slow
def test_with_folds_that_share_their_data_the_interval_covers_the_truth():
    assert 0.93 <= coverage_with_folds(300) <= 0.97


UNCLEAR = """
    samples: 2
    grid: {method: [base, ours], batch_size: [32, 512]}
    random: {lr: {low: 0, high: 1}}
    objective: {metric: y, goal: maximize}
    confirm: {samples: 3}
    analysis: {compare: method}
"""


@pytest.mark.parametrize(
    ("change", "said"),
    [
        ("samples=3", "tune: [batch_size]"),
        ("tune=batch_sise", "Did you mean `batch_size`"),
        ("tune=method", "also under `analysis.compare`"),
        ("average_over=lr", "Move it to `grid`"),
    ],
)
def test_a_role_that_is_unclear_is_refused_before_any_trial(lab, change, said):
    lab.sweep(UNCLEAR)
    assert said in lab.refusal("run", "s.yaml", f"--set={change}")
    assert not lab.home.exists()


def test_each_line_that_is_offered_settles_it_and_what_follows_from_the_arm_needs_none(lab):
    lab.sweep(UNCLEAR)
    for line in ("tune=[batch_size]", "average_over=[batch_size]", "analysis.by=[batch_size]"):
        lab.expect("plan", "s.yaml", f"--set={line}")
    cells = "cells=[{method: base, width: 1}, {method: ours, width: 2}]"
    lab.expect("plan", "s.yaml", "--set=grid=null", f"--set={cells}")


def test_a_tuned_grid_parameter_is_not_averaged_over():
    scores = {("ours", 32): 90, ("ours", 512): 55, ("base", 32): 85, ("base", 512): 80}
    stored = swept(
        lambda p, noise: {"y": scores[p["method"], p["size"]] + noise.gauss(0, 0.2)},
        grid={"method": ["base", "ours"], "size": [32, 512]},
        random={"lr": UNIT},
        tune="size",
        confirm=True,
        analysis={"compare": "method"},
    )
    assert analysed(stored).effects["estimate"][0] == pytest.approx(5, abs=0.3)


def test_the_winner_s_command_repeats_it_and_a_default_that_does_not_apply_shows_nowhere(lab):
    study = """
        from dataclasses import dataclass

        @dataclass
        class Params:
            opt: str = "adam"
            lr: float = 0.01
            momentum: float = 0.9

        def train(params: Params, trial):
            return {"y": params.lr + trial.seed % 97 / 97 + (params.opt == "sgd")}
    """
    file = """
        grid: {opt: [adam, sgd]}
        random: {lr: {low: 0, high: 1}, momentum: {low: 0.1, high: 0.8}}
        when: {momentum: {opt: sgd}}
        objective: {metric: y, goal: maximize}
        confirm: {samples: 2}
        analysis: {compare: opt, resamples: 0}
    """
    lab.sweep(file, study)
    lab.expect("run", "s.yaml", "--set=samples=2", "--set=seed=5")
    assert sweep.runs("s").groupby("opt")["momentum"].count().tolist() == [0, 4]
    report = (lab.home / "sweeps/s/report/report.html").read_text()
    assert "momentum = 0.9" not in report + lab.expect("plan", "s.yaml").stdout
    assert "0.9" not in {run.data.params.get("momentum") for run in lab.mlflow_runs()}

    command = lab.expect("best", "s").stderr.split("To run it again: ")[1].partition("\n")[0]
    again = lab.expect(*shlex.split(command)[1:]).stdout
    assert f'"y": {lab.json("best", "s")[0]["value"]}' in again
