import itertools

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from scipy import stats

from analysis import InputError, analyze

SPEC = {"compare": "arch", "outcomes": ["loss"]}


def only(result):
    [row] = result.effects.itertuples()
    return row


def crossed(runs):
    """Each draw also runs at two sizes."""
    noise = np.random.default_rng(1).normal(size=120)
    both = pd.concat([runs.assign(size=1), runs.assign(size=2)], ignore_index=True)
    return both.assign(loss=both.pop("loss") + noise)


@pytest.mark.parametrize("design", [{"grid": ["arch"]}, None])
def test_arms_in_the_grid_get_the_paired_t_test_and_keep_hc3(paired_runs, design):
    row = only(analyze(paired_runs, SPEC, design))
    expected = stats.ttest_rel(paired_runs.loss[1::2], paired_runs.loss[::2])
    assert (row.test, row.pairs) == ("paired", 30)
    assert (row.p_paired, row.df_paired) == pytest.approx((expected.pvalue, 29))
    unpaired = only(analyze(paired_runs, {**SPEC, "pair_by": []}, design))
    assert (unpaired.test, unpaired.se, unpaired.p) == ("HC3", row.se, row.p)
    assert np.isnan(unpaired.p_paired)


@pytest.mark.parametrize("design", [{"grid": ["arch", "size"]}, None])
def test_a_pair_is_one_draw_at_one_setting_of_the_rest_of_the_grid(paired_runs, design):
    runs = crossed(paired_runs)
    row = only(analyze(runs, SPEC, design))
    assert row.pairs == 60
    assert row.p_paired == pytest.approx(stats.ttest_rel(runs.loss[1::2], runs.loss[::2]).pvalue)


def test_a_drawn_arm_that_runs_across_a_grid_counts_each_draw_once(paired_runs):
    runs = crossed(paired_runs.assign(draw=range(60)))
    row = only(analyze(runs, SPEC, {"grid": ["size"], "parameters": ["arch"]}))
    means = runs.groupby("draw").loss.mean()
    assert row.test == "clustered"
    assert row.p_paired == pytest.approx(stats.ttest_ind(means[1::2], means[::2]).pvalue)


def test_a_run_that_lost_its_partner_still_counts(paired_runs):
    paired_runs.loc[[1, 3, 4], "status"] = "failed"
    row = only(analyze(paired_runs, SPEC))
    means = paired_runs[paired_runs.status == "finished"].groupby("arch").loss.mean()
    assert (row.test, row.n, row.pairs) == ("paired", 57, 27)
    assert row.estimate == pytest.approx(means["OC"] - means["FA"])


def test_runs_that_name_no_pair_are_not_one_pair(four_runs):
    runs = pd.concat([four_runs.assign(fold=[1, 2, 1, 2]), four_runs.assign(loss=[2, 9, 4, 4])])
    assert only(analyze(runs, {**SPEC, "pair_by": "fold"})).pairs == 2


def test_hc3_stands_in_when_every_pair_differs_alike(four_runs):
    row = only(analyze(four_runs.assign(fold=[1, 2, 1, 2]), {**SPEC, "pair_by": "fold"}))
    assert (row.test, row.se) == ("HC3", pytest.approx(2))


def test_keep_takes_values_as_well_as_ranges(runs):
    result = analyze(runs, {**SPEC, "keep": {"optimizer": ["adam", "sgd"]}})
    assert result.kept.trial.tolist() == runs.trial[runs.optimizer != "none"].tolist()
    assert set(result.excluded.reason) == {"optimizer is not adam or sgd"}
    with pytest.raises(InputError, match=r"keep\.optimizer.*Did you mean `adam`"):
        analyze(runs, {**SPEC, "keep": {"optimizer": "adm"}})


def test_an_arm_that_keep_leaves_out_is_neither_the_baseline_nor_a_loss(runs):
    result = analyze(runs, {**SPEC, "compare": "optimizer", "keep": {"optimizer": ["none", "sgd"]}})
    assert (result.arms, only(result).n) == (("none", "sgd"), 26)
    assert "different rates" not in " ".join(result.warnings)


def test_by_refuses_a_column_that_only_names_runs(runs):
    with pytest.raises(InputError, match=r"analysis\.by: `trial` has 40 values"):
        analyze(runs, {**SPEC, "by": "trial"})


def test_a_null_setting_is_a_category_of_a_control(paired_runs):
    runs = paired_runs.assign(scheduler=[None, None, "cosine", "cosine"] * 15)
    assert only(analyze(runs, {**SPEC, "outcomes": {"loss": {"controls": "scheduler"}}})).n == 60


