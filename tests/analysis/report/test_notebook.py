import html

import numpy as np
import pytest

from analysis import analyze

ODD = "<script>alert('$x$')</script>"


def test_a_notebook_shows_the_answer_and_its_plot_and_a_users_text_stays_text(four_runs):
    runs = four_runs.replace({"OC": ODD})
    spec = {"compare": "arch", "baseline": "FA", "outcomes": {"loss": {"label": '"><b>Loss'}}}
    shown = analyze(runs, spec)._repr_html_()
    assert f'No clear difference in "><b>Loss: with {ODD} it could be' in html.unescape(shown)
    assert '<img src="data:image/svg+xml;base64,' in shown
    assert "<script" not in shown
    assert "<b>Loss" not in shown


@pytest.mark.parametrize(("parameters", "plot"), [(["lr"], "Parameters"), (["fixed"], "Runs")])
def test_a_search_is_plotted_too(four_runs, parameters, plot):
    runs = four_runs.assign(lr=np.arange(4), fixed=1)
    design = {"parameters": parameters, "objective": {"metric": "loss", "goal": "minimize"}}
    assert f'alt="{plot}: loss"' in analyze(runs, None, design)._repr_html_()


def test_an_analysis_without_runs_says_so(four_runs):
    shown = analyze(four_runs.assign(status="failed", trial=[*"abcd"]), {"keep": {"loss": [9, 9]}})
    assert "0 of 4 runs kept" in shown._repr_html_()
