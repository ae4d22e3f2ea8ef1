"""What is computed here to save time gives the numbers of the usual library."""

import numpy as np
import optuna
import pytest
from optuna.distributions import CategoricalDistribution, FloatDistribution
from scipy import stats

from analysis.estimators.counts import chi_square_p, fisher_p
from analysis.estimators.fanova import DEPTH, TREES, main_effects


@pytest.mark.parametrize("count", [8, 200])
def test_importances_are_optunas(count):
    rng = np.random.default_rng(count)
    a, b, c = rng.random(count), rng.integers(3, size=count), rng.random(count)
    outcome = a * (b == 1) + c**2 + rng.normal(0, 0.1, count)
    unit = FloatDistribution(0, 1)
    space, study = (
        {"a": unit, "b": CategoricalDistribution([0, 1, 2]), "c": unit},
        optuna.create_study(),
    )
    for value, *params in zip(*(each.tolist() for each in (outcome, a, b, c)), strict=True):
        named = dict(zip(space, params, strict=True))
        study.add_trial(optuna.trial.create_trial(params=named, distributions=space, value=value))
    forest = optuna.importance.FanovaImportanceEvaluator(n_trees=TREES, max_depth=DEPTH, seed=3)
    theirs = optuna.importance.get_param_importances(study, evaluator=forest)
    ours = main_effects([a[:, None], np.eye(3)[b], c[:, None]], outcome, seed=3)
    assert ours == pytest.approx([theirs[name] for name in space], rel=1e-9)


def test_nothing_is_important_where_no_tree_splits():
    assert main_effects([np.full((8, 1), 0.5)] * 2, np.arange(8.0), seed=0) is None


def test_the_tests_of_counts_are_scipys():
    rng = np.random.default_rng(0)
    tables = [rng.integers(1, most, (2, 2)) for most in [4, 30, 3000] * 20]
    for table in [*tables, [[0, 5], [5, 0]], [[0, 68], [3, 65]]]:
        assert fisher_p(table) == pytest.approx(stats.fisher_exact(table).pvalue, rel=1e-8)
        assert chi_square_p(table) == pytest.approx(stats.chi2_contingency(table).pvalue)
    table = rng.integers(1, 20, (3, 4))
    assert chi_square_p(table) == pytest.approx(stats.chi2_contingency(table).pvalue)
