"""Whole sweeps of programs: reading again, hidden crashes, and files in and out."""

import json
import textwrap
import tomllib

import pytest
import yaml

import sweep
from sweep.capture.collector import Capture
from sweep.capture.result_files import ResultFiles
from sweep.config.config_file import ConfigFile
from sweep.worker.reports import Fault, Success
from tests.sweep.capture.test_libraries import curves, offline  # noqa: F401


def offered(said, number):
    return "\nmetrics:\n" + [line for line in said.split("\n") if "'  # " in line][number]


def test_an_unclear_result_stops_the_sweep_and_a_pattern_trains_nothing_twice(lab, without_report):
    script = """
        import os, sys
        n = int(sys.argv[1])
        open(os.environ["LAB"] + "/calls", "a").write(str(n))
        for epoch in range(3):
            print(f"epoch {epoch} acc: {epoch} ({n + epoch / 10}) size: {n}")
    """
    lab.write("a.py", script)
    file = "command: python a.py {n}\ngrid: {n: [1, 2, 3, 4]}\n"
    file += "objective: {metric: best/acc, goal: maximize}\n"
    lab.write("s.yaml", file := file + "best_step: {metric: acc, goal: maximize}")
    said = lab.expect("run", "s.yaml", code=2).stderr
    assert sweep.runs("s")["status"].tolist() == ["finished"] * 2 + ["pending"] * 2
    assert "could be read in several ways" in lab.json("status", "s")["warnings"][0]
    assert "several ways" in lab.expect("run", "s.yaml", code=2).stderr
    for choice, values in ((1, [1.2, 2.2, 3.2, 4.2]), (0, [2] * 4)):
        lab.write("s.yaml", file + offered(said, choice))
        lab.expect("run", "s.yaml", "--set=analysis.outcomes=[acc, size]")
        runs = sweep.runs("s")
        assert runs["acc"].tolist() == runs["best/acc"].tolist() == values
        assert sorted(run.data.metrics["acc"] for run in lab.mlflow_runs()) == values
    assert lab.curve(lab.mlflow_runs()[0], "acc") == [(0, 0), (1, 1), (2, 2)]
    assert runs["size"].tolist() == [1, 2, 3, 4]
    assert sorted((lab.folder / "calls").read_text()) == list("1234")
    assert "again" not in lab.expect("run", "s.yaml", "--set=analysis.outcomes=[acc, size]").stderr
    assert "no result" not in said
    lab.write("s.yaml", file + offered(said, 0) + "\n  rare: 'size: (4)'")
    assert "`metrics.rare` in 3 trials" in lab.expect("run", "s.yaml").stderr


def test_trials_that_print_other_units_are_not_compared_until_those_are_converted(
    lab, trials_alone
):
    file = "command: echo latency={t}\ngrid: {t: [1.5 s, 250 ms]}\nanalysis: {outcomes: latency}"
    lab.write("s.yaml", file)
    said = lab.expect("run", "s.yaml", code=2).stderr
    assert sweep.runs("s")["latency"].count() == 1
    lab.write("s.yaml", file + offered(said, 0))
    lab.expect("run", "s.yaml")
    assert sweep.runs("s")["latency"].tolist() == [1.5, 0.25]


def test_one_of_several_wandb_runs_or_their_mean_is_chosen_by_a_pattern(lab, trials_alone):
    script = """
        import wandb
        for acc in (0.9, 0.8, 0.4):
            with wandb.init(mode="offline") as run:
                run.log({"acc": acc})
    """
    lab.write("a.py", script)
    lab.write("s.yaml", file := "command: python a.py\nanalysis: {outcomes: acc}")
    lab.write("s.yaml", file + offered(lab.expect("run", "s.yaml", code=2).stderr, -1))
    lab.expect("run", "s.yaml", "--set=samples=2")
    assert sweep.runs("s")["acc"].tolist() == pytest.approx([0.7, 0.7])


TAKER = "import argparse, os, sys\np = argparse.ArgumentParser()\n"
TAKER += "p.add_argument('--a'); p.parse_args()\n"


