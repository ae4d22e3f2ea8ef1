"""How far each effect holds, in a few words."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
import pandas as pd

from analysis.comparing.regression import ALPHA, Effect
from analysis.presenting.display import rows_of
from analysis.presenting.rounding import p_phrase
from analysis.result import Analysis


class Check(NamedTuple):
    sentence: str
    is_doubt: bool = False


class Agreement(NamedTuple):
    """Counts among the analyses of one specification curve."""

    analyses: int
    same_sign: int
    same_and_clear: int
    clear: int


def agreement(curve: pd.DataFrame, effect: Effect) -> Agreement:
    same, clear = np.sign(curve["estimate"]) == np.sign(effect.estimate), curve["p"] < ALPHA
    return Agreement(len(curve), int(same.sum()), int((same & clear).sum()), int(clear.sum()))


def run_name(trial: object, row: int) -> str:
    return f"run {trial}" if isinstance(trial, str) and trial else f"row {row}"


def checks(result: Analysis, outcome: str, arm: str, effect: Effect) -> Iterator[Check]:
    """What stands behind a clear difference, and whatever speaks against any conclusion."""
    is_clear = effect.p < ALPHA
    if is_clear and (adjusted := result._leading_holm[outcome, arm]) >= ALPHA:
        yield Check(f"Not clear after Holm's correction ({p_phrase(adjusted)}).", is_doubt=True)
    count = agreement(rows_of(result.specifications, outcome, arm), effect)
    among = f"of {count.analyses} variants of the analysis"
    if count.analyses > 1 and is_clear:
        yield Check(
            f"The sign holds in {count.same_sign} {among}, and p < 0.05 in {count.same_and_clear}.",
            count.same_sign < count.analyses or 2 * count.same_and_clear <= count.analyses,
        )
    elif count.analyses > 1:
        # The analyses share most of their runs, so even noise keeps its sign in them.
        yield Check(
            f"A clear difference shows in {count.clear or 'none'} {among}.",
            2 * count.clear >= count.analyses,
        )
    for row in rows_of(result.influence, outcome, arm).to_dict("records"):
        if row["changes"]:
            partner = " with its pair" if result._inputs.is_paired else ""
            without = f"Leaving out {run_name(row['trial'], row['row'])}{partner} changes this"
            yield Check(f"{without} ({p_phrase(row['p'])}).", is_doubt=True)
        elif is_clear:
            yield Check(f"No single {'pair' if result._inputs.is_paired else 'run'} changes this.")
    for row in rows_of(result.by, outcome, arm).drop_duplicates("by").to_dict("records"):
        if row["p_interaction_holm"] < ALPHA:
            depends = f"The effect depends on {row['by']} ({p_phrase(row['p_interaction'])})."
            yield Check(depends, is_doubt=True)
