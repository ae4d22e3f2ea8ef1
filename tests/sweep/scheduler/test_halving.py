"""Successive halving, with rungs at the steps 1, 3 and 9 unless a test says otherwise."""

import math
import os
from pathlib import Path

import pytest

from benchmarks.halving import against_random, read_curves
from tests.sweep.scheduler.test_scheduler import OBJECTIVE, Run


def halving(arms="a", **rule):
    grid = {"grid": {"arm": list(arms)}, "analysis": {"compare": "arm"}}
    return Run(pruning={"method": "halving", "after": 1} | rule, **grid, **OBJECTIVE)


def verdicts(run, losses, step=1):
    return [run.log(run.start(), step, loss) == "prune" for loss in losses]


def test_a_trial_goes_on_if_it_is_in_the_best_third_of_those_that_reached_its_rung():
    found = verdicts(halving(), [5, 6, 4, 7, math.nan, 4.5, 5.5])
    assert found == [False, True, False, True, True, False, True]


def test_it_is_judged_only_at_rungs_and_by_its_best_so_far():
    run = halving(warmup=2)
    first, second = run.start(), run.start()
    assert not any(run.log(first, step, 5 - step) for step in range(7))
    losses = [9, 2, 8, 8, 8, 8, 8]
    assert [run.log(second, *point) for point in enumerate(losses)] == [None] * 6 + ["prune"]


def test_arms_do_not_compete_and_the_first_few_are_let_be():
    assert verdicts(halving("ab"), [1, 9, 2, 8]) == [False, False, True, False]
    assert verdicts(halving(after=3), [1, 2, 3, 4]) == [False, False, False, True]


def test_after_a_kill_the_rungs_stand_but_a_trial_that_starts_again_is_not_its_own_rival():
    run = halving()
    run.log(ticket := run.start(), 1, 5)
    run.log(ticket, 9, 5)
    run.finish(ticket)
    assert verdicts(run, [1]) == [False]
    run.restart()
    assert verdicts(run, [4, 4.5]) == [False, True]


@pytest.mark.parametrize("model", ["deberta-base", "deberta-v3-base"])
def test_on_real_curves_it_loses_little_for_under_half_the_steps(model):
    file = Path(os.environ.get("SWEEP_DATA", "")) / f"deberta/{model}_tuning.results.jsonl"
    if not file.exists() and not os.environ.get("CI"):
        pytest.skip("SWEEP_DATA lacks the DeBERTa runs")
    loss, share = against_random(read_curves(file), {"method": "halving"}, trials=48, seeds=10)
    assert loss < 0.2
    assert share < 0.5
