import numpy as np
import pandas as pd
import pytest
from scipy import stats

from analysis import InputError, analyze, pool, power, summary
from analysis.runs import pooled, pooled_design
from analysis.spec import Spec
from benchmarks.invented_search import invent_search

SPEC = {"compare": "optimizer", "by": "dataset", "outcomes": ["test_acc"]}


@pytest.fixture
def sweep():
    """72 search runs, and then 8 seeds in each of 6 cells."""
    return invent_search(12, seeds=8)


def analysed(runs, design=None, **spec):
    return analyze(runs, SPEC | {"resamples": 0} | spec, design)


def paired_test(runs):
    confirming = runs[(runs.stage == "confirm") & (runs.status == "finished")]
    pairs = confirming.pivot(index=["draw", "dataset"], columns="optimizer", values="test_acc")
    pairs = pairs.dropna()
    return (pairs.sgd - pairs.adam).mean(), stats.ttest_rel(pairs.sgd, pairs.adam).pvalue


def effect(result):
    return tuple(result.effects.loc[0, ["estimate", "p_paired"]])


def printed(result):
    return " ".join(str(summary(result)).split())


def test_effects_rest_on_the_confirming_runs_and_the_best_runs_on_the_search(sweep):
    runs, design = sweep
    runs.loc[[3, 97, 100], "status"] = "failed"  # a search run, and a pair that confirms
    result = analysed(runs, design)
    assert effect(result) == pytest.approx(paired_test(runs))
    assert (len(result.runs), len(result.kept), len(result.best)) == (120, 46, 71)
    assert result.excluded.row.tolist() == [98, 101]
    assert result.selection.planned.tolist() == [24, 24]
    assert result.marginals.query("parameter == 'dataset'").n.sum() == 71
    assert result.tuning.budget.max() == 12
    assert power(result).table.draws_done[0] == 8
    assert "46 of 48 confirming runs kept, 2 dropped. 71 of 72 search runs" in printed(result)


def test_confirming_runs_are_paired_and_unwarned_whatever_the_search_was(sweep):
    runs, design = sweep
    runs.loc[0, "status"] = "pruned"
    result = analysed(runs, design.model_copy(update={"adaptive": True, "pruning": True}))
    assert effect(result) == pytest.approx(paired_test(runs))
    assert not [w for w in result.warnings if "adaptive" in w or "Pruning" in w or "differ" in w]


@pytest.mark.parametrize("by", ["dataset", []])
def test_a_table_that_lost_its_design_gives_the_same_effect(sweep, by):
    runs, _ = sweep
    result = analysed(runs[["lr", *runs.columns.drop("lr")]], by=by)
    assert effect(result) == pytest.approx(paired_test(runs))
    assert any("taken to be each optimizer and dataset" in n for n in result.notes) == (not by)


def test_an_axis_that_was_tuned_over_is_no_pairing_key(sweep):
    runs, design = sweep
    result = analysed(runs, design.model_copy(update={"grid": design.parameters}))
    assert result.effects.pairs[0] == 24


def test_the_first_lines_say_which_question_is_answered(sweep):
    runs, design = sweep
    assert "answers which is better once each is tuned" in printed(analysed(runs, design))[:200]
    searched = analysed(runs, design, keep={"stage": "search"})
    assert "answers which is better on average" in printed(searched)[:200]
    assert searched.effects.n[0] == 72


def test_search_runs_never_stand_in_for_confirming_runs(sweep):
    runs, design = sweep
    runs.loc[72:, ["status", "lr", "dropout", "val_acc", "test_acc"]] = ["pending", *[np.nan] * 4]
    result = analysed(runs, design)
    assert result.effects.estimate.isna().all()
    assert "No confirming run has finished" in printed(result)
    assert "The search runs with the highest val_acc" in printed(result)


def test_a_cell_without_a_winner_is_named_and_its_data_set_does_not_bias_the_effect(sweep):
    runs, design = sweep
    cell = (runs.optimizer == "sgd") & (runs.dataset == "wine")
    runs.loc[cell, "status"] = np.where(runs.stage[cell] == "search", "failed", "pending")
    runs.loc[cell, ["val_acc", "test_acc"]] = np.nan
    result = analysed(runs, design)
    assert result.effects.estimate[0] == pytest.approx(paired_test(runs)[0])
    assert result.by.estimate.notna().tolist() == [True, True, False]
    assert "No search trial of sgd (dataset = wine) finished" in printed(result)


def test_one_lost_run_on_a_hard_data_set_does_not_flatter_its_arm(sweep):
    runs, design = sweep
    runs.loc[119, "test_acc"] = np.nan  # SGD on wine, whose scores are 0.1 below the mean
    assert effect(analysed(runs, design))[0] == pytest.approx(paired_test(runs)[0], abs=5e-4)


