"""Each parser's real package: a script gets its trial's values, or the sweep stops."""

import json
from pathlib import Path

import pytest
import yaml

import sweep
from sweep.driver.first_file import first_file
from sweep.worker.reports import Success
from tests.sweep.capture.test_libraries import offline  # noqa: F401

SHOW = "print(json.dumps({'got': [on, off, lr]}))"
ARGPARSE = """
import argparse, json
p = argparse.ArgumentParser()
p.add_argument("--lr", type=float, default=1)
{}
a = p.parse_args(); on, off, lr = a.on, a.off, a.lr
"""
# In each, `on` is true by default, and `off` is false.
SCRIPTS = {
    "argparse": ARGPARSE.format(
        'p.add_argument("--on", action=argparse.BooleanOptionalAction, default=True)\n'
        'p.add_argument("--off", action="store_true")'
    )
    + SHOW,
    "argparse, negative and typed": ARGPARSE.format(
        'p.add_argument("--no-on", dest="on", action="store_false")\n'
        'p.add_argument("--off", type=bool, default=False)'
    )
    + SHOW,
    "argparse, by text": ARGPARSE.format(
        'p.add_argument("--on", type=lambda text: text == "true", default=True)\n'
        'p.add_argument("--off", type=int, default=0)'
    )
    + SHOW,
    "argparse, stored false and spelt": ARGPARSE.format(
        'p.add_argument("--on", action="store_false")\n'
        'p.add_argument("--off", default="no", choices=["yes", "no"])'
    )
    + "off = off == 'yes'\n"
    + SHOW,
    "HfArgumentParser": f"""
import dataclasses, json
from transformers.hf_argparser import HfArgumentParser
@dataclasses.dataclass
class A:
    on: bool = True; off: bool = False; lr: float = 1
(a,) = HfArgumentParser(A).parse_args_into_dataclasses(); on, off, lr = a.on, a.off, a.lr
{SHOW}""",
    "jsonargparse": f"""
import json, jsonargparse
def main(on: bool = True, off: bool = False, lr: float = 1): {SHOW}
jsonargparse.auto_cli(main)""",
    "click": f"""
import click, json
@click.command()
@click.option("--on/--without", default=True)
@click.option("--off", type=bool, default=False)
@click.option("--lr", default=1.0)
def main(on, off, lr): {SHOW}
main()""",
    "Typer": f"""
import json, typer
def main(on: bool = True, off: bool = False, lr: float = 1): {SHOW}
typer.run(main)""",
    "absl": f"""
import json
from absl import app, flags
given = flags.DEFINE_bool("on", True, ""), flags.DEFINE_bool("off", False, ""), flags.DEFINE_float("lr", 1, "")
def main(_):
    on, off, lr = (each.value for each in given)
    {SHOW}
app.run(main)""",  # noqa: E501
    "tyro": f"""
import json, tyro
def main(on: bool = True, off: bool = False, lr: float = 1): {SHOW}
tyro.cli(main)""",
}


@pytest.mark.parametrize("parser", SCRIPTS)
def test_true_and_false_are_spelt_as_the_script_s_parser_wants(bench, parser):
    bench.lab.write("a.py", SCRIPTS[parser])
    forms = [((), False, True), ((), True, False), (("--{name=value}",), False, False)]
    for words, on, off in forms[: 1 if parser == "HfArgumentParser" else 3]:
        ending = bench.run(("python", "a.py", *words), {"on": on, "off": off, "lr": 1e-5})
        assert isinstance(ending, Success), bench.output
        assert ending.results["got"] == [on, off, 1e-5]
        assert (bench.ended.mismatch, bench.ended.warnings, bench.ended.reading) == (None, (), None)


@pytest.mark.parametrize(
    "parser", [name for name in SCRIPTS if name != "HfArgumentParser" and "spelt" not in name]
)
def test_init_prints_a_file_that_runs_from_the_script_s_options(lab, parser):
    lab.write("a.py", SCRIPTS[parser] + "\nopen('trained', 'w')")
    text = lab.expect("init", "a.py").stdout
    assert "\n  # lr: 1" in text
    assert not (lab.folder / "trained").exists()
    lab.write(
        "s.yaml",
        text.replace("  # ", "  ", text.count("\n  # ")).replace("fixed:  unc", "fixed:  # "),
    )
    assert json.loads(lab.expect("debug", "s.yaml").stdout)["got"] == [True, False, 1]


