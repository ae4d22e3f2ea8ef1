import doctest
import importlib
import inspect
import pkgutil
import re
import subprocess
import sys
from pathlib import Path

import pytest

import analysis
from analysis.errors import did_you_mean

MODULES = [module.name for module in pkgutil.walk_packages(analysis.__path__, "analysis.")]


def libraries_loaded(*steps):
    """Those outside the standard library that a fresh interpreter has after each line of code."""
    script = ["import sys", "before = set(sys.modules)"]
    for step in steps:
        script += [step, "print(*{name.split('.')[0] for name in set(sys.modules) - before})"]
    lines = subprocess.check_output([sys.executable, "-c", "\n".join(script)], text=True)
    return [set(line.split()) - sys.stdlib_module_names for line in lines.splitlines()]


def test_a_name_loads_only_what_it_needs():
    bare, rows, sweep_file, everything = libraries_loaded(
        "import analysis.errors, analysis.io.atomic, analysis.report",
        "from analysis import decode, read_file, read_rows, read_truth",
        "from analysis import Spec; import analysis.best_step, analysis.io.yaml12",
        "from analysis import *",
    )
    assert bare == rows == {"analysis"}
    assert not sweep_file & {"numpy", "pandas", "statsmodels", "matplotlib"}
    assert not everything & {"sweep", "agents", "torch", "ray", "mlflow"}


def test_the_answer_needs_no_slow_library_and_preload_leaves_none_for_the_report(tmp_path):
    script = f"""
import sys, analysis, pandas
runs = pandas.DataFrame({{"a": [*"xy"] * 8, "lr": range(16), "loss": [3, 1, 4, 5] * 4}})
result = analysis.analyze(runs, {{"compare": "a", "outcomes": ["loss"]}}, {{"parameters": ["lr"]}})
str(analysis.summary(result, verbose=False)), result.effects, analysis.Section
slow = {{"scipy.stats", "statsmodels", "sklearn", "optuna", "matplotlib", "plotly"}}
assert not slow & set(sys.modules), slow & set(sys.modules)
analysis.preload()
before = set(sys.modules)
analysis.write_report(result, {str(tmp_path)!r}, title="t")
assert not slow & (set(sys.modules) - before)
"""
    subprocess.run([sys.executable, "-c", script], check=True)


def test_no_import_can_put_a_module_in_the_place_of_power_or_another_public_name():
    assert not {f"analysis.{name}" for name in analysis.__all__} & set(MODULES)
    for name in MODULES:
        importlib.import_module(name)
    assert inspect.isfunction(analysis.power)


def test_the_docs_name_the_whole_interface(four_runs):
    docs = "".join(path.read_text("utf-8") for path in Path(__file__).parents[2].glob("docs/*.md"))
    attributes = [name for name in dir(analysis.analyze(four_runs)) if not name.startswith("_")]
    names = [*analysis.__all__, *attributes]
    undocumented = {name for name in names if not re.search(rf"`{name}[`(\[]", docs)}
    own = ["comparison", "ranked", "scores", "across", "unpooled"]
    # The first two are for the bundled studies, and the others are for the package itself.
    assert undocumented == {"TextDocument", "first_complaint", *own}


def test_the_examples_in_docstrings_run():
    results = [doctest.testmod(importlib.import_module(name)) for name in MODULES]
    assert sum(result.attempted for result in results) > 0
    assert sum(result.failed for result in results) == 0


@pytest.mark.parametrize(
    ("word", "hint"), [("oc", " Did you mean `OC`?"), ("sede", " Did you mean `seed`?"), ("xy", "")]
)
def test_a_hint_names_only_a_near_option(word, hint):
    assert did_you_mean(word, ["OC", "seed"]) == hint
