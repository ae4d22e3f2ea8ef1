"""Which parameters move each outcome, by Optuna's functional ANOVA."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd
from scipy import stats

from analysis.arrays import Clusters, Floats
from analysis.comparing.inputs import Inputs
from analysis.comparing.regression import Fit
from analysis.comparing.rows import result_table
from analysis.estimators.multiplicity import holm
from analysis.exploring.evidence import Evidence
from analysis.exploring.parameters import varying_parameters
from analysis.runs.columns import Column

FEWEST_RUNS = 8
_MOST_RUNS = 1000
_MOST_OUTCOMES = 30
# Optuna's 64 trees of any depth take far longer, and rank the parameters alike.
_TREES, _DEPTH = 16, 6


def importance_table(inputs: Inputs, fits: Mapping[str, Fit]) -> pd.DataFrame:
    columns = varying_parameters(inputs, with_factor=True)
    evidence = {column.name: Evidence(inputs, column) for column in columns}
    rows = []
    for name, fit in list(fits.items())[:_MOST_OUTCOMES]:
        rng = np.random.default_rng(inputs.spec.seed)
        chosen = np.sort(rng.permutation(len(fit.sample.rows))[:_MOST_RUNS])
        outcome, runs = fit.sample.outcome[chosen], fit.sample.rows[chosen]
        varying = [column for column in columns if len(set(column.labels[runs])) > 1]
        if len(varying) > 1 and len(runs) >= FEWEST_RUNS and len(np.unique(outcome)) > 1:
            shares = _shares(varying, runs, outcome, int(rng.integers(2**31)))
            adjusted = holm([evidence[key].p(fit) for key in shares])
            rows += [
                {"outcome": name, "parameter": key, "importance": share, "p_holm": p}
                for (key, share), p in zip(shares.items(), adjusted, strict=True)
            ]
    return result_table(rows, ["outcome", "parameter", "importance", "p_holm"])


def _shares(columns: list[Column], runs: Clusters, outcome: Floats, seed: int) -> dict[str, float]:
    """On ranks, so that neither a run that diverged nor a logarithmic range decides."""
    import optuna
    from optuna.distributions import CategoricalDistribution, FloatDistribution

    space: dict[str, Any] = {}
    values = {}
    for column in columns:
        numbers = column.numbers[runs]
        if column.words[runs].any():
            values[column.name] = column.labels[runs].tolist()
            space[column.name] = CategoricalDistribution(sorted(set(values[column.name])))
        else:
            values[column.name] = _ranks(np.where(np.isnan(numbers), -np.inf, numbers)).tolist()
            space[column.name] = FloatDistribution(0, 1)
    verbosity = optuna.logging.get_verbosity()
    optuna.logging.set_verbosity(optuna.logging.WARNING)  # It announces every new study.
    study = optuna.create_study()
    optuna.logging.set_verbosity(verbosity)
    study.add_trials(
        optuna.trial.create_trial(
            params=dict(zip(space, params, strict=True)), distributions=space, value=value
        )
        for value, *params in zip(_ranks(outcome).tolist(), *values.values(), strict=True)
    )
    forest = optuna.importance.FanovaImportanceEvaluator(
        n_trees=_TREES, max_depth=_DEPTH, seed=seed
    )
    try:
        return optuna.importance.get_param_importances(study, evaluator=forest)
    except RuntimeError:  # No tree found anything to split on.
        return {}


def _ranks(values: Floats) -> Floats:
    return np.asarray((stats.rankdata(values) - 0.5) / len(values))
