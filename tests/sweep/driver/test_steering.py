"""Steering a search: `start`, edits that keep finished trials, `sweep stop`, and trade-offs."""

import threading
import time
from concurrent.futures import Future

import pandas as pd
import pytest

import analysis
import sweep
from analysis.validation import Complaint
from benchmarks.simulation import finished, simulate
from sweep.config.schema import SweepFile
from sweep.config.trials import expand
from sweep.driver.stop import forget_requests, stop
from sweep.results.ranking import front_of
from sweep.scheduler.scheduler import Scheduler
from sweep.store.folder import SweepFolder
from sweep.store.state import State
from tests.sweep.driver.test_confirm import complete
from tests.sweep.driver.test_search import running

FILE = """
    samples: 6
    grid: {arm: [a, b]}
    random: {x: {low: 0, high: 1}, n: [1, 2, 3]}
    objective: {metric: y, goal: maximize}
    analysis: {compare: arm, resamples: 0}
"""


def near_half(params):
    return -abs(params["x"] - 0.5) - (params["arm"] == "b") * params["x"] / 9


@pytest.mark.parametrize("search", ["random", "bayes"])
def test_widening_a_range_keeps_the_old_winner_and_leaves_it_out_of_the_average(lab, search):
    lab.sweep(FILE)
    with running(search=search) as bench:
        complete(bench, near_half)
    before, wider = lab.json("best", "s"), {"search": search, "random.x.high": 1000}
    said = lab.expect("plan", "s.yaml", *(f"--set={k}={v}" for k, v in wider.items())).stderr
    assert "keeps 12 finished trials of the last one, and drops 0" in said
    with running(**wider) as bench:
        assert len(complete(bench, near_half)) == 12
    assert [each["trials"] for each in lab.json("best", "s")] == [b["trials"] for b in before]
    assert "(earlier)" in lab.expect("analyze", "s", "--verbose").stdout
    assert pd.read_csv("s-report/effects.csv")["n"].tolist() == [12]
    assert sweep.runs("s")["run.earlier"].tolist() == [False] * 12 + [True] * 12


@pytest.mark.parametrize(
    "change",
    [
        {"random.x.high": 0.5},
        {"version": 2},
        {"seed": 1},
        {"fixed.z": 1},
        {"random.z": [1, 2]},
        {"random.z": [1, 2], "random.x": {"per": "z", "cases": {"1": [0], "2": [1]}}},
    ],
)
def test_only_what_lies_in_the_new_space_is_kept(lab, change):
    lab.sweep(FILE)
    with running() as bench:
        complete(bench, near_half)
    inside = (sweep.runs("s")["x"] <= 0.5).sum() * ("random.x.high" in change)
    with running(**change) as bench:
        assert sum(trial.is_earlier for trial in bench.plan.trials) == inside < 12


def test_an_edit_of_the_code_stops_a_wider_search_before_it_drops_what_was_paid_for(
    lab, trials_alone
):
    keys = "random: {x: {low: 0, high: 1}}\nobjective: {metric: y, goal: maximize}"
    lab.sweep(keys, study := "def train(params, trial): return {'y': params['x']}")
    lab.expect("run", "s.yaml")
    lab.sweep(keys.replace("high: 1", "high: 2"), f"{study} | {{'z': 1}}")
    assert "--keep-finished" in lab.refusal("run", "s.yaml")
    lab.expect("run", "s.yaml", "--keep-finished")
    assert sweep.runs("s")["run.earlier"].tolist() == [False, True]


def test_the_sampler_learns_from_trials_that_were_kept(lab):
    lab.sweep(FILE)
    with running(samples=12) as bench:
        complete(bench, near_half)
    with running(search="bayes", samples=1, **{"random.x.high": 1.01}) as bench:
        assert bench.start()["x"] == pytest.approx(0.5, abs=0.1)


def test_kept_trials_that_lack_a_new_fold_do_not_drive_the_search_away(lab):
    lab.sweep(FILE)
    with running(samples=12, grid={"arm": ["a"], "fold": [0]}) as bench:
        complete(bench, near_half)
    wider = {"search": "bayes", "samples": 8, "grid": {"arm": ["a"], "fold": [0, 1]}}

    def suggested(**keys):
        with running(**wider, **keys) as bench:
            return [params["x"] for params in complete(bench, near_half)]

    assert suggested() == suggested(version=2)  # which keeps none


@pytest.mark.parametrize("search", ["random", "tpe"])
def test_a_start_can_be_added_to_a_finished_sweep(lab, search):
    lab.sweep(FILE)
    with running(search=search) as bench:
        complete(bench, near_half)
    with running(search=search, start=[{"x": 0.5}, {"arm": "b", "x": 0.25, "n": 3}]) as bench:
        complete(bench, near_half)
    runs = sweep.runs("s")
    assert runs[["arm", "x"]].to_numpy().tolist()[:2] == [["a", 0.5], ["b", 0.5]]
    assert (runs["x"][2] != 0.25, runs["x"][3], runs["n"][3], len(runs)) == (True, 0.25, 3, 15)


