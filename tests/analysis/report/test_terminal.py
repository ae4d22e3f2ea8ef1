import io

import pandas as pd
import pytest
from rich.console import Console

from analysis import analyze, power, summary
from analysis.report.rounding import p_value, rounded


def printed(runs, outcome="loss", width=80, encoding="utf-8", **spec):
    stream = io.TextIOWrapper(io.BytesIO(), encoding=encoding)
    result = analyze(runs, {"compare": "arch", "outcomes": [outcome], **spec})
    Console(file=stream, width=width, force_terminal=False).print(summary(result))
    stream.seek(0)
    return [" ".join(line.split()) for line in stream]


@pytest.mark.parametrize("view", [summary, power])
def test_the_built_in_print_shows_what_rich_does(four_runs, view):
    shown = view(analyze(four_runs, {"compare": "arch", "outcomes": "loss"}))
    console = Console(file=io.StringIO())
    console.print(shown)
    assert "loss" in str(shown)
    assert str(shown).split() == console.file.getvalue().split()


def test_two_arms_stand_side_by_side_above_the_dropped_counts(four_runs):
    four_runs.loc[4] = ["OC", None]
    lines = printed(four_runs)
    assert "outcome FA OC effect 95% interval p n" in lines
    assert "loss 6.0 ± 1.4 2.0 ± 1.4 -4.0 [-12.6, 4.6] 0.184 4" in lines
    assert "loss is missing loss 0 1 1" in lines


def test_a_run_that_has_not_run_was_not_dropped(four_runs):
    four_runs.loc[4] = ["OC", None]
    lines = printed(four_runs.assign(status=["finished"] * 4 + ["pending"]))
    assert not any("why dropped" in line for line in lines)


def test_long_names_wrap_and_numbers_stay_whole(four_runs):
    name = "a_very_long_name_" * 6
    lines = printed(four_runs.assign(**{name: four_runs.loss * 1e-9}), name)
    assert "FA 6.0e-09 ± 1.4e-09 2" in lines
    assert "OC 2.0e-09 ± 1.4e-09 -4.0e-09 [-1.26e-08, 4.6e-09] 0.184 2" in lines
    assert name in "".join(lines)


def test_empty_cells_come_with_the_reason(four_runs):
    lines = printed(four_runs[:3])
    assert "loss 6.0 ± 1.4 1 3" in lines
    assert "loss cannot be compared: OC has only 1 run; each arm needs at least 2." in lines


def test_users_text_is_neither_markup_nor_an_escape_code():
    runs = pd.DataFrame({"arch": ["[/b]", "[/b]", "\x1b[2J", ":smile:"], "[red]": [5, 7, 1, 3]})
    text = "\n".join(printed(runs, "[red]"))
    assert all(name in text for name in ("[/b]", "[red]", ":smile:", "\\x1b[2J"))
    assert "\x1b" not in text


def test_a_stream_that_takes_only_ascii(four_runs):
    lines = printed(four_runs.assign(arch=["a", "a", "é", "é"]), encoding="ascii")
    assert "loss 6.0 +/- 1.4 2.0 +/- 1.4 -4.0 [-12.6, 4.6] 0.184 4" in lines


@pytest.mark.parametrize(
    ("value", "spread", "text"),
    [
        (14.237, 3.71, "14.2"),
        (14.237, 9.97, "14"),
        (-0.001, 2, "0.0"),
        (56401.3, 24629, "56401"),
        (0.000048, 0.000069, "0.000048"),
        (3.14159e12, 2e10, "3.142e+12"),
        (0.25, 0, "0.25"),
    ],
)
def test_digits_follow_the_uncertainty(value, spread, text):
    assert rounded(value, spread) == text


@pytest.mark.parametrize(("p", "text"), [(0, "<0.001"), (0.04999, "0.0499"), (0.0501, "0.050")])
def test_a_p_value_is_never_zero_nor_rounded_across_the_threshold(p, text):
    assert p_value(p) == text


def test_a_table_too_wide_splits_into_means_and_effects(four_runs):
    name = "concatenability_listener"
    lines = printed(four_runs.assign(**{name: four_runs.loss - 20}), name)
    assert f"{name} -14.0 ± 1.4 -18.0 ± 1.4" in lines
    assert f"{name} -4.0 [-12.6, 4.6] 0.184 4" in lines


def test_the_paired_test_and_the_warnings_are_printed(paired_runs):
    text = " ".join(printed(paired_runs[:24]))
    assert "<0.001" in text
    assert "a paired test" in text
    assert "The sample is small" in text


def test_the_best_runs_go_by_the_objective_though_it_is_not_compared(four_runs):
    design = {"objective": {"metric": "speed", "goal": "maximize"}}
    runs = four_runs.assign(speed=[1, 9, 2, 3])
    console = Console(file=io.StringIO(), width=80)
    console.print(summary(analyze(runs, {"compare": "arch", "outcomes": "loss"}, design)))
    lines = [" ".join(line.split()) for line in console.file.getvalue().splitlines()]
    assert (
        lines[lines.index("The runs with the highest speed for each arch.") + 3] == "FA row 2 9 7"
    )


def test_in_short_it_has_one_table_the_answer_and_three_warnings(monkeypatch):
    monkeypatch.setenv("COLUMNS", "80")
    runs = pd.DataFrame({"arch": ["FA", "OC"] * 4, "loss": [5, 1, 7, 3, 6, 2, None, 2.5]})
    runs["run.device"] = ["cpu", "cuda"] * 4
    runs["code"] = ["a", "b"] * 4
    design = {"extended_from": 4, "versions": ["code"]}
    result = analyze(runs, {"compare": "arch", "outcomes": "loss"}, design)
    short, full = (str(summary(result, verbose=verbose)) for verbose in (False, True))
    assert (short.count("\n──"), short.count("Warning: ")) == (1, 3)
    assert "with OC" in short
    assert max(map(len, short.splitlines())) <= 80
    assert ("why dropped" in short, "why dropped" in full) == (False, True)
    assert "more warning" in short


def test_one_runs_value_is_rounded(four_runs):
    assert "loss 6.0 ± 1.4 6.72 3" in printed(four_runs[:3].assign(loss=[5, 7, 6.72416]))
