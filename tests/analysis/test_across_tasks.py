"""Scores over several tasks: the aggregates, the headline and the main table."""

import math

import numpy as np
import pandas as pd
import pytest
from scipy import stats

from analysis import InputError, analyze, summary
from analysis.estimators.aggregates import interquartile_mean, profile
from analysis.report.findings import in_short, warnings
from analysis.report.main_table import main_tables
from analysis.report.plots.effects import forest_of
from benchmarks.across_tasks import coverage

SCALE = {"wide": [0, 1000], "b": [0, 1], "a": [-20, -10]}
SPEC = {"compare": "algo", "by": "task", "outcomes": {"score": {"goal": "maximize"}}}
SCALED = {
    "ppo": {"wide": [0.7, 0.8, 0.8, 0.9], "b": [0.1, 0.2, 0.2, 0.3], "a": [0.2, 0.3, 0.3, 0.4]},
    "ours": {"wide": [0.5, 0.6, 0.6, 0.7], "b": [0.6, 0.7, 0.7, 0.8], "a": [0.8, 0.9, 0.9, 1.0]},
}


@pytest.fixture
def runs():
    """Ours wins two tasks of three, and loses the widest by 200."""
    rows = [
        (algo, task, SCALE[task][0] + score * (SCALE[task][1] - SCALE[task][0]))
        for algo, tasks in SCALED.items()
        for task, scores in tasks.items()
        for score in scores
    ]
    return pd.DataFrame(rows, columns=["algo", "task", "score"])


def scaled(runs, design=None, **spec):
    return analyze(runs, {**SPEC, "baseline": "ppo", "scale": SCALE, **spec}, design)


def estimates(result, arm):
    return result.aggregate.query("level == @arm").set_index("statistic").estimate.to_dict()


def main(result):
    _, grid, caption = next(main_tables(result))
    return grid, {row.cells[0]: [grid.header[at] for at in row.bold] for row in grid.rows}, caption


def test_the_aggregates_are_those_computed_by_hand(runs):
    result = scaled(runs)
    assert list(result.aggregate) == ["outcome", "level", "statistic", "estimate", "low", "high"]
    # The middle six are .2 .3 .3 .3 .4 .7, and .6 .7 .7 .7 .8 .8.
    assert estimates(result, "ppo") == pytest.approx(
        {"iqm": 2.2 / 6, "mean": 1.3 / 3, "rank": 5 / 3}
    )
    assert estimates(result, "ours") == pytest.approx(
        {"iqm": 4.3 / 6, "mean": 2.2 / 3, "rank": 4 / 3}
    )
    # Each task's variance is 0.02 / 3, so the mean's is that over 12, on 9 degrees of freedom.
    mean = result.aggregate.query("statistic == 'mean'").iloc[0]
    assert mean.high - mean.estimate == pytest.approx(2.262 * math.sqrt(0.02 / 36), rel=0.05)


@pytest.mark.parametrize("count", [1, 3, 5, 10])
def test_the_interquartile_mean_is_scipys_trimmed_mean(count):
    scores = np.random.default_rng(0).normal(size=(3, count))
    assert interquartile_mean(list(scores)) == pytest.approx(stats.trim_mean(scores.ravel(), 0.25))


def test_a_task_with_more_runs_weighs_no_more():
    arm = [np.zeros(2), np.ones(6)]
    assert interquartile_mean(arm) == pytest.approx(0.5)
    assert profile(arm, np.array([-1, 0, 1])) == pytest.approx([1, 0.5, 0])


def test_the_headline_rests_on_scaled_scores_and_counts_the_tasks(runs):
    result = scaled(runs)
    assert result.effects.estimate[0] < -60
    value, verdict, wins = in_short(result)
    assert "score is 0.72 with ours and 0.37 with ppo" in value
    assert verdict.startswith("So ours is better overall")
    assert wins == "ours has the best mean on 2 of 3 tasks and ppo on 1."
    assert "interquartile mean" in str(summary(result, verbose=False))


def test_without_a_scale_the_runs_range_is_used_and_said(runs):
    result = scaled(runs, scale={})
    assert estimates(result, "ppo")["mean"] == pytest.approx((3 / 4 + 1 / 7 + 1 / 8) / 3)
    assert "add `analysis.scale`" in " ".join(warnings(result, None))


def test_tasks_of_one_size_keep_the_raw_headline(runs):
    alike = runs.assign(score=[x for tasks in SCALED.values() for t in tasks.values() for x in t])
    assert in_short(scaled(alike, scale={}))[0].startswith("score is 0.300 higher with ours")


