"""Sweep files, W&B's and `nest` grids, in the forms in which people and programs save them."""

import json
import math

import pytest
import yaml
from hypothesis import given
from hypothesis import strategies as st

from sweep.config.json_text import nest_grid
from sweep.config.schema import SweepFile
from sweep.config.source import Source
from sweep.config.trials import expand
from sweep.config.wandb import translate
from sweep.study import InputError

AWKWARD = ["NaN", "Infinity", "1e-3", "a\tb", '\\"', "👩‍🔬", "\x7f\x85\u2028\ufeff", "x:\xa0", "<<"]
texts = st.text(max_size=6) | st.sampled_from(AWKWARD)
scalars = st.none() | st.booleans() | st.integers() | st.floats(allow_nan=False) | texts
values = st.recursive(
    scalars,
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(texts, inner, max_size=3),
    max_leaves=6,
)
json_styles = st.fixed_dictionaries(
    {
        "indent": st.sampled_from([None, 0, 2, "\t"]),
        "separators": st.sampled_from([(",", ":"), (", ", ": "), (" ,", "\n\t:\t")]),
        "ensure_ascii": st.booleans(),
    }
)
savings = st.tuples(
    st.sampled_from(["utf-8", "utf-8-sig", "utf-16"]), st.sampled_from(["\n", "\r\n"])
)


@pytest.fixture(scope="module")
def saved(tmp_path_factory):
    folder = tmp_path_factory.mktemp("saved")

    def read(name, text, saving=("utf-8", "\n")):
        (folder / name).write_text(text, encoding=saving[0], newline=saving[1])
        return Source.read(folder / name)

    return read


@given(st.dictionaries(texts, values, max_size=3), json_styles, savings, st.booleans())
def test_json_is_read_as_it_was_dumped_and_stored_so(saved, fixed, style, saving, is_named_so):
    name = "s.JSON" if is_named_so else "s.yaml"
    source = saved(name, json.dumps({"fixed": fixed}, **style), saving)
    assert repr(source.data) == repr({"fixed": fixed})
    assert repr(Source(source.text, "stored", source.folder).data) == repr(source.data)


# PyYAML writes by YAML 1.1, where a text such as 1e3 needs no quotes.
words = st.text("abcdé :#-'\"", max_size=6)
common = st.none() | st.booleans() | st.integers() | st.floats(allow_nan=False) | words


@given(
    st.dictionaries(words, common | st.lists(common, max_size=3), max_size=4),
    st.fixed_dictionaries(
        {
            "default_flow_style": st.sampled_from([None, False, True]),
            "indent": st.sampled_from([2, 4]),
            "explicit_start": st.booleans(),
            "allow_unicode": st.booleans(),
        }
    ),
    savings,
)
def test_yaml_is_read_as_pyyaml_wrote_it(saved, fixed, style, saving):
    text = yaml.safe_dump({"fixed": fixed}, sort_keys=False, **style)
    assert repr(saved("s.yaml", f"# café\n{text}", saving).data) == repr({"fixed": fixed})


@given(st.dictionaries(texts, scalars | st.lists(scalars, max_size=3), max_size=3), json_styles)
def test_a_nest_grid_is_its_json_with_single_values_in_lists(grid, style):
    expected = {name: axis if isinstance(axis, list) else [axis] for name, axis in grid.items()}
    assert repr(nest_grid(json.dumps(grid, **style), "g.json")) == repr(expected)


@given(
    st.dictionaries(
        st.from_regex(r"[a-d]{1,3}", fullmatch=True),
        st.lists(st.integers(0, 99) | words, min_size=1, max_size=3, unique=True),
        min_size=1,
        max_size=3,
    ),
    st.sampled_from([("w.json", json.dumps), ("w.yaml", yaml.safe_dump)]),
    savings,
)
def test_a_w_and_b_grid_plans_every_combination_of_its_values(saved, axes, form, saving):
    parameters = {name: {"values": axis} for name, axis in axes.items()}
    config = {"program": "t.py", "method": "grid", "parameters": parameters, "run_cap": 5.0}
    text, _ = translate(saved(form[0], form[1](config), saving))
    trials = expand(Source(text, "s", None).parse(SweepFile))
    assert len(trials) == math.prod(map(len, axes.values()))
    for name, axis in axes.items():
        assert {trial.params[name] for trial in trials} == set(axis)


