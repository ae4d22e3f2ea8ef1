"""The manual's examples, as a new user would type them."""

import re
import shutil
from pathlib import Path

import pandas as pd

import sweep

DOCS = Path(__file__).parents[2] / "docs"


def blocks(page, language):
    return re.findall(rf"(?s)```{language}\n(.*?)```", (DOCS / page).read_text())


def test_the_example_study_runs_and_is_backfilled_and_extended(lab):
    later, script = blocks("commands.md", "python")
    shutil.copytree(DOCS.parent / "examples/study", lab.folder, dirs_exist_ok=True)
    lab.write("later.py", later)
    for command in ("sweep run descent.yaml", *blocks("commands.md", "sh")):
        lab.run(*command.split()[1:])
    (effect,) = pd.read_csv(lab.home / "sweeps/descent/report/effects.csv").itertuples()
    assert (effect.level, effect.n) == ("momentum", 20)
    assert effect.ci_high < 0
    runs = sweep.runs("descent")
    assert (runs["distance"] * runs["distance"]).equals(runs["loss"])

    lab.run(program=["-c", script])
    assert sweep.runs("descent")["status"].tolist() == ["finished"] * 24


def test_the_example_sweep_file_plans(lab):
    lab.write("mine.yaml", blocks("sweep-file.md", "yaml")[0])
    assert len(lab.json("plan", "mine.yaml")) == 40