@pytest.mark.parametrize(
    ("ending", "error"),
    [
        ("raise MemoryError('full')", "MemoryError: full"),
        ("sys.exit(3)", "It exited with 3."),
        ("raise SystemExit('diverged')", "It exited with 1."),
        ("raise SystemExit(0)", None),
        ("os.kill(os.getpid(), 9)", "It was killed"),
        ("os._exit(0)", None),
        ("sys.exit(0)", None),
        ("assert os.path.exists('tried') or open('tried', 'w').close()", None),
    ],
)
def test_a_crash_fails_the_trial_though_a_pipe_hides_it(bench, ending, error):
    bench.lab.write("a.py", TAKER + ending)
    lines = ["python -c 'import nowhere' || true", *['python a.py "$@" | cat'] * 2]
    bench.lab.write("run.sh", "\n".join(lines))
    outcome = bench.run(("sh", "run.sh"), {"a": 1})
    assert error in outcome.error if error else isinstance(outcome, Success)


@pytest.mark.parametrize(
    ("wrapper", "params", "error"),
    [
        ("python killed.py | cat", {}, "killed.py crashed"),
        ("python check.py || python a.py", {}, None),
        ('python check.py || python a.py "$@"', {"a": 1}, None),
        ("python check.py | cat; python a.py", {"b": 1}, "check.py crashed"),
        ('python a.py "$@"; python check.py | cat', {"a": 1}, "check.py crashed"),
        ("python killed.py & wait", {}, None),
    ],
)
def test_a_crash_is_harmless_only_before_the_script_that_takes_the_parameters(
    bench, wrapper, params, error
):
    bench.lab.write("a.py", TAKER)
    bench.lab.write("killed.py", "import os; os.kill(os.getpid(), 9)")
    bench.lab.write("check.py", "import nowhere")
    outcome = bench.run(("sh", "-c", wrapper, "sh"), params)
    assert error in outcome.error if error else isinstance(outcome, Success)


@pytest.mark.parametrize("is_daemon", [False, True])
def test_a_crash_in_a_thread_fails_the_trial_unless_that_is_a_daemon(bench, is_daemon):
    work = f"import threading; t = threading.Thread(target=lambda: 1 / 0, daemon={is_daemon}); "
    work += "t.start(); t.join()"
    bench.lab.write("a.py", work)
    for outcome in (bench.run(("python", "a.py")), bench.call(f"def train(p, t): {work}")):
        assert ("ZeroDivisionError" in getattr(outcome, "error", "")) != is_daemon


def test_nor_does_a_retry_take_the_crashed_attempt_for_trained(lab, trials_alone):
    lab.write("a.py", "print('y=1')\nraise MemoryError")
    lab.write("s.yaml", "command: sh -c 'python a.py | cat'\nretries: 1\nanalysis: {outcomes: y}")
    assert "a.py crashed" in lab.expect("run", "s.yaml", code=1).stderr
    assert sweep.runs("s")["status"].tolist() == ["failed"]


def test_the_answer_says_when_an_arm_s_curves_end_early(lab):
    lab.write("run.sh", 'for e in $(seq $1); do echo "epoch $e y=0.$e$2"; done')
    file = "command: sh run.sh {n} {seed}\nsamples: 3\ngrid: {n: [2, 9]}\n"
    lab.write("s.yaml", file + "analysis: {compare: n, outcomes: y}")
    said = " ".join(lab.expect("run", "s.yaml").stdout.split())
    assert "The curves of n = 2 end early: `y` usually stops at step 2, against 9" in said


YAML = """\
# a comment
base: &base
  lr: &lr 0.1   # stays
  opt: {name: sgd, betas: [0.9, 0.99]}
warm: *lr
train:
  <<: *base
  model: !new:Net
    layers:
    - 1
    - 2
    # before the next
  note: |
    two
    lines
  empty:
copy: *base
"""


class Loader(yaml.SafeLoader):
    pass


Loader.add_constructor(
    "!new:Net", lambda loader, node: {"Net": loader.construct_mapping(node, True)}
)


@pytest.mark.parametrize(
    ("name", "value", "places"),
    [
        ("base.lr", 1e-5, ["base.lr", "warm", "train.lr", "copy.lr"]),
        ("warm", "no", ["warm"]),
        ("train.lr", None, ["train.lr"]),
        ("train.opt.betas.0", 1e-3, ["train.opt.betas.0"]),
        ("copy.opt.name", "é: #", ["copy.opt.name"]),
        ("train.model.layers", [3], ["train.model.Net.layers"]),
        ("train.model.layers.1", True, ["train.model.Net.layers.1"]),
        ("train.note", "1e-3", ["train.note"]),
        ("train.empty", {"a": 1e10}, ["train.empty"]),
    ],
)
@pytest.mark.parametrize("ending", ["\n", "\r\n"])
def test_a_value_changes_only_its_own_place_and_what_refers_to_that(
    tmp_path, name, value, places, ending
):
    (file := tmp_path / "a.yaml").write_bytes(b"\xef\xbb\xbf" + YAML.replace("\n", ending).encode())
    expected = json.loads(json.dumps(yaml.load(YAML, Loader)))
    for place in places:
        *above, last = (int(key) if key.isdigit() else key for key in place.split("."))
        inner = expected
        for key in above:
            inner = inner[key]
        inner[last] = value
    text = ConfigFile(file, "a.yaml").with_values({name: value})
    assert yaml.load(text, Loader) == expected
    assert all(
        kept in text for kept in ("# a comment", "# stays", "# before the next", "&lr", "<<: *base")
    )


