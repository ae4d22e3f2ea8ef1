"""`sweep import`. The expected values follow W&B's reference for its sweep files."""

import textwrap

import numpy as np
import pytest

from analysis.io import yaml12
from sweep.config.schema import SweepFile
from sweep.config.trials import expand


def imported(lab, text):
    lab.write("w.yaml", text)
    result = lab.call("import", "w.yaml")
    assert result.exit_code == 0, result.stderr
    file = yaml12.Document(result.stdout, "out").value
    assert expand(SweepFile.model_validate({"name": "w"} | file))
    return file, " ".join(result.stderr.split())


def with_parameter(spec, method="random"):
    return f"program: t.py\nmethod: {method}\nparameters:\n  x: {spec}\n"


def test_a_bayes_sweep_stays_one_and_plans(lab):
    text = """
        name: tuned
        description: "Two\\nlines: x"
        project: lab
        program: train.py
        method: bayes
        run_cap: 12
        metric: {name: val_loss, target: 0.1}
        early_terminate: {type: hyperband, min_iter: 3, eta: 2}
        parameters:
          epochs: {value: 5}
          optimiser:
            parameters:
              lr: {distribution: log_uniform_values, min: 1e-4, max: 0.1}
              kind: {values: [adam, sgd], probabilities: [0.75, 0.25]}
    """
    file, notes = imported(lab, text)
    assert file == {
        "name": "tuned",
        "command": ["python", "train.py", "--optimiser={optimiser}", "--{name=value}"],
        "search": "bayes",
        "objective": {"metric": "val_loss", "goal": "minimize"},
        "pruning": {"method": "halving", "factor": 2, "warmup": 3},
        "samples": 12,
        "fixed": {"epochs": 5},
        "random": {
            "optimiser.lr": {"low": 0.0001, "high": 0.1, "log": True},
            "optimiser.kind": {"values": ["adam", "sgd"], "weights": [0.75, 0.25]},
        },
    }
    printed = lab.call("import", "w.yaml").stdout
    for named in ("project:", "metric.target:", "Hyperband"):
        assert named in notes
        assert named in printed
    lab.write("ours.yaml", printed)
    lab.write("train.py", "")
    assert len(lab.json("plan", "ours.yaml")) == 12


def test_hyperbands_brackets_may_count_down_from_the_longest_run(lab):
    text = """
        program: train.py
        method: random
        metric: {name: loss}
        early_terminate: {type: hyperband, max_iter: 27, s: 2, strict: true}
        parameters: {x: {values: [1, 2]}}
    """
    file, notes = imported(lab, text)
    assert file["pruning"] == {"method": "halving", "factor": 3, "warmup": 3}
    assert "early_terminate.strict:" in notes


LOG = {"log": True}
RANGES = {
    "{min: 1, max: 4}": {"low": 1, "high": 4, "integer": True},
    "{min: 1, max: 4.0}": {"low": 1, "high": 4},
    "{distribution: uniform, min: 0, max: 1}": {"low": 0, "high": 1},
    "{distribution: log_uniform, min: -9.210340371976182, max: 0}": {"low": 1e-4, "high": 1} | LOG,
    "{distribution: log_uniform_values, min: 0.01, max: 10}": {"low": 0.01, "high": 10} | LOG,
    "{distribution: inv_log_uniform, min: 0, max: 2.302585092994046}": {"low": 0.1, "high": 1}
    | LOG,
    "{distribution: inv_log_uniform_values, min: 0.1, max: 2}": {"low": 0.1, "high": 2} | LOG,
    "{distribution: q_uniform, min: 0.12, max: 0.68, q: 0.1}": {
        "low": 0.1,
        "high": 0.7,
        "step": 0.1,
    },
    "{distribution: q_uniform, min: 16, max: 112, q: 32}": {"low": 32, "high": 96, "step": 32},
    "{distribution: q_uniform, min: 1, max: 5}": {"low": 1, "high": 5, "step": 1},
    "{distribution: q_log_uniform_values, min: 30, max: 256, q: 8}": {
        "low": 32,
        "high": 256,
        "step": 8,
    }
    | LOG,
    "{distribution: q_log_uniform, min: 0, max: 4.6, q: 10}": {"low": 10, "high": 100, "step": 10}
    | LOG,
    "{distribution: categorical, values: [[1, 2], [3]]}": [[1, 2], [3]],
}


@pytest.mark.parametrize("spec", RANGES)
def test_each_distribution_has_its_range(lab, spec):
    assert imported(lab, with_parameter(spec))[0]["random"]["x"] == RANGES[spec]


