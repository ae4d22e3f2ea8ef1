"""The adaptive search and the pruner, without Ray."""

import math
import statistics

import optuna
import pytest
from hypothesis import given
from hypothesis import strategies as st

from analysis.spec import Objective
from benchmarks.simulation import finished, simulate
from sweep.config.policies import Pruning
from sweep.config.schema import SweepFile
from sweep.config.space import Space
from sweep.config.trials import expand, group_of
from sweep.scheduler.judge import Judge
from sweep.scheduler.pruner import Cautious, Median
from sweep.scheduler.sampler import search_for
from sweep.scheduler.search import Tried
from sweep.store.curves import Curves
from sweep.store.state import State

UNIT = {"low": 0, "high": 1}


def file_with(goal="minimize", **keys):
    objective = {"metric": "y", "goal": goal}
    return SweepFile.model_validate({"name": "s", "study": "s", "objective": objective} | keys)


@pytest.fixture(params=["tpe", "bayes"])
def searched(request):
    def searched(score, samples, cell=None, past=(), **keys):
        file, past = file_with(search=request.param, **keys), list(past)
        search = search_for(Space(file), file.objective)
        for draw in range(len(past), samples):
            values = next(search.candidates(cell or {}, draw, past))
            past.append(Tried(values, True, [] if score(values) is None else [score(values)]))
        return past

    return searched


def test_bayes_closes_in_on_an_optimum_whatever_the_worst_scores_are():
    def trial(job):
        x, width, kind = job.params.values()
        loss = (x - 0.3) ** 2 + math.log(width / 50) ** 2 / 20 + (kind != "b") / 9
        yield x, finished(y=loss if x < 0.8 else 1e30)

    space = {"x": UNIT, "width": {"low": 4, "high": 999, "log": True, "integer": True}}
    keys = {
        "random": space | {"kind": ["a", "b", "c"]},
        "objective": {"metric": "y", "goal": "minimize"},
    }
    stored = simulate(keys | {"search": "bayes", "samples": 35}, trial)
    # One random draw in 600 is as good: a third of an ellipse of 0.044 × 0.036.
    assert min(record.results["y"] for record in stored.records.values()) < 2e-3


@pytest.mark.parametrize(("goal", "sign"), [("minimize", 1), ("maximize", -1)])
def test_the_search_follows_the_goal(searched, goal, sign):
    late = searched(lambda v: sign * abs(v["x"] - 0.1), 25, goal=goal, random={"x": UNIT})[10:]
    assert statistics.median(abs(each.values["x"] - 0.1) for each in late) < 0.2  # by chance, 0.4


def test_a_search_rebuilt_from_its_history_goes_on_as_it_would_have(searched):
    whole = searched(lambda v: v["x"], 16, random={"x": UNIT})
    assert searched(lambda v: v["x"], 16, past=whole[:13], random={"x": UNIT}) == whole


def test_the_search_moves_away_from_trials_that_fail(searched):
    def score(values):
        return None if values["x"] < 0.6 else values["z"]

    searches = [searched(score, 30, seed=seed, random={"x": UNIT, "z": UNIT}) for seed in range(2)]
    failures = sum(not each.scores for past in searches for each in past[10:])
    assert failures < 18, "at random, 24 ± 3 of these 40 would fail"


def test_nothing_but_failures_leaves_the_search_drawing_new_values(searched):
    assert len({t.values["x"] for t in searched(lambda _: None, 20, random={"x": UNIT})}) == 20


def test_no_values_are_repeated_until_all_have_been_tried(searched):
    space = {"a": [1, 2, 3, 4], "b": {"low": 1, "high": 4, "integer": True}}
    past = searched(lambda v: v["a"] + v["b"], 18, random=space)
    assert len({tuple(each.values.values()) for each in past[:16]}) == 16


def test_suggestions_keep_to_every_kind_of_space(searched):
    space = {
        "odd": [1, True, "1", [1], None],
        "opt": {"values": ["sgd", "adam", "never"], "weights": [1, 1, 0]},
        "momentum": {"low": 0, "high": 0.95, "step": 0.3},
        "width": {"low": 8, "high": 100, "step": 8, "log": True},
        "depth": {"low": 2, "high": 9, "step": 2},
    }
    keys = {"when": {"momentum": {"opt": "sgd"}}, "exclude": [{"arch": "A", "depth": 2}]}
    cell, grid = {"arch": "A"}, {"arch": ["A", "B"]}
    for each in searched(lambda v: v["depth"], 30, cell, grid=grid, random=space, **keys):
        values = each.values
        assert values["odd"] in space["odd"]
        assert values.get("momentum") in {"sgd": [0, 0.3, 0.6, 0.9], "adam": [None]}[values["opt"]]
        assert repr(values["width"]) in map(str, range(8, 97, 8))
        assert repr(values["depth"]) in "468"


