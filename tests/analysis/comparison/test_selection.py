import math

import numpy as np
import pandas as pd
import pytest

from analysis import InputError, analyze

SPEC = {"compare": "arch", "outcomes": ["loss"]}


def reasons(result):
    table = result.excluded.fillna({"outcome": "all"})
    return [tuple(row) for row in table[["trial", "outcome", "reason"]].to_numpy()]


def test_each_dropped_run_is_listed_with_its_reason(runs):
    runs["length"] = [3, 3, 3, 3, 3, 0.9, 6.1, np.nan, 1, 6] + [3] * 30
    runs.loc[:3, "status"] = ["pending", "running", "failed", "pruned"]
    runs.loc[4, "arch"] = None
    runs["loss"] = runs.loss.astype(object)
    runs.loc[10:12, "loss"] = [None, -math.inf, "NA"]
    runs.loc[13, "entropy"] = math.inf
    outcomes = {"loss": {"controls": ["entropy"]}, "length": None}
    result = analyze(runs, {"compare": "arch", "keep": {"length": [1, 6]}, "outcomes": outcomes})
    assert reasons(result) == [
        ("t00", "all", "not run yet"),
        ("t01", "all", "still running"),
        ("t02", "all", "failed"),
        ("t03", "all", "pruned"),
        ("t04", "all", "arch is missing"),
        ("t05", "all", "length is below 1"),
        ("t06", "all", "length is above 6"),
        ("t07", "all", "length is missing"),
        ("t10", "loss", "loss is missing"),
        ("t11", "loss", "loss is infinite"),
        ("t12", "loss", "loss is missing"),
        ("t13", "loss", "entropy is infinite"),
    ]
    assert result.effects.n.tolist() == [28, 32]
    assert result.excluded.value[9] == -math.inf
    assert len(result.runs) == 40


def test_an_open_range_keeps_infinity(four_runs):
    runs = four_runs.assign(threshold=[5, math.inf, 5, math.inf])
    assert analyze(runs, {**SPEC, "keep": {"threshold": [5, math.inf]}}).effects.n[0] == 4


def test_the_median_is_that_of_the_kept_runs_and_ties_are_not_above_it(runs):
    runs["score"] = range(40)
    outcomes = {"loss": {"above_median": "score"}}
    result = analyze(runs, {"compare": "arch", "keep": {"score": [0, 20]}, "outcomes": outcomes})
    below = [trial for trial, _, why in reasons(result) if "not above its median, 10" in why]
    assert below == list(runs.trial[:11])
    means = runs[11:21].groupby("arch").loss.mean()
    assert result.effects.estimate[0] == pytest.approx(means["OC"] - means["FA"])


@pytest.mark.parametrize(
    ("arms", "baseline", "level", "estimate"),
    [
        (["OC", "OC", "FA", "FA"], None, "OC", 4),
        (["FA", "FA", "OC", "OC"], "OC", "FA", 4),
        ([10, 10, 9, 9], None, 10, 4),
        (["10", "10", "9", "9"], None, "10", 4),
        (np.array([1, 1.0, 2, 2.0], object), None, 2, -4),
        ([1.0, 1.0, 2.0, 2.0], 2, 1, 4),
        ([5, 5, math.inf, math.inf], "inf", 5, 4),
        ([False, False, True, True], True, False, 4),
        (["no", "no", "NA", "NA"], "no", "NA", -4),
        ([[8], [8], [8, 4], [8, 4]], [8], [8, 4], -4),
    ],
)
def test_arms_of_any_type(four_runs, arms, baseline, level, estimate):
    table = analyze(four_runs.assign(arch=arms), {**SPEC, "baseline": baseline}).effects
    assert table.level.tolist() == [level]
    assert table.estimate[0] == pytest.approx(estimate)


