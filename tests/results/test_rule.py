"""The rule that judges the papers' claims, on cases that can be checked by hand."""

import pandas as pd
import pytest

from benchmarks.claims.game import cut_short
from benchmarks.claims.rule import (
    Interval,
    Verdict,
    judge_difference,
    judge_likeness,
    mean_interval,
    share_interval,
)


def between(low, high):
    return Interval((low + high) / 2, low, high)


@pytest.mark.parametrize("sign", [1, -1])
@pytest.mark.parametrize(
    ("low", "high", "verdict"),
    [
        (1, 3, Verdict.AGREES),
        (0.1, 0.5, Verdict.AGREES),
        (-3, -1, Verdict.DISAGREES),
        (-1, 1, Verdict.DISAGREES),
        (-1, 3, Verdict.TOO_FEW),
        (0, 2, Verdict.TOO_FEW),
    ],
)
def test_a_difference_of_two(sign, low, high, verdict):
    assert judge_difference(between(*sorted([sign * low, sign * high])), sign * 2) == verdict


def test_a_share_is_set_against_one_half():
    assert judge_difference(between(0.1, 0.4), 0.8, null=0.5) == Verdict.DISAGREES
    assert judge_difference(between(0.4, 0.9), 0.8, null=0.5) == Verdict.TOO_FEW


@pytest.mark.parametrize(
    ("low", "high", "verdict"),
    [
        (-1, 1, Verdict.AGREES),
        (0.2, 0.8, Verdict.AGREES),
        (1.1, 2, Verdict.DISAGREES),
        (-2, -1.1, Verdict.DISAGREES),
        (0.5, 1.5, Verdict.TOO_FEW),
        (-2, 2, Verdict.TOO_FEW),
    ],
)
def test_a_likeness_within_one(low, high, verdict):
    assert judge_likeness(between(low, high), 1) == verdict


def test_a_mean_has_student_s_interval():
    found = mean_interval(pd.Series([1, None, 2, 3]))
    reach = 4.303 / 3**0.5  # t with two degrees of freedom
    assert (found.low, found.high) == pytest.approx((2 - reach, 2 + reach), abs=1e-3)


def test_a_share_has_clopper_and_pearson_s_interval():
    found = share_interval(10, 10)
    assert (found.low, found.high) == pytest.approx((0.025**0.1, 1))


def test_a_run_is_cut_short_if_it_had_patience_left():
    runs = pd.DataFrame({"epochs": [30, 30, 30, 15], "best_epoch": [30, 24, 21, 6]})
    found = cut_short(runs.assign(patience=3, validate_every=3))
    assert found.tolist() == [True, True, False, False]