def test_a_grid_lists_integer_and_quantised_ranges(lab):
    text = with_parameter("{min: 1, max: 3}", "grid")
    text += "  y: {distribution: q_uniform, min: 0, max: 0.3, q: 0.1}\n  z: {values: [a, a, b]}\n"
    file, notes = imported(lab, text + "run_cap: 5\n")
    assert file["grid"] == {"x": [1, 2, 3], "y": [0, 0.1, 0.2], "z": ["a", "b"]}
    assert "samples" not in file
    assert "all 18 cells run" in notes


@pytest.mark.parametrize("ends", [(16, 100, 32), (16, 112, 32), (1, 1.3, 0.1), (0.5, 1, 2)])
def test_a_grid_s_q_uniform_has_numpy_s_arange_as_in_wandb(lab, ends):
    spec = "{{distribution: q_uniform, min: {}, max: {}, q: {}}}".format(*ends)
    file, notes = imported(lab, with_parameter(spec, "grid"))
    assert (file["grid"]["x"], notes) == (pytest.approx(np.arange(*ends).tolist()), "")


@pytest.mark.parametrize(
    ("spec", "note"),
    [
        ("{distribution: normal, mu: 1}", "parameters.x: normal has no equivalent"),
        ("{distribution: q_log_normal, q: 2}", "q_log_normal has no equivalent"),
        ("{distribution: beta, a: 2}", "beta has no equivalent"),
        ("{distribution: log_uniform, min: 0.001, max: 0.1}", "log_uniform_values meant?"),
        ("{min: 0.0, max: 1.0, q: 0.1}", "parameters.x.q: this has no equivalent"),
        ("{values: [yes, no]}", "`yes` is text here"),
        ("{values: [10_000]}", "`10_000` is text here"),
        ("{values: [1]}", "run_cap: without it W&B never stops"),
    ],
)
def test_what_differs_is_named(lab, spec, note):
    assert note in imported(lab, with_parameter(spec))[1]


def test_bounds_may_have_underscores_as_in_w_and_b(lab):
    file, _ = imported(lab, with_parameter("{min: 1_000, max: 20_000}"))
    assert file["random"]["x"] == {"low": 1000, "high": 20000, "integer": True}


def test_running_a_w_and_b_file_points_to_import(lab):
    lab.write("w.yaml", with_parameter("{value: 1}"))
    assert "sweep import w.yaml" in lab.refusal("run", "w.yaml")


def test_a_command_s_macros_become_placeholders_and_its_own_braces_stay(lab):
    words = ["${env}", "${interpreter}", "-u", "${program}", 3, "o={x}", "${envvar:A}"]
    text = yaml12.dump({"command": [*words, "${args_no_hyphens}"]}) + with_parameter("{value: 1}")
    file, notes = imported(lab, text)
    assert file["command"] == [
        "python",
        "-u",
        "t.py",
        "3",
        "o={{x}}",
        "${envvar:A}",
        "{name=value}",
    ]
    assert "${envvar:A} has no equivalent" in notes


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("study: s.py:train", "a W&B sweep file has `parameters`"),
        (with_parameter("{value: 1}", "bayse"), "line 2: method: unknown method `bayse`. Did"),
        (with_parameter("{values: [1, 2]}", "bayes"), "bayes needs `metric"),
        (with_parameter("{min: 0.0, max: 1.0}", "grid"), "line 4: parameters.x: a grid cannot"),
        (with_parameter("[1, 2]"), "should be a mapping"),
        (with_parameter("{min: 1}"), "needs `max`"),
        (with_parameter("{min: a, max: 2}"), "parameters.x.min: this should be a finite number"),
        (with_parameter("{min: 2, max: 1}"), "reversed"),
        (with_parameter("{distribution: loguniform}"), "Did you mean `log_uniform`?"),
        (with_parameter("{distribution: log_uniform, min: 1, max: 1024}"), "log_uniform_values"),
        (with_parameter("{distribution: log_uniform_values, min: 0, max: 1}"), "above 0"),
        (with_parameter("{values: [1, 2], probabilities: [1]}"), "`probabilities` 1"),
        (with_parameter("{value: 1}") + "run_cap: many", "run_cap: this should be a whole number"),
    ],
    ids=range(13),
)
def test_a_bad_file_is_refused_with_its_place(lab, text, cause):
    lab.write("w.yaml", textwrap.dedent(text))
    assert cause in lab.refusal("import", "w.yaml")
