"""The matrices' sections of the report. Nothing here loads torch."""

from collections.abc import Callable
from pathlib import Path

import pandas as pd

from analysis import Section
from blm.report.ablation import figure_7
from blm.report.baselines import beside_baselines
from blm.report.clauses import by_clause
from blm.report.conditions import conditions_of
from blm.report.epochs import figure_6
from blm.report.heat_maps import heat_maps

_MOST_DRAWN = 8


def blm_sections(runs: pd.DataFrame, files: Callable[[str], Path]) -> list[Section]:
    conditions = conditions_of(runs)
    if not conditions:
        text = "No kept run has `accuracy` (and, if a VIB, `beta` and `z`), so nothing is shown."
        return [Section("The model beside the baselines", text)]
    drawn = conditions[:_MOST_DRAWN]
    vibs, drawn_vibs = ([c for c in some if c.is_vib] for some in (conditions, drawn))
    sections = [
        beside_baselines(conditions),
        *([heat_maps(vibs, drawn_vibs)] if drawn_vibs else []),
        by_clause(conditions, drawn),
        *(figure_6(condition, files) for condition in drawn),
        *([figure_7(drawn_vibs, files)] if drawn_vibs else []),
    ]
    if len(drawn) < len(conditions):
        text = (
            f"The figures show the first {len(drawn)} of {len(conditions)} settings. To see "
            "others, select them with `keep` in the `analysis` block."
        )
        sections.append(Section("Settings that are not drawn", text))
    return [section for section in sections if section]
