from pathlib import Path

import pytest

from sweep.config.schema import SweepFile
from sweep.config.source import Source

BOMB = "fixed:\n  a0: &a0 [x, x, x, x, x, x, x, x, x, x]\n" + "".join(
    f"  a{n}: &a{n} [{', '.join([f'*a{n - 1}'] * 10)}]\n" for n in range(1, 10)
)
TPE = "search: tpe\nobjective: {metric: loss, goal: minimize}\n"
BAD_FILES = {
    "sampels: 3": ["s.yaml, line 2", "Did you mean `samples`?"],
    "trials: 5": ["Did you mean `samples`"],
    "max_epochs: 5": ["as in `fixed.max_epochs`", "The keys are: analysis, average_over"],
    "fixed: {steps:20}": ["`steps:20` is a key with no value", "a colon and a space"],
    "fixed: {steps=20}": ["a colon and a space"],
    "random: {a: {min: 0, max: 1}}": ["random.a", "{low: 1e-4, high"],
    "random:\n  a: loguniform(1, 2)": ["random.a", "{low: 1e-4, high"],
    "resources: {cpus: 1}": ["resources.cpus", "Did you mean `cpu`?"],
    "random:\n  lr: {low: 1, hihg: 2}": ["line 3", "Did you mean `high`?"],
    "analysis: {outcomes: {y: {control: [x]}}}": ["Did you mean `controls`?"],
    "seed: 1\nseed: 2": ["line 3", "duplicate key, first on line 2"],
    "fixed: {a: 1}\ngrid: {a: [1, 2]}": ["line 3", "`a` is given twice", "`fixed` and `grid`"],
    "grid: {a: [1]}\nrandom: {a: [2]}": ["`grid` and `random`"],
    "grid: {a: []}": ["grid.a", "empty"],
    "random: {a: []}": ["random.a", "empty"],
    "grid: {a: 3}": ["needs a list", "`fixed`"],
    "grid: {a: [1, 1.0]}": ["listed twice"],
    "random: {a: {low: 2, high: 1}}": ["random.a", "reversed", "Swap"],
    "random: {a: {low: 0, high: 1, log: true}}": ["above 0"],
    "random: {a: {low: 0.5, high: 3, integer: true}}": ["whole numbers"],
    "random: {a: {low: 0, high: inf}}": ["random.a.high", "finite"],
    "random: {a: {low: 0, high: 1, log: no}}": ['not the text "no"'],
    "samples: 0": ["samples", "greater than or equal to 1"],
    "samples: true": ["valid integer"],
    "samples: 1e9": ["1,000,000,000 trials", "100,000"],
    "resources: {gpu: 1.5}": ["resources.gpu", "fraction"],
    "name: ../up": ["cannot name a sweep"],
    "fixed: {weights: {0: 1, 1: 5}}": ['write "0" in quotes'],
    "fixed: {a: .nan}": ["NaN"],
    "fixed: {a: !!python/name:os.getcwd ''}": ["not supported"],
    "fixed:\n\ta: 1": ["line 3", "tab"],
    "fixed:\n\u00a0\u00a0a: 1": ["line 3", "no-break space"],
    "fixed:\n  a: \u00a01": ["line 3", "no-break space"],
    "grid: {a: [1, 2}": ["line 2", "not valid YAML"],
    "fixed: {a: " + "[" * 5000: ["20 levels"],
    "fixed: &loop {a: *loop}": ["20 levels"],
    BOMB: ["aliases expand"],
    "#" * 1_000_001: ["at most 1 MB"],
    "grid: {arch: [FA, OC]}\nanalysis: {compare: arhc}": ["Did you mean `arch`?"],
    "grid: {arch: [FA, OC]}\nanalysis: {compare: arch, baseline: fa}": ["Did you mean `FA`?"],
    "analysis: {keep: {x: [6, 1]}}": ["analysis.keep.x", "reversed"],
    "random: {a: {low: 0, high: 1, step: 2}}": ["random.a", "wider than the range"],
    "random: {a: {low: 0, high: 4, step: 0.5, integer: true}}": ["whole `step`"],
    "random: {a: {values: [1, 2], weights: [1]}}": ["one weight"],
    "random: {a: {values: [1], weights: [0]}}": ["every weight is 0"],
    "random: {a: {values: [1], weigths: [1]}}": ["Did you mean `weights`?"],
    "grid: {a: [1], b: [1]}\nwhen:\n  a: {b: 1}\n  b: {a: 1}": ["cycle", "`a`", "`b`", "Remove"],
    "grid: {a: [1]}\nwhen: {a: {a: 1}}": ["cycle: `a` depends on `a`"],
    "grid: {opt: [sgd, adam]}\nwhen: {lr: {opt: sgd}}": ["when.lr", "unknown parameter `lr`"],
    "grid: {opt: [sgd, adam], m: [1]}\nwhen: {m: {opt: SGD}}": ["Did you mean `sgd`?"],
    "grid: {opt: [1, 2]}\nexclude:\n- {opt: 1}\n- {optt: 2}": ["line 5", "Did you mean `opt`?"],
    "random: {a: {low: 0, high: 1}}\nexclude: [{a: 0.5}]": ["never drawn as exactly 0.5"],
    "random: {a: [1, 2]}\nexclude: [{a: [1, 2]}]": ["rules out all or nearly all"],
    "grid: {a: [1, 2]}\nexclude: [{a: {low: 0}}]": ["rules out every trial"],
    "grid: absent.json": ["line 2", "there is no file", "absent.json"],
    "search: gp": ["search", "'random', 'sobol', 'tpe' or 'bayes'"],
    "search: sobol": ["values under `random`, and there are none"],
    "search: tpe\nrandom: {a: [1, 2]}": ["line 2", "needs an objective"],
    "pruning: true": ["pruning", "needs an objective"],
    "objective: {metric: loss}": ["objective", "goal: minimize"],
    TPE + "random: {a: [1, 2]}\nanalysis: {compare: a}": ["random.a", "Move this to `grid`"],
    TPE + "random: {a: [1, 2]}\ngrid: {b: [1, 2]}\nwhen: {b: {a: 1}}": ["its own search"],
    "command: [python, t.py]": ["a `study` or a `command`. Keep one."],
    "command: []": ["needs a program"],
    "command: python 't.py": ["quote"],
    "command: [python, --seed={seed}]": ["line 2", "braces in quotes"],
}