@pytest.mark.parametrize("first", ["random", "tpe"])
def test_a_start_runs_and_counts_once_when_a_range_is_widened(lab, first):
    lab.sweep(FILE)
    keys = {"start": [{"x": 0.5, "n": 2}], "samples": 2}
    with running(search=first, **keys) as bench:
        complete(bench, near_half)
    for high, new in [(2, 2), (2, 0), (3, 2)]:
        with running(search="tpe", **keys, **{"random.x.high": high}) as bench:
            assert len(complete(bench, near_half)) == new
        assert sweep.runs("s").query("x == 0.5")["arm"].tolist() == ["a", "b"]


def test_a_start_applies_in_each_case_that_holds_it():
    cases = {"a": {"low": 0, "high": 1}, "b": {"low": 2, "high": 3}}
    keys = {"grid": {"arm": ["a", "b"]}, "random": {"x": {"per": "arm", "cases": cases}}}
    file = SweepFile.model_validate({"name": "s", "study": "s", "start": {"x": 0.5}} | keys)
    ours, theirs = (trial.params["x"] for trial in expand(file))
    assert (ours, 2 <= theirs <= 3) == (0.5, True)


def started(start, **keys):
    cases = {"adam": {"low": 0, "high": 0.1}, "sgd": {"low": 0.2, "high": 1}}
    random = {"opt": [*cases], "lr": {"per": "opt", "cases": cases}, "beta": [0, 0.9]}
    keys = {"random": random, "when": {"beta": {"opt": "sgd"}}, "start": start} | keys
    return [t.params for t in expand(SweepFile.model_validate({"name": "s", "study": "s"} | keys))]


@pytest.mark.parametrize("start", [{"lr": 0.05}, {"lr": 0.5}, {"beta": 0.9}])
def test_what_a_start_leaves_out_is_drawn_to_suit_it(start):
    assert started(start)[0].items() >= start.items()


def test_a_start_is_left_out_of_a_cell_that_excludes_it():
    rule = {"arm": "a", "lr": {"low": 0.4}}
    a, b = started({"lr": 0.5}, grid={"arm": ["a", "b"]}, exclude=rule)
    assert a["lr"] < 0.4 < b["lr"] == 0.5


@pytest.mark.parametrize("start", [{"opt": "adam", "lr": 0.5}, {"lr": 0, "beta": 0}, {"fold": 0}])
def test_a_start_that_cannot_run_as_written_is_refused(start):
    with pytest.raises(Complaint, match=r"together|every `fold`"):
        started(start, grid={"fold": [0, 1]})


@pytest.mark.parametrize(
    ("change", "said"),
    [
        ("start=[{x: 2}]", "start.0.x: 2 is outside"),
        ("start=[{n: 4}]", "start.0.n: 4 is outside"),
        ("start=[{arms: a}]", "Did you mean `arm`"),
        ("start=[{}, {}, {}, {}, {}, {}, {}]", "count towards `samples`"),
        ("objective.trade_off=[cost]", "each result needs a goal"),
        ("objective.trade_off={cost: null}", "each result needs a goal"),
        ("objective.trade_off={y: minimize}", "Name another result"),
    ],
)
def test_bad_input_is_refused_before_any_trial(lab, change, said):
    lab.sweep(FILE)
    assert said in lab.refusal("run", "s.yaml", f"--set={change}")


def test_a_suggestion_is_made_in_the_background():
    keys = {"name": "s", "study": "s", "search": "bayes", "random": {"x": {"low": 0, "high": 1}}}
    file = SweepFile.model_validate(keys | {"objective": {"metric": "y", "goal": "minimize"}})
    future, asked = Future(), []
    scheduler = Scheduler(file, expand(file), State(), submit=lambda f: asked.append(f) or future)
    assert (scheduler.reserve("1"), scheduler.is_ready(), scheduler.is_ready()) == (
        True,
        False,
        False,
    )
    (work,) = asked
    future.set_result(work())
    assert scheduler.is_ready()
    assert 0 <= scheduler.take("1").params["x"] <= 1


def test_a_stopped_trial_is_lost_and_never_runs_again(lab):
    lab.sweep(FILE)
    with running() as bench:
        bench.start()
        bench.log(7, a=1, b=2, c=3, d=4, y=0.25)
        assert "arm=a #0: step 7: y 0.25" in lab.expect("status", "s").stdout
        assert "step 7: y 0.25" in lab.expect("trials", "s").stdout
        time.sleep(0.5)
        assert sweep.trial("s", bench.job.key).seconds >= 0.5
        assert not bench.scheduler.stop_trial(bench.job.key)
        assert bench.log(8, y=0.3) == "stop"
        bench.fail()
        assert bench.scheduler.stop_trial(bench.plan.trials[2].key)
        bench.work.store(bench.scheduler.decisions())
    lab.expect("stop", "s", "arm=a #2")
    with running() as bench:
        assert len(complete(bench, near_half)) == 9
    status = lab.json("status", "s")
    assert status["counts"]["pruned"] == 3
    assert {each["value"] for each in status["best"]} == {b["value"] for b in lab.json("best", "s")}
    assert "3 of 6 with a" in " ".join(lab.expect("analyze", "s").stdout.split())
    assert "finished already" in lab.refusal("stop", "s", "arm=b #0")
    assert "not running" in lab.expect("stop", "s").stderr