def test_arms_that_differ_only_in_spelling_are_pointed_out(four_runs):
    [note] = analyze(four_runs.assign(arch=["OC", "OC", "oc ", "oc "]), SPEC).notes
    assert '"OC" and "oc " count as separate arms' in note


def test_an_accent_is_one_arm_however_it_is_stored(four_runs):
    runs = four_runs.assign(arch=["caf\xe9", "cafe\u0301", "OC", "OC"])
    assert analyze(runs, SPEC).arms == ("OC", "café")


@pytest.mark.parametrize(
    "headers", [["params.arch", "results.loss"], ["ARCH", "Loss"], ["Params.Arch", "loss"]]
)
def test_prefix_and_case_of_a_header_are_optional(four_runs, headers):
    table = analyze(four_runs.set_axis(headers, axis=1), SPEC).effects
    assert (table.outcome[0], table.estimate[0]) == ("loss", pytest.approx(-4))


def test_an_ambiguous_name_is_refused(four_runs):
    runs = four_runs.rename(columns={"loss": "results.loss"}).assign(**{"params.loss": "mse"})
    with pytest.raises(InputError, match=r"`results\.loss` or `params\.loss`"):
        analyze(runs, SPEC)


@pytest.mark.parametrize(
    ("spec", "message"),
    [
        ({"compare": "arhc"}, r"analysis\.compare: .*`arhc`\. Did you mean `arch`\?"),
        ({"keep": {"entropi": [0, 1]}}, r"analysis\.keep: .*Did you mean `entropy`\?"),
        ({"outcomes": ["zzz"]}, r"analysis\.outcomes: .*Use one of: trial, status"),
        ({"outcomes": {"loss": {"controls": ["entrpy"]}}}, r"loss\.controls: .*`entropy`\?"),
        ({"outcomes": {"loss": {"above_median": "entrpy"}}}, r"above_median: .*`entropy`\?"),
        ({"baseline": "FAA"}, r"analysis\.baseline: .*Did you mean `FA`\?"),
        ({"outcomes": {"loss": {"control": []}}}, r"loss\.control: .*Did you mean `controls`\?"),
        ({"keep": {"loss": [6, 1]}}, r"analysis\.keep\.loss: the range is reversed"),
    ],
)
def test_a_wrong_spec_names_the_key_and_the_fix(runs, spec, message):
    with pytest.raises(InputError, match=message):
        analyze(runs, {**SPEC, **spec})


def test_another_tools_status_words_are_understood(runs):
    runs["status"] = ["KILLED"] + ["FINISHED"] * 39
    assert reasons(analyze(runs, SPEC)) == [("t00", "all", "failed")]


def test_a_status_column_about_something_else_drops_nothing(four_runs):
    assert analyze(four_runs.assign(status=["single", "married"] * 2), SPEC).effects.n[0] == 4


def test_the_index_is_ignored_and_the_table_is_left_alone(four_runs):
    runs = four_runs.set_axis([7, 7, 3, 3])
    before = runs.copy()
    result = analyze(runs, {**SPEC, "keep": {"loss": [2, 9]}})
    assert result.excluded[["row", "level"]].to_numpy().tolist() == [[3, "OC"]]
    pd.testing.assert_frame_equal(runs, before)


def test_the_kept_runs_are_those_that_finished_and_pass_the_filter(four_runs):
    runs = four_runs.assign(status=["failed", "finished", "finished", "finished"])
    result = analyze(runs, {**SPEC, "keep": {"loss": [2, 9]}})
    assert (result.kept.loss.tolist(), result.kept_arms) == ([7, 3], ("FA", "OC"))


def test_null_is_an_arm_and_the_baseline_in_a_sweeps_own_table(four_runs):
    runs = four_runs.assign(trial=list("abcd"), draw=0, seed=0, status="finished")
    result = analyze(runs.assign(arch=[None, None, "cosine", "cosine"]), SPEC)
    assert result.arms == ("null", "cosine")
    assert result.effects.estimate.tolist() == pytest.approx([-4])
