"""Intervals for a sweep that stopped early or was extended, against published values."""

import numpy as np
import pandas as pd
import pytest
from scipy import stats

import analysis
from analysis.estimators.power import Pilot, with_looks
from analysis.estimators.sequential import anytime_bound, narrowest_g, repeated_p, z_bounds

RULE = {"outcome": "loss", "compare": "arm", "planned": [10, 20, 30, 40, 50]}
SPEC = {"compare": "arm", "outcomes": ["loss", "other"], "resamples": 0}


def paired(differences, finished=None):
    rows = [
        (f"{arm}{draw}", draw, draw, "finished", arm, value, value)
        for draw, difference in enumerate(differences)
        for arm, value in (("a", draw % 3), ("b", draw % 3 + difference))
    ]
    runs = pd.DataFrame(rows, columns=["trial", "draw", "seed", "status", "arm", "loss", "other"])
    return runs.assign(status=runs["status"].mask(runs.index >= (finished or len(runs)), "pending"))


@pytest.mark.parametrize(
    "bounds", [[2.963, 1.969], [3.710, 2.511, 1.993], [4.877, 3.357, 2.680, 2.290, 2.031]]
)
def test_the_bounds_are_lan_and_demetss(bounds):
    shares = tuple(np.arange(1, len(bounds) + 1) / len(bounds))
    assert z_bounds(shares, 0.05) == pytest.approx(bounds, abs=5e-4)
    assert repeated_p(2 * stats.norm.sf(bounds[1]), shares[:2]) == pytest.approx(0.05, abs=2e-4)


def test_a_stopped_sweep_rests_on_the_draws_of_its_last_look_with_a_repeated_interval():
    differences = np.random.default_rng(0).normal(-1, 1, 50)
    rule = RULE | {"taken": [10, 20], "reason": "better"}
    result = analysis.analyze(
        paired(differences, 43), SPEC, {"stop": rule, "seconds_per_run": 3600}
    )
    stopped, other = result.effects.to_dict("records")
    half = stats.t.isf(stats.norm.sf(3.357), 19) * stats.sem(differences[:20])
    interval = stopped["ci_low_repeated"], stopped["ci_high_repeated"]
    assert interval == pytest.approx(differences[:20].mean() + half * np.array([-1, 1]), abs=1e-4)
    assert np.isnan(other["ci_low_repeated"])
    said = " ".join(str(analysis.summary(result)).split())
    for words in (
        "look 2 of 5, after 20 of at most 50 draws",
        "saved 57 runs, or about 57.0 hours",
        "leaves out 3 later runs",
        "b is better than a, where lower is better",
        "tends to be too large. Only the p-value of loss is adjusted",
        f"[{interval[0]:.2f}, {interval[1]:.2f}]",
    ):
        assert words in said
    assert "skewed, so" not in said


def test_an_inconclusive_sweep_is_not_called_clear_by_the_usual_p(tmp_path):
    differences = np.array([1.0, -1.0] * 25) + 2.04 / 7  # t = 2.04, between 2.01 and 2.086
    rule = RULE | {"taken": RULE["planned"], "reason": "inconclusive"}
    result = analysis.analyze(paired(differences), SPEC, {"stop": rule})
    assert result.effects["p_paired"][0] < 0.05 < result.effects["p_repeated"][0]
    page = analysis.write_report(result, tmp_path, title="t").read_text()
    assert page.count("shows no clear difference") == page.count(", not adjusted for stopping") == 1


def test_skewed_differences_are_warned_of():
    differences = np.random.default_rng(0).lognormal(size=50)
    rule = RULE | {"taken": [10, 20, 30], "reason": "worse"}
    warnings = analysis.analyze(paired(differences), SPEC, {"stop": rule}).warnings
    assert any("differences in loss are skewed" in warning for warning in warnings)


def test_the_anytime_valid_interval_is_lindons():
    half = anytime_bound(100, 92, 11.58, 0.05) * 0.21566
    assert [2.32245 - half, 2.32245 + half] == pytest.approx([1.65305, 2.99184], abs=2e-5)
    assert narrowest_g(100, 0.05) == pytest.approx(11.58, abs=0.1)


def test_an_extended_sweep_has_it_beside_the_usual_one():
    runs = paired(np.random.default_rng(0).normal(size=60))
    assert analysis.analyze(runs, SPEC).effects["ci_low_anytime"].isna().all()
    result = analysis.analyze(runs, SPEC, {"extended_from": 60})
    row = result.effects.iloc[0]
    ratio = (row["ci_high_anytime"] - row["estimate"]) / (row["ci_high_paired"] - row["estimate"])
    assert 1.55 < ratio < 1.65
    assert f"[{row['ci_low_anytime']:.2f}, {row['ci_high_anytime']:.2f}]" in str(
        analysis.summary(result)
    )


@pytest.mark.parametrize(
    ("effect", "pairs", "power"), [(0.4, 41, 0.78), (0.8, 27, 1), (1.5, 20, 1)]
)
def test_the_expected_draws_are_those_of_simulation(effect, pairs, power):
    found = with_looks(Pilot(50, 50**-0.5, 49), effect, RULE["planned"], 0.05)
    assert found == (pytest.approx(pairs, abs=0.7), pytest.approx(power, abs=0.015))


def test_power_gives_the_draws_under_the_rule():
    result = analysis.analyze(paired([1.0, -1.0] * 25), SPEC, {"stop": RULE})
    needed = analysis.power(result, 0.8 * (50 / 49) ** 0.5)
    assert needed.table["draws_expected"].round().fillna(0).tolist() == [27, 0]
    assert "would take 27 draws on average" in " ".join(str(needed).split())