def test_by_gives_what_keeping_each_value_would(runs):
    spec = {**SPEC, "outcomes": {"loss": {"controls": ["entropy", "optimizer"]}}}
    table = analyze(runs, {**spec, "by": "optimizer"}).by
    spec = {**SPEC, "outcomes": {"loss": {"controls": "entropy"}}}
    each = [analyze(group, spec).effects for _, group in runs.groupby("optimizer")]
    assert table.value.tolist() == ["adam", "none", "sgd"]
    assert_allclose(table[["n", "estimate", "p"]], pd.concat(each)[["n", "estimate", "p"]])


def test_an_effect_that_vanishes_at_a_ceiling_is_an_interaction(paired_runs):
    runs = crossed(paired_runs)
    runs["loss"] = runs["loss"].where(runs["size"] == 1, 0.0)
    table = analyze(runs, {**SPEC, "by": "size"}, {"grid": ["arch", "size"]}).by
    wide = runs[runs["size"] == 1].pivot(index="draw", columns="arch", values="loss")
    assert_allclose(table.p_interaction, stats.ttest_rel(wide["OC"], wide["FA"]).pvalue)


def test_by_cuts_a_continuous_column_into_quarters(runs):
    table = analyze(runs.assign(lr=range(1, 41)), {**SPEC, "by": "lr"}).by
    assert table.value.tolist() == ["1 to 10", "11 to 20", "21 to 30", "31 to 40"]


def test_effect_sizes_match_their_definitions(runs):
    runs["loss"] = runs.loss.round()
    row, (fa, oc) = only(analyze(runs, SPEC)), (g.loss for _, g in runs.groupby("arch"))
    assert row.cohens_d == pytest.approx(stats.ttest_ind(oc, fa).statistic * (40 / 24 / 16) ** 0.5)
    assert row.prob_higher == pytest.approx(stats.mannwhitneyu(oc, fa).statistic / (24 * 16))


def test_the_randomisation_test_of_few_runs_is_exact_and_studentised():
    values = np.array([0.1, 0.4, 0.2, 0.3, 0.6, 0.5, 3, -1, 5])

    def size(chosen):
        one, other = values[list(chosen)], np.delete(values, list(chosen))
        return abs(one.mean() - other.mean()) / (one.var() / 3 + other.var() / 6) ** 0.5

    sizes = np.array([size(chosen) for chosen in itertools.combinations(range(9), 3)])
    row = only(analyze(pd.DataFrame({"arch": list("aaaaaabbb"), "loss": values}), SPEC))
    assert row.p_randomisation == pytest.approx(np.mean(sizes >= size([6, 7, 8]) - 1e-12))


def test_the_bootstrap_keeps_pairs_together_and_follows_their_skew(paired_runs):
    differences = np.random.default_rng(0).lognormal(size=30)
    paired_runs.loc[1::2, "loss"] = paired_runs.loss[::2].to_numpy() + differences
    drawn = np.random.default_rng(1).choice(differences, (50_000, 30))
    pivots = (drawn.mean(axis=1) - differences.mean()) / drawn.std(axis=1)
    expected = differences.mean() - np.quantile(pivots, [0.975, 0.025]) * differences.std()
    row = only(analyze(paired_runs, {**SPEC, "resamples": 19_999}))
    assert [row.ci_low_bootstrap, row.ci_high_bootstrap] == pytest.approx(expected, rel=0.02)


def test_resampling_follows_the_seed_and_not_the_other_outcomes(runs):
    def low(**spec):
        return analyze(runs, {**SPEC, **spec}).effects.ci_low_bootstrap.iloc[-1]

    assert low() == low(outcomes=["entropy", "loss"]) != low(seed=1)
    assert np.isnan(low(resamples=0))


def test_a_paired_analysis_that_would_take_minutes_is_refused_at_once():
    runs = pd.DataFrame({"arm": [*range(500)] * 20, "seed": np.arange(10_000) // 500})
    runs = runs.assign(x=1.0, y=1.0, z=1.0)
    spec = {"compare": "arm", "pair_by": ["seed"], "outcomes": ["x", "y"]}
    assert len(analyze(runs, spec).arms) == 500
    with pytest.raises(InputError, match="500 arms on 10,000 runs would take minutes"):
        analyze(runs, spec | {"outcomes": ["x", "y", "z"]})
