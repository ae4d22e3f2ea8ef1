"""A forest on one fold of the Wisconsin breast cancer data, which comes with scikit-learn."""

from typing import Any

from sklearn.datasets import load_breast_cancer
from sklearn.ensemble import ExtraTreesClassifier, RandomForestClassifier
from sklearn.metrics import brier_score_loss
from sklearn.model_selection import StratifiedKFold, train_test_split

from sweep.study import Trial

FORESTS = {"random": RandomForestClassifier, "extra": ExtraTreesClassifier}


def train(params: dict[str, Any], trial: Trial) -> dict[str, float]:
    x, y = load_breast_cancer(return_X_y=True)
    # The folds are the same in every trial, whatever its seed.
    rest, test = list(StratifiedKFold(3, shuffle=True, random_state=0).split(x, y))[params["fold"]]
    fit, val = train_test_split(rest, stratify=y[rest], random_state=0)
    forest = FORESTS[params["forest"]](
        n_estimators=20, max_features=params["features"], random_state=trial.seed
    ).fit(x[fit], y[fit])
    chances = forest.predict_proba(x)[:, 1]
    return {
        "val_brier": brier_score_loss(y[val], chances[val]),
        "test_brier": brier_score_loss(y[test], chances[test]),
    }
