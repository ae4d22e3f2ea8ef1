"""Random numbers in the shape of a sweep that tunes two optimizers on three data sets."""

import numpy as np
import pandas as pd

from analysis import Design

RATES = {"adam": (1e-5, 1e-1), "sgd": (1e-4, 1e-2)}
_BEST_RATE = {"adam": 1e-3, "sgd": 3e-2}  # SGD's is beyond its range.
_CEILING = {"digits": 0.97, "iris": 0.93, "wine": 0.8}


def invent_search(draws: int, seeds: int = 0) -> tuple[pd.DataFrame, Design]:
    """Six runs for each draw, and then for each of `seeds` that confirm the best settings."""
    stream = np.random.default_rng(0)
    cells = pd.MultiIndex.from_product([RATES, _CEILING], names=["optimizer", "dataset"])

    def trained(runs: pd.DataFrame, stage: str) -> pd.DataFrame:
        miss = np.log10(runs["lr"] / runs["optimizer"].map(_BEST_RATE))
        mean = runs["dataset"].map(_CEILING) - 0.04 * miss**2 - 0.1 * (runs["dropout"] - 0.25) ** 2
        val, test = mean.to_numpy() + stream.normal(0, 0.005, (2, len(runs)))
        seed = runs["draw"] + 10**6 * (stage == "confirm")
        return runs.assign(seed=seed, status="finished", stage=stage, val_acc=val, test_acc=test)

    runs = pd.DataFrame({"draw": range(draws)}).merge(cells.to_frame(index=False), how="cross")
    quantile, dropout = stream.random((2, draws))[:, runs["draw"]]
    low, high = np.array(runs["optimizer"].map(RATES).tolist()).T
    runs = trained(runs.assign(lr=low * (high / low) ** quantile, dropout=dropout / 2), "search")
    if seeds:
        best = runs.loc[runs.groupby(list(cells.names))["val_acc"].idxmax()].drop(columns="draw")
        again = pd.DataFrame({"draw": range(seeds)}).merge(best, how="cross")
        runs = pd.concat([runs, trained(again, "confirm")], ignore_index=True)
    runs["trial"] = [f"{number:08x}" for number in range(len(runs))]
    parameters = ["optimizer", "dataset", "lr", "dropout"]
    own = ["trial", "draw", "seed", "status", *["stage"] * bool(seeds)]
    space = [
        {"parameter": "lr", "where": {"optimizer": arm}, "low": low, "high": high, "log": True}
        for arm, (low, high) in RATES.items()
    ]
    design = {
        "parameters": parameters,
        "grid": parameters[:2],
        "space": [*space, {"parameter": "dropout", "low": 0, "high": 0.5}],
        "tuned_for": parameters[:2] * bool(seeds),
        "objective": {"metric": "val_acc", "goal": "maximize"},
    }
    return runs[[*own, *parameters, "val_acc", "test_acc"]], Design.model_validate(design)
