"""What the `sweep` command has beside its subcommands."""

import subprocess
import sys
import tomllib
from pathlib import Path

import pytest
from typer.testing import CliRunner

from sweep.cli import app

ROOT = Path(__file__).parents[3]
OFFERS = {
    "an": ["analyze"],
    "blm gen": ["generate"],
    "run --s": ["--set"],
    "run d": ["demo", "deep.yaml", "data/"],
    "plan data/": [],  # which leaves it to the shell
    "export ": ["depth"],
    "status d": ["depth"],
    "analyze de": ["depth", "deep.csv"],
    "data fetch p": ["protoroles"],
}


def test_the_version_is_the_project_s(lab):
    declared = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]["version"]
    assert lab.call("--version").stdout == f"sweeplab {declared}\n"


def test_show_alone_lists_the_bundled_sweeps(lab):
    bundled = sorted(file.stem for file in ROOT.glob("*/sweeps/*.yaml"))
    assert lab.call("show").stdout.split() == bundled


def test_on_a_terminal_show_describes_each_in_a_line(monkeypatch, capsys):
    monkeypatch.setattr(sys.stdout, "isatty", lambda: True)
    app(["show"], standalone_mode=False)
    lines = dict(line.split(maxsplit=1) for line in capsys.readouterr().out.splitlines())
    assert lines["blm-paper"] == "The paper's models, sizes and loss."
    assert len(lines) == len(list(ROOT.glob("*/sweeps/*.yaml")))


@pytest.mark.parametrize("line", OFFERS)
def test_completion_offers_commands_sweeps_and_files(lab, line):
    for name in ("deep.yaml", "deep.csv", "data/x.yaml", "store/sweeps/depth/plan.json"):
        lab.write(name, '{"format": 1}')
    asked = {"COMP_WORDS": f"sweep {line}", "COMP_CWORD": str(len(line.split(" ")))}
    result = CliRunner().invoke(
        app, prog_name="sweep", env=asked | {"_SWEEP_COMPLETE": "complete_bash"}
    )
    assert (result.exit_code, result.stdout.split()) == (0, OFFERS[line])


def test_bash_completes_with_the_printed_script_and_loads_nothing_heavy(lab):
    script = """
        eval "$(sweep --show-completion)"
        COMP_WORDS=(sweep run dem) COMP_CWORD=2
        PYTHONPROFILEIMPORTTIME=1 _sweep_completion sweep
        echo "${COMPREPLY[@]}"
    """
    environment = lab.environment(PATH=f"{Path(sys.executable).parent}:/usr/bin:/bin")
    done = subprocess.run(["bash", "-c", script], env=environment, capture_output=True, text=True)
    assert done.stdout == "demo\n", done.stderr
    loaded = {line.rpartition("|")[2].strip() for line in done.stderr.splitlines()}
    assert "typer" in loaded
    assert not loaded & {"mlflow", "numpy", "ray", "torch"}
