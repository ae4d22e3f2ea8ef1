import warnings

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats

from analysis import InputError, analyze

NUMBERS = ["estimate", "se", "ci_low", "ci_high", "p"]


def effects(runs, controls=(), **spec):
    outcomes = {"loss": {"controls": list(controls)}}
    return analyze(runs, {"compare": "arch", "outcomes": outcomes, **spec}).effects


def closed_form(y, *columns):
    """MacKinnon and White's HC3, as a row of NUMBERS for each column."""
    x = np.column_stack([np.ones(len(y)), *columns]).astype(float)
    y = np.asarray(y)
    bread = np.linalg.inv(x.T @ x)
    beta = bread @ x.T @ y
    leverage = np.diag(x @ bread @ x.T)
    meat = x.T @ np.diag(((y - x @ beta) / (1 - leverage)) ** 2) @ x
    se = np.sqrt(np.diag(bread @ meat @ bread))
    t = stats.t(len(y) - x.shape[1])
    margin = t.ppf(0.975) * se
    return np.column_stack([beta, se, beta - margin, beta + margin, 2 * t.sf(abs(beta) / se)])[1:]


def test_four_runs_match_the_hand_calculation(four_runs):
    table = effects(four_runs)
    assert list(table.columns[:8]) == ["outcome", "level", "n", *NUMBERS]
    assert table[["outcome", "level", "n"]].to_numpy().tolist() == [["loss", "OC", 4]]
    expected = [-4, 2, -4 - 2 * 4.302653, -4 + 2 * 4.302653, 1 - 2 / 6**0.5]
    assert table[NUMBERS].iloc[0].tolist() == pytest.approx(expected)


def test_numeric_and_categorical_controls_match_the_closed_form(runs):
    sgd, none = runs.optimizer == "sgd", runs.optimizer == "none"
    expected = closed_form(runs.loss, runs.arch == "OC", runs.entropy, sgd, none)
    np.testing.assert_allclose(effects(runs, ["entropy", "optimizer"])[NUMBERS], expected[:1])


@pytest.mark.parametrize(
    "sizes",
    [pd.Categorical([1, 2, 9]), np.array([1, 2, "auto"], object), np.array([1, 2, "none"], object)],
)
def test_numbers_are_categories_when_declared_so_or_mixed_with_words(runs, sizes):
    which = np.arange(40) % 3
    expected = closed_form(runs.loss, runs.arch == "OC", which == 1, which == 2)
    table = effects(runs.assign(size=sizes[which]), ["size"])
    np.testing.assert_allclose(table[NUMBERS], expected[:1])


@given(st.lists(st.integers(3, 12), min_size=2, max_size=4), st.integers(0, 10**6))
def test_any_number_of_arms_matches_the_closed_form(sizes, seed):
    rng = np.random.default_rng(seed)
    arm = rng.permutation(np.repeat(range(len(sizes)), sizes))
    x = rng.normal(size=len(arm))
    runs = pd.DataFrame({"arch": arm, "x": x, "loss": x + rng.normal(arm, 1 + arm)})
    expected = closed_form(runs.loss, *(arm == at for at in range(1, len(sizes))), x)
    np.testing.assert_allclose(effects(runs, ["x"])[NUMBERS], expected[:-1], rtol=1e-6)


@pytest.mark.parametrize("scale", [1e-200, 1e-12, 1e12, 1e200])
def test_units_change_nothing_but_the_units(runs, scale):
    expected = closed_form(runs.loss, runs.arch == "OC", runs.entropy)[:1] * ([scale] * 4 + [1])
    scaled = runs.assign(loss=runs.loss * scale, entropy=runs.entropy / scale)
    np.testing.assert_allclose(effects(scaled, ["entropy"])[NUMBERS], expected)


def test_a_large_offset_is_neither_constant_nor_collinear(runs):
    expected = closed_form(runs.loss, runs.arch == "OC", runs.entropy)[:1]
    shifted = runs.assign(loss=runs.loss + 1e9, entropy=runs.entropy + 1e9)
    np.testing.assert_allclose(effects(shifted, ["entropy"])[NUMBERS], expected, rtol=1e-4)


