"""The quick version of `python -m benchmarks.calibration`."""

import pytest

from benchmarks.calibration import Case, predicted_draws, rates, resampling_rates, simulated_power

SWEEPS = 1500


@pytest.mark.parametrize("paired", [False, True])
def test_136_runs_are_wrong_one_time_in_twenty(paired):
    found = rates(Case(91, 45, paired), SWEEPS)
    assert 0.035 <= found.rejected <= 0.065
    assert 0.93 <= found.covered <= 0.97


@pytest.mark.parametrize("paired", [False, True])
def test_24_runs_in_unequal_arms_are_hardly_wrong_more_often(paired):
    assert 0.03 <= rates(Case(16, 8, paired), SWEEPS).rejected <= 0.075


@pytest.mark.parametrize("paired", [False, True])
def test_resampling_keeps_its_level_when_the_smaller_arm_is_the_noisier(paired):
    rejected, covered = resampling_rates(Case(40, 20, paired), 500, resamples=99)
    assert 0.025 <= rejected <= 0.08
    assert 0.92 <= covered <= 0.985


@pytest.mark.parametrize("correlation", [None, 0.7])
def test_the_predicted_draws_have_80_percent_power(correlation):
    draws = predicted_draws(correlation, effect=1, pilot=5000)
    assert simulated_power(correlation, 1, draws, 1000) == pytest.approx(0.8, abs=0.05)