SWEEP = """study: s.py:train
samples: 2
grid: {a: [1, x], b: {low: 1, high: 2, integer: true}}
random: {c: {low: 1e-3, high: 1, log: true}, d: {values: [1, 2], weights: [1, 3]}}
when: {c: {a: 1}}
exclude: [{d: 1, b: {low: 2}}]
objective: {metric: y, goal: minimize}
analysis: {compare: a, keep: {y: [0, 1]}, outcomes: {y: {controls: [c]}}}
"""
WANDB = """method: random
command: [python, t.py, "${args}"]
run_cap: 3
metric: {name: y, goal: maximize}
early_terminate: {type: hyperband, min_iter: 2}
parameters:
  a: {values: [1, x], probabilities: [0.5, 0.5]}
  b: {parameters: {c: {distribution: q_log_uniform_values, min: 1, max: 9, q: 2}}}
"""
READERS = [
    (SWEEP, lambda source: source.parse(SweepFile)),
    (WANDB, translate),
]


def places(value):
    for key in value if isinstance(value, dict) else range(len(value)):
        yield value, key
        if isinstance(value[key], dict | list):
            yield from places(value[key])


@pytest.mark.parametrize(("text", "read"), READERS, ids=["ours", "W&B"])
@given(wrong=values)
def test_any_value_at_any_key_is_taken_or_refused_with_the_file_s_name(text, read, wrong):
    source = Source(text, "s.yaml", None)
    for block, key in list(places(source.data)):
        right, block[key] = block[key], wrong
        try:
            read(source)
        except InputError as error:
            assert str(error).startswith("s.yaml")  # noqa: PT017
        block[key] = right


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ('{"grid": {"a": [1 2]}}', "line 1: this is not valid JSON. Check the commas"),
        ('{\n// lr\n"seed": 1}', "line 2: this is not valid JSON. JSON has no comments"),
        ('{"seed": 1,\n}', "comma after the last item"),
        ("{'seed': 1}", "double quotes"),
        ('{"pruning": True}', "Write true, false or null"),
        ('```json\n{"seed": 1}\n```', "Remove the ``` lines"),
        ("", "empty or cut short"),
        ('{\n\t"seed": 1,\n\t"timeout": NaN}', "s.json: NaN is not a usable value"),
        ('{\n\t"seed": 1,\n\t"seed": 2}', "s.json: `seed` is a duplicate key"),
        pytest.param('{"a": ' * 21 + "1" + "}" * 21, "more than 20 levels", id="deep"),
        pytest.param("[" * 100_000, "more than 20 levels", id="endless"),
        pytest.param('{"seed": ' + "1" * 5000 + "}", "too many digits", id="long"),
    ],
)
def test_a_json_file_is_held_to_json_s_rules(saved, text, cause):
    with pytest.raises(InputError, match=cause):
        saved("s.json", text)


def test_nan_in_json_under_another_name_is_not_taken_for_a_word(saved):
    with pytest.raises(InputError, match="NaN is not a usable value"):
        saved("s.yaml", '{"fixed": {"a": NaN}}')


def test_a_json_file_that_a_plan_holds_in_yaml_s_spelling_opens():
    stored = '{"fixed": {"a": -.inf, "b": "x\\U0000200d", "c": 1e-3}}'
    assert Source(stored, "s.json", None).data == {
        "fixed": {"a": -math.inf, "b": "x\u200d", "c": 0.001}
    }


@pytest.mark.parametrize("written", ["no", "On", "None", "10_000", "0,5", "0.1 0.2", "−1", "“a”"])
def test_text_that_looks_like_another_type_is_warned_of_until_it_is_quoted(lab, written):
    lab.sweep(f"fixed:\n  a: {written}")
    assert f"line 3: `{written}` reaches the study as text" in lab.call("plan", "s.yaml").stderr
    lab.sweep(f"fixed:\n  a: '{written}'\n  b: 2024-01-02\n  c: none\n  d: 1.2.3")
    assert lab.call("plan", "s.yaml").stderr == "s: 1 trial.\n"


def test_a_typed_study_converts_such_text_with_no_warning(lab):
    study = """
        import pydantic
        class Params(pydantic.BaseModel):
            bias: bool
        def train(params: Params, trial): ...
    """
    lab.sweep("fixed: {bias: no}", study)
    assert lab.call("plan", "s.yaml").stderr == "s: 1 trial.\n"
