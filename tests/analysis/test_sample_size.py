import math

import numpy as np
import pytest
from rich.console import Console
from scipy import stats
from statsmodels.stats.power import TTestPower

from analysis import InputError, analyze, power

SPEC = {"compare": "arch", "outcomes": ["loss"]}


def test_a_paired_pilot_gives_the_draws_of_a_paired_t_test_and_their_hours(paired_runs):
    sd = np.diff(paired_runs.loss)[::2].std(ddof=1)
    needed = power(analyze(paired_runs, SPEC, {"seconds_per_run": 900}), 0.2)
    [row] = needed.table.itertuples()
    sds = sd * np.sqrt(29 / stats.chi2.ppf([0.95, 0.05], 29))
    low, high, best = (
        math.ceil(TTestPower().solve_power(0.2 / s, None, 0.05, 0.8)) for s in (*sds, sd)
    )
    assert (row.draws_low, row.draws, row.draws_high) == (low, best, high)
    assert row.power_now == pytest.approx(TTestPower().power(0.2 / sd, 30, 0.05))
    assert (row.hours, row.hours_spent) == (best / 2, 15)
    console = Console(record=True, width=80)
    console.print(needed)
    assert f"{best} ({low}–{high})" in console.export_text()


def test_lost_draws_must_be_paid_for_but_those_yet_to_run_need_not(paired_runs):
    def draws(runs):
        return power(analyze(runs, SPEC), 0.1).table.draws[0]

    alone = draws(paired_runs[:30])
    paired_runs.loc[30:, "status"] = "pending"
    assert draws(paired_runs) == alone
    paired_runs.loc[30:, "status"] = "failed"
    assert draws(paired_runs) == pytest.approx(2 * alone, abs=2)


def test_a_standardised_effect_is_in_deviations_within_the_arms(four_runs):
    [row] = power(analyze(four_runs, SPEC), 2, standardised=True).table.itertuples()
    assert row.effect == pytest.approx(2 * 2**0.5)
    assert np.isnan(row.hours)


@pytest.mark.parametrize(
    ("rows", "spec", "options", "message"),
    [
        (4, SPEC, {"effect": 0}, "effect cannot be 0"),
        (4, SPEC, {"effect": math.nan}, "effect cannot be nan"),
        (4, SPEC, {"target": 80}, "such as 0.8"),
        (4, SPEC, {"outcome": "los"}, "Did you mean `loss`"),
        (4, {}, {}, "analysis.compare"),
        (3, SPEC, {}, "cannot serve as a pilot: OC has only 1 run"),
    ],
)
def test_a_question_without_an_answer_is_refused(four_runs, rows, spec, options, message):
    with pytest.raises(InputError, match=message):
        power(analyze(four_runs[:rows], spec), **options)
