"""The driver's part in a search, with the test in the place of Ray's workers."""

import time
from contextlib import contextmanager

import pytest

from sweep.capture.collector import Logged
from sweep.code.project import scratch_folder
from sweep.config.source import Source
from sweep.driver import run
from sweep.driver.inputs import describe_inputs
from sweep.driver.plan import check
from sweep.driver.stages import Stages
from sweep.driver.staging import Staging
from sweep.results.stored import find_sweep
from sweep.store.folder import SweepFolder
from sweep.store.journal import holding
from sweep.store.plan import save_plan
from sweep.study import InputError
from sweep.worker.reports import Began, Ended, Fault, Success

OBJECTIVE = "objective: {metric: accuracy, goal: maximize}\nsamples: 30\nretries: 0\n"
SEARCH = OBJECTIVE + "search: tpe\nrandom: {x: {low: 0, high: 1}}\n"


class Bench:
    def __init__(self, sweep, journal, scratch):
        stages = Stages(
            Staging(sweep, journal, scratch), describe_inputs(sweep), time.time(), False
        )
        self.source, self.state, self._folder = sweep.source, journal.state, journal.folder
        self._stages = iter(stages)
        self._next_stage()

    def _next_stage(self):
        if stage := next(self._stages, None):
            self.plan, self.work = stage
            self.scheduler = self.work.scheduler
            save_plan(self.plan, self._folder)

    def has_work(self):
        if self.scheduler.is_over:
            self._next_stage()
        return not self.scheduler.is_over

    def start(self):
        assert self.scheduler.reserve("ticket")
        self.job = self.scheduler.take("ticket")
        self.send(Began(""))
        return self.job.params

    def send(self, report):
        self.work.review(self.job.key, [report])
        verdict = self.scheduler.receive("ticket", [report])
        self.work.store(self.scheduler.decisions())
        if self.scheduler.problem:
            raise self.source.refusal(self.scheduler.problem)
        return verdict

    def log(self, step, **values):
        return self.send(Logged([(step, 0, values)]))

    def finish(self, **results):
        self.send(Ended(Success(results)))

    def fail(self):
        self.send(Ended(Fault("no", "", "no")))


@contextmanager
def running(**overrides):
    sweep = check(Source.find("s.yaml").override(overrides))
    with holding(SweepFolder.named("s")) as journal, scratch_folder() as scratch:
        yield Bench(sweep, journal, scratch)


@pytest.mark.parametrize(
    ("results", "curves", "said"),
    [
        ({"acuracy": 1, "loss": 0}, {}, "Its results: acuracy, loss. Did you mean"),
        ({}, {"accuracy": 1}, "only a curve. Return it as well"),
        ({"accuracy": "0.5"}, {}, 'must be a number, and a trial gave the text "0.5"'),
    ],
)
def test_an_objective_that_is_not_reported_stops_the_first_trial(lab, results, curves, said):
    lab.sweep(SEARCH)
    with running() as bench:
        bench.start()
        bench.log(0, other=1, **curves)
        with pytest.raises(InputError, match=rf"s.yaml, line 2: objective.metric: .*{said}"):
            bench.finish(**results)
    with running() as again:
        assert bench.job.key in again.scheduler.unsettled


def warnings_by_the_third_start(capsys, **results):
    with running() as bench:
        bench.start()
        bench.fail()
        for _ in range(3):
            bench.start()
            bench.finish(**results)
        assert len(bench.scheduler.unsettled) == 26
    return " ".join(capsys.readouterr().err.split()).split("Warning: ")[1:]


@pytest.mark.parametrize(
    ("outcomes", "results", "said"),
    [
        ("[acuracy]", {"accuracy": 1}, "no column `acuracy`. Did you mean `accuracy`?"),
        (
            "{accuracy: {controls: [y]}}",
            {"accuracy": 1},
            "outcomes.accuracy.controls: the runs have no",
        ),
        ("{a: {controls: [x]}}", {"a": 1, "x": 7}, "could be the column `params.x` or `results.x`"),
        ("{Accuracy: {controls: [params.x, seed]}}", {"accuracy": 1}, None),
    ],
)
def test_what_the_analysis_will_not_find_is_named_once_after_the_first_trial(
    lab, capsys, outcomes, results, said
):
    lab.sweep(f"samples: 30\nretries: 0\nrandom: {{x: [1]}}\nanalysis: {{outcomes: {outcomes}}}")
    warnings = warnings_by_the_third_start(capsys, **results)
    assert [said in warning for warning in warnings] == ([True] if said else [])


def test_a_program_that_prints_no_json_is_named_after_the_first_trial(lab, capsys):
    lab.write("s.yaml", "command: [echo]\nsamples: 30\nretries: 0")
    (warning,) = warnings_by_the_third_start(capsys)
    assert "reported no result" in warning


def test_once_reported_a_missing_objective_stops_nothing_even_in_a_later_run(lab):
    lab.sweep(SEARCH)
    for results in ({"accuracy": 1}, {}):
        with running() as bench:
            bench.start()
            bench.finish(**results)
    assert len(bench.scheduler.unsettled) == 28