def test_a_request_to_stop_outlasts_the_start_of_a_driver(lab):
    lab.sweep(FILE)
    with running() as bench:
        key, folder = bench.plan.trials[0].key, SweepFolder.named("s")
        (asking := threading.Thread(target=stop, args=("s", key), daemon=True)).start()
        lab.wait_until((folder.requests / key).exists)
        forget_requests(folder)
        lab.wait_until((folder.requests / key).exists)
        bench.work.heed(lambda: bench.work.store(bench.scheduler.decisions()))
        asking.join()
        assert bench.state[key].is_stopped


def test_the_front_holds_what_nothing_beats_on_both_goals(tmp_path):
    points = {1: (5, 1), 2: (7, 2), 3: (6, 3), 4: (9, 3), 5: (9, 4)}

    def trial(job):
        y, cost = points[job.params["n"]]
        yield 1, finished(y=y + job.params["seed"], cost=cost)

    objective = {"metric": "y", "goal": "maximize", "trade_off": {"cost": "minimize"}}
    stored = simulate({"grid": {"n": [*points], "seed": [-1, 1]}, "objective": objective}, trial)
    assert [(each.params["n"], each.values["y"]) for each in front_of(stored)] == [
        (4, 9),
        (2, 7),
        (1, 5),
    ]

    table = pd.DataFrame(points, index=["y", "cost"]).T
    outcomes = {"y": {"goal": "maximize"}, "cost": {"goal": "minimize"}}
    page = analysis.write_report(
        analysis.analyze(table, {"outcomes": outcomes}), tmp_path, title="t"
    )
    assert pd.read_csv(tmp_path / "tables/front.csv")["y"].tolist() == [9, 7, 5]
    assert "Pareto front" in page.read_text()


@pytest.mark.parametrize("search", ["bayes", "tpe"])
def test_with_a_trade_off_the_search_spreads_along_the_front(search):
    def trial(job):
        yield 1, finished(y=job.params["x"], cost=job.params["x"] + 9 * job.params["waste"])

    objective = {"metric": "y", "goal": "maximize", "trade_off": {"cost": "minimize"}}
    space = {name: {"low": 0, "high": 1} for name in ("x", "waste")}
    stored = simulate(
        {"search": search, "samples": 22, "random": space, "objective": objective}, trial, 1
    )
    late = pd.DataFrame(record.params for record in stored.records.values())[10:]
    assert late["waste"].median() < 0.33
    assert late["x"].max() - late["x"].min() > 0.4


STUDY = """
    import time

    def train(params, trial):
        for step in range(1, 10):
            trial.log(step, {"y": step - abs(params["x"] - 0.5)})
            while params["x"] in (0.125, 0.75):
                time.sleep(0.1)
        return {"y": 9 - abs(params["x"] - 0.5)}
"""


@pytest.mark.slow
def test_a_search_on_ray_is_steered_killed_and_widened(lab, family):
    file = """
        search: bayes
        samples: 14
        random: {x: {low: 0, high: 1}}
        start: [{x: 0.125}, {x: 0.5}, {x: 0.75}]
        objective: {metric: y, goal: maximize}
        pruning: true
    """
    lab.sweep(file, STUDY)
    driver = lab.start("run", "s.yaml")

    def running_now():
        status = lab.call("status", "s", "--json")
        return status.stdout.count('"step": 1')

    lab.wait_until(lambda: running_now() == 2 and lab.json("status", "s")["counts"]["finished"])
    assert "will not run again" in lab.expect("stop", "s", "#0").stderr
    lab.wait_until(lambda: not lab.json("status", "s")["counts"]["pending"])
    driver.kill()
    driver.wait()
    before = sweep.runs("s").query("status == 'finished'")

    # With pruning, no new trial might finish, since the optimum is among those kept.
    wider = ["--set=random.x.low=-1", "--set=start=[{x: 0.75}]", "--set=pruning=false"]
    driver = lab.start("run", "s.yaml", "--local", *wider)
    lab.wait_until(
        lambda: "run.earlier" in (now := sweep.runs("s")) and now["y"].count() > len(before)
    )
    threading.Thread(target=driver.communicate).start()
    assert "has stopped" in lab.expect("stop", "s").stderr
    assert driver.wait() == 130
    assert set(before["trial"]) <= set(sweep.runs("s")["trial"])
    assert lab.json("best", "s")[0]["params"] == {"x": 0.5}