def test_init_finds_a_seed_a_configuration_file_and_hydra_s_keys(lab):
    lab.write("conf/base.yaml", "seed: 1\noptim: {lr: 1e-3, name: 'no'}")
    start = "import argparse\np = argparse.ArgumentParser()\np.add_argument"
    lab.write(
        "a.py",
        f"{start}('--seed')\np.add_argument('--x', choices='ab', required=True)\np.parse_args()",
    )
    lab.write("b.py", f"{start}('--cfg', default='conf/base.yaml')\np.parse_args()")
    lab.write(
        "c.py", "import hydra\nhydra.main('conf', 'base', None)(lambda c: open('trained', 'w'))()"
    )
    lab.write("d.py", "open('trained', 'w'); open('conf/base.yaml')")
    a, b, c, d = (lab.expect("init", f"{name}.py").stdout for name in "abcd")
    assert "--seed={seed}" in a
    assert '\n  x: "a"  # one of' in a
    assert "a.py" not in b
    assert "--cfg=conf/base.yaml\nconfig: conf/base.yaml" in b
    assert "{name=value}" in c
    for text in (b, c, d):
        assert '\n  seed: "{seed}"\n  # optim.lr: ' in text
    assert not (lab.folder / "trained").exists()
    lab.write("e.py", "import argparse, nowhere")
    assert "No module named 'nowhere'" in lab.refusal("init", "e.py")


def test_init_names_all_that_a_script_needs_and_takes_no_other_file_for_its_configuration(
    tmp_path, monkeypatch
):
    monkeypatch.chdir(tmp_path)
    Path("c.json").write_text('{"cat": 0}')
    options = ["'--conf-thres', default=0.2", "'--classes', default='c.json'", "'data'", "'-e'"]
    options += ["'--augment', action='store_false'"]

    def init():
        added = "".join(f"p.add_argument({each})\n" for each in options)
        Path("a.py").write_text(
            f"import argparse\np = argparse.ArgumentParser()\n{added}"
            "p.add_subparsers(required=True).add_parser('fit'); p.parse_args()"
        )
        return first_file(Path("a.py"), None)

    text = init()
    assert yaml.safe_load(text) == {"command": "python a.py FILL_IN FILL_IN", "fixed": None}
    for part in ("`data`", 'one of ["fit"]', "-e={e}", "# conf-thres: 0.2", "# augment: true"):
        assert part in text
    options.append("'--config', default='c.json'")
    assert "--config=c.json" in (text := init())
    assert "add --conf-thres={conf_thres} to" in text


PARSER = "import argparse\np = argparse.ArgumentParser()\np.add_argument"
CONFIG = "import argparse, wandb\nrun = wandb.init(mode='disabled', config="


@pytest.mark.parametrize(
    ("script", "params", "said"),
    [
        (f"{PARSER}('--a-b'); p.parse_known_args()", {"a_b": 1}, "The script has `--a-b`"),
        (f"{PARSER}('--a-b'); p.parse_args()", {"a_b": 1}, "The script has `--a-b`"),
        (f"{PARSER}('--lr_decay'); p.parse_args()", {"lr": 1}, "The script has `--lr_decay`"),
        (f"{PARSER}('--x'); p.parse_known_args()", {"depth": 1}, "write `--depth={depth}`"),
        (f"{PARSER}('--clip', default=1.0); p.parse_args()", {"clip": None}, "stayed at 1.0"),
        (
            f"{PARSER}('--a', action='store_true', default=True); p.parse_args()",
            {"a": False},
            "at True",
        ),
        (f"{PARSER}('--n', type=list); p.parse_args()", {"n": [1]}, "became ['[', '1', ']']"),
        (f"{PARSER}('--lr', default=2); p.parse_args([])", {"lr": 1}, "stayed at 2"),
        (f"{CONFIG}{{'lr': 1}}); run.config.lr", {"learning_rate": 2}, "reads `lr`"),
        (f"{CONFIG}{{'dropout': 1}}); dict(run.config)", {"drop_out": 2}, "reads `dropout`"),
        (f"{CONFIG}argparse.Namespace(lr=1))", {"lr": 2}, "logged 1 for it to W&B"),
        ("import mlflow\nmlflow.log_param('lr', 0.1)", {"lr": 2}, "logged 0.1 for it to MLflow"),
    ],
    ids=lambda each: str(each)[-45:],
)
def test_a_value_that_does_not_arrive_is_named(bench, script, params, said):
    bench.lab.write("a.py", script)
    bench.run(("python", "a.py"), params)
    assert said in bench.ended.mismatch, bench.output