def test_json_and_toml_keep_their_form(tmp_path):
    (tmp_path / "a.json").write_text('{\n\t"a": {"lr":1, "b": [1]}\n}')
    (tmp_path / "a.toml").write_text("[a]\nlr = 1  # stays\nb = [1]\n")
    as_json, as_toml = (
        ConfigFile(tmp_path / n, n).with_values({"a.lr": 1e-5}) for n in ("a.json", "a.toml")
    )
    expected = {"a": {"lr": 1e-5, "b": [1]}}
    assert json.loads(as_json) == yaml.safe_load(as_json) == tomllib.loads(as_toml) == expected
    assert "# stays" in as_toml


def test_a_train_then_evaluate_script_takes_a_configuration_and_gives_files(lab, trials_alone):
    train = """
        import os, sys, yaml
        assert sys.argv[1:] == []
        config = yaml.safe_load(open("conf/base.yaml"))
        os.makedirs("logs", exist_ok=True)
        with open("logs/history.csv", "w") as log:
            log.write("epoch, loss,acc\\n0,0.9,\\n1,0.5,0.1\\n")
        open(config["out"], "w").write(repr([config["optim"]["lr"] * 2, config["seed"]]))
        print('{"acc": 9, "loss": 9}')
    """
    test = """
        import json, yaml
        acc, seed = eval(open(yaml.safe_load(open("conf/base.yaml"))["out"]).read())
        json.dump({"acc": acc, "test": {"seed": seed}}, open("metrics.json", "w"), indent=2)
    """
    for name, text in {"train.py": train, "test.py": test, "metrics.json": '{"acc": 7}'}.items():
        lab.write(name, text)
    base = lab.write("conf/base.yaml", text := "seed: 0\nout: x\noptim:\n  lr: 0.1\n")
    lab.write("run.sh", 'python train.py "$@" && python test.py')
    file = """
        command: sh run.sh
        config: conf/base.yaml
        results: [metrics.json, logs/*.csv]
        fixed: {seed: "{seed}", out: "{dir}/model"}
        grid: {optim.lr: [1e-5, 0.25]}
    """
    lab.write("s.yaml", file)
    assert "Warning" not in lab.expect("run", "s.yaml").stderr
    runs, points = sweep.runs("s"), sweep.curves("s")
    assert runs[["acc", "loss"]].to_numpy().tolist() == [[2e-5, 0.5], [0.5, 0.5]]
    assert (runs["test/seed"].tolist(), base.read_text()) == (runs["seed"].tolist(), text)
    assert points[points["name"] == "loss"]["value"].tolist() == [0.9, 0.5] * 2

    assert "Did you mean `optim.lr`" in lab.refusal("run", "s.yaml", "--set=fixed.optim.rl=1")
    base.write_text(text + "more: 1")
    assert "conf/base.yaml" in lab.refusal("run", "s.yaml")
    base.write_text("a: [")
    assert "does not parse" in lab.refusal("run", "s.yaml")
    assert "must end in" in lab.refusal("run", "s.yaml", "--set=results=a.pkl")


@pytest.mark.parametrize(
    ("script", "said"),
    [
        ("echo 1 > other.json", "no m.json, which `results` names. Its files: other.json."),
        ("echo { > m.json", "cannot be read"),
    ],
)
def test_an_old_or_broken_result_file_fails_the_trial(bench, script, said):
    bench.lab.write("m.json", '{"acc": 7}')
    outcome = bench.run(("sh", "-c", script), results=("m.json",))
    assert isinstance(outcome, Fault)
    assert said in outcome.error


def test_a_file_s_rows_are_followed_live_so_that_the_trial_can_be_pruned(bench):
    bench.lab.write(
        "a.sh", """printf '{"step": 4, "loss": 1}\\n{"step": 5, "lo' > log.jsonl; sleep 600"""
    )
    bench.begin(("sh", "a.sh"), results=("log.jsonl",))
    bench.until(lambda: bench.points)
    bench.attempt.obey("prune")
    assert (bench.end(), bench.points) == ("pruned", [(4, {"loss": 1})])


