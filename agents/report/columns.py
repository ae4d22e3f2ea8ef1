"""Results from a table of runs that may not have them all."""

from collections.abc import Sequence

import numpy as np
import pandas as pd


def numbers(runs: pd.DataFrame, columns: Sequence[str]) -> pd.DataFrame:
    """`arch`, and the columns as floats with NaN for whatever is not a finite number."""
    found = runs.reset_index(drop=True).reindex(columns=["arch", *columns])
    for column in columns:
        values = pd.to_numeric(found[column], errors="coerce").astype(float)
        found[column] = values.where(np.isfinite(values))
    return found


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
