"""Steps, weights, conditions, exclusions, Sobol draws and the slots of an adaptive search."""

import math
from collections import Counter

import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats

from sweep.config import sobol
from sweep.config.schema import SweepFile
from sweep.config.trials import expand

UNIT = {"low": 0, "high": 1}
TPE = {"search": "tpe", "objective": {"metric": "loss", "goal": "minimize"}}


def plan(**keys):
    return expand(SweepFile.model_validate({"name": "s", "study": "s.py:train"} | keys))


def params(**file):
    return [trial.params for trial in plan(**file)]


def keys(**file):
    return {trial.key for trial in plan(**file)}


def counts(form, samples=2000):
    return Counter(p["x"] for p in params(samples=samples, random={"x": form}))


def fits(found, odds):
    expected = [found.total() * odd / sum(odds.values()) for odd in odds.values()]
    return (
        found.keys() == odds.keys()
        and stats.chisquare([found[v] for v in odds], expected)[1] > 0.01
    )


@pytest.mark.parametrize(
    ("span", "values"),
    [
        ({"low": 0, "high": 0.3, "step": 0.1}, [0.0, 0.1, 0.2, 0.3]),
        ({"low": 32, "high": 100, "step": 32.0}, [32, 64, 96]),
        ({"low": -1.5, "high": 1, "step": 1}, [-1.5, -0.5, 0.5]),
    ],
)
def test_steps_give_exact_values_equally_often(span, values):
    found = counts(span)
    assert repr(sorted(found)) == repr(values)
    assert fits(found, dict.fromkeys(values, 1))


def test_a_step_on_a_log_scale_owns_the_stretch_up_to_the_next():
    found = counts({"low": 8, "high": 32, "step": 8, "log": True})
    assert fits(found, {v: math.log((v + 8) / v) for v in (8, 16, 24, 32)})


def test_a_range_with_steps_under_grid_is_the_list_of_its_values():
    assert plan(grid={"x": UNIT | {"step": 0.3}}) == plan(grid={"x": [0, 0.3, 0.6, 0.9]})


@pytest.mark.parametrize(
    ("text", "said"),
    [
        ("grid: {x: {low: 0, high: 1}}", "grid.x: a grid cannot run all of this range"),
        ("grid: {x: {low: 0, high: 1, step: 1e-9}}", "wide enough `step`"),
        ("grid: {x: {low: 1, high: 9, step: 2, log: true}}", "takes no `log`"),
        ("grid: {x: {values: [1, 2], weights: [1, 2]}}", "takes no `weights`"),
        ("random: {x: {low: 0, high: 1, when: {y: 1}}}", "a block of their own"),
        ("objective: loss", "line 2: objective: this needs a result and a goal"),
        ("samples: 1_000", "no quotes or separators"),
        ("storage: gs://bucket", "line 2: storage: this must be a folder"),
    ],
)
def test_a_near_miss_is_refused_with_the_fix(lab, text, said):
    lab.sweep(text)
    assert said in lab.refusal("plan", "s.yaml")


def test_weights_are_odds_and_a_weight_of_zero_is_never_drawn():
    assert fits(counts({"values": ["a", "b", "c"], "weights": [3, 0, 1]}), {"a": 3, "c": 1})


def test_equal_weights_keep_the_trials_of_the_plain_list():
    weighted = {"values": [1, 2, 3], "weights": [0.1, 0.1, 0.1]}
    assert keys(samples=50, random={"x": weighted}) == keys(samples=50, random={"x": [1, 2, 3]})


def test_a_parameter_applies_only_under_a_chain_of_conditions():
    drawn = params(
        samples=60,
        fixed={"dampening": 0},
        random={"nesterov": [True, False], "momentum": UNIT, "opt": ["sgd", "rms", "adam"]},
        when={
            "dampening": {"nesterov": False},
            "nesterov": {"momentum": {"low": 0.5}},
            "momentum": {"opt": ["sgd", "rms"]},
        },
    )
    for p in drawn:
        assert ("momentum" in p) == (p["opt"] != "adam")
        assert ("nesterov" in p) == (p.get("momentum", 0) >= 0.5)
        assert ("dampening" in p) == (p.get("nesterov") is False)
    assert {len(p) for p in drawn} == {1, 2, 3, 4}


def test_cells_that_differ_only_in_what_does_not_apply_are_one():
    grid = {"opt": ["adam", "sgd"], "momentum": [0, 0.9]}
    assert params(grid=grid, when={"momentum": {"opt": "sgd"}}) == [
        {"opt": "adam"},
        {"opt": "sgd", "momentum": 0},
        {"opt": "sgd", "momentum": 0.9},
    ]


def test_a_grid_parameter_may_depend_on_a_drawn_one():
    file = {"grid": {"m": [1, 2]}, "random": {"on": [True, False]}, "when": {"m": {"on": True}}}
    sizes = Counter((trial.draw, trial.params["on"]) for trial in plan(samples=20, **file))
    assert {(on, size) for (_, on), size in sizes.items()} == {(True, 2), (False, 1)}


