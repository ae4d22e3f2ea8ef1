import json

import numpy as np
import pandas as pd
import pytest
from opda.nonparametric import EmpiricalDistribution

from analysis import analyze, summary
from analysis.estimators.edges import crowded_edge
from analysis.estimators.tuning_curve import cdf_band
from benchmarks.invented_search import invent_search
from benchmarks.search_diagnostics import edge_rate, win_coverage
from sweep.config.datasets import data_folder

SPEC = {"compare": "arm", "resamples": 0}


def searched(runs, goal="maximize", spec=SPEC, **design):
    return analyze(runs, spec, {"objective": {"metric": "score", "goal": goal}, **design})


def two_arms(a, b, **columns):
    return pd.DataFrame({"arm": ["a"] * len(a) + ["b"] * len(b), **columns, "score": [*a, *b]})


def curve(result, level, column="median"):
    return result.tuning[result.tuning.level == level].set_index("budget")[column]


def printed(result, curves=None):
    return " ".join(str(summary(result, curves)).split())


@pytest.fixture(scope="module")
def deberta():
    """Lourie, Cho and He's 1,024 random trials of each of two models."""
    rows = []
    for arm in ("deberta-base", "deberta-v3-base"):
        if not (path := data_folder() / "deberta" / f"{arm}_tuning.results.jsonl").exists():
            pytest.skip(f"needs {path}, which comes with the source of opda")
        for run in map(json.loads, path.read_text("utf-8").splitlines()):
            rows.append(
                (arm, run["iteration"], max(y for _, y in run["learning_curves"]["matched"]))
            )
    return pd.DataFrame(rows, columns=["arm", "iteration", "score"])


@pytest.mark.parametrize(
    ("trials", "base", "v3"),
    [
        (1024, [0.88192, 0.88548, 0.88752], [0.90076, 0.90382, 0.90494]),
        (48, [0.88222, 0.88609, 0.88782], [0.90148, 0.90423, 0.90515]),
    ],
)
def test_debertas_tuning_curves(deberta, trials, base, v3):
    result = searched(deberta[deberta.iteration <= trials])
    assert curve(result, "deberta-base")[[2, 4, 8]].tolist() == pytest.approx(base, abs=6e-6)
    assert curve(result, "deberta-v3-base")[[2, 4, 8]].tolist() == pytest.approx(v3, abs=6e-6)


def test_debertas_band(deberta):
    result = searched(deberta[deberta.iteration <= 48])
    low, high = (curve(result, "deberta-base", end)[[2, 4, 8]].round(3) for end in ("low", "high"))
    assert (low.tolist(), high.tolist()) == ([0.861, 0.882, 0.884], [0.887, 0.888, 0.890])


def test_the_band_is_the_one_that_opda_simulates():
    scores, budgets = np.arange(7.0), np.arange(1, 8)
    lower, _, upper = EmpiricalDistribution.confidence_bands(
        scores, 0.8, generator=np.random.default_rng(0), n_jobs=1
    )
    assert cdf_band(7)[0] == pytest.approx(lower.cdf(scores), abs=0.003)
    result = searched(two_arms(scores, scores), "minimize")
    for end, bound in (("low", upper), ("high", lower)):
        assert (
            curve(result, "a", end).tolist()
            == bound.quantile_tuning_curve(budgets, minimize=True).tolist()
        )


@pytest.mark.parametrize("trials", [30, 500])
def test_the_band_holds_in_four_searches_of_five(trials):
    draws, (low, high) = np.sort(np.random.default_rng(0).random((5000, trials))), cdf_band(trials)
    assert ((low <= draws) & (draws <= high)).all(axis=1).mean() == pytest.approx(0.8, abs=0.015)


def test_a_failed_trial_counts_as_the_worst_and_an_unfinished_one_not_at_all():
    """a has 1, 2, 3 and two failures. The best of two is at the quantile √0.5, the 4th of 5."""
    status = ["finished"] * 4 + ["failed", "pending"] + ["finished"] * 2
    result = searched(two_arms([1, 2, 3, np.nan, 9, 9], [1, 2], status=status))
    assert curve(result, "a").tolist() == [1, 2, 2, 3, 3]


