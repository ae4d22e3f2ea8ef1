"""The table of effects: HC3 first, then the paired test, effect sizes and resampling.

The other tables of an `Analysis` take their columns' types from here.
"""

import math
import zlib
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import pandas as pd

from analysis.comparison import Comparison
from analysis.comparison.cells import cell_columns, groups_by
from analysis.comparison.regression import Effect, Fit
from analysis.estimators.effect_sizes import pooled_sd, probability_higher
from analysis.estimators.multiplicity import holm
from analysis.estimators.resampling import TwoArms, bootstrap_interval, randomisation_p
from analysis.estimators.wins import Wins, paired_wins, unpaired_wins

TESTED = ("estimate", "se", "ci_low", "ci_high", "p")
_PAIRED = ("se", "df", "ci_low", "ci_high", "p")
_WINS = ("prob_win", "prob_win_low", "prob_win_high")
_COLUMNS = (
    *("outcome", "level", "n", *TESTED, "baseline", "note", "p_holm", "test", "pairs"),
    *(f"{name}_paired" for name in (*_PAIRED, "p_holm")),
    *("cohens_d", "prob_higher", "ci_low_bootstrap", "ci_high_bootstrap", "p_randomisation"),
    *_WINS,
    *("ci_low_repeated", "ci_high_repeated", "p_repeated", "ci_low_anytime", "ci_high_anytime"),
    *("lost", "lost_baseline", "ci_low_lost", "ci_high_lost", "p_lost"),
)
_TYPES = {
    **dict.fromkeys(["level", "baseline", "value"], "object"),
    **dict.fromkeys(["outcome", "note", "test", "by", "parameter", "keep", "trial"], "str"),
    "statistic": "str",
    **dict.fromkeys(["n", "row"], "int64"),
    **dict.fromkeys(["controls", "median_split", "as_written", "changes"], "bool"),
    **dict.fromkeys(["pairs", "lost", "lost_baseline"], "Int64"),
}


def effects_table(comparison: Comparison) -> pd.DataFrame:
    rows = [_row(comparison, name, arm) for name in comparison.fits for arm in comparison.arms[1:]]
    table = result_table(rows, _COLUMNS)
    leading = table["p_paired"].fillna(table["p"])
    return table.assign(
        p_holm=holm(table["p"]),
        p_holm_paired=np.where(table["p_paired"].isna(), np.nan, holm(leading)),
    )


def _row(comparison: Comparison, name: str, arm: str) -> dict[str, Any]:
    fit = comparison.fits[name]
    baseline, sample, effect = comparison.arms[0], fit.sample, fit.hc3(arm)
    row = {
        "outcome": name,
        "level": comparison.levels[arm],
        "n": len(sample.outcome),
        **numbers_of(effect),
        "baseline": comparison.levels[baseline],
    }
    if effect.note:
        return row
    ours, theirs = sample.arm == arm, sample.arm == baseline
    row |= {
        "test": "HC3",
        "cohens_d": effect.estimate / pooled_sd(sample.outcome[ours], sample.outcome[theirs]),
        "prob_higher": probability_higher(sample.outcome[ours], sample.outcome[theirs]),
    }
    row |= zip(_WINS, wins(comparison, name, arm) or (), strict=False)
    leading, losers = comparison.effects[name][arm], comparison.factor.labels[comparison.lost[name]]
    row |= {"lost": (losers == arm).sum(), "lost_baseline": (losers == baseline).sum()}
    if leading.is_widened:
        row |= {f"{field}_lost": getattr(leading, field) for field in ("ci_low", "ci_high", "p")}
    if name == comparison.stopped_on:
        row |= {
            f"{field}_repeated": getattr(leading, field) for field in ("ci_low", "ci_high", "p")
        }
    if anytime := comparison.anytime_interval(name, leading):
        row["ci_low_anytime"], row["ci_high_anytime"] = anytime
    is_paired = comparison.is_paired
    if is_paired:
        row["pairs"] = len(np.intersect1d(sample.clusters[ours], sample.clusters[theirs]))
    if comparison.pairing and not (clustered := fit.cr2(arm)).note:
        row["test"] = "paired" if is_paired else "clustered"
        row |= {f"{field}_paired": getattr(clustered, field) for field in _PAIRED}
    if comparison.spec.resamples and not comparison.has_many_arms and sample.inflation == 1:
        # A stream for each row, so that adding an outcome moves no other's numbers.
        key = zlib.crc32(f"{name}\0{arm}".encode(errors="replace"))
        rng = np.random.default_rng([comparison.spec.seed, key])
        row |= resampled(fit, arm, is_paired, comparison.spec.resamples, rng)
    return row


def wins(comparison: Comparison, name: str, arm: str) -> Wins | None:
    """Higher wins, unless the goal is to minimize. None if the arms never meet."""
    sample = comparison.fits[name].sample
    scores = sample.outcome * (-1 if comparison.spec.outcomes[name].goal == "minimize" else 1)
    ours, theirs = sample.arm == arm, sample.arm == comparison.arms[0]
    if comparison.is_paired:
        each = [pd.Series(scores[runs]).groupby(sample.clusters[runs]) for runs in (ours, theirs)]
        one, other = each[0].mean().align(each[1].mean(), join="inner")
        if len(one):
            return paired_wins(one.to_numpy(), other.to_numpy())
    names = cell_columns(comparison) if comparison.is_confirmed else comparison.spec.by
    strata = [group.runs[sample.rows] & (ours | theirs) for group in groups_by(comparison, names)]
    strata = [runs for runs in strata if (runs & ours).any() and (runs & theirs).any()]
    return unpaired_wins(scores, ours, sample.clusters, strata) if strata else None


def resampled(
    fit: Fit, arm: str, is_paired: bool, resamples: int, rng: np.random.Generator
) -> dict[str, float]:
    """From the runs of `arm` and the baseline alone."""
    used = (fit.sample.arm == arm) | (fit.sample.arm == fit.arms[0])
    sample = fit.sample.only(used)
    first_control = len(set(fit.sample.arm))
    controls = np.delete(fit.design[used], slice(1, first_control), axis=1)
    basis, singular, _ = np.linalg.svd(controls, full_matrices=False)
    # Another arm may be far away, and have set the unit.
    outcome = fit.scaled[used] - fit.scaled[used].mean()
    unit = float(outcome.std()) or math.nan
    data = TwoArms(
        outcome=outcome / unit,
        treated=sample.arm == arm,
        controls=basis[:, singular > 1e-9 * singular[0]],
        clusters=sample.clusters,
        paired=is_paired,
    )
    if math.isnan(unit):
        return {}
    low, high = bootstrap_interval(data, resamples, rng)
    return {
        "ci_low_bootstrap": low * unit * fit.sd,
        "ci_high_bootstrap": high * unit * fit.sd,
        "p_randomisation": randomisation_p(data, resamples, rng),
    }


def result_table(rows: Sequence[Mapping[str, Any]], columns: Sequence[str]) -> pd.DataFrame:
    """A column has the same type in every table, however few its rows."""
    table = pd.DataFrame(list(rows), columns=list(columns), dtype=object)
    return table.astype({name: _TYPES.get(name, "float64") for name in columns})


def numbers_of(effect: Effect) -> dict[str, Any]:
    return {name: getattr(effect, name) for name in (*TESTED, "note")}