def test_a_condition_tells_true_from_one():
    file = {"grid": {"x": [1, True]}, "exclude": [{"x": True}]}
    assert repr(params(**file)) == "[{'x': 1}]"


def test_an_excluded_draw_is_drawn_again_and_no_other_moves():
    file = {"samples": 1500, "random": {"a": [1, 2], "b": [1, 2], "c": UNIT}}
    before, after = params(**file), params(**file, exclude=[{"a": 2, "b": 2}])
    assert fits(Counter((p["a"], p["b"]) for p in after), {(1, 1): 1, (1, 2): 1, (2, 1): 1})
    for old, new in zip(before, after, strict=True):
        assert new == old or (old["a"] == old["b"] == 2 and new["c"] == old["c"])


def test_a_rule_about_a_cell_drops_trials_and_leaves_pairs_matched():
    file = {"samples": 20, "grid": {"arch": ["A", "B"]}, "random": {"x": UNIT}}
    rule = {"arch": "B", "x": {"high": 0.5}}
    expected = [p for p in params(**file) if p["arch"] == "A" or p["x"] > 0.5]
    assert params(**file, exclude=[rule]) == expected
    assert 20 < len(expected) < 40


def test_the_unscrambled_sequence_is_scipy_s():
    theirs = stats.qmc.Sobol(sobol.DIMENSIONS, scramble=False).random(1024)
    for dimension in range(sobol.DIMENSIONS):
        directions = sobol.directions(dimension)
        gray_order = [sobol.combine(directions, n ^ (n >> 1)) / 2**64 for n in range(1024)]
        assert gray_order == theirs[:, dimension].tolist()


@given(st.integers())
def test_sobol_draws_fill_every_stratum_once(seed):
    drawn = params(search="sobol", seed=seed, samples=16, random=dict.fromkeys("abc", UNIT))
    for name in "abc":
        assert sorted(int(p[name] * 16) for p in drawn) == list(range(16))
    assert len({(int(p["a"] * 4), int(p["b"] * 4)) for p in drawn}) == 16


def test_each_sobol_draw_is_uniform_over_seeds():
    third = [params(search="sobol", seed=s, samples=3, random={"x": UNIT})[2] for s in range(200)]
    assert stats.kstest([p["x"] for p in third], "uniform").pvalue > 0.01


@pytest.mark.parametrize("search", [{"search": "sobol"}, TPE])
def test_any_search_is_extended_and_reordered_with_its_trials_kept(search):
    file = search | {"samples": 5, "grid": {"g": [1, 2]}, "random": {"a": UNIT, "b": [1, 2]}}
    wider = {"samples": 9, "grid": {"g": [0, 2, 1]}, "random": {"b": [1.0, 2.0], "a": UNIT}}
    assert keys(**file) < keys(**file | wider)


def test_another_space_or_objective_is_another_adaptive_search():
    file = TPE | {"samples": 5, "random": {"a": [1, 2, 3], "b": UNIT}}
    for change in (
        {"search": "random"},
        {"objective": {"metric": "loss", "goal": "maximize"}},
        {"random": {"a": [1, 2, 4], "b": UNIT}},
        {"exclude": [{"a": 1, "b": {"high": 0.01}}]},
    ):
        assert not keys(**file) & keys(**file | change)
    assert keys(**file) == keys(**file | {"pruning": True})


def test_an_adaptive_plan_has_equal_budgets_and_shows_only_what_is_known(lab):
    lab.sweep("""
        search: tpe
        objective: {metric: loss, goal: minimise}
        samples: 4
        fixed: {steps: 3, extra: 1}
        grid: {arch: [A, B, C]}
        random: {x: [1, 2]}
        when: {extra: {x: 2}}
        exclude: [{arch: B, x: 1}, {arch: C}]
    """)
    planned = [trial["params"] for trial in lab.json("plan", "s.yaml")]
    assert planned == [{"arch": "A", "steps": 3}, {"arch": "B", "steps": 3}] * 4
    assert lab.call("plan", "s.yaml").stdout.splitlines()[-1].split()[3:] == ["B", "?", "?"]


TYPED = """
from dataclasses import dataclass
from typing import Literal

@dataclass
class Params:
    opt: Literal["sgd", "adam"]
    momentum: float

def train(params: Params, trial): ...
"""


def test_every_value_that_may_be_suggested_is_checked_beforehand(lab):
    opt = "{values: [sgd, adam, adma], weights: [1000, 1, 1]}"
    search = "search: tpe\nobjective: {metric: y, goal: maximize}\n"
    lab.sweep(f"{search}fixed: {{momentum: 0}}\nrandom: {{opt: {opt}}}", TYPED)
    assert "adma" in lab.refusal("plan", "s.yaml")


def test_a_conditional_parameter_needs_a_default_in_a_typed_study(lab):
    lab.sweep("grid: {opt: [sgd, adam], momentum: [0]}\nwhen: {momentum: {opt: sgd}}", TYPED)
    assert "line 3: when.momentum: the study needs" in lab.refusal("plan", "s.yaml")