@pytest.mark.parametrize("is_falling", [False, True])
def test_a_loss_has_the_same_winner_whichever_way_it_is_scaled(runs, is_falling):
    scale = {task: sorted([-a, -b], reverse=is_falling) for task, (a, b) in SCALE.items()}
    outcomes = {"score": {"goal": "minimize"}}
    result = scaled(runs.assign(score=-runs.score), scale=scale, outcomes=outcomes)
    assert estimates(result, "ours")["rank"] == pytest.approx(4 / 3)
    assert in_short(result)[1].startswith("So ours is better")


def test_the_main_table_has_the_users_order_one_precision_and_the_aggregate_last(runs):
    grid, bold, caption = main(scaled(runs, baseline="ours", labels={"ours": "Ours"}))
    assert grid.header == ("algo", "wide", "b", "a", "IQM")
    assert [row.cells[:4] for row in grid.rows] == [
        ("ppo", "800 ± 82", "0.200 ± 0.082", "-17.00 ± 0.82"),
        ("Ours", "600 ± 82", "0.700 ± 0.082", "-11.00 ± 0.82"),
    ]
    assert bold == {"ppo": ["wide"], "Ours": ["b", "a", "IQM"]}
    assert "over 4 seeds. Bold marks the best in each column, and those not clearly" in caption


def test_an_arm_that_is_not_clearly_worse_is_bold_too(runs):
    runs.loc[(runs.algo == "ours") & (runs.task == "wide"), "score"] += 150
    assert main(scaled(runs))[1] == {"ppo": ["wide"], "ours": ["wide", "b", "a", "IQM"]}


def test_lost_runs_count_as_the_worst_of_their_task(runs):
    runs.loc[[16, 17], "score"] = math.nan  # of ours on b, where the worst is 0.1
    result = scaled(runs)
    grid, bold, caption = main(result)
    assert estimates(result, "ours")["mean"] == pytest.approx((0.6 + 1.7 / 4 + 0.9) / 3)
    assert grid.rows[1].cells[2] == "0.42 ± 0.38†"
    assert "b" in bold["ppo"]
    assert "† Includes runs that failed" in caption
    assert in_short(result)[-1].endswith("count as the worst of their task: 2 with ours.")


def test_an_arm_that_lost_every_run_of_a_task_is_not_bold_there(runs):
    runs.loc[:3, "score"] = math.nan
    assert main(scaled(runs))[1]["ppo"] == []


def test_the_folds_of_a_seed_are_one_run(runs):
    own = runs.assign(draw=runs.index % 4, seed=runs.index % 4, status="finished")
    design = {"grid": ["algo", "task"], "parameters": ["algo", "task"]}
    folds = pd.concat([own.assign(fold=fold) for fold in range(3)], ignore_index=True)
    once = scaled(own.assign(trial=own.index.astype(str)), design)
    design = {key: [*names, "fold"] for key, names in design.items()}
    thrice = scaled(folds.assign(trial=folds.index.astype(str)), design)
    widths = [(each.aggregate.high - each.aggregate.low).tolist() for each in (once, thrice)]
    assert widths[1] == pytest.approx(widths[0], rel=0.1, abs=0.02)
    assert "over 4 seeds, each averaged over fold" in main(thrice)[2]


def test_nothing_is_claimed_of_an_adaptive_search_of_copies_or_past_a_control(runs, monkeypatch):
    adaptive = scaled(runs, {"adaptive": True})
    assert adaptive.aggregate.empty
    assert not list(main_tables(adaptive))
    outcomes = {"score": {"goal": "maximize", "controls": "size"}}
    controlled = scaled(runs.assign(size=runs.index % 5), outcomes=outcomes)
    assert main(controlled)[1] == {"ppo": [], "ours": []}
    monkeypatch.setattr("analysis.comparison.why_copies", lambda _: "they are copies")
    copies = scaled(runs)
    assert copies.aggregate.low.isna().all()
    assert main(copies)[1] == {"ppo": [], "ours": []}


def test_a_task_that_an_arm_lacks_leaves_the_aggregates_with_a_warning(runs):
    result = scaled(runs[:-4])
    assert estimates(result, "ppo")["mean"] == pytest.approx(0.5)
    assert result.warnings[0].startswith("ours has no run on a. Scores across tasks use only")
    assert main(result)[0].rows[1].cells[3] == "–"


@pytest.mark.parametrize(
    ("spec", "message"),
    [
        ({"scale": {"wide": [0, 1], "b": [0, 1]}}, "analysis.scale: .* no entry for the task `a`"),
        ({"scale": SCALE | {"a": [3, 3]}}, "scale.a: 3 cannot count as both 0 and 1"),
        ({"scale": SCALE | {"a": 3}}, "write the two scores"),
        ({"scale": SCALE | {"a": [1, 0]}}, "rises for some tasks and falls for others"),
        ({"by": []}, "`scale` needs `by`"),
    ],
)
def test_a_bad_scale_is_refused(runs, spec, message):
    with pytest.raises(InputError, match=message):
        scaled(runs, **spec)


