"""The points that runs logged as they trained."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from analysis.errors import InputError

_COLUMNS = ["trial", "name", "step", "value"]


def usable_points(curves: pd.DataFrame, trials: Sequence[str]) -> pd.DataFrame:
    """Those of `trials`. Points that are not finite numbers are passed over."""
    if missing := [column for column in _COLUMNS if column not in curves]:
        raise InputError(f"curves: there is no column `{missing[0]}`. Give {', '.join(_COLUMNS)}.")
    points = curves[_COLUMNS].assign(trial=curves["trial"].astype(str))
    points = points[points["trial"].isin(trials)]
    points = points.assign(
        step=pd.to_numeric(points["step"], errors="coerce").astype(float),
        value=pd.to_numeric(points["value"], errors="coerce").astype(float),
    )
    return points[points["step"].abs().lt(np.inf) & points["value"].abs().lt(np.inf)]
