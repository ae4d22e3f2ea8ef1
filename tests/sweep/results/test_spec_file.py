import json
import os
from pathlib import Path

import pytest
import yaml
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from sweep import InputError
from sweep.config.source import Source
from sweep.results.question import Question

TABLE = "arch,lr,loss\nFA,1,5\nFA,2,7\nOC,1,1\nOC,2,3\n"
SPEC = "analysis:\n  compare: arch\n  outcomes: [loss]\n"
IN_ONE_FOLDER = settings(suppress_health_check=[HealthCheck.function_scoped_fixture])


def read(path):
    return Question(path).asking(Source("{}", "runs.csv", Path())).spec


def test_a_spec_can_come_through_a_pipe(lab, answered):
    lab.write("runs.csv", TABLE)
    reading, writing = os.pipe()
    os.write(writing, SPEC.encode())
    os.close(writing)
    found = answered("runs.csv", spec=Path(f"/dev/fd/{reading}"))
    os.close(reading)
    assert found.result.effects.estimate[0] == pytest.approx(-4)


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        ("keep: {loss: [0, 6]}", "line 4: keep: this belongs in the `analysis` block"),
        ("desing: {pruning: true}", "Did you mean `design`?"),
    ],
)
def test_a_key_that_would_do_nothing_is_refused(lab, line, cause):
    lab.write("runs.csv", TABLE)
    lab.write("spec.yaml", SPEC + line)
    assert cause in lab.refusal("analyze", "runs.csv", "--spec", "spec.yaml")


def test_set_completes_the_block_of_a_pool_and_not_of_each_table(lab, store, answered):
    store()
    lab.write("runs.csv", TABLE)
    assert answered("s", "runs.csv", baseline="OC").result.arms == ("OC", "FA")


NAMES = st.text("abé_/ :#'", min_size=1, max_size=5).map("x{}".format)
RANGES = st.lists(st.floats(-1e9, 1e9), min_size=2, max_size=2).map(sorted)


@IN_ONE_FOLDER
@given(
    st.lists(NAMES, min_size=3, max_size=3, unique=True),
    RANGES,
    st.sampled_from([json.dumps, lambda file: yaml.safe_dump(file, allow_unicode=True)]),
    st.sampled_from(["utf-8", "utf-8-sig", "utf-16", "cp1252"]),
    st.sampled_from(["\n", "\r\n"]),
)
def test_a_spec_says_the_same_however_it_is_saved(tmp_path, names, bounds, dump, encoding, end):
    arm, loss, size = names
    block = {"compare": arm, "keep": {size: bounds}, "outcomes": {loss: {"controls": size}}}
    path = tmp_path / "spec.yaml"
    path.write_text(dump({"analysis": block}), encoding, newline=end)
    spec = read(path)
    assert (spec.compare, spec.keep) == (arm, {size: tuple(bounds)})
    assert spec.outcomes[loss].controls == [size]


KEYS = st.sampled_from(["compare", "baseline", "by", "keep", "outcomes", "controls", "one_of", 1])
ANYTHING = st.recursive(
    st.sampled_from([None, True, 0, 1.5, float("inf"), float("nan"), "", "a", "b"]),
    lambda inner: st.lists(inner, max_size=2) | st.dictionaries(KEYS, inner, max_size=2),
    max_leaves=5,
)


@IN_ONE_FOLDER
@given(st.dictionaries(KEYS, ANYTHING, max_size=2))
def test_any_block_is_a_spec_or_is_refused_with_its_line(tmp_path, block):
    path = tmp_path / "spec.yaml"
    path.write_text(yaml.safe_dump({"analysis": block}, sort_keys=False))
    try:
        spec = read(path)
    except InputError as error:
        assert "spec.yaml, line" in str(error)  # noqa: PT017
    else:
        assert spec.compare == block.get("compare")
