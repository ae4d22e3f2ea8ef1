"""Each outcome by arm and by one parameter at a time."""

import math
from collections.abc import Mapping
from typing import Any

import pandas as pd

from analysis.comparing.bins import value_groups
from analysis.comparing.inputs import MOST_ARMS_CHECKED, Inputs
from analysis.comparing.regression import Fit
from analysis.comparing.rows import result_table
from analysis.estimators.sizes import mean_and_sd
from analysis.exploring.parameters import varying_parameters

_COLUMNS = ("outcome", "parameter", "value", "level", "n", "mean", "se")


def marginal_table(inputs: Inputs, fits: Mapping[str, Fit]) -> pd.DataFrame:
    columns = varying_parameters(inputs, with_factor=False)
    groups = [
        (column.name, value, runs)
        for column in (columns if len(inputs.arms) <= MOST_ARMS_CHECKED else [])
        for value, runs in value_groups(column, inputs.kept.kept).items()
    ]
    rows: list[dict[str, Any]] = []
    for name, fit in fits.items():
        sample = fit.sample
        arms = [(level, sample.arm == arm) for arm, level in inputs.levels.items()]
        for parameter, value, runs in groups:
            for level, members in arms:
                if count := len(found := sample.outcome[members & runs[sample.rows]]):
                    mean, sd = mean_and_sd(found)
                    cells = (name, parameter, value, level, count, mean, sd / math.sqrt(count))
                    rows.append(dict(zip(_COLUMNS, cells, strict=True)))
    return result_table(rows, _COLUMNS)
