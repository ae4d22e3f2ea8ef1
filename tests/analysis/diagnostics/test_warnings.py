import numpy as np
import pandas as pd
import pytest

from analysis import analyze, pool

SPEC = {"compare": "arch", "outcomes": ["loss"]}


def warned(runs, spec=SPEC, design=None):
    return " ".join(analyze(runs, spec, design).warnings)


def test_each_planned_run_has_one_fate(paired_runs):
    runs = paired_runs.assign(length=3.0)
    runs.loc[[0, 2, 1, 3, 5], "status"] = ["pending", "failed", "running", "pruned", "pruned"]
    runs.loc[[4, 7, 9], "length"] = [9, 0, np.nan]
    runs.loc[[4, 11], "loss"] = np.nan
    table = analyze(runs, {**SPEC, "keep": {"length": [1, 6]}}).selection
    assert list(table) == [
        *("level", "planned", "unfinished", "failed", "pruned", "filtered", "missing", "complete")
    ]
    assert table.to_numpy().tolist() == [
        ["FA", 30, 1, 1, 0, 1, 0, 27],
        ["OC", 30, 1, 0, 2, 1, 2, 24],
    ]


def test_a_sound_sweep_gets_no_warning(paired_runs):
    paired_runs.loc[[0, 1, 3], "status"] = "failed"
    assert warned(paired_runs) == ""


def test_unequal_losses_are_told_even_when_their_causes_cancel(paired_runs):
    paired_runs.loc[0:17:2, "status"] = "failed"
    paired_runs.loc[1:17:2, "loss"] = 99
    text = warned(paired_runs, {**SPEC, "keep": {"loss": [-50, 50]}})
    assert "failed: 9 of 30 with FA and 0 of 30 with OC; filtered: 0 of 30 with FA and 9 of" in text


@pytest.mark.parametrize("chosen", [["small"], [0, 0]])
def test_runs_outside_the_question_do_not_hide_unequal_losses(paired_runs, chosen):
    paired_runs.loc[1:17:2, "loss"] = 99
    others = [paired_runs.assign(task=task) for task in range(1, 10)]
    runs = pd.concat([paired_runs.assign(task=chosen[0]), *others], ignore_index=True)
    spec = {**SPEC, "keep": {"task": chosen, "loss": [-50, 50]}}
    text = warned(runs, spec, {"grid": ["arch", "task"]})
    assert "filtered: 0 of 30 with FA and 9 of 30 with OC" in text


def test_a_parameter_that_goes_with_the_arm_is_told_until_it_is_controlled(runs):
    is_oc, design = runs.arch == "OC", {"parameters": ["lr", "optimizer", "heads"]}
    runs["lr"] = np.where(is_oc ^ (runs.index < 3), 0.1, 0.01)
    runs["heads"] = np.where(is_oc, np.resize([2, 4, 8], 40), np.nan)
    assert "The arms also differ in lr, so" in warned(runs, design=design)
    controlled = {**SPEC, "outcomes": {"loss": {"controls": "lr"}}}
    assert "also differ" not in warned(runs, controlled, design)


def test_rows_that_count_twice_are_told_but_ties_of_round_scores_are_not(runs):
    runs = runs[["arch", "loss"]]
    assert "repeats 5 rows" in warned(pd.concat([runs, runs[:5]]))
    assert "repeats 40 rows" in warned(pool({"a": runs, "b": runs.round(14)}))
    assert "repeats" not in warned(runs.round())


def test_seeds_that_the_arms_share_suggest_pairs(paired_runs):
    def noted(runs, **spec):
        return "pair_by: [seed]" in " ".join(analyze(runs, {**SPEC, **spec}).notes)

    runs = paired_runs[["arch", "seed", "loss"]]
    assert noted(runs)
    assert not noted(runs, pair_by=[])
    assert not noted(runs.assign(seed=42))
    assert not noted(runs.assign(seed=range(60)))


def test_an_arm_that_always_fails_is_told_though_nothing_can_be_compared(paired_runs):
    paired_runs.loc[1::2, "status"] = "failed"
    assert "30 of 30 with OC" in warned(paired_runs)


def test_runs_that_are_yet_to_come_are_not_lost(paired_runs):
    paired_runs.loc[1:17:2, "status"] = "pending"
    assert warned(paired_runs) == ""


def test_a_median_split_that_favours_an_arm_is_told(paired_runs):
    runs = paired_runs.assign(score=np.arange(60) + 40 * (paired_runs.arch == "OC"))
    text = warned(runs, {**SPEC, "outcomes": {"loss": {"above_median": "score"}}})
    assert "5 of 30 with FA and 25 of 30 with OC" in text


@pytest.mark.parametrize(
    ("column", "versions", "sentence"),
    [
        ("run.code", "abab", "run with different code"),
        ("run.data", "abab", "run with different data"),
        ("run.code", "aabb", "2 versions of the code, in similar shares"),
    ],
)
def test_other_code_or_data_is_told(paired_runs, column, versions, sentence):
    assert sentence in warned(paired_runs.assign(**{column: list(versions) * 15}))


@pytest.mark.parametrize(
    ("devices", "is_told"),
    [
        (["cpu", "cuda", "cpu", "cuda"], True),
        (["cpu", "cpu", "cuda", "cuda"], False),
        ([None, "cuda", "cuda", "cuda"], False),
    ],
)
def test_arms_on_different_kinds_of_device_are_told(paired_runs, devices, is_told):
    text = warned(paired_runs.assign(**{"run.device": devices * 15}))
    assert ("different kinds of device" in text) == is_told


def test_an_extended_sweep_is_told(paired_runs):
    assert "extended from 20 runs" in warned(paired_runs, design={"extended_from": 20})


def test_small_samples_are_told_unasked(paired_runs):
    assert "only 12 pairs" in warned(paired_runs[:24])
    assert "only 12 runs in an arm" in warned(paired_runs[:24], {**SPEC, "pair_by": []})


def test_the_warning_of_a_small_sample_names_the_outcome_with_fewest_runs(runs):
    runs = runs.head(20).assign(arch=["FA", "OC"] * 10, rare=runs.loss.head(6))
    [warning] = analyze(runs, {"compare": "arch", "outcomes": ["loss", "rare"]}).warnings[-1:]
    assert warning.startswith("The sample is small: only 3 runs in an arm for rare.")
