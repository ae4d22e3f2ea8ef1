import doctest
import importlib
import pkgutil
import re
import subprocess
import sys
from pathlib import Path

import pytest

import analysis
from analysis.errors import did_you_mean


@pytest.mark.parametrize(
    ("code", "heavy"),
    [
        ("from analysis import read_file, read_rows, read_truth", {"pydantic", "numpy", "rich"}),
        ("from analysis import Spec", {"pandas", "statsmodels", "matplotlib"}),
        ("from analysis import *", {"sweep", "agents", "torch", "ray", "mlflow"}),
    ],
)
def test_a_name_loads_only_what_it_needs(code, heavy):
    command = [sys.executable, "-c", f"{code}; import sys; print(*sys.modules)"]
    loaded = subprocess.run(command, capture_output=True, text=True, check=True).stdout.split()
    assert not heavy & set(loaded)


def test_the_docs_name_the_whole_interface(four_runs):
    docs = "".join(path.read_text("utf-8") for path in Path(__file__).parents[2].glob("docs/*.md"))
    attributes = [name for name in dir(analysis.analyze(four_runs)) if not name.startswith("_")]
    names = [*analysis.__all__, *attributes]
    assert [name for name in names if not re.search(rf"`{name}[`(\[]", docs)] == []


def test_the_examples_in_docstrings_run():
    names = [module.name for module in pkgutil.walk_packages(analysis.__path__, "analysis.")]
    results = [doctest.testmod(importlib.import_module(name)) for name in names]
    assert sum(result.attempted for result in results) > 0
    assert sum(result.failed for result in results) == 0


@pytest.mark.parametrize(
    ("word", "hint"), [("oc", " Did you mean `OC`?"), ("sede", " Did you mean `seed`?"), ("xy", "")]
)
def test_a_hint_names_only_a_near_option(word, hint):
    assert did_you_mean(word, ["OC", "seed"]) == hint
