""" "Better" appears only where the design supports it."""

import numpy as np
import pandas as pd
import pytest
from scipy import stats

from analysis import analyze, summary
from analysis.report.findings import in_short
from analysis.report.methods import method

SPEC = {"compare": "arm", "baseline": "old", "outcomes": {"acc": {"goal": "maximize"}}}
GRID = {"grid": ["arm"], "parameters": ["arm"]}


def sweep_of(draws, **means):
    noise = np.random.default_rng(0)
    rows = [
        {"draw": draw, "seed": draw, "status": "finished", "arm": arm}
        | {"acc": noise.normal(mean, 0.005)}
        for draw in range(draws)
        for arm, mean in means.items()
    ]
    return pd.DataFrame(rows).rename_axis("trial").reset_index()


def losing(runs, arm, draws, **values):
    runs.loc[(runs["arm"] == arm) & runs["draw"].isin(draws), list(values)] = list(values.values())
    return runs


def answer(runs, spec=SPEC, **design):
    return " ".join(in_short(analyze(runs, spec, GRID | design)))


@pytest.mark.parametrize("outcomes", [SPEC["outcomes"], ["acc"]])
def test_an_arm_that_diverges_is_not_called_better(outcomes):
    runs = losing(sweep_of(20, old=0.8, new=0.82), "new", [4, 14, 19], status="failed", acc=0.1)
    said = answer(runs, SPEC | {"outcomes": outcomes})
    assert said.startswith("No clear difference")
    assert "3 of 20 with new and 0 of 20 with old" in said
    row = analyze(runs, SPEC, GRID).effects.iloc[0]
    scored = stats.ttest_rel(*(runs["acc"][runs["arm"] == arm] for arm in ("new", "old")))
    assert (row["lost"], row["lost_baseline"], row["p_lost"]) == (3, 0, 1)
    assert row["ci_low_lost"] == pytest.approx(scored.confidence_interval().low)


def test_a_run_without_a_value_is_lost_too_and_scores_as_the_worst_that_any_got():
    runs = losing(sweep_of(6, old=0.8, new=0.83), "new", [0, 1, 2], acc=np.nan)
    assert answer(runs).startswith("No clear difference")
    runs = losing(sweep_of(20, old=0.8, new=0.83), "new", [0], acc=np.nan)
    assert "so new is better. Some runs failed or have no acc: 1 of 20 with new" in answer(runs)


def test_the_losses_of_the_arm_that_is_behind_and_those_that_both_share_undo_nothing():
    runs = losing(sweep_of(20, old=0.8, new=0.82), "old", [4], status="failed", acc=0.1)
    assert "so new is better" in answer(runs)
    assert "so new is better" in answer(losing(runs, "new", [4], status="failed", acc=0.1))


@pytest.mark.parametrize("how", ["adaptive", "pruning", "status", "optuna"])
def test_after_pruning_or_an_adaptive_search_the_best_of_each_arm_is_given_and_no_test(how):
    runs = sweep_of(10, old=0.8, new=0.82).assign(lr=np.arange(20))
    design = {"parameters": ["arm", "lr"], "objective": {"metric": "acc", "goal": "maximize"}}
    design |= {how: True} if how in ("adaptive", "pruning") else {}
    runs.loc[0, "status"] = "pruned" if how == "status" else "finished"
    tops = runs.groupby("arm")["acc"].max()
    runs = runs.drop(columns=["draw", "seed"] * (how == "status"))
    if how == "optuna":
        runs = (
            runs[["arm", "lr"]]
            .add_prefix("params_")
            .assign(number=runs.trial, user_attrs_acc=runs.acc)
        )
    result = analyze(runs, SPEC, design)
    said = " ".join(str(summary(result)).split() + in_short(result))
    assert result.effects[["estimate", "p"]].isna().all(axis=None)
    assert all(f"The best acc of {arm} is {top:.3g}" in said for arm, top in tops.items())
    assert ("The arms are not tested" in said, "is better" in said) == (True, False)


def test_with_several_arms_the_answer_names_the_best_and_not_the_one_with_the_least_p():
    runs = sweep_of(10, old=0.8, steady=0.82, best=0.9)
    runs.loc[runs["arm"] == "best", "acc"] += [0.05, -0.05] * 5
    effects = analyze(runs, SPEC, GRID).effects.set_index("level")
    assert effects["p_paired"].idxmin() == "steady"
    assert answer(runs).startswith("best has the best mean acc. acc is 0.")
    assert answer(sweep_of(10, old=0.9, a=0.8, b=0.7)).startswith("old has the best mean")