def test_a_curve_to_prune_by_that_is_never_logged_stops_the_sweep_and_keeps_the_trial(lab):
    lab.sweep(SEARCH + "pruning: true")
    with running() as bench:
        bench.start()
        bench.log(0, loss=1)
        with pytest.raises(InputError, match=r"line 7: pruning: .*`accuracy`. Its curves: loss"):
            bench.finish(accuracy=1)
        assert bench.state[bench.job.key].status == "finished"


def test_pruning_remembers_an_earlier_run_and_turning_it_off_completes_the_pruned(lab):
    lab.sweep(OBJECTIVE + "pruning: {method: median, after: 1}")
    with running() as bench:
        bench.start()
        assert [bench.log(step, accuracy=0.5) for step in range(3)] == [None] * 3
        bench.finish(accuracy=0.5)
    with running() as bench:
        bench.start()
        assert bench.log(0, accuracy=0.4) == "prune"
        bench.send(Ended("pruned"))
    for pruning in (True, False):
        with running(pruning=pruning) as again:
            assert (bench.job.key in again.scheduler.unsettled) != pruning


def test_a_trial_that_starts_afresh_is_not_pruned_for_its_old_points(lab):
    lab.sweep(OBJECTIVE.replace("30", "2") + "pruning: {after: 1, warmup: 1}")
    with running() as bench:
        bench.start()
        for step in range(5):
            bench.log(step, accuracy=0.5)
        bench.finish(accuracy=0.5)
        bench.start()
        bench.send(Logged([(s, 0, {"accuracy": 0}) for s in range(3)]))
        bench.fail()
    with running() as mended:
        mended.start()
        assert [mended.log(step, accuracy=0.9) for step in range(3)] == [None] * 3


def test_each_cell_learns_only_from_its_own_trials_across_runs(lab):
    lab.sweep(SEARCH + "grid: {sign: [1, -1]}")
    found = {1: [], -1: []}
    for samples in (10, 20):
        with running(samples=samples) as bench:
            while bench.scheduler.unsettled:
                params = bench.start()
                bench.finish(accuracy=params["sign"] * params["x"])
                found[params["sign"]].append(params["x"])
    assert sorted(found[-1][10:])[5] < 0.2 < 0.8 < sorted(found[1][10:])[5]


def test_a_suggestion_that_the_study_s_type_refuses_is_replaced(lab):
    study = """
    from pydantic import BaseModel, Field
    class Params(BaseModel):
        x: float = Field(le={limit})
    def train(params: Params, trial): ...
    """
    lab.sweep(SEARCH, study.format(limit=1))
    drawn = [each.x for each in check(Source.find("s.yaml")).arguments]
    lab.sweep(SEARCH, study.format(limit=max(drawn)))
    with running() as bench:
        while bench.scheduler.unsettled:
            x = bench.start()["x"]
            assert x <= max(drawn)
            bench.finish(accuracy=x)
    (warning,) = bench.scheduler.warnings
    assert "refused a suggestion: x: this should be less" in warning


def test_best_takes_the_mean_over_seeds_and_counts_those_that_did_not_get_there(lab, capsys):
    lab.sweep("samples: 4\nretries: 0\ngrid: {lr: [1, 2]}")
    accuracies = {1: [0.5, None, 0.4, 0.9], 2: [0.8, None, 0.6, None]}
    with running() as bench:
        while bench.scheduler.unsettled:
            accuracy = accuracies[bench.start()["lr"]].pop()
            bench.finish(accuracy=accuracy) if accuracy else bench.fail()
    best = ["best", "s", "--metric", "accuracy"]
    assert "Add --goal minimize or --goal maximize" in lab.refusal(*best)
    printed = lab.call(*best, "--goal", "maximize").stdout
    assert printed.startswith("# accuracy 0.6 (the mean of 3 repeats; 1 more failed")
    assert printed.endswith("fixed:\n  lr: 1\n")

    sweep = check(
        Source.find("s.yaml").override({"objective": {"metric": "accuracy", "goal": "maximize"}})
    )
    run._name_the_best(find_sweep("s"), sweep.file.objective)
    assert "The best setting's mean accuracy is 0.6." in capsys.readouterr().err


def test_a_search_gives_up_only_when_all_its_random_draws_have_failed(lab):
    lab.sweep(SEARCH)
    with running() as bench:
        for _ in range(10):
            assert not bench.scheduler.is_stopping
            bench.start()
            bench.fail()
        assert bench.scheduler.is_stopping


def test_the_plan_marks_what_is_yet_to_be_suggested_and_what_will_not_apply(lab):
    lab.sweep(SEARCH + "grid: {arm: [A, B]}\nwhen: {x: {arm: B}}")
    rows = [line.split()[-2:] for line in lab.call("plan", "s.yaml").stdout.splitlines()]
    assert rows[:3] == [["arm", "x"], ["A", "-"], ["B", "?"]]
