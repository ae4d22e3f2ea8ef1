import pandas as pd
import pytest

from analysis import InputError, analyze

SPEC = {"compare": "arch", "outcomes": ["loss"]}


@pytest.mark.parametrize(
    ("header", "name"),
    [
        ("metrics.val/loss", "val/loss"),
        ("val/loss", "metrics.val/loss"),
        ("metrics.loss", "results.loss"),
        ("Test Loss", "test_loss"),
        ("pre\u0301cision", "précision"),
        ("F1@5 (%)", "F1@5 (%)"),
    ],
)
def test_a_name_finds_its_column(four_runs, header, name):
    result = analyze(four_runs.rename(columns={"loss": header}), {**SPEC, "outcomes": [name]})
    assert result.effects.estimate[0] == pytest.approx(-4)


def test_a_dataframes_headers_may_be_numbers_or_repeat(four_runs):
    joined = pd.concat([four_runs.rename(columns={"loss": 7}), four_runs["arch"]], axis=1)
    assert analyze(joined).samples["7"]["all runs"].tolist() == [5, 7, 1, 3]
    with pytest.raises(InputError, match="`loss` twice, with different values"):
        analyze(pd.concat([four_runs, -four_runs["loss"]], axis=1), SPEC)


def test_a_prefix_settles_a_name_that_two_columns_have(four_runs):
    runs = four_runs.rename(columns={"loss": "metrics.loss"}).assign(**{"params.loss": "mse"})
    assert analyze(runs, {**SPEC, "outcomes": ["metrics.loss"]}).effects.n[0] == 4


def test_the_nearest_name_is_suggested_without_its_prefix(four_runs):
    with pytest.raises(InputError, match=r"no column `los`\. Did you mean `loss`\?"):
        analyze(four_runs.add_prefix("params."), {**SPEC, "outcomes": ["los"]})


def test_part_of_a_name_suggests_the_columns_that_hold_it(four_runs):
    runs = four_runs.assign(a=1).set_axis(["arch", "validation/loss", "training/loss"], axis=1)
    with pytest.raises(InputError, match=r"Did you mean `validation/loss` or `training/loss`\?"):
        analyze(runs, SPEC)


@pytest.mark.parametrize(
    "use",
    [
        {"outcomes": ["entropy"]},
        {"keep": {"entropy": [0, 99]}},
        {"outcomes": {"loss": {"controls": ["entropy"]}}},
        {"outcomes": {"loss": {"above_median": "entropy"}}},
    ],
)
def test_a_stray_word_among_numbers_names_its_row(runs, use):
    runs["entropy"] = runs["entropy"].astype(object).mask(runs.index == 6, "diverged")
    with pytest.raises(InputError, match="row 7: run t06 has `diverged` where `entropy` needs"):
        analyze(runs, SPEC | use)


def test_a_word_in_a_failed_run_does_no_harm(runs):
    runs["loss"] = runs["loss"].astype(object)
    runs.loc[6, ["loss", "status"]] = "OOM", "failed"
    assert analyze(runs, SPEC).effects.n[0] == 39


def test_spellings_of_an_arm_are_merged_with_a_note():
    arms = ["FA", "FA", "OC", "OC", "oc", "OC "]
    result = analyze(pd.DataFrame({"arch": arms, "loss": [5, 7, 1, 3, 0, 4]}), SPEC)
    assert result.arms == ("FA", "OC")
    assert result.effects.estimate[0] == pytest.approx(-4)
    assert '"OC" and "oc" and "OC " count as one value of arch' in " ".join(result.notes)


@pytest.mark.parametrize("typed", ["\uff2f\uff23", "O\u200bC", "OC\xa0", "OC.", "'OC'"])
def test_no_slip_of_typing_becomes_an_arm_silently(four_runs, typed):
    runs = pd.concat([four_runs, pd.DataFrame({"arch": [typed], "loss": 2})])
    assert any(f'"{typed}"' in note for note in analyze(runs, SPEC).notes)


def test_a_sweeps_own_arms_stay_apart_with_a_note(four_runs):
    runs = four_runs.assign(trial=list("abcd"), draw=range(4), seed=0, status="finished")
    result = analyze(runs.assign(arch=["FA", "FA", "m", "M"]), SPEC)
    assert result.arms == ("FA", "M", "m")
    assert '"M" and "m" count as separate arms' in " ".join(result.notes)
