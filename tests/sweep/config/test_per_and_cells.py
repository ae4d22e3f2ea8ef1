"""A range for each arm, and settings that are listed outright."""

import math

import pytest

from sweep.config.schema import SweepFile
from sweep.config.space import Space
from sweep.config.trials import possibilities
from sweep.scheduler.search import Tpe, Tried
from tests.sweep.config.test_spaces import TPE, UNIT, keys, params, plan

SGD, ADAM = {"low": 1e-3, "high": 1, "log": True}, {"low": 1e-5, "high": 1e-2, "log": True}
LR = {"per": "optimizer", "cases": {"sgd": SGD, "adam": ADAM}}
ARMS = {"optimizer": ["sgd", "adam"]}
CELLS = [{"width": 64, "depth": 2}, {"width": 256, "depth": 4}]


@pytest.mark.parametrize("search", ["random", "sobol"])
def test_the_arms_of_a_draw_take_the_same_quantile_of_their_own_ranges(search):
    found = params(samples=16, grid=ARMS, random={"lr": LR}, search=search)
    alone = params(samples=16, random={"lr": SGD}, search=search)
    assert [each["lr"] for each in found[::2]] == [each["lr"] for each in alone]
    assert [100 * each["lr"] for each in found[1::2]] == pytest.approx([p["lr"] for p in alone])


def test_a_case_is_not_needed_where_the_parameter_or_the_arm_is_left_out():
    momentum = {"per": "optimizer", "cases": {"sgd": [0.9]}}
    file = {"grid": ARMS, "random": {"momentum": momentum}}
    sgd = {"optimizer": "sgd", "momentum": 0.9}
    assert params(**file, when={"momentum": {"optimizer": "sgd"}}) == [sgd, {"optimizer": "adam"}]
    assert params(**file, exclude={"optimizer": "adam"}) == [sgd]


def test_conditions_see_the_value_of_the_trials_own_case():
    fast = {"lr": {"low": 0.02}}
    file = {"samples": 40, "grid": ARMS, "random": {"lr": LR}}
    for each in params(**file, fixed={"clip": 1}, when={"clip": fast}):
        assert ("clip" in each) == (each["lr"] >= 0.02)
    assert params(**file, exclude=fast) == [each for each in params(**file) if each["lr"] < 0.02]


@pytest.mark.parametrize("search", [{}, TPE])
def test_widening_one_arms_range_keeps_the_other_arms_trials(search):
    wider = LR | {"cases": {"sgd": SGD | {"high": 10}, "adam": ADAM}}
    file = {"samples": 5, "grid": ARMS, **search}
    before = plan(**file, random={"lr": LR})
    assert {t.key for t in before[1::2]} == {t.key for t in before} & keys(
        **file, random={"lr": wider}
    )


@pytest.mark.parametrize("cell", [{"optimizer": "adam"}, {}])
def test_tpe_learns_within_each_case_and_never_leaves_it(cell):
    arms = {"grid": ARMS, "random": {"lr": LR}} if cell else {"random": ARMS | {"lr": LR}}
    file = SweepFile.model_validate({"name": "s", "study": "s"} | TPE | arms)
    search, past = Tpe(Space(file), file.objective), []
    for draw in range(40):
        candidates = search.candidates(cell, draw, past)
        for values in (first := next(candidates), *(next(candidates) for _ in range(3))):
            span = LR["cases"][(cell | values)["optimizer"]]
            assert span["low"] <= values["lr"] <= span["high"]
        past.append(Tried(first, True, [abs(math.log10(first["lr"]) + 4)]))
    assert sorted(tried.scores[0] for tried in past[20:])[10] < 0.5  # by chance, 0.75 or more


def test_a_study_is_shown_every_listed_value_of_every_case():
    sizes = {"per": "optimizer", "cases": {"sgd": [1, 2, 3], "adam": [8]}}
    file = {"name": "s", "study": "s", "grid": ARMS, "random": {"size": sizes}} | TPE
    found = {tuple(each.values()) for each in possibilities(Space(SweepFile(**file)))}
    assert found == {("sgd", 1), ("sgd", 2), ("sgd", 3), ("adam", 8)}


@pytest.mark.parametrize("search", [{}, {"search": "sobol"}, TPE])
def test_cells_are_crossed_with_the_grid_under_conditions(search):
    trials = plan(
        grid=ARMS,
        cells=CELLS,
        random={"dropout": UNIT},
        when={"dropout": {"depth": 4}},
        exclude={"optimizer": "adam", "width": 64},
        **search,
    )
    assert {trial.label: "dropout" in trial.params for trial in trials} == {
        "width=64 depth=2 optimizer=sgd #0": False,
        "width=256 depth=4 optimizer=sgd #0": True,
        "width=256 depth=4 optimizer=adam #0": True,
    }


def test_a_cell_is_the_same_trial_as_in_a_grid_and_may_leave_a_parameter_out():
    assert keys(cells=CELLS) < keys(grid={"width": [64, 256], "depth": [2, 4]})
    assert [t.label for t in plan(cells=[None, {"dropout": 0}])] == ["#0", "dropout=0 #0"]


GRID = "grid: {optimizer: [sgd, adam]}\n"
OBJECTIVE = "objective: {metric: y, goal: minimize}\n"


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (
            GRID + "random: {lr: {per: optimizer, cases: {sgd: [1], Adam: [2]}}}",
            "line 3: random.lr.cases: there is no case for the optimizer `adam`",
        ),
        (GRID + "random: {lr: {per: optimiser, cases: {}}}", "Did you mean `optimizer`"),
        (GRID + "random: {lr: {per: optimizer}}", "random.lr.cases: this is required"),
        (GRID + "random: {lr: {per: optimizer, cases: {sgd: 1}}}", "cases.sgd: this needs a list"),
        ("random: {a: {low: 0, high: 1}, b: {per: a, cases: {}}}", "`a` is drawn from a range"),
        ("random: {a: {per: a, cases: {x: [x]}}}", "form a cycle"),
        ("grid: {a: [x], b: {per: a, cases: {x: [1]}}}", "`per` is for `random`"),
        (
            GRID + "cells: [{optimizer: sgd}]",
            "`optimizer` is given twice, under `grid` and `cells`",
        ),
        ("fixed: {a: 1}\ncells: [{a: 2}]", "`a` is given twice, under `fixed` and `cells`"),
        ("cells:\n- {a: 1}\n- {a: 1.0}", "line 4: cells.1: this setting is listed twice"),
        ("cells: {a: [1, 2]}", "cells: this needs a list of settings"),
        ("cells: [{a: x}, {a: y}]\nexclude: {a: z}", "unknown a value `z`"),
        ("confirm: {samples: 5}", "line 2: confirm: this needs an objective"),
        (OBJECTIVE + "confirm: 20", "settings as in {samples: 20}"),
        (OBJECTIVE + "confirm: {samples: 100000}", "plans 100,001 trials"),
        (
            OBJECTIVE + GRID + "confirm: true\nrandom: {data: [a, b]}\n"
            "analysis: {compare: optimizer, by: data}",
            "needs a best setting for each `data`",
        ),
    ],
)
def test_bad_input_is_refused_before_any_trial(lab, text, message):
    lab.sweep(text)
    assert message in lab.refusal("run", "s.yaml")
