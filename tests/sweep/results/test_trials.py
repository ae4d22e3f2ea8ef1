"""`trials`, `inspect`, `best`'s notes, and their like in Python."""

import json
import shutil

import pytest

import sweep
from sweep.store.plan import PlannedTrial, find_trial

STUDY = """
    def train(params, trial):
        print("0%\\r100%\\n\\x1b]0;title\\x07bye")
        if params["x"] == 0:
            raise ValueError("no zero")
        for step in range(2):
            trial.log(step, {"y": params["x"] + step})
        (trial.dir / "note.txt").write_text(str(params["x"]))
        trial.save({"x": params["x"]})
        return {"score": abs(params["x"]), "other": params["x"]}
"""
FILE = """
    grid: {x: [1, 0, 3, -3]}
    fixed: {same: 7}
    retries: 0
    objective: {metric: score, goal: maximize}
"""


@pytest.fixture(scope="module")
def lab(shared_lab):
    shared_lab.sweep(FILE, STUDY)
    shared_lab.expect("run", "s.yaml", code=1)
    return shared_lab


def test_a_trial_is_found_by_its_key_a_unique_start_or_its_name():
    trials = [PlannedTrial(key, 0, 0, {}, f"x={n} #0") for n, key in enumerate(["ab12", "ab34"])]
    assert [find_trial(trials, text) for text in ("ab34", "ab3", "x=1 #0")] == [trials[1]] * 3
    for text, problem in (("ab", "fits 2 trials"), ("", "no trial"), ("x=1#0", "mean `x=1 #0`")):
        with pytest.raises(sweep.InputError, match=problem):
            find_trial(trials, text)


def test_the_list_has_what_varies_and_the_objective(lab):
    header, first, second, *_ = map(str.split, lab.expect("trials", "s").stdout.splitlines())
    assert header == ["trial", "name", "status", "time", "x", "score"]
    assert (first[1:4], first[5:], second[3], second[-1]) == (
        ["x=1", "#0", "finished"],
        ["1", "1"],
        "failed",
        "-",
    )


@pytest.mark.parametrize(
    ("column", "order"),
    [("score", [3, -3, 1, 0]), ("other", [-3, 1, 3, 0]), ("-other", [3, 1, -3, 0])],
)
def test_sorting_puts_the_best_or_least_first_and_gaps_last(lab, column, order):
    assert [t["params"]["x"] for t in lab.json("trials", "s", "--sort", column)] == order


def test_a_misspelt_column_gets_the_nearest(lab):
    assert "Did you mean `score`?" in lab.refusal("trials", "s", "--sort", "scor")


def test_inspect_gives_the_results_and_the_paths_of_the_files(lab):
    facts = lab.json("inspect", "s", "x=3 #0")
    assert (facts["params"], facts["results"]) == ({"same": 7, "x": 3}, {"score": 3, "other": 3})
    own = lab.home / "sweeps/s/trials" / facts["trial"]
    assert facts["files"] == [
        str(own / name) for name in ("checkpoint.zip", "files/note.txt", "output.log")
    ]


def test_inspect_shows_a_failure_and_its_output_as_text(lab):
    page = lab.expect("inspect", "s", "x=0 #0").stdout
    assert "Error\n  ValueError: no zero" in page
    assert "Last output\n  100%\n  \\x1b]0;title\\x07bye" in page


def test_best_names_the_winner_s_folder_and_a_tie(lab):
    said = lab.expect("best", "s").stderr
    assert f"The folder of the best: {sweep.trial('s', 'x=3 #0').dir}\n" in said
    assert f"score is the same in 1 other setting ({sweep.trial('s', 'x=-3 #0').key})" in said
    assert "A tie" not in lab.expect("best", "s", "--metric", "other", "--goal", "minimize").stderr


def test_python_gets_a_trial_and_the_curves(lab):
    trial, curves = sweep.trial("s", "x=3 #0"), sweep.curves("s")
    assert (trial.restore(), (trial.dir / "note.txt").read_text()) == ({"x": 3}, "3")
    assert sweep.trial("s", "x=0 #0").restore() is None
    own = curves[curves["trial"] == trial.key].drop(columns="trial")
    assert own.to_dict("list") == {"name": ["y", "y"], "step": [0, 1], "value": [3, 4]}


def test_inspect_gives_a_program_s_command_line(lab):
    lab.write("p.yaml", 'command: [echo]\nfixed: {text: "two\\nlines"}')
    lab.expect("run", "p.yaml")
    assert lab.json("inspect", "p", "#0")["command"] == "echo '--text=two\nlines'"


def test_time_device_and_sources_reach_mlflow_and_are_no_results(lab, store, answered):
    folder = store("timed", "samples: 2")
    header, *events = map(json.loads, folder.journal.read_text().splitlines())
    events[0]["time"], events[2]["time"] = 100, 1900
    events[-1] |= {"device": "cuda", "sources": {"loss": "TensorBoard"}, "time": 90_000}
    # The second trial had an earlier attempt of 5 s, long before one of 1,000.
    start = events[3]
    before = [
        start | {"time": 1},
        {"event": "retrying", "trial": start["trial"], "error": "", "traceback": "", "time": 6},
    ]
    events[3:5] = [*before, start | {"time": 89_000}]
    folder.journal.write_text("".join(json.dumps(each) + "\n" for each in [header, *events]))
    lab.expect("run", "s.yaml", "--set", "name=timed", "--keep-finished")
    for _ in ("the journal", "MLflow"):
        runs = sweep.runs("timed")
        assert runs["run.seconds"].tolist() == [1800, 1005]
        assert runs["run.device"].fillna("").tolist() == ["", "cuda"]
        assert "from TensorBoard" in lab.expect("inspect", "timed", "#1").stdout
        origin = answered("timed").result.comparison.origin
        assert (origin.parameters, origin.results) == ([], ["loss"])
        shutil.rmtree(folder.path, ignore_errors=True)
