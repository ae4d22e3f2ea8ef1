"""What an analysis found."""

from collections.abc import Mapping
from dataclasses import dataclass

import pandas as pd

from analysis.columns import Floats
from analysis.spec import Spec


@dataclass(frozen=True, eq=False)
class Analysis:
    """The result of `analyze`.

    Attributes:
        spec: What was asked.
        runs: The table as it was given, dropped runs included.
        kept: The finished runs that have an arm and pass `keep`.
        kept_arms: The name of each kept run's arm.
        effects: A row for each outcome and each arm other than the baseline.
        excluded: A row for each dropped run. `outcome` is missing if it left every comparison.
        arms: The arms' names, baseline first. Without `compare`, all runs form one arm.
        samples: For each outcome and arm, the values of the runs that could be used.
        notes: Sentences that a reader needs before the numbers, such as why there are none.
    """

    spec: Spec
    runs: pd.DataFrame
    kept: pd.DataFrame
    kept_arms: tuple[str, ...]
    effects: pd.DataFrame
    excluded: pd.DataFrame
    arms: tuple[str, ...]
    samples: Mapping[str, Mapping[str, Floats]]
    notes: tuple[str, ...]