@pytest.mark.parametrize("text", BAD_FILES, ids=lambda text: text[:40])
def test_a_bad_file_is_refused_with_its_cause_and_leaves_no_store(lab, text):
    lab.sweep(text)
    message = lab.refusal("run", "s.yaml")
    assert all(part in message for part in BAD_FILES[text]), message
    assert message.count("\n") == 1
    assert not lab.home.exists()


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16", "cp1252"])
def test_a_file_saved_on_windows_gives_the_same_plan(lab, encoding):
    lab.sweep("grid:\n  word: [été, où]\n")
    plan = lab.json("plan", "s.yaml")
    file = lab.folder / "s.yaml"
    file.write_bytes(file.read_text().replace("\n", "\r\n").encode(encoding))
    assert lab.json("plan", "s.yaml") == plan
    assert plan[0]["params"] == {"word": "été"}


@pytest.mark.parametrize("written", ["prog 3 {name=value} 'a b'", "[prog, 3, {name=value}, a b]"])
def test_a_command_is_a_line_or_a_list(written):
    file = Source(f"command: {written}", "s.yaml", Path()).parse(SweepFile)
    assert file.command == ["prog", "3", "{name=value}", "a b"]


def test_set_overrides_any_key(lab):
    lab.sweep("fixed: {model.depth: 1, optimiser: {lr: 1, kind: adam}}")
    sets = ["samples=2", "fixed.model.depth=3", "fixed.optimiser.lr=1e-3", "grid.flag=[no, inf]"]
    plan = lab.json("plan", "s.yaml", *(f"--set={each}" for each in sets))
    fixed = {"model.depth": 3, "optimiser": {"lr": 0.001, "kind": "adam"}}
    assert [t["params"] for t in plan] == [fixed | {"flag": "no"}, fixed | {"flag": "inf"}] * 2


@pytest.mark.parametrize("outcomes", ["val.loss", "[val.loss]", "{val.loss: }"])
def test_an_outcome_takes_a_setting_however_it_was_written(outcomes):
    source = Source(f"command: prog\nanalysis:\n  outcomes: {outcomes}", "s.yaml", Path())
    source.override({"analysis.outcomes.val.loss.controls": ["steps"]})
    assert source.data["analysis"]["outcomes"] == {"val.loss": {"controls": ["steps"]}}


def test_an_override_does_not_reach_an_alias_of_its_block(lab):
    lab.sweep("fixed: {speaker: &net {depth: 1}, listener: *net}")
    (trial,) = lab.json("plan", "s.yaml", "--set", "fixed.speaker.depth=2")
    assert trial["params"] == {"speaker": {"depth": 2}, "listener": {"depth": 1}}


@pytest.mark.parametrize(
    ("assignment", "cause"),
    [
        ("samples", "write path=value"),
        ("sample=3", "with --set: sample: unknown key `sample`. Did you mean `samples`?"),
        ("study.x=1", "`study` has no keys"),
        ("steps=1", "Did you mean `fixed.steps`?"),
        ("lr=1", "Did you mean `random.lr`? For one value, give it a list of one."),
        ("fixed.lr=0.1", "--set 'random.lr=[0.1]'"),
        ("study=study.py", "as in study.py:train"),
    ],
)
def test_a_bad_override_is_refused(lab, assignment, cause):
    lab.sweep("fixed: {steps: 3}\nrandom: {lr: [1, 2]}")
    assert cause in lab.refusal("plan", "s.yaml", "--set", assignment)


def test_a_study_in_place_of_its_sweep_file_is_told_what_that_holds(lab):
    lab.sweep()
    assert "`study: study.py:train`" in lab.refusal("plan", "study.py")


def test_a_misspelt_sweep_suggests_the_nearest(lab):
    assert "Did you mean `oc-vs-fa`?" in lab.refusal("plan", "oc-vs-af")


@pytest.mark.parametrize(("name", "trials"), [("oc-vs-fa", 136), ("oc-vs-fa-paired", 136)])
def test_a_shown_sweep_plans_as_the_bundled_one_does(lab, name, trials):
    lab.write("copy.yaml", lab.call("show", name).stdout)
    plan = lab.json("plan", name)
    assert len(plan) == trials
    assert lab.json("plan", "copy.yaml") == plan