def test_choosing_and_reporting_by_one_metric_gets_a_note(sweep):
    assert not analysed(*sweep).notes
    assert "test data would be better" in analysed(*sweep, outcomes=["val_acc"]).notes[0]


def test_a_sweep_that_compares_nothing_reports_each_cells_confirmed_score(sweep):
    runs, design = sweep
    scores = runs.query("stage == 'confirm' and optimizer == 'adam' and dataset == 'iris'").val_acc
    assert f"{scores.mean():.4f} ± {scores.std():.4f} 8" in printed(analyze(runs, {}, design))


def test_a_word_in_a_confirming_run_is_refused_with_its_row_in_the_whole_table(sweep):
    runs, design = sweep
    runs["test_acc"] = runs.test_acc.astype(object).mask(runs.index == 99, "diverged")
    with pytest.raises(InputError, match="row 100"):
        analysed(runs, design)


def test_a_parameter_called_stage_stays_a_parameter(sweep):
    runs, _ = sweep
    assert analysed(runs, {"parameters": ["optimizer", "stage"]}).effects.n[0] == 120
    assert analysed(runs.replace({"stage": {"search": "pretrain"}})).effects.n[0] == 120


def test_pooling_keeps_the_stages_apart_from_a_parameter_of_that_name(sweep):
    runs, _ = sweep
    other = runs[:72].assign(stage="pretrain", trial=runs.trial[:72] + "b", seed=-1)
    both = pool({"confirmed": runs, "other": other})
    assert set(both["params.stage"].dropna()) == {"pretrain"}
    assert effect(analysed(both)) == pytest.approx(paired_test(runs))


def test_a_confirmed_sweep_for_each_arm_pools_into_pairs(sweep):
    runs, design = sweep
    own = design.model_copy(update={"grid": ["dataset"], "tuned_for": ["dataset"], "sobol": True})
    both = pooled(dict(list(runs.groupby("optimizer"))), Spec(**SPEC))
    result = analysed(
        both.runs.reset_index(drop=True), pooled_design(both, [own] * 2, [], Spec(**SPEC))
    )
    assert effect(result) == pytest.approx(paired_test(runs))
    assert (result.design.space, result.design.sobol) == (design.space, True)


def test_listed_settings_that_follow_from_the_arm_leave_the_pairs_whole(paired_runs):
    runs = paired_runs.assign(depth=np.where(paired_runs.arch == "OC", 4, 2))
    result = analyze(runs, {"compare": "arch", "outcomes": "loss"}, {"grid": ["depth", "arch"]})
    assert result.effects.pairs[0] == 30


def test_a_range_for_each_arm_is_no_reason_to_doubt_the_comparison():
    runs, design = invent_search(60)
    for space, is_warned in ((design.space, False), ([], True)):
        warnings = analysed(runs, design.model_copy(update={"space": space})).warnings
        assert any("also differ in lr" in warning for warning in warnings) == is_warned


def wins(runs, goal=None, **spec):
    spec |= {"compare": "arm", "outcomes": {"y": {"goal": goal}}, "resamples": 0}
    return analyze(runs, spec).effects.loc[0, ["prob_win", "prob_win_low", "prob_win_high"]]


@pytest.mark.parametrize(
    ("gains", "goal", "won"),
    [
        ([1] * 13 + [0] * 4 + [-1], "maximize", 15),
        ([1] * 13 + [0] * 4 + [-1], "minimize", 3),
        (range(1, 19), None, 18),
    ],
)
def test_prob_win_is_the_share_of_pairs_won_with_wilsons_interval(gains, goal, won):
    level = np.arange(18) * 10
    runs = pd.DataFrame({"arm": np.repeat(["a", "b"], 18), "seed": [*range(18)] * 2})
    found = wins(runs.assign(y=[*level, *(level + gains)]), goal, pair_by="seed")
    interval = stats.binomtest(won, 18).proportion_ci(method="wilson")
    assert found.tolist() == pytest.approx([won / 18, *interval])


def test_without_pairs_a_run_meets_only_those_on_its_own_data_set():
    """b wins 3 of 4 meetings on the hard set, and all 6 on the easy one."""
    runs = pd.DataFrame({"arm": list("aabbaabbb"), "y": [1, 3, 2, 4, 11, 12, 13, 14, 15]})
    share, low, high = wins(runs.assign(data=["hard"] * 4 + ["easy"] * 5), by="data")
    assert share == (3 / 4 + 1) / 2
    assert 0.2 < low < 0.5 < share < high < 1
