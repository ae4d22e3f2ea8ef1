"""A small network on one of the data sets that come with scikit-learn."""

import warnings
from typing import Any

from sklearn import datasets
from sklearn.exceptions import ConvergenceWarning
from sklearn.metrics import log_loss
from sklearn.model_selection import train_test_split
from sklearn.neural_network import MLPClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from sweep.study import Trial

warnings.simplefilter("ignore", ConvergenceWarning)  # the number of epochs is fixed on purpose


def train(params: dict[str, Any], trial: Trial) -> dict[str, float]:
    x, y = getattr(datasets, f"load_{params['dataset']}")(return_X_y=True)
    # A half to train on, a quarter to tune by, and a quarter to report.
    x, x_rest, y, y_rest = train_test_split(x, y, test_size=0.5, stratify=y, random_state=0)
    x_val, x_test, y_val, y_test = train_test_split(
        x_rest, y_rest, test_size=0.5, stratify=y_rest, random_state=0
    )
    network = MLPClassifier(
        solver=params["optimizer"],
        learning_rate_init=params["lr"],
        alpha=params["weight_decay"],
        max_iter=params["epochs"],
        batch_size=32,
        random_state=trial.seed,
    )
    model = make_pipeline(StandardScaler(), network).fit(x, y)
    return {
        "val_loss": log_loss(y_val, model.predict_proba(x_val)),
        "test_acc": model.score(x_test, y_test),
    }
