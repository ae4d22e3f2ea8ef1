"""What an analysis is told: the `analysis` block of a sweep file, and the sweep's design.

Nothing here loads pandas, since checking a sweep file needs it.
"""

from analysis.spec.blocks import Goal
from analysis.spec.checking import checked
from analysis.spec.conditions import OneOf
from analysis.spec.design import Design, Objective
from analysis.spec.question import Outcome, Spec, named_columns

__all__ = ["Design", "Goal", "Objective", "OneOf", "Outcome", "Spec", "checked", "named_columns"]