def pruner_after(finished, goal="minimize", kind=Median, **rule):
    groups = dict.fromkeys([*range(len(finished)), "new"], "") | {"other": "arch=B"}
    pruner = kind(
        Pruning(method=kind.__name__.lower(), **rule), Objective(metric="y", goal=goal), groups
    )
    for key, curve in enumerate(finished):
        for step, value in curve.items():
            pruner.add(key, step, value)
        pruner.finish(key)
    return pruner


FINISHED = [{0: level + 9, 10: level, 20: 0} for level in (1, 2, 3, 4, 5)]


@pytest.mark.parametrize(
    ("curve", "rule", "stops"),
    [
        ({10: 3.1}, {}, True),
        ({10: 3}, {}, False),
        ({15: 3.1}, {}, True),
        ({9: 3.1}, {}, False),
        ({5: 1, 10: 99}, {}, False),
        ({10: math.nan}, {}, True),
        ({20: 99}, {}, False),
        ({10: 99}, {"warmup": 11}, False),
        ({10: 99}, {"after": 6}, False),
        ({10: 2.1}, {"keep": 0.25}, True),
    ],
)
def test_a_trial_stops_when_its_best_is_behind_the_median(curve, rule, stops):
    pruner = pruner_after(FINISHED, **rule)
    for step, value in curve.items():
        pruner.add("new", step, value)
        pruner.add("other", step, value)
    assert pruner.should_stop("new") == stops
    assert not pruner.should_stop("other")


@pytest.mark.parametrize(
    ("curve", "stops"), [({1: 99}, False), ({3: 9}, False), ({3: 9.1}, True), ({9: 4.1}, True)]
)
def test_the_cautious_rule_spares_a_start_as_slow_as_one_of_the_best_had(curve, stops):
    starts = {1: 9, 2: 5, 3: 5, 4: 20, 5: 20}
    finished = [{1: 30, 3: start, 9: end + 1, 27: end} for end, start in starts.items()]
    pruner = pruner_after(finished, kind=Cautious)
    for step, value in curve.items():
        pruner.add("new", step, value)
    assert pruner.should_stop("new") == stops
    assert pruner.standing("new") == pytest.approx({1: 1, 3: 0.4 + 0.2 * stops, 9: 0.6}[step])


@pytest.mark.parametrize("method", ["cautious", "median", "halving"])
@pytest.mark.parametrize(
    ("curve", "sign", "keys"),
    [
        ("val_loss", -1, {}),
        ("quick", 1, {}),
        ("quick", -1, {"best_step": {"metric": "quick", "goal": "minimize"}}),
        ("loss", 1, {"analysis": {"outcomes": {"loss": {"goal": "maximize"}}}}),
    ],
)
def test_another_curve_prunes_by_its_own_goal(method, curve, sign, keys):
    file = file_with(
        "maximize",
        grid={"y": [2, 3, 4, 1, 5]},
        pruning={"method": method, "curve": curve, "after": 3},
        **keys,
    )
    trials = expand(file)
    pruner = Judge(file, trials, State(), (), lambda _: Curves(), print).pruner
    for trial in trials[:3]:
        for step in (1, 9):
            pruner.add(trial.key, step, sign * trial.params["y"])
        pruner.finish(trial.key)
    for trial in trials[3:]:
        pruner.add(trial.key, 1, sign * trial.params["y"])
    assert [pruner.should_stop(trial.key) for trial in trials[3:]] == [True, False]
    assert [pruner.latest(trial.key) for trial in trials[3:]] == [(1, -1), (1, -5)]


improving = st.lists(st.integers(0, 20), min_size=3, max_size=3).map(sorted)


@given(st.lists(improving, min_size=1, max_size=7), improving, st.sampled_from([25, 50, 75]))
def test_on_improving_curves_the_rule_is_optuna_s(finished, new, percent):
    curves, new = [dict(enumerate(curve)) for curve in finished], dict(enumerate(new[:2]))
    pruner = pruner_after(curves, "maximize", after=3, keep=percent / 100)
    for step, value in new.items():
        pruner.add("new", step, value)
    study = optuna.create_study(direction="maximize")
    study.add_trials(optuna.create_trial(value=0, intermediate_values=c) for c in curves)
    theirs = optuna.pruners.PercentilePruner(percent, n_startup_trials=3)
    running = optuna.create_trial(value=0, intermediate_values=new)
    assert pruner.should_stop("new") == theirs.prune(study, running)


def test_cells_compete_only_in_a_plain_grid_search_and_arms_never():
    grid, params = {"arch": ["A", "B"], "n": [1, 2], "one": [0]}, {"arch": "A", "n": 1, "one": 0}
    assert group_of(file_with(grid=grid), params) == ""
    assert group_of(file_with(grid=grid, analysis={"compare": "arch"}), params) == "arch=A"
    assert group_of(file_with(grid=grid, random={"x": UNIT}), params) == "arch=A n=1"
