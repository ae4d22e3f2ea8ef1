"""Results from a table of runs that may not have them all."""

from collections.abc import Sequence

import pandas as pd

from agents.report.paper import ARCHS
from analysis import finite_numbers


def results(runs: pd.DataFrame, columns: Sequence[str]) -> pd.DataFrame:
    """`arch`, and the columns as numbers."""
    runs = runs.reset_index(drop=True)
    numbers = {name: finite_numbers(runs, name) for name in columns}
    return runs.reindex(columns=["arch"]).assign(**numbers)


def architectures(runs: pd.DataFrame) -> list[str]:
    """The paper's two, then any others that the runs have."""
    return list(dict.fromkeys([*ARCHS, *sorted(runs["arch"].dropna().astype(str))]))


def gaps(runs: pd.DataFrame, columns: Sequence[str]) -> str:
    """A paragraph to append that names the results that no run has, or "" if there are none."""
    empty = runs.reindex(columns=list(columns)).isna().all()
    absent = [f"`{column}`" for column in columns if column not in runs]
    void = [f"`{column}`" for column in columns if column in runs and empty[column]]
    text = ""
    if absent:
        text += f"\n\nThese runs lack {', '.join(absent)}. `sweep backfill` computes measures."
    if void:
        text += f"\n\nNo kept run has a value for {', '.join(void)}."
    return text