def test_the_sentence_says_who_leads_at_which_budget():
    """Half of b's trials and a few more are far worse than a's, and the rest far better."""
    a, b = np.linspace(0, 1, 64), [*np.linspace(-3, -2, 44), *np.linspace(2, 3, 20)]
    text = printed(searched(two_arms(a, b)))
    assert "a leads with 1 trial (strong evidence); b leads with 2 trials (" in text
    assert "4 to 8 trials (strong evidence)" in text


@pytest.mark.parametrize(
    ("columns", "design", "reason"),
    [
        ({}, {"adaptive": True}, "the search was adaptive"),
        ({}, {"sobol": True}, "Sobol's draws are not independent"),
        ({}, {"pruning": True}, "trials were pruned"),
        ({"number": range(8), "params_lr": np.arange(8) / 7}, {}, "the search was adaptive"),
        ({"lr": [1e-4, 1e-3, 0.01, 0.1] * 2}, {}, "the settings seem to come from a grid"),
        ({"seed": [1, 2, 3, 4] * 2}, {}, "the runs seem to differ only in their seed"),
    ],
)
def test_where_a_band_is_not_valid_the_best_so_far_is_shown_with_the_reason(
    columns, design, reason
):
    result = searched(two_arms([2, 1, 4, 3], [1, 2, 3, 5], **columns), **design)
    assert curve(result, "a").tolist() == [2, 2, 4, 4]
    assert result.tuning[["low", "high"]].isna().all(axis=None)
    assert f"since {reason}" in printed(result)


def test_each_data_set_has_curves_and_ranges_of_its_own():
    runs, design = invent_search(30)
    result = analyze(runs, {"compare": "optimizer", "by": "dataset", "resamples": 0}, design)
    assert list(result.tuning) == ["level", "budget", "median", "low", "high", "dataset"]
    last = result.tuning.query("budget == 30").set_index(["level", "dataset"])["median"]
    assert last.to_dict() == runs.groupby(["optimizer", "dataset"]).val_acc.max().to_dict()
    assert result.ranges.query("edge != ''").to_numpy().tolist() == [
        ["sgd", "lr", "high", dataset] for dataset in ("digits", "iris", "wine")
    ]


def one_range(name, values, scores, **space):
    """Arm a has the given scores, and b's best lie in the middle."""
    middle = -np.abs(np.arange(len(values)) - len(values) / 2)
    runs = two_arms(scores, middle, **{name: [*values, *values]})
    space = [{"parameter": name, **space}] if space else []
    return searched(runs, parameters=["arm", name], space=space)


@pytest.mark.parametrize(
    ("space", "advice"),
    [
        ({"low": 1e-4, "high": 1e-2, "log": True}, "goes from 0.0001 to 0.01. Try 0.001 to 0.1."),
        ({}, "the values that were tried go from 0.0001 to 0.0098."),
    ],
)
def test_the_three_best_rates_just_under_the_limit_are_caught(space, advice):
    rates = [*np.geomspace(1e-4, 8e-3, 27), 0.0094, 0.0096, 0.0098]
    result = one_range("lr", rates, [*np.random.default_rng(0).random(27), 2, 4, 3], **space)
    assert result.ranges.to_numpy().tolist() == [["a", "lr", "high"], ["b", "lr", ""]]
    [warning] = result.warnings
    assert "trials of a lie at the high edge of the range of lr" in warning
    assert "They have 0.0094 to 0.0098" in warning
    assert advice in warning


@pytest.mark.parametrize(
    ("name", "low", "high", "sign", "advice"),
    [
        ("dropout", 0, 0.5, -1, None),
        ("dropout", 0.1, 0.5, -1, "Try 0 to 0.3."),
        ("momentum", 0.5, 0.9, 1, "Try 0.7 to 0.99."),
        ("layers", 1, 30, -1, None),
        ("shift", 0, 0.5, -1, "Try -0.25 to 0.25 if it can be negative."),
    ],
)
def test_no_range_is_proposed_beyond_a_natural_limit(name, low, high, sign, advice):
    values = np.linspace(low, high, 30)
    result = one_range(name, values, sign * values, low=low, high=high)
    assert result.ranges.edge[0] == ("high" if sign > 0 else "low")
    assert [w[w.index("Try") :] for w in result.warnings] == [advice] * bool(advice)