RULE = {"outcome": "acc", "compare": "arm", "planned": [10, 20, 30, 40]}


def test_an_early_stop_says_what_rate_of_collapses_it_cannot_exclude():
    rule = RULE | {"taken": [10], "reason": "better"}
    assert "collapses in up to 26% of runs" in answer(sweep_of(40, old=0.8, new=0.9), stop=rule)


def test_a_stored_stop_without_a_goal_calls_nothing_better():
    runs = sweep_of(10, old=100, new=150).rename(columns={"acc": "train_time"})
    rule = RULE | {"outcome": "train_time", "taken": [10], "reason": "better"}
    result = analyze(runs, SPEC | {"outcomes": "train_time"}, GRID | {"stop": rule})
    assert "new is higher than old" in " ".join(result.notes)
    assert "better" not in " ".join([*result.notes, *in_short(result)])


def test_between_two_looks_the_interval_is_a_repeated_one_on_the_whole_draws():
    runs = losing(sweep_of(40, old=0.8, new=0.81), "new", range(20, 40, 2), status="pending")
    rule = RULE | {"planned": [5, 40], "taken": []}
    row = analyze(runs, SPEC, GRID | {"stop": rule}).effects.iloc[0]
    bound = stats.t.isf(stats.norm.sf(2.963), 19)  # the published one for half of the draws
    assert row["n"] == 40
    half = row["ci_high_repeated"] - row["estimate"]
    assert half == pytest.approx(bound * row["se_paired"], rel=1e-3)


def test_folds_without_seeds_get_the_corrected_resampled_t_test():
    old, new = np.array([0.7, 0.8, 0.9, 0.6, 0.75]), np.array([0.72, 0.85, 0.91, 0.64, 0.76])
    runs = pd.DataFrame({"arm": ["old"] * 5 + ["new"] * 5, "fold": [*range(5)] * 2})
    result = analyze(runs.assign(acc=[*old, *new]), SPEC)
    error = np.sqrt((1 / 5 + 1 / 4) * np.var(new - old, ddof=1))
    assert result.effects[["se_paired", "df_paired"]].iloc[0].tolist() == pytest.approx([error, 4])
    assert "Nadeau and Bengio" in " ".join(method(result))


def test_the_folds_of_one_seed_count_as_one():
    parts = (sweep_of(6, old=0.8, new=0.81).assign(fold=fold) for fold in range(5))
    runs = pd.concat(parts, ignore_index=True).assign(trial=range(60))
    row = analyze(runs, SPEC, {"grid": ["arm", "fold"], "parameters": ["arm", "fold"]}).effects
    alone = analyze(sweep_of(6, old=0.8, new=0.81), SPEC, GRID).effects
    assert row["p_paired"][0] == pytest.approx(alone["p_paired"][0])


@pytest.mark.parametrize("word", ["diverged", "exploded"])
def test_any_status_but_finished_or_waiting_is_a_loss(word):
    runs = losing(sweep_of(20, old=0.8, new=0.82), "new", range(10), status=word, acc=0.1)
    assert answer(runs).startswith("No clear difference")


def test_the_best_of_several_arms_is_not_one_that_lost_most_of_its_runs():
    runs = losing(
        sweep_of(20, old=0.8, b=0.85, c=0.86), "c", range(14), status="failed", acc=np.nan
    )
    assert answer(runs).startswith("b has the best mean acc, once lost runs are scored")


def test_each_task_s_effect_allows_for_its_own_lost_runs():
    lossy = losing(sweep_of(20, old=0.8, new=0.82), "new", [1, 2, 3], status="failed", acc=0.1)
    runs = pd.concat([sweep_of(20, old=0.8, new=0.82).assign(task="a"), lossy.assign(task="b")])
    design = {"grid": ["arm", "task"], "parameters": ["arm", "task"]}
    by = analyze(runs.assign(trial=range(80)), SPEC | {"by": "task"}, design).by
    assert (by["p"] < 0.05).tolist() == [True, False]


def test_a_confirming_run_that_breaks_the_constraint_is_lost():
    runs = sweep_of(8, old=0.8, new=0.82).assign(stage="confirm", latency=10)
    runs = losing(runs, "new", range(4), latency=99, acc=0.1)
    said = answer(runs, SPEC | {"keep": {"latency": [0, 50]}})
    assert said.startswith("No clear difference")
    assert "are outside `keep` or have no acc: 4 of 8 with new" in said
