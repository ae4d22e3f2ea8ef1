import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import stats

from analysis import analyze

SPEC = {"compare": "arch", "outcomes": ["loss"]}


def test_each_specification_is_the_analysis_that_it_describes(runs):
    runs["length"] = np.random.default_rng(0).permutation(40)
    spec = {**SPEC, "keep": {"length": [5, 34]}, "outcomes": {"loss": {"controls": "entropy"}}}
    result = analyze(runs, spec)
    table = result.specifications.set_index(["keep", "controls"])
    assert len(table) == 3 * 3 * 2
    assert table.p[table.as_written].tolist() == result.effects.p.tolist()
    for keep, controls, rows in [
        ("no filter", [], runs),
        ("8 ≤ length", ["entropy"], runs[runs.length >= 8]),
        ("5 ≤ length ≤ 31", [], runs[runs.length.between(5, 31)]),
    ]:
        expected = analyze(rows, {**SPEC, "outcomes": {"loss": {"controls": controls}}}).effects
        assert table.p[keep, bool(controls)] == pytest.approx(expected.p[0])


def test_broken_pairs_add_the_analysis_of_whole_pairs(paired_runs):
    paired_runs.loc[[0, 3], "status"] = "failed"
    table = analyze(paired_runs, SPEC).specifications
    assert table.keep.tolist() == ["no filter", "whole pairs only"]
    expected = stats.ttest_rel(paired_runs.loss[5::2], paired_runs.loss[4::2])
    assert table.p[1] == pytest.approx(expected.pvalue)


def test_a_bound_that_drops_no_run_does_not_pad_the_count(runs):
    table = analyze(runs.assign(length=3), {**SPEC, "keep": {"length": [1, 6]}}).specifications
    assert len(table) == 1


@settings(max_examples=6)
@given(st.integers(0, 10**6), st.booleans())
def test_the_most_influential_run_is_the_one_that_trying_all_finds(seed, paired):
    rng = np.random.default_rng(seed)
    count = 100 if paired else 60
    arm, x = np.arange(count) % 2, rng.standard_t(3, count)
    runs = pd.DataFrame({"arch": arm, "pair": np.arange(count) // 2, "x": x})
    runs["loss"] = 0.7 * arm + x + rng.standard_t(3, count) + rng.normal(size=50)[runs.pair]
    spec = {**SPEC, "outcomes": {"loss": {"controls": "x"}}, "pair_by": ["pair"] * paired}

    def p(table):
        return analyze(table, spec).comparison.effects["loss"]["1"].p

    unit = runs.pair.to_numpy() if paired else np.arange(count)
    whole, without = p(runs), np.array([p(runs[unit != each]) for each in np.unique(unit)])
    worst = without.argmax() if whole < 0.05 else without.argmin()
    [row] = analyze(runs, spec).influence.itertuples()
    assert (unit[row.row - 1], row.p) == (worst, pytest.approx(without[worst]))
    assert row.changes == ((whole < 0.05) != (without[worst] < 0.05))


def test_one_wild_run_that_hides_an_effect_is_named(paired_runs):
    paired_runs.loc[7, "loss"] = 500
    [row] = analyze(paired_runs, SPEC).influence.itertuples()
    assert (row.trial, row.changes) == ("t07", True)
    assert stats.ttest_rel(paired_runs.loss[1::2], paired_runs.loss[::2]).pvalue > 0.05