@pytest.mark.parametrize(
    ("script", "unconfirmed"),
    [
        (f"{PARSER}('--c'); _, r = p.parse_known_args()\n"
         "p.add_argument('--lr'); p.parse_args(r)", None),
        (f"{PARSER}('--lr', type=lambda text: [text]); p.parse_args()", None),
        (f"{PARSER}('--c'); p.add_subparsers().add_parser('go').add_argument('--lr')\n"
         "import sys; p.parse_args(['go', *sys.argv[1:]])", None),
        (f"{CONFIG}{{'lr': 1}}); assert run.config['lr'] == 2", None),
        ("import sys; assert sys.argv[1] == '--lr=2'", {"unconfirmed": ["lr"]}),
    ],
    ids=["two stages", "own type", "subcommand", "wandb.config", "by hand"],
)  # fmt: skip
def test_other_ways_to_take_a_value_stop_nothing(bench, script, unconfirmed):
    bench.lab.write("a.py", script)
    assert isinstance(bench.run(("python", "a.py"), {"lr": 2}), Success), bench.output
    assert (bench.ended.mismatch, bench.ended.reading) == (None, unconfirmed)


@pytest.mark.parametrize(
    ("option", "value", "words", "got"),
    [
        ("default='False'", False, (), "False"),
        ("default='false', choices=['true', 'false']", True, (), "true"),
        ("default=False", False, ("--x={x}",), False),
        ("type=int, nargs='+'", [64, 32], (), [64, 32]),
        ("action='append'", ["a", "b"], ("--x", "{x}"), ["a", "b"]),
        ("type=lambda text: text + '.pt'", "a", (), "a.pt"),
        ("", "a", ("--x=data/{x}.pt",), "data/a.pt"),
    ],
)
def test_a_value_is_spelt_as_its_option_takes_it(bench, option, value, words, got):
    script = (
        f"{PARSER}('--x', {option})\nimport json; print(json.dumps(dict(y=[p.parse_args().x])))"
    )
    bench.lab.write("a.py", script)
    assert bench.run(("python", "a.py", *words), {"x": value}).results == {"y": [got]}
    assert (bench.ended.mismatch, bench.ended.reading) == (None, None)


@pytest.mark.parametrize(
    ("wrapper", "words", "value", "said"),
    [
        ("python a.py --x adamw", (), "adam", "became 'adamw' in a.py"),
        ("python a.py --x 0.5", (), 0.1, "became '0.5'"),
        ('python a.py "$@"', ("--x={x}",), False, "true to Python"),
        ("python a.py", ("{x}",), 5, "stayed at True"),
        ('python a.py "$@" --seed 0', ("--seed={seed}",), 5, "`seed` is 7"),
        ('python a.py --x 1; python a.py "$@"', (), 5, "became '1'"),
        ('python a.py "$@"; python a.py --x 1', (), 5, None),
    ],
)
def test_the_first_script_to_be_given_an_option_must_get_the_trial_s_value(
    bench, wrapper, words, value, said
):
    bench.lab.write(
        "a.py", f"{PARSER}('--x', default=True); p.add_argument('--seed'); p.parse_args()"
    )
    bench.lab.write("run.sh", wrapper)
    bench.run(("sh", "run.sh", *words), {"x": value})
    if said:
        assert said in bench.ended.mismatch
    else:
        assert bench.ended.mismatch is None
        assert bench.ended.warnings == ["a.py ran with '1' for `--x`, and not the trial's `x`."]