def test_a_table_of_steps_gives_the_means_of_its_curves():
    index = pd.MultiIndex.from_product(
        [[*"ab"], [0, 1], range(1, 21)], names=["arm", "seed", "epoch"]
    )
    steps = index.to_frame(index=False).eval("acc = epoch + seed")
    runs = analyze(steps, {"compare": "arm", "outcomes": ["tail/acc", "area/acc"]}).runs
    assert runs["tail/acc"].tolist() == [19.5, 20.5] * 2
    assert runs["area/acc"].tolist() == [10.5, 11.5] * 2


@pytest.mark.slow
@pytest.mark.parametrize("count", [3, 5, 10])
def test_the_intervals_cover_the_truth(count):
    found = coverage(count, is_skewed=False, sweeps=150)
    assert min(found[name] for name in ("iqm", "mean", "rank", "difference")) >= 90


def table(means, seeds=6):
    """Each arm's mean on each task, ± 0.3."""
    rows = [
        (algo, task, mean + noise)
        for algo, tasks in means.items()
        for task, mean in tasks.items()
        for noise in np.linspace(-0.3, 0.3, seeds)
    ]
    return pd.DataFrame(rows, columns=["algo", "task", "score"])


LEVELS = {"a": {"easy": 90, "fair": 85, "hard": 40}, "b": {"easy": 88, "fair": 83, "hard": 38}}


@pytest.mark.parametrize("dropped", [0, 18, 20], ids=["unpaired", "fewer runs", "no runs"])
def test_an_arm_that_loses_every_task_is_worse_whatever_the_pooled_mean_says(dropped):
    runs = table(LEVELS, 20)[: 120 - dropped]
    result = analyze(runs, SPEC)
    assert "So b is worse overall" in " ".join(in_short(result))
    assert any("Pooling the tasks would change" in each for each in warnings(result, None))


def test_like_tasks_keep_their_own_units_and_the_answer_counts_the_wins():
    runs = table({"a": {"x": 90, "y": 89}, "b": {"x": 80, "y": 79}})
    difference, wins = in_short(analyze(runs, SPEC))
    assert difference.startswith("score is 10.00 lower with b")
    assert wins == "a has the best mean on 2 of 2 tasks."


def test_arms_on_different_tasks_get_no_overall_answer():
    result = analyze(table({"a": {"easy": 90, "hard": 40}, "b": {"easy": 88}}), SPEC)
    [answer] = in_short(result)
    assert answer.startswith("There is no overall answer for score")
    assert forest_of(result) is None
    assert "95% interval" not in str(summary(result, verbose=False))


@pytest.mark.parametrize("names", [("score", "time"), ("time", "score")])
def test_the_answer_has_both_a_scaled_outcome_and_a_plain_one(runs, names):
    runs["time"] = np.resize([10, 11, 12, 13], 24) + 9 * (runs.algo == "ours")
    goals = {"score": {"goal": "maximize"}, "time": {"goal": "minimize"}}
    result = analyze(runs, SPEC | {"baseline": "ppo", "outcomes": {n: goals[n] for n in names}})
    answer = " ".join(in_short(result))
    assert "ours is better overall" in answer
    assert "time is 9.00 higher with ours" in answer
    assert {row.name for row in forest_of(result).rows} == {"scaled score ↑", "time ↓"}


def test_runs_without_a_task_are_counted_in_a_warning(runs):
    runs.loc[:1, "task"] = None
    assert any("task is empty for 2 runs" in each for each in scaled(runs).warnings)


def test_a_diverged_run_does_not_round_the_other_arms_cell_away():
    runs = table({"a": {"x": 0.8, "y": 1}, "b": {"x": 0.92, "y": 1}})
    runs.loc[0, "score"] = 600
    assert main(analyze(runs, SPEC))[0].rows[1].cells[1] == "0.92 ± 0.22"


def test_the_best_of_many_arms_is_not_called_better_on_its_own_p():
    means = {arm: {"x": 1, "y": 100} for arm in "abcdefgh"} | {"z": {"x": 1.3, "y": 100.3}}
    result = analyze(table(means), SPEC)
    assert result.across["score"].difference("z", "a").p < 0.05
    assert in_short(result)[1].startswith("With this many arms, that could be chance")


def test_an_untested_difference_says_why():
    answer = in_short(
        analyze(table(LEVELS, 1), SPEC | {"scale": {t: [0, 100] for t in LEVELS["a"]}})
    )
    assert answer[1] == "The difference is not tested, since an arm has only one run on a task."
