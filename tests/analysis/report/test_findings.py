import pandas as pd
import pytest

from analysis import analyze
from analysis.report.findings import answers, in_short, left_out
from analysis.report.methods import own_columns
from analysis.report.names import run_names
from benchmarks.invented_search import invent_search

FAR = [41, 43, 1, 3]  # As `four_runs`, with an effect of -40 ± 8.6.
LOWER = "far is 40.0 lower with OC than with FA (95% interval 31.4 to 48.6)"
UNCLEAR = (
    "No clear difference in loss: with OC it could be from 12.6 lower to 4.6 higher than with FA "
    "(95% interval)."
)


@pytest.mark.parametrize(
    ("outcomes", "sentences"),
    [
        (["loss"], [UNCLEAR]),
        (["far", "loss"], [f"{LOWER}.", UNCLEAR]),
        ({"far": {"goal": "minimize"}}, [f"{LOWER}, so OC is better."]),
        ({"far": {"goal": "maximize"}}, [f"{LOWER}, so OC is worse."]),
        (
            ["loss", "up", "far"],
            [
                "OC clearly differs from FA in 2 of 3 outcomes (1 higher and 1 lower). After "
                "allowing for the number of tests, 1 of these remains.",
                f"The clearest: {LOWER}.",
            ],
        ),
        (["flat"], ["Nothing could be compared."]),
    ],
)
def test_the_answer_has_a_size_a_direction_and_an_interval(four_runs, outcomes, sentences):
    runs = four_runs.assign(far=FAR, up=[1, 3, 11, 13], flat=0)
    assert in_short(analyze(runs, {"compare": "arch", "outcomes": outcomes})) == sentences


def test_among_many_arms_the_answer_names_a_gain_before_a_larger_loss():
    runs = pd.DataFrame({"arch": list("aabbccdd"), "loss": [41, 43, 1, 3, 141, 143, 42, 44]})
    spec = {"compare": "arch", "outcomes": {"loss": {"goal": "minimize"}}}
    best, example, count = in_short(analyze(runs, spec))
    assert best == "b has the best mean loss."
    assert count == "2 of 3 comparisons with a show a clear difference (1 better and 1 worse)."
    assert example.startswith("loss is 40.0 lower with b than with a")


def test_a_sweep_that_stopped_as_equivalent_says_so(four_runs):
    rule = {"outcome": "loss", "compare": "arch", "margin": 20, "planned": [2], "taken": [2]}
    design = {"stop": rule | {"reason": "equivalent"}}
    runs = four_runs.assign(draw=[0, 1, 0, 1])
    [answer] = in_short(analyze(runs, {"compare": "arch", "outcomes": "loss"}, design))
    assert answer.startswith("OC and FA are equivalent in loss, within ± 20")


def test_without_a_comparison_a_run_is_best_only_by_a_stated_goal(four_runs):
    runs, design = four_runs.assign(name=list("wxyz")), {"parameters": ["arch"]}
    assert in_short(analyze(runs, {}, design)) == ["Over 4 runs, loss is 4.0 ± 2.6 (mean ± sd)."]
    design["objective"] = {"metric": "loss", "goal": "maximize"}
    assert (
        in_short(analyze(runs, {}, design))[0]
        == "The best mean loss is 6, over 2 runs, with arch = FA."
    )


def test_a_sweeps_runs_have_the_names_that_it_gave_them():
    runs, design = invent_search(2, seeds=2)
    names = run_names(analyze(runs, {"compare": "optimizer"}, design).comparison)
    assert names[[0, 11, -1]].tolist() == [
        "optimizer=adam dataset=digits #0",
        "optimizer=sgd dataset=wine #1",
        "optimizer=sgd dataset=wine confirm #1",
    ]


@pytest.mark.parametrize(
    ("columns", "names"),
    [
        ({}, ["row 1", "row 2", "row 3", "row 4"]),
        (
            {"trial": list("abcd"), "Name": ["x", None, "y", "y"]},
            ["x", "b", "y (row 3)", "y (row 4)"],
        ),
    ],
)
def test_another_tables_runs_go_by_their_name_or_key_or_row(four_runs, columns, names):
    result = analyze(four_runs.assign(**columns), {"compare": "arch"})
    assert run_names(result.comparison).tolist() == names


def test_a_pair_that_decides_the_answer_is_named(paired_runs):
    runs = paired_runs.head(8).assign(loss=[0, 1, 0, 1.1, 0, 0.9, 0, 9])
    [answer] = answers(analyze(runs, {"compare": "arch", "outcomes": "loss"}))
    assert answer.checks[-1].sentence == "Without pair #3, this becomes significant (p = 0.003)."


def test_outcomes_with_goals_say_who_won(four_runs):
    runs = four_runs.assign(a=[41, 43, 1, 3], b=[1, 3, 61, 63], c=[1, 2, 1, 3])
    goals = {"a": {"goal": "minimize"}, "b": {"goal": "maximize"}, "c": {"goal": "maximize"}}
    first, _ = in_short(analyze(runs, {"compare": "arch", "outcomes": goals}))
    assert first == "OC does better than FA on 2 of 3 outcomes, and worse on none."


def test_a_broken_pair_is_not_counted_in_the_warning_either(paired_runs):
    runs = paired_runs[:12].drop([0, 3])  # Each arm has 5 runs, of which 4 have a partner.
    result = analyze(runs, {"compare": "arch", "outcomes": "loss"})
    assert result.effects.pairs.tolist() == [4]
    assert "only 4 pairs" in " ".join(result.warnings)


def test_a_confirming_pair_has_the_name_of_its_runs():
    runs, design = invent_search(3, seeds=2)
    result = analyze(
        runs, {"compare": "optimizer", "by": "dataset", "outcomes": "test_acc"}, design
    )
    assert left_out(result, len(runs)) == "pair dataset=wine confirm #1"


def test_the_footer_names_the_columns_that_the_page_shows(paired_runs, four_runs):
    spec = {"compare": "arch", "outcomes": "loss", "resamples": 0}
    assert own_columns(analyze(four_runs, spec)).endswith("are `p`, `ci_low` and `ci_high`.")
    assert "are `p_paired`, `ci_low_paired` and" in own_columns(analyze(paired_runs, spec))
