"""The sdist and the wheel, and the product as it runs from the wheel with no checkout in reach."""

import os
import shutil
import site
import subprocess
import sys
import tarfile
import venv
import zipfile
from pathlib import Path

import pandas as pd
import pytest

from tests.conftest import lacking

ROOT = Path(__file__).parents[1]
PACKAGES = ("agents", "analysis", "blm", "sweep")


def output_of(*command, **options):
    done = subprocess.run(command, capture_output=True, text=True, timeout=1200, **options)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


@pytest.fixture(scope="module")
def sources():
    if not (ROOT / ".git").exists():
        lacking("a git checkout")
    listed = output_of("git", "ls-files", "-z", "-co", "--exclude-standard", cwd=ROOT)
    return {name for name in listed.split("\0") if (ROOT / name).is_file()}


@pytest.fixture(scope="module")
def dist(sources, tmp_path_factory):
    """From a copy, since setuptools also takes whatever an earlier build listed in the checkout."""
    copy = tmp_path_factory.mktemp("copy")
    for name in sources:
        (copy / name).parent.mkdir(parents=True, exist_ok=True)
        shutil.copy(ROOT / name, copy / name)
    output_of(sys.executable, "-m", "build", "--no-isolation", cwd=copy)
    return copy / "dist"


@pytest.fixture(scope="module")
def installed(dist, tmp_path_factory):
    """Runs a program of a new environment, which has the wheel and borrows the dependencies."""
    folder = tmp_path_factory.mktemp("installed")
    venv.create(folder / "venv", symlinks=True)
    (wheel,), programs = dist.glob("*.whl"), folder / "venv/bin"
    pip = [sys.executable, "-m", "pip", "--python", programs / "python"]
    output_of(*pip, "install", "--no-index", "--no-deps", "--no-compile", wheel, cwd=folder)
    # Python does not follow the .pth files of a borrowed folder, so the editable install is unseen.
    (packages,) = folder.glob("venv/lib/python*/site-packages")
    (packages / "borrowed.pth").write_text("\n".join(site.getsitepackages()))
    unwanted = ("PYTHONPATH", "SWEEP_", "MLFLOW_TRACKING_URI")
    environment = {name: v for name, v in os.environ.items() if not name.startswith(unwanted)}
    # One worker, or each would compile the kernels.
    environment |= {"SWEEP_DATA": "data", "RAY_OVERRIDE_RESOURCES": '{"CPU": 1, "GPU": 0}'}

    def run(program, *arguments):
        return output_of(programs / program, *arguments, cwd=folder, env=environment)

    run.folder = folder
    return run


def test_the_wheel_holds_every_file_of_the_packages_and_nothing_else(sources, dist):
    (wheel,) = dist.glob("*.whl")
    with zipfile.ZipFile(wheel) as archive:
        held = {name for name in archive.namelist() if ".dist-info/" not in name}
    assert held == {name for name in sources if name.split("/")[0] in PACKAGES}
    assert held >= {f"{package}/py.typed" for package in PACKAGES}


def test_the_sdist_holds_the_checkout_less_its_hidden_files(sources, dist):
    (sdist,) = dist.glob("*.tar.gz")
    with tarfile.open(sdist) as archive:
        held = {name.partition("/")[2] for name in archive.getnames()}
    assert {name for name in sources - held if not name.startswith(".")} == set()


def test_the_installed_copy_does_not_see_the_checkout(installed):
    script = f"""
import importlib.util, sys
print(*(importlib.util.find_spec(name).origin for name in {PACKAGES}), sep="\\n")
assert {str(ROOT)!r} not in sys.path and not [m for m in sys.modules if "editable" in m]"""
    origins = installed("python", "-c", script).splitlines()
    assert [Path(origin).is_relative_to(installed.folder) for origin in origins] == [True] * 4


@pytest.mark.slow
def test_the_installed_copy_runs_the_demo_and_analyses_it(installed):
    tiny = ["samples=1", "fixed.max_epochs=1", "grid.arch=[OC]", "analysis={outcomes: [loss_iid]}"]
    installed("sweep", "run", "demo", *(f"--set={each}" for each in tiny))
    installed("sweep", "analyze", "demo", "--out", "again")
    (run,) = pd.read_csv(installed.folder / "again/runs.csv").itertuples()
    assert (run.status, run.corpus) == ("finished", "synthetic")
    assert "loss_iid" in (installed.folder / "again/report.html").read_text()


def test_the_installed_copy_generates_matrices(installed):
    installed("sweep", "blm", "generate", "--clause", "main", "--out", "matrices.csv")
    assert len(pd.read_csv(installed.folder / "matrices.csv")) > 100
