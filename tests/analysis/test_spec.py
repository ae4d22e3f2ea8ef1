import math

import pytest
from pydantic import ValidationError

from analysis import Spec


@pytest.mark.parametrize(
    "outcomes", ["loss", ["loss"], {"loss": None}, {"loss": {"controls": None}}]
)
def test_short_ways_to_name_an_outcome(outcomes):
    expected = {"loss": {"controls": [], "above_median": None, "label": None, "goal": None}}
    assert Spec(outcomes=outcomes).model_dump()["outcomes"] == expected


def test_an_open_range_survives_json():
    stored = Spec(keep={"loss": ["-inf", math.inf]}).model_dump_json()
    assert Spec.model_validate_json(stored).keep == {"loss": (-math.inf, math.inf)}


@pytest.mark.parametrize(
    ("block", "message"),
    [
        ({"keep": {"x": [6, 1]}}, r"reversed.*Write \[1, 6\]"),
        ({"keep": {"x": 3}}, "not a range"),
        ({"keep": {"x": [1, 2, 3]}}, "not a range"),
        ({"keep": {"x": [1, "six"]}}, "not a number"),
        ({"keep": {"x": [math.nan, 1]}}, "not a number"),
        ({"baseline": "FA"}, "needs `compare`"),
        ({"outcomes": 3}, "neither a list of names nor a mapping"),
        ({"outcomes": ["x", "x"]}, "listed twice"),
        ({"outcomes": {"x": {"controls": ["y", "y"]}}}, "listed twice"),
        ({"outcomes": {"x": {"controls": "x"}}}, "cannot control for itself"),
        ({"compare": "x", "outcomes": ["x"]}, "Remove it from `outcomes`"),
        ({"compare": "y", "outcomes": {"x": {"controls": ["y"]}}}, "controls of `x`"),
        ({"comapre": "x"}, "Extra inputs"),
    ],
)
def test_a_block_that_cannot_be_meant_is_refused(block, message):
    with pytest.raises(ValidationError, match=message):
        Spec.model_validate(block)


def test_a_goal_may_be_spelt_either_way():
    assert Spec(outcomes={"loss": {"goal": "minimise"}}).outcomes["loss"].goal == "minimize"
