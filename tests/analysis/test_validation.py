from pathlib import PurePosixPath

import pytest

from analysis import InputError, Spec
from analysis.validation import checked


@pytest.mark.parametrize(
    ("block", "message"),
    [
        ({"seed": -1, "sede": 1}, ".sede: unknown key `sede`. Did you mean `seed`?"),
        (
            {"outcomes": {"y": {"zzz": 1}}},
            ".outcomes.y.zzz: unknown key `zzz`. Choose from: controls, above_median, label, goal.",
        ),
        ({"seed": "x"}, '.seed: this should be a whole number, not the text "x".'),
        ({"seed": -1}, ".seed: this should be greater than or equal to 0, not -1."),
        ({"compare": ""}, ".compare: this is empty. Fill it in."),
        ({"keep": [True]}, ".keep: this should be a mapping of `key: value` lines, not [true]."),
        (
            {"compare": PurePosixPath("a")},
            ".compare: this should be a valid string, not PurePosixPath('a').",
        ),
        (
            {"pair_by": "x"},
            ": `pair_by` needs `compare`. Name the column to compare, or remove it.",
        ),
    ],
)
def test_a_fault_is_one_place_and_one_sentence(block, message):
    with pytest.raises(InputError) as refusal:
        checked(Spec, block, "analysis")
    assert str(refusal.value) == f"analysis{message}"
