import hashlib
import json
import math
from collections import Counter
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats

from sweep.config.schema import SweepFile
from sweep.config.trials import expand

FIXTURES = Path(__file__).parents[1] / "fixtures"

values = st.integers(-5, 5) | st.sampled_from(["a", "b", 0.5, math.inf, None])
lists = st.lists(values, min_size=1, max_size=3, unique=True)
ranges = st.builds(
    lambda low, span, log, integer: {
        "low": low,
        "high": low + span,
        "log": log,
        "integer": integer,
    },
    st.integers(1, 100),
    st.integers(0, 1000),
    st.booleans(),
    st.booleans(),
)
sweeps = st.fixed_dictionaries(
    {
        "seed": st.integers(-(2**70), 2**70),
        "samples": st.integers(1, 5),
        "fixed": st.dictionaries(st.sampled_from("abc"), values),
        "grid": st.dictionaries(st.sampled_from("gh"), lists),
        "random": st.dictionaries(st.sampled_from("rst"), lists | ranges),
    }
)


def plan(**keys):
    return expand(SweepFile.model_validate({"name": "s", "study": "s.py:train"} | keys))


def keys(**file):
    return {trial.key for trial in plan(**file)}


@given(sweeps)
def test_every_cell_runs_with_every_draw_under_a_key_of_its_own(file):
    assert len(keys(**file)) == file["samples"] * math.prod(map(len, file["grid"].values()))


@given(sweeps)
def test_the_trials_of_a_draw_share_its_seed_and_values(file):
    drawn = {(t.draw, t.seed, *(t.params[name] for name in file["random"])) for t in plan(**file)}
    assert len(drawn) == len({seed for _, seed, *_ in drawn}) == file["samples"]


@given(sweeps)
def test_more_samples_and_more_grid_values_keep_every_trial(file):
    wider = {name: ["new", *axis] for name, axis in file["grid"].items()}
    assert keys(**file) < keys(**file | {"samples": file["samples"] + 1, "grid": wider})


@given(sweeps)
def test_order_spelling_resources_and_analysis_move_no_key(file):
    respelt = {
        "fixed": {n: float(v) if type(v) is int else v for n, v in reversed(file["fixed"].items())},
        "grid": {name: axis[::-1] for name, axis in reversed(file["grid"].items())},
        "random": dict(reversed(file["random"].items())),
        "name": "other",
        "resources": {"cpu": 4},
        "retries": 9,
        "timeout": 5,
        "analysis": {"outcomes": ["y"]},
    }
    assert keys(**file | respelt) == keys(**file)


@given(sweeps)
def test_version_study_seed_and_parameters_move_every_key(file):
    for change in (
        {"version": 2},
        {"study": "other.py:train"},
        {"seed": file["seed"] + 1},
        {"fixed": file["fixed"] | {"new": 1}},
    ):
        assert not keys(**file) & keys(**file | change)


@given(sweeps)
def test_a_new_random_parameter_moves_no_other_value(file):
    more = plan(**file | {"random": {"new": [1, 2]} | file["random"]})
    for before, after in zip(plan(**file), more, strict=True):
        assert before.params.items() <= after.params.items()


@given(ranges, st.integers())
def test_values_stay_within_their_range(span, seed):
    for trial in plan(seed=seed, samples=20, random={"x": span}):
        assert span["low"] <= trial.params["x"] <= span["high"]
        assert type(trial.params["x"]) is (int if span["integer"] else float)


def test_true_one_and_the_text_one_are_different_trials():
    assert len(keys(grid={"x": [True, 1, "1"]})) == 3


def test_draws_are_uniform_and_independent():
    space = {
        "linear": {"low": -1, "high": 3},
        "log": {"low": 1e-4, "high": 1, "log": True},
        "whole": {"low": 1, "high": 4, "integer": True},
        "choice": ["a", "b", "c"],
    }
    drawn = [trial.params for trial in plan(samples=3000, random=space)]
    assert stats.kstest([p["linear"] for p in drawn], stats.uniform(-1, 4).cdf).pvalue > 0.01
    assert stats.kstest([p["log"] for p in drawn], stats.loguniform(1e-4, 1).cdf).pvalue > 0.01
    pairs = Counter((p["whole"], p["choice"]) for p in drawn)
    assert len(pairs) == 12
    assert stats.chisquare(list(pairs.values())).pvalue > 0.01


def test_a_key_is_the_documented_hash():
    (trial,) = plan(fixed={"b": 2.0, "a": "x"})
    text = f'["s.py:train",{{"a":"x","b":2}},{trial.seed},1]'
    assert trial.key == hashlib.sha256(text.encode()).hexdigest()[:16]


@pytest.mark.parametrize("hash_seed", ["1", "2"])
def test_the_pinned_plan_never_changes(lab, hash_seed):
    """If this fails, users' finished trials would run again. Fix the code, not the fixture."""
    printed = lab.run("plan", str(FIXTURES / "pinned.yaml"), "--json", PYTHONHASHSEED=hash_seed)
    assert json.loads(printed.stdout) == json.loads((FIXTURES / "pinned.json").read_text())
