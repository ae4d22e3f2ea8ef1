"""`stop` and `time_budget`: when a sweep looks, and what it decides, whatever kills it."""

import time

import pytest

from benchmarks.simulation import finished, simulate
from benchmarks.stop_errors import rates
from sweep.config.schema import SweepFile
from sweep.store.decision import decision
from tests.sweep.driver.test_confirm import complete
from tests.sweep.driver.test_search import running

FILE = """
    samples: 16
    retries: 0
    grid: {arm: [a, b]}
    random: {x: {low: 0, high: 1}}
    stop: {outcome: y, looks: 4}
    analysis: {compare: arm, outcomes: {y: {goal: maximize}}, resamples: 0}
"""


def clear(params):
    """Too noisy for a look at 4 pairs, and clear at 8."""
    return (params["arm"] == "b") * (1 + params["x"])


def looks(bench):
    return [(x["draws"], x["reason"]) for r in bench.state.records.values() for x in r.looks]


@pytest.mark.parametrize("killed_after", [0, 7, 8, 15, 16])
def test_it_looks_once_at_each_share_and_then_goes_no_further(lab, killed_after):
    lab.sweep(FILE)
    with running() as bench:
        first = complete(bench, clear, most=killed_after)
    if killed_after < 16:
        assert lab.json("status", "s")["next_look"] == (4 if killed_after < 8 else 8)
    for left in (16 - len(first), 0):
        with running() as bench:
            assert len(complete(bench, clear)) == left
            assert looks(bench) == [(4, None), (8, "better")]
    status = lab.json("status", "s")
    assert (status["stopped"], status["next_look"]) == ({"reason": "better", "draws": 8}, None)
    assert status["counts"]["pending"] == 16
    with running(stop=None) as bench:
        assert len(complete(bench, clear)) == 16


def test_a_look_that_a_kill_cut_off_is_taken_before_any_trial(lab):
    lab.sweep(FILE)
    with running() as bench:
        complete(bench, clear)
    journal = lab.home / "sweeps/s/journal.jsonl"
    journal.write_text("".join(journal.read_text().splitlines(keepends=True)[:-2]))
    assert lab.json("status", "s")["stopped"] is None
    with running() as bench:
        assert (complete(bench), looks(bench)) == ([], [(4, None), (8, "better")])


def test_failures_spend_no_look_and_after_a_fix_they_run_in_their_turn(lab):
    lab.sweep(FILE)
    with running() as bench:
        complete(bench, lambda params: None if params["arm"] == "b" else 0)
        assert (looks(bench), len(bench.scheduler.warnings)) == ([], 4)
    with running(samples=32) as bench:
        assert len(complete(bench, clear)) == 1 + 8  # a new trial goes first, to prove the fix
        assert looks(bench) == [(8, "better")]


def test_a_changed_rule_starts_afresh_and_says_so(lab):
    lab.sweep(FILE)
    with running() as bench:
        complete(bench, clear)
    with running(**{"analysis.outcomes.y.label": "Y", "retries": 1}) as bench:
        assert bench.plan.notes == []
    with running(**{"stop.margin": 100}) as bench:
        assert "another stopping rule" in bench.plan.notes[0]
    assert lab.json("status", "s")["stopped"] == {"reason": "equivalent", "draws": 4}


def test_with_confirm_it_tests_the_confirming_runs(lab):
    lab.sweep(FILE + "    objective: {metric: y, goal: maximize}\n    confirm: {samples: 16}")
    noise = iter([0, 0.3, 0.1, 0.9, 0.7] * 20)
    with running(samples=3, search="tpe") as bench:
        assert len(complete(bench, lambda p: (p["arm"] == "a") + next(noise))) == 6 + 16
    assert lab.json("status", "s")["stopped"] == {"reason": "worse", "draws": 8}
    said = " ".join(lab.expect("analyze", "s", "--set", "analysis.baseline=b").output.split())
    assert "This one differs, and would not have ended so" in said
    with running(samples=4, search="tpe"):
        assert lab.json("status", "s")["stopped"] is None


def test_an_outage_does_not_use_up_the_looks(lab):
    lab.sweep(FILE)
    scores = iter([0, 1, 0, 3] * 2 + [None] * 24)
    with running() as bench:
        complete(bench, lambda _: next(scores))
        assert looks(bench) == [(4, None)]
    with running() as bench:
        complete(bench, clear)
        assert looks(bench)[-1][1] == "better"


def test_an_arm_without_runs_holds_up_no_decision_and_gets_no_claim(lab):
    lab.sweep(FILE.replace("[a, b]", "[a, b, c]"))
    with running() as bench:
        complete(bench, lambda params: None if params["arm"] == "c" else clear(params))
        assert looks(bench)[-1] == (8, "better")
    said = " ".join(lab.expect("analyze", "s").output.split())
    assert "b is better than a and c has no estimate" in said
    assert "would not have ended" not in said


def ending(differences, outcome="accuracy", **stop):
    """Each arm's differences from the baseline, by draw. The draws end in reverse order."""
    arms = {"base": [0] * 8} | differences
    draws = {arm: iter(enumerate(each)) for arm, each in arms.items()}

    def trial(job):
        draw, value = next(draws[job.params["arm"]])
        yield 100 - draw, finished(**{outcome: value})

    file = {"samples": 8, "grid": {"arm": list(arms)}, "stop": {"outcome": outcome} | stop}
    file["analysis"] = {"compare": "arm", "baseline": "base", "outcomes": [outcome]}
    stored = simulate(file, trial, workers=100)
    return tuple(vars(decision(stored.plan, stored.state)).values())


