import numpy as np
import pandas as pd
import pytest

from analysis import read_table


@pytest.fixture
def runs():
    """Forty finished runs in unequal arms with unequal variances."""
    rng = np.random.default_rng(0)
    oc = np.arange(40) % 5 < 2
    entropy = rng.normal(7, 1, 40)
    return pd.DataFrame(
        {
            "trial": [f"t{at:02}" for at in range(40)],
            "status": "finished",
            "arch": np.where(oc, "OC", "FA"),
            "optimizer": np.resize(["adam", "sgd", "none"], 40),
            "entropy": entropy,
            "loss": 23 - entropy - 3 * oc + rng.normal(0, 1 + oc),
        }
    )


@pytest.fixture
def four_runs():
    """By hand: the effect is -4, its HC3 error is 2, and t has 2 degrees of freedom.

    So p = 1 - 2 / sqrt(6) = 0.1835, and the interval is -4 ± 2 × 4.3027.
    """
    return pd.DataFrame({"arch": ["FA", "FA", "OC", "OC"], "loss": [5.0, 7.0, 1.0, 3.0]})


@pytest.fixture
def paired_runs():
    """A sweep's own table: 30 draws that matter far more than the arm, whose effect is -1."""
    rng = np.random.default_rng(0)
    draw, oc = np.arange(60) // 2, np.arange(60) % 2
    return pd.DataFrame(
        {
            "trial": [f"t{at:02}" for at in range(60)],
            "draw": draw,
            "seed": 100 + draw,
            "status": "finished",
            "arch": np.where(oc, "OC", "FA"),
            "loss": rng.normal(0, 5, 30)[draw] - oc + rng.normal(0, 0.5, 60),
        }
    )


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    return tmp_path_factory.mktemp("tables")


@pytest.fixture(scope="module")
def read(folder):
    def from_text(text, encoding="utf-8"):
        (folder / "runs.csv").write_bytes(text.encode(encoding))
        return read_table(folder / "runs.csv")

    return from_text
