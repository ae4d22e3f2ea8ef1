"""Any tool's table gives the same effect after its owner has rearranged it in a spreadsheet."""

import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from analysis import analyze

SPEC = {"compare": "arch", "outcomes": ["loss"], "resamples": 0}
# The pairs differ by 3, 1 and 2, and the last run failed.
ARCH, LOSS = ["FA", "OC"] * 3 + ["OC"], [10.5, 7.5, 20.5, 19.5, 30.5, 28.5, 99.5]
KEYS, DRAWS = [f"{at}e{at}0000abcdef00" for at in range(7)], [0, 0, 1, 1, 2, 2, 3]


def states(good, bad):
    return [good] * 6 + [bad]


OWN = {"trial": KEYS, "draw": DRAWS, "seed": DRAWS, "status": states("finished", "failed")}
TABLES = [
    OWN | {"arch": ARCH, "loss": LOSS},
    {"run_id": KEYS, "status": states("FINISHED", "KILLED")}
    | {"params.arch": ARCH, "metrics.loss": LOSS},
    {"number": range(7), "state": states("COMPLETE", "FAIL")}
    | {"params_arch": ARCH, "user_attrs_loss": LOSS},
    {
        "Name": KEYS,
        "State": states("finished", "crashed"),
        "Runtime": 5,
        "arch": ARCH,
        "loss": LOSS,
    },
    {"trial_id": KEYS, "status": states("TERMINATED", "ERROR"), "config/arch": ARCH, "loss": LOSS},
]


@settings(max_examples=40)
@given(st.data(), st.sampled_from(TABLES), st.sampled_from([str, str.upper, str.title]))
def test_order_case_and_locale_change_no_effect(read, data, columns, case):
    table = pd.DataFrame(columns).loc[
        data.draw(st.permutations(range(7))), data.draw(st.permutations(list(columns)))
    ]
    separator, mark = data.draw(st.sampled_from([",.", ";,", "\t."]))
    text = table.rename(columns=case).to_csv(sep=separator, decimal=mark, index=False)
    result = analyze(read(text), SPEC, {"adaptive": False})
    [effect] = result.effects.itertuples()
    assert (effect.n, effect.estimate) == (6, pytest.approx(-2))
    if "draw" in columns:
        assert effect.se_paired == pytest.approx(3**-0.5)
        assert result.design.grid == [case("arch")]


def test_a_word_for_finished_that_is_not_known_is_named():
    runs = pd.DataFrame({"status": states("Converged", "failed"), "arch": ARCH, "loss": LOSS})
    assert "`converged`" in analyze(runs, SPEC).notes[1]
