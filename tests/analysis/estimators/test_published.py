"""Against figures that others computed, on data sets that statsmodels ships."""

import numpy as np
import pandas as pd
import pytest
import statsmodels.formula.api as smf
from numpy.testing import assert_allclose
from statsmodels import datasets
from statsmodels.regression.tests.results.results_regression import Longley
from statsmodels.stats.multitest import multipletests

from analysis import analyze
from analysis.estimators.least_squares import project
from analysis.estimators.power import Pilot, draws_needed

PAIRED = ["estimate", "se_paired", "df_paired", "p_paired"]


@pytest.fixture
def grunfeld():
    data = datasets.grunfeld.load_pandas().data
    return data.assign(
        period=np.where(data.year < 1945, "early", "late"),
        era=pd.cut(data.year, [0, 1939, 1947, 2000], labels=list("abc")),
        initial=["x" if firm < "G" else "y" if firm < "U" else "z" for firm in data.firm],
    )


def test_longley_gives_nists_certified_coefficients():
    data, published = datasets.longley.load_pandas(), Longley()
    fit = project(np.column_stack([(data.exog - data.exog.mean()) / data.exog.std(), np.ones(16)]))
    estimates = data.endog.to_numpy() @ fit.weights[:, :6] / data.exog.std()
    assert_allclose(estimates, published.params[:6], rtol=1e-9)


def test_spector_and_mazzeos_teaching_method_has_its_known_effect():
    data = datasets.spector.load_pandas().data
    spec = {"compare": "PSI", "outcomes": {"GRADE": {"controls": ["GPA", "TUCE"]}}}
    [row] = analyze(data, spec).effects.itertuples()
    assert row.estimate == pytest.approx(0.37855479, abs=1e-8)  # statsmodels' manual
    fit = smf.ols("GRADE ~ PSI + GPA + TUCE", data).fit(cov_type="HC3", use_t=True)
    expected = fit.bse["PSI"], *fit.conf_int().loc["PSI"], fit.pvalues["PSI"]
    assert (row.se, row.ci_low, row.ci_high, row.p) == pytest.approx(expected, rel=1e-10)


def test_students_sleep_data_give_the_paired_t_test_that_r_prints():
    first = [0.7, -1.6, -0.2, -1.2, -0.1, 3.4, 3.7, 0.8, 0.0, 2.0]
    second = [1.9, 0.8, 1.1, 0.1, -0.1, 4.4, 5.5, 1.6, 4.6, 3.4]
    runs = pd.DataFrame({"drug": [1] * 10 + [2] * 10, "who": [*range(10)] * 2, "h": first + second})
    [row] = analyze(
        runs, {"compare": "drug", "pair_by": "who", "outcomes": "h"}
    ).effects.itertuples()
    found = row.df_paired, row.ci_low_paired, row.ci_high_paired, row.p_paired
    assert found == pytest.approx((9, 0.7001142367, 2.4598857633, 0.00283289), rel=1e-6)
    # One difference is 0 and nine are positive, so 4 of the 1,024 swaps are as extreme.
    assert row.p_randomisation == 4 / 1024


# The figures below are those of R's clubSandwich 0.5.8, with vcov = "CR2".
def test_grunfelds_firms_match_club_sandwich(grunfeld):
    outcomes = {"invest": {"controls": ["value", "capital"]}}
    table = analyze(
        grunfeld, {"compare": "period", "pair_by": "firm", "outcomes": outcomes}
    ).effects
    assert_allclose(table[PAIRED], [[6.8845911815, 18.47656969853, 9.502523386, 0.71761291476]])


def test_three_arms_and_clusters_broken_by_a_filter_match_club_sandwich(grunfeld):
    spec = {"compare": "era", "pair_by": "firm", "keep": {"invest": [5, 500]}}
    table = analyze(grunfeld, {**spec, "outcomes": {"invest": {"controls": "value"}}}).effects
    expected = [
        [30.73565832643, 13.7268794214, 8.625240156, 0.05316249500],
        [39.66522337863, 13.3898667752, 8.639533179, 0.01661595496],
    ]
    assert_allclose(table[PAIRED], expected)


@pytest.mark.parametrize(
    ("pair_by", "p"), [([], 0.00440349001), ("year", 0.001113875106), ("firm", 0.4826011673)]
)
def test_the_interaction_matches_club_sandwichs_htz_test(grunfeld, pair_by, p):
    spec = {"compare": "period", "pair_by": pair_by, "by": "initial"}
    table = analyze(grunfeld, {**spec, "outcomes": {"invest": {"controls": "value"}}}).by
    assert_allclose(table.p_interaction, [p] * 3)


def test_holm_covers_every_outcome_and_arm_that_has_a_test(grunfeld):
    spec = {"compare": "era", "pair_by": "firm", "outcomes": ["invest", "flat", "value", "capital"]}
    table = analyze(grunfeld.assign(flat=1), spec).effects
    assert table.p_holm.isna().tolist() == [False, False, True, True] + [False] * 4
    for raw, adjusted in (("p", "p_holm"), ("p_paired", "p_holm_paired")):
        assert_allclose(
            table[adjusted].dropna(), multipletests(table[raw].dropna(), method="holm")[1]
        )


def test_half_a_standard_deviation_needs_the_textbook_sample():
    """R's power.t.test gives 63.8 for each of two arms, and 33.4 pairs."""
    assert draws_needed(Pilot(10**6, (2 / 10**6) ** 0.5, 2 * 10**6 - 2), 0.5, 0.8) == 64
    assert draws_needed(Pilot(10, (1 / 10) ** 0.5, 9), 0.5, 0.8) == 34
