"""The files of examples/. The manual's test runs the study, as it goes on to backfill it."""

import shutil
from importlib.util import find_spec
from pathlib import Path

import pandas as pd
import pytest

ROOT = Path(__file__).parents[2]


@pytest.mark.parametrize(
    ("file", "page"),
    [
        ("study/descent.py", "own-study.md"),
        ("study/descent.yaml", "own-study.md"),
        ("program/fit.yaml", "own-study.md"),
        ("egg/languages.yaml", "egg.md"),
    ],
)
def test_the_manual_shows_the_examples_as_they_are(file, page):
    assert (ROOT / "examples" / file).read_text() in (ROOT / "docs" / page).read_text()


def effect_in(lab, example):
    lab.run("run", str(ROOT / "examples" / example))
    report = lab.home / "sweeps" / Path(example).stem / "report"
    (effect,) = pd.read_csv(report / "effects.csv").itertuples()
    return effect


def test_the_program_shows_the_bias_of_least_squares(lab):
    effect = effect_in(lab, "program/fit.yaml")
    assert (effect.level, effect.n) == ("absolute", 16)
    # With a fifth of the labels at 0, least squares tends to 0.8 × 3, which is 0.6 off.
    assert effect.ci_low < -0.6 < effect.ci_high < 0


def test_the_egg_sweep_plans_wherever_its_game_is_found(lab):
    shutil.copytree(ROOT / "examples/egg", lab.folder, dirs_exist_ok=True)
    lab.write("egg/zoo/compositional_efficiency/discrete.py", "")
    assert len(lab.json("plan", "languages.yaml")) == 12


@pytest.mark.skipif(not find_spec("egg"), reason="needs EGG, from its own repository")
def test_the_egg_sweep_is_analysed(lab):
    effect = effect_in(lab, "egg/languages.yaml")
    assert (effect.outcome, effect.level, effect.n) == ("test/acc", "rotated", 12)