def test_two_files_with_one_name_are_not_read_in_turn(bench):
    script = 'for n in 1 2; do echo "acc: $n" > fold$n.yaml; done'
    outcome = bench.run(("sh", "-c", script), results=("*.yaml",), names=("acc",))
    assert outcome.results == {}
    assert "fold2.yaml gave acc" in bench.ended.reading["unclear"]["acc"].replace("\\", "")


@pytest.mark.parametrize("program", ["conda", "docker"])
def test_conda_holds_no_output_back_and_a_stopped_trial_stops_its_container(
    bench, monkeypatch, program
):
    stand_in = """
        #!/bin/sh
        echo "$@" >> "$LAB/calls"
        case $2 in --cidfile=*) printf c0ffee > "${2#*=}";; esac
        [ $1 = stop ] || { echo '{"y": 1}'; sleep 600; }
    """
    bench.lab.write(f"bin/{program}", textwrap.dedent(stand_in)).chmod(0o755)
    monkeypatch.setenv("PATH", str(bench.lab.folder / "bin"), prepend=":")
    bench.begin((program, "run", "mine"))
    bench.until(lambda: bench.points)
    bench.attempt.obey("stop")
    bench.end()
    wanted = {"conda": "run --no-capture-output mine", "docker": "stop -t 3 c0ffee"}[program]
    assert wanted in (bench.lab.folder / "calls").read_text()


def read_file(tmp_path, name, text):
    sent = []
    files = ResultFiles([name], [tmp_path], lambda _: True, lambda *each: sent.append(each[2:4]))
    (tmp_path / name).write_text(text)
    return files.finish() or sent


@pytest.mark.parametrize(
    "text",
    [
        "epoch,acc\n1,0.25\n",
        "epoch;acc\n1;0,25\n",
        "epoch\tacc\n1\t0.25\n",
        "# written by train.py, today\n\nepoch,acc\r\n1,0.25,\r\n",
    ],
)
def test_a_csv_file_gives_the_same_in_each_dialect(tmp_path, text):
    assert read_file(tmp_path, "log.csv", text) == [({"acc": 0.25}, 1)]


def test_a_history_of_lists_gives_curves_but_a_list_of_scores_does_not(tmp_path):
    history = read_file(tmp_path, "a.json", '{"loss": [3, 2], "acc": [0.5]}')
    assert history == [({"loss": 3, "acc": 0.5}, 0), ({"loss": 2}, 1)]
    assert read_file(tmp_path, "b.json", '{"acc": [3, 2]}') == [({"acc": [3, 2]}, None)]


@pytest.mark.parametrize("rows", ["3,0.2\n4,0.1", "1,0.1", "1,0.5\n2,0.1", "1,0.5\n2,0.4\n3,0.1"])
def test_a_rewritten_file_counts_as_the_trial_left_it(tmp_path, rows):
    capture = Capture(tmp_path, {})
    files = ResultFiles(["log.csv"], [tmp_path], lambda _: True, capture.take_in)
    (tmp_path / "log.csv").write_text("epoch,loss\n1,0.5\n2,0.4\n")
    files.follow()
    (tmp_path / "log.csv").write_text(f"epoch,loss\n{rows}")
    assert (files.finish(), capture.results({}, set())) == (None, {"loss": 0.1})
    points = capture.batch(is_last=True)[0].points
    assert [f"{step},{values['loss']}" for step, _, values in points] == rows.split()


def test_a_row_with_more_cells_than_names_fails_the_trial(tmp_path):
    assert "more cells" in read_file(tmp_path, "log.csv", "My log\nepoch,acc\n1,0.25\n")


def test_folds_that_the_output_announces_are_not_one_curve(lab, trials_alone):
    script = """
        print("seed: 3")
        for fold, acc in enumerate([0.75, 0.5, 0.25], 1):
            print(f"Training fold {fold}/3\\nepoch 1 loss 2\\nacc: {acc}")
    """
    lab.write("a.py", script)
    lab.write("s.yaml", file := "command: python a.py\nanalysis: {outcomes: [acc]}")
    said = lab.expect("run", "s.yaml", code=2).stderr
    lab.write("s.yaml", file + offered(said, 3) + "\nsamples: 2")
    lab.expect("run", "s.yaml")
    assert sweep.runs("s")["acc"].tolist() == [0.5, 0.5]
