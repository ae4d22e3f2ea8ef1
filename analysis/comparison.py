"""From a table of runs and a spec to effects: select the runs, then fit each outcome."""

from collections.abc import Mapping
from typing import Any

import pandas as pd

from analysis.inputs import read_inputs
from analysis.result import Analysis
from analysis.spec import Design, Spec, checked


def analyze(
    runs: pd.DataFrame,
    spec: Spec | Mapping[str, Any] | None = None,
    design: Design | Mapping[str, Any] | None = None,
) -> Analysis:
    """Compares the arms of `spec.compare` on each outcome, and checks how far that holds.

    A name or a baseline that the table lacks is an `InputError`, as is a word among numbers. Too
    little data is not: the effects are then empty, with the reason in their `note`.

    >>> runs = pd.DataFrame({"arch": ["FA", "FA", "OC", "OC"], "loss": [5, 7, 1, 3]})
    >>> effects = analyze(runs, {"compare": "arch", "outcomes": ["loss"]}).effects
    >>> effects[["level", "estimate", "se"]].round(6).to_dict("records")
    [{'level': 'OC', 'estimate': -4.0, 'se': 2.0}]
    """
    spec, design = checked(Spec, spec or {}, "analysis"), checked(Design, design or {}, "design")
    return Analysis(read_inputs(runs.copy(), spec, design))
