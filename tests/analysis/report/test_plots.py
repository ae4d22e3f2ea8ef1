import math

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

from analysis import InputError, analyze
from analysis.report.attachments import render
from analysis.report.plots.curves import curves_by_arm, learning_curves, quartiles
from analysis.report.plots.effects import forest_of, specification_curve
from analysis.report.plots.marginals import marginal_plot

SPEC = {"compare": "arch", "outcomes": ["loss"]}
NAN = math.nan


def curves(four_runs, points, **spec):
    result = analyze(four_runs.assign(trial=list("abcd")), {**SPEC, **spec})
    table = pd.DataFrame(points, columns=["trial", "step", "value"]).assign(name="error")
    return list(curves_by_arm(result, table))


@pytest.mark.parametrize(
    ("outcomes", "unit", "scale"),
    [
        (["loss"], 1, "loss"),
        (["loss", "other"], math.sqrt(2), "standard deviations"),
    ],
)
def test_the_forest_plots_labels_are_in_each_outcomes_own_units(four_runs, outcomes, unit, scale):
    result = analyze(four_runs.assign(other=[1, 2, 4, 9]), {**SPEC, "outcomes": outcomes})
    [axes] = forest_of(result).wide().axes
    _, interval, dot, *_ = axes.lines
    assert dot.get_xdata() == pytest.approx([-4 / unit])
    assert interval.get_xdata() == pytest.approx([-12.6053 / unit, 4.6053 / unit], abs=1e-4)
    assert dot.get_markerfacecolor() == "white"
    assert axes.child_axes[0].get_yticklabels()[0].get_text() == "-4.0 [-12.6, 4.6]"
    assert axes.get_xlabel() == f"OC minus FA, in {scale}"


def test_curves_of_kept_runs_are_interpolated_but_never_extended(four_runs):
    points = [("a", 3, 30), ("a", 1, 10), ("a", 2, "nan"), ("b", 9, 0), ("c", 1, 5), ("c", 2, 6)]
    [curve] = curves(four_runs, points, keep={"loss": [0, 6]})
    assert curve.steps.tolist() == [1, 2, 3]
    assert_allclose(curve.arms["FA"], [[10, 20, 30]])
    assert_allclose(curve.arms["OC"], [[5, 6, NAN]])


def test_the_median_stops_once_most_runs_have():
    runs = np.array([[1, 1, 1], [2, 3, NAN], [3, NAN, NAN], [10, NAN, NAN]])
    assert_allclose(quartiles(runs)[1], [2.5, 2, NAN])


def test_a_long_curve_is_thinned_and_keeps_its_ends(four_runs):
    [curve] = curves(four_runs, [("a", step, 2 * step) for step in range(10_001)])
    assert (len(curve.steps), curve.steps[0], curve.steps[-1]) == (120, 0, 10_000)
    assert_allclose(curve.arms["FA"], [2 * curve.steps])


@pytest.mark.filterwarnings("error")
def test_a_run_that_diverged_does_not_flatten_the_others():
    runs = np.array([[4.0, 2.0]] * 8 + [[4.0, 1e308]])
    figure = learning_curves("loss", np.array([1.0, 2.0]), {"A": runs, "B": runs[:0]})
    render(figure, ["svg"])
    low, high = figure.axes[0].get_ylim()
    assert 0 < low < 2
    assert 4 < high < 6


def test_a_table_of_curves_must_have_its_four_columns(four_runs):
    with pytest.raises(InputError, match="no column `trial`"):
        list(curves_by_arm(analyze(four_runs, SPEC), four_runs))


def test_a_specification_curve_is_sorted_and_marks_each_analysiss_choices(runs):
    spec = {
        **SPEC,
        "keep": {"entropy": [6, math.inf]},
        "outcomes": {"loss": {"controls": "entropy"}},
    }
    table = analyze(runs, spec).specifications
    curve, choices = specification_curve(table, "red").axes
    ordered = table.sort_values("estimate")
    assert_allclose(curve.collections[1].get_offsets()[:, 1], ordered.estimate)
    names = [text.get_text() for text in choices.texts]
    marked = {(int(x), names[int(y)]) for x, y in choices.collections[1].get_offsets()}
    controlled = {(at, "with controls") for at in np.flatnonzero(ordered.controls)}
    assert marked == set(enumerate(ordered.keep)) | controlled


def test_a_marginal_plot_has_a_line_of_means_for_each_arm(runs):
    result = analyze(runs, SPEC, {"parameters": ["optimizer"]})
    [axes] = marginal_plot(result.marginals, ["optimizer"], {"FA": "FA", "OC": "OC"}).axes
    means = runs.groupby(["arch", "optimizer"]).loss.mean().unstack()
    assert_allclose([line.get_ydata()[:3] for line in axes.lines], means)


def test_a_marginal_plot_shortens_long_numbers(runs):
    lr = np.resize([0.000123456789012, 0.0456789012345], 40)
    result = analyze(runs.assign(lr=lr), SPEC, {"parameters": ["lr"]})
    [axes] = marginal_plot(result.marginals, ["lr"], {"FA": "FA", "OC": "OC"}).axes
    assert [text.get_text() for text in axes.texts] == ["lr", "0.0001235", "0.04568"]
