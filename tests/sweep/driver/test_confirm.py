"""A search, and then its winners on fresh seeds, through the commands that a user gives."""

import json

import pytest

import sweep
from benchmarks.confirming import figures
from tests.sweep.driver.test_search import running

FILE = """
    samples: 3
    retries: 0
    grid: {arm: [a, b]}
    random: {x: {per: arm, cases: {a: {low: 0, high: 1}, b: {low: 2, high: 3}}}}
    objective: {metric: y, goal: maximize}
    confirm: {samples: 2}
    analysis: {compare: arm, resamples: 0}
"""
STUDY = """
    def train(params, trial):
        assert params["arm"] != "broken"
        return {"y": params["x"] + trial.seed % 100 / 1e6}
"""


def complete(bench, score=lambda params: params["x"], most=100):
    """Runs the trials of every stage, and returns their parameters."""
    ran = []
    while len(ran) < most and bench.has_work():
        ran.append(params := bench.start())
        bench.fail() if (y := score(params)) is None else bench.finish(y=y)
    return ran


def winners():
    runs = sweep.runs("s").query("stage == 'confirm' and status == 'finished'")
    return dict(zip(runs["arm"], runs["x"], strict=True))


@pytest.mark.parametrize("search", ["random", "sobol", "tpe"])
def test_each_cells_best_runs_on_the_same_fresh_seeds(lab, search):
    lab.sweep(FILE)
    with running(search=search) as bench:
        complete(bench)
    (_, confirming), (_, searching) = sweep.runs("s").groupby("stage")
    assert winners() == searching.groupby("arm")["x"].max().to_dict()
    seeds = confirming.groupby("arm")["seed"].apply(list)
    assert seeds["a"] == seeds["b"]
    assert len({*seeds["a"]} - {*searching["seed"]}) == 2


@pytest.mark.parametrize("done", range(7, 10))
def test_a_kill_keeps_the_winners_even_if_a_failed_trial_would_now_beat_them(lab, done):
    lab.sweep(FILE)
    with running() as bench:
        best = max(each["x"] for each in complete(bench, most=6))
    lab.expect("delete", "s", "--yes")
    with running() as bench:
        first = complete(bench, lambda p: None if p["x"] == best else p["x"], most=done)
        bench.start()
    with running() as bench:
        rest = complete(bench)
    assert (len(first + rest), winners()["b"]) == (10, sorted(p["x"] for p in first[:6])[-2])
    with running() as bench:
        assert [each["x"] for each in complete(bench)] == [best] * 3


def test_more_search_confirms_again_only_where_the_winner_changed(lab):
    lab.sweep(FILE)
    with running() as bench:
        complete(bench, lambda _: 1)
    before = winners()
    with running(samples=4) as bench:
        ran = complete(bench, lambda params: 2 * (params["arm"] == "b"))
    assert [each["arm"] for each in ran] == ["a", "b", "b", "b"]
    assert winners() == before | {"b": ran[1]["x"]}
    for _ in range(2):
        said = lab.expect("run", "s.yaml", "--set", "samples=4").stderr
        assert "runs of arm=b replace earlier ones" in " ".join(said.split())
        lab.expect("delete", "s", "--stale", "--yes")


@pytest.mark.parametrize("change", [{"seed": 1}, {"random.x.cases.b.high": 9}])
def test_that_confirming_runs_were_seen_outlasts_their_deletion(lab, change):
    lab.sweep(FILE)
    with running() as bench:
        complete(bench)
    with running(**change) as bench:
        complete(bench, most=1)
    lab.expect("delete", "s", "--stale", "--yes")
    with running(**change) as bench:
        complete(bench)
        assert "arm=b replace earlier ones" in bench.plan.notes[0]


def test_winners_stay_when_an_axis_gains_a_value(lab):
    lab.sweep(FILE)
    with running(**{"grid.data": ["p"]}) as bench:
        complete(bench)
    with running(**{"grid.data": ["p", "q"], "analysis.by": "data"}):
        assert lab.json("status", "s")["counts"]["finished"] == 10


def test_the_report_says_what_weakens_the_winners(lab):
    lab.sweep(FILE)
    scores = iter([None, None, 1, 1, 9] + [1] * 99)
    with running(random={}, samples=2, **{"grid.x": [1, 2], "fixed.random_seed": 0}) as bench:
        complete(bench, lambda _: next(scores))
    with running(random={}, samples=3, **{"grid.x": [1, 2], "fixed.random_seed": 0}):
        said = " ".join(lab.expect("analyze", "s").output.split())
    assert "For arm=a, no setting had a score on all its repeats" in said
    assert "get their winner's `random_seed`" in said
    assert "The search has 4 trials to go" in said
    other = "objective={metric: x, goal: maximize}"
    assert "were chosen by y" in lab.refusal("analyze", "s", "--set", other)


def test_a_plain_grid_is_tuned_for_each_arm_and_data_set_by_its_mean_over_seeds(lab):
    lab.sweep("""
        samples: 2
        grid: {arm: [a, b], data: [p, q], x: [1, 2]}
        objective: {metric: y, goal: maximize}
        confirm: {samples: 2}
        analysis: {compare: arm, by: data}
    """)
    scores = iter([9, 5, 5, 9] * 2 + [0, 5, 5, 0] * 2 + [0] * 8)
    with running() as bench:
        ran = complete(bench, lambda _: next(scores))
    assert ["".join(map(str, each.values())) for each in ran[16:20]] == ["ap2", "aq1", "bp2", "bq1"]


def test_a_whole_sweep_with_a_cell_that_fails(lab):
    text = FILE.replace("[a, b]", "[a, b, broken]").replace("cases: {", "cases: {broken: [0], ")
    lab.sweep(text, STUDY)
    assert (
        "best x for each arm will then run on 2 fresh seeds" in lab.expect("plan", "s.yaml").stdout
    )
    said = lab.expect("run", "s.yaml", code=1).stderr
    assert "no trial with arm=broken finished with a score" in said
    best = {each["params"]["arm"]: each["params"]["x"] for each in lab.json("best", "s")}
    assert best == winners()
    names = {run.info.run_name: run.data.tags["sweep.stage"] for run in lab.mlflow_runs()}
    assert (len(names), names["arm=a #1"], names["arm=a confirm #1"]) == (13, "search", "confirm")

    debugged = json.loads(lab.expect("debug", "s.yaml", "arm=a confirm #1").stdout)
    assert debugged == sweep.trial("s", "arm=a confirm #1").results

    lab.write("more.py", "def measure(params, trial):\n    return {'z': params['x']}")
    lab.expect("backfill", "s", "--with", "more.py:measure")
    assert sweep.runs("s")["z"].count() == 10
    lab.expect("export", "s", "--out", "runs.csv")
    lab.expect("analyze", "runs.csv")
    reports = lab.folder / "runs-report", lab.home / "sweeps/s/report"
    ours, theirs = ((report / "effects.csv").read_text() for report in reports)
    assert ours == theirs


def test_a_parameter_may_be_called_stage(lab):
    lab.sweep(FILE + "    fixed: {stage: 7}")
    for confirm, column in ((True, "params.stage"), (False, "stage")):
        with running(confirm=confirm):
            assert set(sweep.runs("s")[column]) == {7}


@pytest.mark.slow
def test_confirming_removes_the_luck_of_a_noisy_arm():
    found = figures(1000)
    assert found.search_bias > 0.3
    assert abs(found.confirmed_bias) < 0.02
    assert 0.93 <= found.coverage <= 0.97
