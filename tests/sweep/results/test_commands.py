import math
import re

import pytest
from statsmodels.stats.power import TTestPower

from sweep.results.stored import find_sweep


def test_power_takes_a_sweep_as_its_pilot_and_prices_the_draws(lab, store):
    """The pairs differ by 3 and 1 in turn, and a draw is two runs of half an hour."""
    store(samples=40)
    (row,) = lab.json("power", "s", "--effect", "0.25")
    by_paired_t_test = TTestPower().solve_power(0.25 / math.sqrt(40 / 39), alpha=0.05, power=0.8)
    assert row["draws"] == pytest.approx(by_paired_t_test, abs=1)
    assert row["draws_low"] < row["draws"] < row["draws_high"]
    assert (row["draws_done"], row["hours_spent"]) == (40, 40)
    assert f"{row['draws']:.0f}" in lab.call("power", "s", "--effect", "0.25").stdout


def test_asking_for_power_counts_as_seeing_the_results(lab, store):
    store()
    lab.call("power", "s")
    store(samples=8)
    assert "extended" in lab.call("analyze", "s").stdout
    assert find_sweep("s").extended_from() == 12


def test_power_needs_a_comparison_and_a_known_outcome(lab, store):
    store()
    assert "`analysis.compare`" in lab.refusal("power", "s", "--set", "analysis.compare=null")
    assert "Did you mean `loss`?" in lab.refusal("power", "s", "--outcome", "los")


def test_a_sweep_with_no_analysis_block_gets_its_best_trials(lab, store):
    store(analysis=None)
    stdout = lab.call("analyze", "s").stdout
    runs = lab.json("plan", "s.yaml")
    best = min(
        (run for run in runs if run["params"]["arch"] == "OC"), key=lambda r: r["params"]["lr"]
    )
    assert f"\nOC arch=OC #{best['draw']} " in re.sub(" +", " ", stdout)
    assert (lab.folder / "s-report/report.html").exists()