@pytest.mark.parametrize(
    ("settings", "is_used"),
    [
        ("json.load(open('c.json')) | vars(p.parse_args())", True),
        ("vars(p.parse_args()) | json.load(open('c.json'))", True),
        ("vars(p.parse_args()) | json.load(open(os.environ['LAB'] + '/c.json'))", False),
        ("{'lr': 0.1}", False),
    ],
)
def test_a_configuration_s_value_is_used_or_the_sweep_stops(bench, settings, is_used):
    bench.lab.write("c.json", '{"lr": 0.1}')
    start = f"{PARSER}('--lr', type=float, default=0.3)\nimport json, os\n"
    bench.lab.write("a.py", f"{start}print('y =', ({settings})['lr'])")
    ending = bench.run(("python", "a.py", "{no_flags}"), {"lr": 2}, config="c.json", names=("y",))
    if is_used:
        assert (ending.results, bench.ended.mismatch) == ({"y": 2}, None)
    else:
        assert "never opened the trial's copy of c.json" in bench.ended.mismatch


def test_the_sweep_stops_with_2_and_keeps_no_such_trial_until_it_is_mended(lab, trials_alone):
    lab.write("a.py", f"{PARSER}('--lr', type=int, default=0); print('y =', p.parse_args().lr)")
    lab.write("run.sh", "python a.py")
    lab.write("s.yaml", "command: sh run.sh\ngrid: {lr: [1, 2]}\nanalysis: {outcomes: y}")
    assert "stayed at 0. If a wrapper starts it" in lab.expect("run", "s.yaml", code=2).stderr
    assert "finished" not in set(sweep.runs("s")["status"])
    lab.write("run.sh", 'python a.py "$@"')
    lab.expect("run", "s.yaml")
    assert sweep.runs("s")["y"].tolist() == [1, 2]


NOISY = """
import random, sys
given = dict(word[2:].partition("=")[::2] for word in sys.argv[1:])
print("y =", {} + random.Random(str(given)).gauss(0, 1e-5))
"""
SEEDED = "random.Random(given['seed']).random()"


@pytest.mark.parametrize(
    ("y", "more", "verdict"),
    [
        (SEEDED, "", "nothing confirmed that the program got `on`"),
        (
            f"{SEEDED} + ('on' in given) + random.Random(str(given)).gauss(0, 0.01)",
            "",
            "higher with on = True",
        ),
        (
            "1 + random.Random(given['lr'] + str('on' in given)).random() / 10",
            "random: {lr: {low: 0, high: 1}}\nconfirm: {samples: 3}",
            "the code seems to ignore its seed",
        ),
    ],
    ids=["arms", "neither", "seeds"],
)
def test_near_copies_get_no_verdict(lab, y, more, verdict):
    lab.write("a.py", NOISY.format(y))
    file = "command: python a.py --seed={seed}\nsamples: 4\ngrid: {on: [false, true]}\n"
    lab.write(
        "s.yaml", file + "objective: {metric: y, goal: maximize}\nanalysis: {compare: on}\n" + more
    )
    done = lab.expect("run", "s.yaml")
    said = " ".join(done.stdout.split())
    assert verdict in said
    assert ("no verdict" in said) == ("95% interval 0" not in said and "95% interval 1" not in said)
    assert "`on` is passed as false by leaving out its flag" in done.stderr


def test_a_parameter_that_arrives_and_is_never_used_gets_no_verdict(lab):
    study = "import random\ndef train(params, trial): return {'y': random.random()}"
    lab.sweep("samples: 3\ngrid: {on: [a, b]}\nanalysis: {compare: on, outcomes: [y]}", study)
    assert "seems not to use `on`" in " ".join(lab.expect("run", "s.yaml").stdout.split())


def test_a_value_that_the_script_replaces_after_parsing_confirms_no_arm(lab, trials_alone):
    script = """
        import argparse, random
        p = argparse.ArgumentParser(); p.add_argument("--method"); p.add_argument("--seed")
        args = p.parse_args()
        vars(args).update({"method": "a"})
        print("acc:", {"a": 5, "b": 7}[args.method] + random.Random(args.seed).random())
    """
    lab.write("a.py", script)
    file = "command: python a.py --seed={seed}\nsamples: 3\ngrid: {method: [a, b]}\n"
    lab.write("s.yaml", file + "analysis: {compare: method, outcomes: [acc]}")
    assert "replaced the value of `--method`" in lab.expect("run", "s.yaml").stderr
    assert "near-copies" in " ".join(lab.call("analyze", "s").stdout.split())
