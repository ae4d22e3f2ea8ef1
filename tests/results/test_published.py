"""The figures in the docs follow from the run tables in results/."""

import pandas as pd
import pytest
import yaml
from scipy import stats

from analysis import read_table
from benchmarks.claims.__main__ import RESULTS, analysed, tables
from benchmarks.claims.game import cut_short
from benchmarks.claims.rule import Verdict
from tests.manual.pages import text_of
from tests.sweep.conftest import lab  # noqa: F401

MADE_BY = {
    "oc-vs-fa-small": ["oc-vs-fa-small"],
    "oc-vs-fa-converged": ["oc-vs-fa-converged"],
    "blm-grid": ["blm-grid"],
    "blm-grid-balanced": ["blm-grid", "--set=fixed.answers=balanced"],
    "blm-vib-vs-ff": ["blm-vib-vs-ff"],
}


@pytest.fixture(scope="module")
def made():
    return tables()


def finished(name):
    return read_table(RESULTS / f"{name}.csv").query("status == 'finished'")


def prose():
    return " ".join(text_of("results.md").split())


def column(table, index):
    return [line.split("|")[1:-1][index].strip() for line in table.splitlines()[2:]]


def test_the_page_shows_the_tables_that_the_runs_give(made):
    page = text_of("results.md")
    assert [table for table in made if f"\n\n{table}\n\n" not in page] == []


def test_the_readme_counts_the_runs_and_the_verdicts(made):
    _, arms, language, converged, _, matrices, _ = made
    game = column(arms, -1) + column(language, -1)
    rows = {
        "oc-vs-fa-small": game,
        "oc-vs-fa-converged": column(converged, -1),
        "blm-grid": column(matrices, -3),
        "blm-grid-balanced": column(matrices, -1),
    }
    for name, verdicts in rows.items():
        counts = [len(finished(name)), *(verdicts.count(verdict) for verdict in Verdict)]
        assert f"| {' | '.join(map(str, counts))} |\n" in text_of("README.md"), name


def clear_variants(result):
    variants = (result.specifications["p"] < 0.05).groupby(result.specifications["outcome"])
    return {outcome: f"{found.sum()} of {len(found)}" for outcome, found in variants}


def test_the_prose_on_the_game_follows_from_its_runs():
    runs = finished("oc-vs-fa-small")
    clear = clear_variants(result := analysed(runs, "oc-vs-fa-small"))
    means = result.kept.groupby("arch")[["loss_ood_2", "loss_ood_3"]].mean()
    lead = means.loc["FA"] - means.loc["OC"]
    phrases = [
        f"ended {cut_short(runs).sum()} of the {len(runs)} runs",
        f"leaves {len(result.samples['transitivity_listener']['FA'])} FA runs",
        f"significant in {clear['loss_ood_2']} and {clear['loss_ood_3']} variants",
        f"ours are −{lead['loss_ood_2']:.1f} and −{lead['loss_ood_3']:.1f}",
    ]
    assert [phrase for phrase in phrases if phrase not in prose()] == []


def test_the_prose_on_convergence_follows_from_its_runs():
    runs = finished("oc-vs-fa-converged")
    clear = clear_variants(result := analysed(runs, "oc-vs-fa-converged"))
    rule, epochs = result.comparison.design.stop, runs["epochs"][~cut_short(runs)]
    assert len(result.kept) == len(runs)
    above = [len(result.samples[f"transitivity_{who}"]["FA"]) for who in ("listener", "speaker")]
    phrases = [
        f"open after {rule.taken[0]} pairs, and found OC {rule.reason} after {rule.taken[1]}",
        f"Of the {len(runs)} runs, {len(epochs)} stopped by themselves",
        f"after {epochs.min():.0f} to {epochs.max():.0f} epochs",
        f"significant in {clear['loss_iid_1']} variants",
        f"out of distribution in {clear['loss_ood_2']}.",
        f"only {above[0]} and {above[1]} FA runs",
    ]
    assert [phrase for phrase in phrases if phrase not in prose()] == []


def test_the_prose_on_the_matrices_follows_from_their_runs():
    tight = "variant == 'basic' and beta == 1024"
    released = finished("blm-grid").query(tight)["accuracy"]
    balanced = finished("blm-grid-balanced").query(f"{tight} and z == 20")
    phrases = [
        f"{(released < 0.5).sum()} score under 50, and the other {(released > 0.9).sum()} over 90",
        f"stay {100 * (balanced['accuracy'] - balanced['chance']).mean():.0f} points above",
    ]
    assert [phrase for phrase in phrases if phrase not in prose()] == []


def test_the_prose_on_the_bottleneck_follows_from_its_runs():
    runs = finished("blm-vib-vs-ff")
    confirming = runs.query("stage == 'confirm'")
    accuracy = confirming.pivot(index=["split_seed", "draw"], columns="model", values="accuracy")
    differences = 100 * (accuracy["vib"] - accuracy["feed-forward"])
    mean, (low, high) = differences.mean(), stats.ttest_1samp(differences, 0).confidence_interval()
    betas = confirming.query("model == 'vib'").groupby("split_seed")["beta"].first()
    phrases = [
        f"{mean:.1f} [{low:.1f}, {high:.1f}] points".replace("-", "−"),
        f"On {(betas == runs['beta'].min()).sum()} splits",
    ]
    assert [phrase for phrase in phrases if phrase not in prose()] == []


@pytest.mark.parametrize("name", MADE_BY)
def test_a_table_has_every_trial_of_its_bundled_sweep(lab, name):  # noqa: F811
    runs, planned = pd.read_csv(RESULTS / f"{name}.csv"), lab.json("plan", *MADE_BY[name])
    runs = runs[runs["stage"] == "search"] if "stage" in runs else runs
    assert runs["trial"].tolist() == [trial["trial"] for trial in planned]


@pytest.mark.parametrize("name", MADE_BY)
def test_a_table_is_analysed_as_its_bundled_sweep_asks(lab, name):  # noqa: F811
    bundled = yaml.safe_load(lab.call("show", MADE_BY[name][0]).stdout)["analysis"]
    assert yaml.safe_load((RESULTS / f"{name}.sweep.yaml").read_text())["analysis"] == bundled
    done = lab.call("analyze", str(RESULTS / f"{name}.csv"))
    assert (done.exit_code, "Warning" in done.stderr) == (0, False)
    effects = pd.read_csv(f"{name}-report/effects.csv").dropna(subset="estimate")
    assert set(effects["outcome"]) == set(bundled["outcomes"])