def around(mean):
    """With a standard error of 1 over all 8."""
    return [mean + 7**0.5, mean - 7**0.5] * 4


@pytest.mark.parametrize(
    ("differences", "stop", "expected"),
    [
        # With 7 degrees of freedom, t must pass 2.365, or 2.841 for two arms.
        ({"b": around(2.4)}, {"looks": 1}, ("better", 8)),
        ({"b": around(2.4)}, {"looks": 1, "outcome": "loss"}, ("worse", 8)),
        ({"b": around(2.3)}, {"looks": 1}, ("inconclusive", 8)),
        ({"b": around(2.8), "c": around(-9)}, {"looks": 1}, ("inconclusive", 8)),
        ({"b": around(2.9), "c": around(-9)}, {"looks": 1}, ("better", 8)),
        ({"b": around(0.6)}, {"looks": 1, "margin": 3}, ("equivalent", 8)),
        ({"b": around(0.7)}, {"looks": 1, "margin": 3}, ("inconclusive", 8)),
        ({"b": [50, 51, 50, 51, -99, -99, -99, -99]}, {"looks": 2}, ("better", 4)),
    ],
)
def test_the_decision_is_that_of_a_paired_t_test_on_the_first_draws(differences, stop, expected):
    assert ending(differences, **stop) == expected


@pytest.mark.slow
def test_error_rates_and_savings_in_simulation():
    assert 0.035 <= rates(0, 1000).different <= 0.065
    assert rates(0.8, 100, failing=0.02).pairs <= 30
    assert rates(0.5, 200, margin=0.5).equivalent <= 0.05


@pytest.mark.parametrize(
    ("written", "seconds"),
    [
        ("2h", 7200),
        ("90m", 5400),
        ("1h30m", 5400),
        ("1.5 Hours", 5400),
        ("45 min", 2700),
        (7, 7),
        ("7", 7),
    ],
)
def test_a_time_budget_as_people_write_it(written, seconds):
    assert SweepFile(name="s", study="s", time_budget=written).time_budget == seconds


def test_the_time_budget_ends_a_run_with_a_report_and_the_next_goes_on(lab, monkeypatch):
    study = """
        import os, time
        def train(params, trial):
            if params["n"] and not os.path.exists(os.environ["LAB"] + "/go"):
                time.sleep(600)
            return {"y": 1}
    """
    lab.sweep("grid: {n: [0, 1]}\ntime_budget: 1h", study)

    def now(self):
        return time.time() + 3600 * any(r.status == "finished" for r in self.state.records.values())

    with monkeypatch.context() as patch:
        late = property(lambda self: now(self) >= self.deadline)
        patch.setattr("sweep.scheduler.scheduler.Scheduler.is_out_of_time", late)
        assert "the time budget ran out" in lab.expect("run", "s.yaml").stderr
    assert (lab.home / "sweeps/s/report/report.html").exists()
    assert lab.json("status", "s")["stopped"] == {"reason": "time_budget", "draws": 0}
    lab.write("go", "")
    lab.expect("run", "s.yaml")
    assert lab.json("status", "s")["stopped"] is None


OBJECTIVE = {"metric": "y", "goal": "maximize"}


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        (["stop.outcome=z"], "stop.outcome: `z` is not compared"),
        (["analysis.compare=null"], "stop: this tests arms against each other"),
        (["search=tpe", f"objective={OBJECTIVE}"], "stop: the search is adaptive"),
        (["pruning=true", f"objective={OBJECTIVE}"], "Add `confirm`"),
        (["stop.looks=9"], "9 need 18, and there are 16"),
        (["confirm.samples=3", f"objective={OBJECTIVE}"], "raise `confirm.samples`"),
        (["stop=null", "confirm.samples=1", f"objective={OBJECTIVE}"], "takes at least 2"),
        (["stop.margin=0"], "stop.margin: this should be greater than 0"),
        (["time_budget=1:30"], "`1:30` is no duration"),
        (["time_budget=0m"], "greater than 0"),
        (["extend_on=x"], "extend_on: `x` is drawn"),
        (["extend_on=arm"], "a length is a number, and `arm` is a"),
        (["extend_on=epochs"], "unknown parameter `epochs`"),
        (["pruning={method: halving, keep: 0.3}"], "`keep` is for the method `median`"),
    ],
)
def test_bad_input_is_refused_before_any_trial(lab, changes, message):
    lab.sweep(FILE)
    assert message in lab.refusal("run", "s.yaml", *(f"--set={change}" for change in changes))


def test_it_needs_to_know_which_way_is_better(lab):
    lab.sweep(FILE.replace("{goal: maximize}", "{}"))
    assert "which way is `y` better?" in lab.refusal("run", "s.yaml")


def test_adding_an_arm_is_no_change_of_the_rule(lab):
    lab.sweep(FILE)
    with running() as bench:
        complete(bench, clear)
    with running(**{"grid.arm": ["a", "b", "c"]}) as bench:
        assert bench.plan.notes == []
    with running(samples=20) as bench:
        assert "another stopping rule" in bench.plan.notes[0]
