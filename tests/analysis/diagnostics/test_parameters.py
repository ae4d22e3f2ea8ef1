import numpy as np
import pandas as pd
import pytest
from scipy import stats
from statsmodels.stats.multitest import multipletests

from analysis import InputError, analyze
from analysis.report.best_runs import most_important

DESIGN = {"parameters": ["lr", "optimizer", "idle", "folder"]}


@pytest.fixture
def search():
    """lr explains four fifths of the loss's variance, the optimizer a fifth, and idle none."""
    rng = np.random.default_rng(0)
    power, sgd = rng.uniform(-5, -1, 300), rng.random(300) < 0.5
    return pd.DataFrame(
        {
            "lr": 10**power,
            "optimizer": np.where(sgd, "sgd", "adam"),
            "idle": rng.choice([1, 2, 3], 300),
            "folder": [f"runs/{at}" for at in range(300)],
            "epochs": 10,
            "seconds": rng.random(300),
            "loss": 2 * power / power.std() + 2 * sgd,
        }
    )


def test_importance_recovers_known_shares_despite_a_run_that_diverged(search):
    search.loc[0, "loss"] = 1e30
    table = analyze(search, {"outcomes": ["loss"]}, DESIGN).importance
    assert table.parameter.tolist() == ["lr", "optimizer", "idle"]
    assert table.importance.tolist() == pytest.approx([0.8, 0.2, 0], abs=0.1)


def test_no_parameter_is_said_to_matter_to_noise(search):
    def said(outcome, count=300):
        return most_important(analyze(search[:count], {"outcomes": [outcome]}, DESIGN))

    assert said("seconds") == "No parameter on its own clearly moves seconds."
    assert said("loss", 12).startswith("For loss, what matters most is lr")


def test_a_drawn_parameter_is_judged_by_draws_and_not_by_their_runs(paired_runs):
    runs = paired_runs.assign(size=np.array(["s", "m", "l"])[paired_runs.draw % 3])
    design = {"grid": ["arch"], "parameters": ["size"]}
    table = analyze(runs, {"outcomes": ["loss"]}, design).importance.set_index("parameter")
    means = runs.loss.rank().groupby(runs.draw).mean().to_numpy()
    drawn = stats.f_oneway(*means.reshape(-1, 3).T).pvalue
    crossed = stats.ttest_ind(runs.loss.rank()[::2], runs.loss.rank()[1::2]).pvalue
    expected = multipletests([drawn, crossed], method="holm")[1]
    assert table.p_holm[["size", "arch"]].tolist() == pytest.approx(expected)
    compared = analyze(runs, {"compare": "arch", "outcomes": ["loss"]}, design).importance
    paired = stats.ttest_rel(runs.loss[::2], runs.loss[1::2]).pvalue
    assert compared.p_holm.min() / paired == pytest.approx(2)


def test_marginals_are_the_means_by_value_and_arm(search):
    table = analyze(search, {"compare": "optimizer", "outcomes": ["loss"]}, DESIGN).marginals
    expected = search.groupby(["idle", "optimizer"]).loss.agg(["size", "mean", "sem"])
    np.testing.assert_allclose(table[table.parameter == "idle"][["n", "mean", "se"]], expected)
    assert table[table.parameter == "lr"].groupby("value").n.sum().tolist() == [75] * 4


def test_with_nothing_asked_the_results_are_described_and_the_loss_ranks_them(search):
    result = analyze(search, design=DESIGN)
    assert list(result.samples) == ["loss", "seconds"]
    assert result.best.row[0] == search.loss.argmin() + 1


@pytest.mark.parametrize(
    "spec",
    [{}, {"outcomes": ["loss"]}, {"compare": "optimizer"}, {"compare": "idle", "outcomes": "loss"}],
)
def test_the_objective_ranks_the_runs(search, spec):
    design = {**DESIGN, "objective": {"metric": "seconds", "goal": "maximize"}}
    search.loc[0, "seconds"] = np.inf
    assert analyze(search, spec, design).best.seconds.tolist() == sorted(search.seconds[1:])[::-1]


def test_a_misspelt_parameter_is_refused(search):
    with pytest.raises(InputError, match=r"design\.parameters: .*Did you mean `idle`"):
        analyze(search, design={"parameters": ["idel"]})


def test_a_parameter_that_one_arm_lacks_takes_no_credit_for_the_arm():
    noise = np.random.default_rng(0)
    runs = pd.DataFrame({"opt": ["sgd", "adam"] * 30, "lr": noise.random(60)})
    runs["momentum"] = np.where(runs["opt"] == "sgd", noise.random(60), np.nan)
    runs["loss"] = (runs["opt"] == "sgd") + noise.normal(0, 0.1, 60)
    shares = analyze(
        runs, {"outcomes": "loss"}, {"parameters": ["opt", "lr", "momentum"]}
    ).importance
    assert shares["parameter"][shares["importance"] > 0.15].tolist() == ["opt"]
