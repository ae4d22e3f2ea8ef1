"""The pages that need no sweep of ours to have run. A new page is followed here by itself."""

import re
import shutil
import subprocess
import sys
from importlib.util import find_spec
from pathlib import Path

import pandas as pd
import pytest
import yaml

from tests.manual.pages import PAGES, ROOT, block_with, blocks
from tests.sweep.results.conftest import store  # noqa: F401

TESTS = "".join(file.read_text() for file in Path(__file__).parent.glob("test_*.py"))
FOLLOWED = re.findall(r'follow\(\s*"(.*?)"', TESTS)
NEEDS_EGG = pytest.mark.skipif(not find_spec("egg"), reason="needs EGG, from its own repository")


@pytest.mark.parametrize("page", [p for p in PAGES if p not in FOLLOWED and blocks(p)])
def test_a_page_that_needs_nothing_but_the_checkout(reader, page):
    reader.follow(page)


def test_sweep_files_plan(reader):
    def plan(block):
        """These are sweeps of the game, which take hours."""
        reader.lab.write("s.yaml", block.text)
        assert len(reader.lab.json("plan", "s.yaml")) == 2 * yaml.safe_load(block.text)["samples"]

    reader.lab.write("train.py", "")
    reader.lab.write(
        "wandb.yaml", "program: train.py\nmethod: grid\nparameters: {n: {values: [1, 2]}}"
    )
    reader.follow("sweep-file.md", {"name: paired": plan, "exclude:": plan})
    assert [trial["params"]["n"] for trial in reader.lab.json("plan", "mine.yaml")] == [1, 2]


@pytest.mark.slow
def test_two_optimizers_are_tuned_and_confirmed(reader):
    reader.shrunk["run examples/tuning"] = ["samples=3", "confirm.samples=3", "fixed.epochs=5"]
    reader.shrunk["run examples/folds"] = ["samples=2", "confirm.samples=2"]
    reader.follow("tuning.md")
    folded = pd.read_csv(reader.lab.home / "sweeps/forests/report/effects.csv")
    assert folded[["n", "pairs"]].to_numpy().tolist() == [[12, 2]]
    report = reader.lab.home / "sweeps/optimizers/report"
    assert pd.read_csv(report / "effects.csv")[["n", "pairs"]].to_numpy().tolist() == [[18, 9]]
    assert pd.read_csv(report / "tables/tuning.csv")["dataset"].nunique() == 3


def test_anyone_s_runs_are_analysed(reader, store):  # noqa: F811
    from sweep.tracking.client import MlflowClient

    for seed, name in enumerate(["pilot", "main", "before", "after"]):
        store(name, seed=seed)
    runs = pd.DataFrame({"arch": ["FA", "OC"] * 4, "seed": [0, 0, 1, 1, 2, 2, 3, 3]})
    runs = runs.assign(lr=runs["seed"] / 10, dropout=runs["seed"] % 2 / 10)
    runs["val/loss"] = [5, 3, 6, 5, 7, 4, 8, 6]
    runs.to_csv("runs.csv", index=False)
    runs.to_excel("runs.xlsx", index=False)
    runs.assign(loss=runs["val/loss"]).to_parquet("old.parquet")
    mlflow = MlflowClient(f"sqlite:///{reader.lab.folder}/mlflow.db")
    experiment = mlflow.create_experiment("my-experiment")
    for row in runs.to_dict("records"):
        run = mlflow.create_run(experiment).info.run_id
        mlflow.log_metric(run, "val/loss", row.pop("val/loss"))
        for name, value in row.items():
            mlflow.log_param(run, name, value)
        mlflow.set_terminated(run)
    reader.lab.write("spec.yaml", block_with("tables.md", "design:").text)

    reader.follow("tables.md", {"design:": lambda _: None})
    for report in ("runs-report", "report", "my-experiment-report"):
        assert pd.read_csv(f"{report}/effects.csv")["estimate"].tolist() == [pytest.approx(-2)]


def test_without_egg_its_sweep_plans_and_its_scripts_name_only_what_exists(reader):
    lab = reader.lab
    shutil.copytree(ROOT / "examples/egg", lab.folder, dirs_exist_ok=True)
    lab.write("egg/zoo/compositional_efficiency/discrete.py", "")
    assert len(lab.json("plan", "languages.yaml")) == 12

    script = "".join(block.text for block in blocks("egg.md") if block.language == "python")
    names = {}
    exec("\n".join(re.findall(r"(?m)^from agents.*", script)), names)
    assert all(hasattr(names["language"], name) for name in re.findall(r"language\.(\w+)", script))
    undefined = [sys.executable, "-m", "ruff", "check", "--select=F821", "-"]
    subprocess.run(undefined, input=script, text=True, check=True)


@NEEDS_EGG
def test_with_egg_its_sweep_and_its_scripts_run(reader, monkeypatch):
    def run(_):
        reader.run("sweep run examples/egg/languages.yaml")

    monkeypatch.setattr(sys, "argv", ["script", "--n_epochs=1"])
    reader.follow("egg.md", {"command: python -m egg": run})
    effects = pd.read_csv(reader.lab.home / "sweeps/languages/report/effects.csv")
    assert effects[["level", "n"]].drop_duplicates().to_numpy().tolist() == [["rotated", 12]]