@pytest.mark.parametrize(
    ("change", "controls", "reason"),
    [
        (lambda r: r.assign(arch=["OC"] + ["FA"] * 39), [], "OC has only 1 run"),
        (lambda r: r.assign(loss=r.loss.where(r.arch == "OC")), [], "FA has no run"),
        (lambda r: r.assign(loss=np.nan), [], "no run is left"),
        (lambda r: r.assign(loss=0.1), [], "outcome is the same in every run"),
        (lambda r: r.assign(loss=[0.3, 0.1 + 0.2] * 20), [], "outcome is the same in every run"),
        (lambda r: r.assign(loss=0.7 * (r.arch == "OC")), [], "fit is perfect"),
        (lambda r: r.assign(loss=1e9 + 0.3 * r.entropy), ["entropy"], "fit is perfect"),
        (lambda r: r.assign(x=3 * r.entropy + 1), ["entropy", "x"], "collinear"),
        (lambda r: r.assign(x=r.arch.str.lower()), ["x"], "collinear"),
        (lambda r: r.assign(x=5), ["x"], "control x is the same in every run"),
        (lambda r: r.assign(x="adam"), ["x"], "control x is the same in every run"),
        (lambda r: r.assign(x=[1] + [0] * 39), ["x"], "leverage 1"),
        (lambda r: r.assign(x=["a"] + ["b"] * 39), ["x"], "only one run has x = a"),
        (lambda r: r[:4].assign(x=[1, 5, 2, 9]), ["entropy", "x"], "4 runs are too few"),
        (lambda r: r.assign(loss=[1.7e308, -1.7e308] * 20), [], "too large"),
    ],
)
@pytest.mark.filterwarnings("error")
def test_a_meaningless_fit_gives_empty_cells_and_the_reason(runs, change, controls, reason):
    [row] = effects(change(runs), controls).to_dict("records")
    assert np.isnan([row[name] for name in NUMBERS]).all()
    assert reason in row["note"]


def test_an_arm_with_one_run_does_not_spoil_the_others(four_runs):
    four_runs.loc[4] = ["RNN", 100.0]
    result = analyze(four_runs, {"compare": "arch", "outcomes": ["loss"]})
    oc, rnn = result.effects.to_dict("records")
    assert (oc["n"], oc["estimate"], oc["se"]) == pytest.approx((4, -4, 2))
    assert np.isnan(rnn["estimate"])
    assert "RNN has only 1 run" in rnn["note"]
    assert result.excluded[["row", "reason"]].to_numpy().tolist() == [
        [5, "the only run of its arm"]
    ]


def test_two_constant_arms_get_no_error_from_a_third_that_varies():
    runs = pd.DataFrame({"arch": list("aaabbbccc"), "loss": [1, 1, 1, 2, 2, 2, 3, 4, 8]})
    b, c = effects(runs).to_dict("records")
    assert "fit is perfect" in b["note"]
    assert c["estimate"] == pytest.approx(4)


def test_the_fit_is_statsmodels_own_in_the_tables_units():
    rng = np.random.default_rng(0)
    runs = pd.DataFrame({"arm": [*"abc"] * 10, "data": [*"pq"] * 15, "size": rng.random(30) * 1e6})
    runs["y"] = runs["size"] / 1e6 + rng.normal(size=30) / 100
    outcomes = {"y": {"controls": ["size", "data"]}}
    result = analyze(runs, {"compare": "arm", "outcomes": outcomes})
    fit = result.fit("y")
    assert list(fit.params.index) == ["const", "arm[b]", "arm[c]", "size", "data[q]"]
    assert fit.params["size"] == pytest.approx(1e-6, rel=0.05)
    theirs = np.column_stack([fit.params, fit.bse, fit.conf_int(), fit.pvalues])[1:3]
    assert result.effects.loc[:, "estimate":"p"].to_numpy() == pytest.approx(theirs)
    assert "HC3" in str(fit.summary())
    with pytest.raises(InputError, match="unknown outcome `z`"):
        result.fit("z")
    with pytest.raises(InputError, match="y cannot be fitted: a has only 1 run"):
        analyze(runs[:3], {"compare": "arm", "outcomes": "y"}).fit("y")
    huge = analyze(runs.assign(size=runs["size"] * 1e15), {"compare": "arm", "outcomes": outcomes})
    assert huge.effects["p"].tolist() == pytest.approx(result.effects["p"].tolist())
    with pytest.raises(InputError, match="Rescale"), warnings.catch_warnings(action="ignore"):
        huge.fit("y")
