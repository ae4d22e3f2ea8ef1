"""How many draws one effect needs, and what they cost."""

import math
from typing import Any, NamedTuple

import numpy as np

from analysis.comparing.inputs import Inputs
from analysis.comparing.pairing import draw_columns, group_numbers
from analysis.estimators.power import Pilot, draws_needed, plausible_pilots, power_at
from analysis.estimators.sizes import pooled_sd
from analysis.result import Analysis
from analysis.runs.columns import read_column
from analysis.runs.statuses import ENDED

COVERAGE = 0.9
"""Of the range that allows for the pilot's own uncertainty."""


class Unit(NamedTuple):
    """What a larger sweep has more of."""

    name: str
    runs: float  # in each
    done: float


def unit_of(inputs: Inputs) -> Unit:
    ended = np.isin(inputs.origin.status, ENDED)
    if names := draw_columns(inputs.runs):
        draws = group_numbers([read_column(inputs.runs, name).labels for name in names])
        name, runs = "draw", len(draws) / max(len(np.unique(draws)), 1)
    elif inputs.pairing:
        name, runs = "pair", ended.sum() / max(len(np.unique(inputs.pairing.groups[ended])), 1)
    else:
        name, runs = "run", 1
    return Unit(name, runs, float(ended.sum() / (runs or 1)))


def need(
    result: Analysis, name: str, arm: str, size: float, in_sd: bool, target: float, unit: Unit
) -> dict[str, Any]:
    # Not HC3, which overstates a small pilot's error. With lone runs as clusters, CR2 is HC2.
    found = result._fits[name].cr2(arm)
    row = {"outcome": name, "level": result._inputs.levels[arm], "note": found.note}
    if found.note:
        return row
    samples = result.samples[name]
    effect = size * (pooled_sd(samples[arm], samples[result.arms[0]]) if in_sd else 1)
    pilot = Pilot(unit.done, found.se, found.df)
    hours = unit.runs * (result.design.seconds_per_run or math.nan) / 3600
    row |= {
        "effect": effect,
        "draws_done": unit.done,
        "power_now": power_at(pilot, effect, unit.done),
        "hours_spent": unit.done * hours,
    }
    cases = zip(("", "_low", "_high"), (pilot, *plausible_pilots(pilot, COVERAGE)), strict=True)
    for end, case in cases:
        draws = draws_needed(case, effect, target)
        row |= {f"draws{end}": draws, f"hours{end}": draws * hours}
    return row
