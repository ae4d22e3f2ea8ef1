"""The commands that the manual shows and the tests cannot run: why, and what is checked instead."""

import re
import shlex
import tomllib
from importlib import import_module
from importlib.util import find_spec

import pytest
import typer

import sweep.tracking  # noqa: F401 - turns MLflow's telemetry off before it is imported
from sweep.cli import app
from tests.manual.pages import ROOT

SWEEP = typer.main.get_command(app)


def subcommand(group, words):
    """The command that `words` name, and the words that are left."""
    while words and hasattr(group, "commands") and re.fullmatch(r"[a-z][\w-]*", words[0]):
        assert words[0] in group.commands, f"there is no command `{words[0]}`"
        group, words = group.commands[words[0]], words[1:]
    return group, words


def options_of(command):
    names = {name for each in command.params for name in each.opts + each.secondary_opts}
    return {name for name in names if name.startswith("-")} | {"--help"}


def flags_in(words):
    return {word.partition("=")[0] for word in words if re.match(r"--?[a-z]", word)}


def has_flags(group, words):
    command, rest = subcommand(group, words)
    assert flags_in(rest) <= options_of(command), shlex.join(words)


def parses(words, lab):
    """As a `sweep` command. If it takes a sweep file, that plans too."""
    command, rest = subcommand(SWEEP, words[1:])
    given = command.make_context(command.name, list(rest)).params
    if "sweep" in given:
        assert lab.json("plan", given["sweep"], *(f"--set={o}" for o in given["overrides"] or []))


def plans_under_slurm(words, lab):
    script = words.index("sweep.sbatch")
    assert (ROOT / words[script]).exists()
    parses(["sweep", "run", *words[script + 1 :]], lab)


def is_target(words, _):
    targets = re.findall(r"(?m)^([\w.-]+):", (ROOT / "Makefile").read_text())
    assert {word for word in words[1:] if "=" not in word} <= set(targets)


def is_benchmark(words, _):
    found = find_spec(words[2])
    assert found, words[2]
    if found.submodule_search_locations:
        found = find_spec(f"{words[2]}.__main__")
    source = found.loader.get_source(found.name)
    assert '__name__ == "__main__"' in source
    flags = flags_in(word.strip("[]") for word in words[3:])
    assert flags <= set(re.findall(r'add_argument\(\s*"(.*?)"', source))


def names_tests(words, _):
    assert [w for w in words if w.startswith("tests/") and not (ROOT / w).exists()] == []


def names_extras(words, _):
    offered = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]
    for extras in re.findall(r"(?:\.|sweeplab)\[(.*?)]", " ".join(words)):
        assert set(extras.split(",")) <= set(offered["optional-dependencies"])


def is_click_command(module):
    def check(words, _):
        has_flags(import_module(module).cli, words[1:])
        assert all((ROOT / word).exists() for word in words if word.endswith(".yaml"))

    return check


def opens_in_optuna(words, _):
    import optuna

    assert optuna.get_all_study_names(words[1])


def is_shell(words, _):
    """Splitting it into words was the check."""


UNRUN = [
    (r"make\b", "It installs, or runs these tests.", is_target),
    (r"pytest\b", "It runs these tests.", names_tests),
    (r"(python3? -m )?pip install", "It needs the network.", names_extras),
    (r"python -m benchmarks\.", "It takes minutes, on a quiet machine or a GPU.", is_benchmark),
    (r"sweep \w+ (oc-vs-fa|blm-(grid|rules|paper|vib))", "That sweep takes up to days.", parses),
    (r"sweep ui\b", "It serves until stopped. tests/sweep drives it in a browser.", parses),
    (
        r"sweep --\w+-completion",
        "It is for the user's own shell.",
        lambda w, _: has_flags(SWEEP, w[1:]),
    ),
    (r"sweep .* --address ", "It needs a cluster. tests/cluster has one.", parses),
    (r"sbatch ", "It needs Slurm. tests/cluster has it.", plans_under_slurm),
    (r"ray ", "It needs several machines, or a cloud.", is_click_command("ray.scripts.scripts")),
    (
        r"mlflow server",
        "It needs PostgreSQL. tests/cluster has it.",
        is_click_command("mlflow.cli"),
    ),
    (r"optuna-dashboard ", "It is no dependency of ours.", opens_in_optuna),
    (r"ssh |mkdir -p '?~/.ray", "It needs another machine.", is_shell),
    (r"python3 -m venv |source |export |\w+=\S+$", "It sets up the user's shell.", is_shell),
]


def check_for(words):
    """None for a command that can be run."""
    line = " ".join(words)
    return next((check for pattern, _, check in UNRUN if re.match(pattern, line)), None)


def refuse(what):
    pytest.fail(f"{what} is neither run nor listed with a reason: see tests/manual/reader.py.")