def test_listed_values_have_an_edge_too():
    decays = np.repeat([0.001, 0.01, 0.1], 4)
    runs = two_arms(np.arange(12), np.ones(12), decay=[*decays] * 2)
    space = [{"parameter": "decay", "values": [0.001, 0.01, 0.1]}]
    result = searched(runs, parameters=["arm", "decay"], space=space)
    assert "goes from 0.001 to 0.1. Try 0.01 to 1." in result.warnings[-1]


@pytest.mark.parametrize(("shape", "others"), [("parabola", 0), ("parabola", 4), ("bell", 4)])
def test_the_edge_warning_fires_when_the_optimum_is_beyond_the_range_and_seldom_else(shape, others):
    assert edge_rate(shape, "beyond", others, 0.25, 200) >= 0.9
    assert edge_rate(shape, "middle half", others, 0.25, 200) <= 0.1
    assert edge_rate(shape, "no effect", others, 0.25, 200) <= 0.1


def test_trials_that_diverge_at_high_values_do_not_make_the_low_end_an_edge():
    assert edge_rate("diverging", "beyond", 0, 0.25, 200) >= 0.8
    assert edge_rate("diverging", "middle half", 4, 0.25, 200) <= 0.1
    assert edge_rate("diverging", "no effect", 4, 0.25, 200) <= 0.1


def test_an_optimum_a_quarter_of_the_way_up_is_no_edge_though_the_upper_half_diverges():
    places = np.linspace(0, 1, 300)
    scores = np.random.default_rng(0).normal(-((places - 0.27) ** 2), 0.15)
    assert crowded_edge(places, np.where(places < 0.5, scores, -2), {}) == ""


@pytest.mark.parametrize("lost", [-50, -np.inf])
def test_if_only_the_lowest_value_of_a_grid_trains_that_is_an_edge(lost):
    places, noise = np.repeat([0, 0.5, 1], 10), np.random.default_rng(0).random(30)
    assert crowded_edge(places, noise + np.where(places > 0, lost, 0), {}) == "low"


@pytest.mark.parametrize("is_paired", [True, False])
def test_the_interval_of_prob_win_covers_the_true_chance(is_paired):
    assert 0.93 <= win_coverage(1.5, 10, 3, is_paired, 1000) <= 0.98


@pytest.mark.parametrize(
    ("trials", "seconds", "sentence"),
    [
        (40, 5, "unequal numbers of trials: 40 trials for b against 20 for a."),
        (20, 30, "unequal time to search: 600 seconds for b against 200 for a."),
        (21, 12, None),
    ],
)
def test_unequal_budgets_are_warned_of(trials, seconds, sentence):
    runs = two_arms(range(20), range(trials), **{"run.seconds": [10] * 20 + [seconds] * trials})
    found = [warning for warning in searched(runs).warnings if "unequal" in warning]
    assert [sentence in warning for warning in found] == [True] * bool(sentence)


@pytest.mark.parametrize(("name", "sign"), [("score", 1), ("val_loss", -1)])
def test_an_arm_that_was_still_improving_is_named(name, sign):
    runs, steps = two_arms(range(4), range(4), trial=list("stuvwxyz")), np.arange(1, 41)
    noise = np.random.default_rng(0).normal(0, 0.01, (8, 40))
    values = 1 - np.exp(-steps / np.repeat([3, 20], 4)[:, None]) + noise
    curves = pd.DataFrame({"trial": runs.trial.repeat(40), "name": name, "step": [*steps] * 8})
    curves["value"] = sign * values.ravel()
    assert f"trials of b, {name} was still improving" in printed(searched(runs), curves)
    assert "still improving" not in printed(searched(runs), curves.assign(name="train_loss"))
