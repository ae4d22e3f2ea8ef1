import math

import pytest
from hypothesis import given
from hypothesis import strategies as st

from analysis import InputError, TextDocument
from analysis.io.yaml12 import MAX_BYTES, Document, dump

SCALARS = st.one_of(
    st.none(),
    st.booleans(),
    st.integers(),
    st.floats(allow_nan=False),
    st.text(max_size=8),
    st.sampled_from(["1e-3", "inf", "true", "010", "", "<<", "~"]),
)
DOCUMENTS = st.recursive(
    SCALARS,
    lambda inner: (
        st.lists(inner, max_size=3)
        | st.dictionaries(st.text(max_size=4) | st.just("<<"), inner, max_size=3)
    ),
    max_leaves=8,
)


@pytest.mark.parametrize(
    ("text", "value"),
    [
        ("1e-3", 0.001),
        ("1E+3", 1000.0),
        ("inf", math.inf),
        (".inf", math.inf),
        ("-inf", -math.inf),
        ("0x10", 16),
        ("on", "on"),
        ("010", 10),
        ("no", "no"),
        ("true", True),
        ("null", None),
        ("'1e-3'", "1e-3"),
        ("1:30", "1:30"),
        ("2024-01-02", "2024-01-02"),
        ("info", "info"),
    ],
)
def test_scalars_follow_yaml_1_2(text, value):
    read = Document(f"x: {text}", "f").value["x"]
    assert (read, type(read)) == (value, type(value))


@given(DOCUMENTS)
def test_what_is_written_reads_back(value):
    assert repr(Document(dump(value), "f").value) == repr(value)


def test_a_merge_key_gives_way_to_the_mapping_s_own():
    text = "a: &a {x: 1, y: 2}\nb: {<<: *a, y: 3}"
    assert Document(text, "f").value["b"] == {"x": 1, "y": 3}


def test_a_key_that_the_text_lacks_has_the_line_of_its_parent():
    document = Document("a: 1\nb:\n- c: 2\n- d: 3", "f")
    assert [document.line(path) for path in (["b", 1, "d"], ["b", "z"], ["z"])] == [4, 2, None]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("a: 1\na: 2", "f, line 2: `a` is a duplicate key, first on line 1"),
        ("1: a", 'f, line 1: keys are text, so write "1" in quotes'),
        ("a: &a [*a]", "f, line 1: this nests more than 20 levels"),
        (f"a: &a {'x' * 1000}\nb: [{'*a, ' * 1000}]", "aliases expand to more than 1 MB"),
        (r'a: "\U99999999"', "f: this is not YAML"),
    ],
    ids=["duplicate", "number", "loop", "aliases", "escape"],
)
def test_bad_text_is_refused_by_name(text, message):
    with pytest.raises(InputError, match=message):
        Document(text, "f")


def test_a_text_document_has_only_text_under_normalised_keys():
    document = TextDocument("A: [true, 1e3, !!int 2, 'null']\n1:", "f", MAX_BYTES, str.lower)
    assert document.value == {"a": ["true", "1e3", "2", "null"], "1": ""}
