"""The sweep file's JSON Schema, and its reference in the manual."""

import json
import re
from pathlib import Path

import pytest
from jsonschema import Draft202012Validator

from analysis.io import yaml12
from sweep.config.schema import SweepFile

ROOT = Path(__file__).parents[3]
SCHEMA = json.loads((ROOT / "sweep/schema.json").read_text())
EDITOR = Draft202012Validator(SCHEMA)
BLOCKS = {"SweepFile": SCHEMA} | SCHEMA["$defs"]
FILES = sorted([*ROOT.glob("*/sweeps/*.yaml"), *ROOT.glob("examples/*/*.yaml")])


def read(text):
    return yaml12.Document(text, "s.yaml").value


def test_the_shipped_schema_is_that_of_the_models(lab):
    assert json.loads(lab.call("schema").stdout) == SCHEMA, "sweep schema > sweep/schema.json"
    Draft202012Validator.check_schema(SCHEMA)


def test_every_key_has_a_description():
    keys = [(name, *key) for name, block in BLOCKS.items() for key in block["properties"].items()]
    assert [(name, key) for name, key, held in keys if not held.get("description")] == []


@pytest.mark.parametrize("file", FILES, ids=lambda file: file.name)
def test_the_bundled_and_example_files_are_accepted(file):
    if "parameters" not in (sweep := read(file.read_text())):  # as a file of W&B has
        EDITOR.validate(sweep)


@pytest.mark.parametrize(
    "text",
    [
        "name: 2024\nfixed:\ngrid:\nrandom:\nwhen:\nexclude:\nresources:\nanalysis:\npruning:",
        "samples: 1e2\ntimeout: 0.5\nresources: {cpu: 0.5, gpu: 0.25}",
        "grid: {a: {low: 1, high: 3, integer: true}, b: {values: [1]}}",
        "random: {a: {values: [1]}, b: {values: [1], weights: [2]}, c: [[1], {d: 2}]}",
        "when: {a: {b: 1, c: [x], d: {low: 0}, e: null, f: true}}\nexclude: {a: x}",
        "objective: {metric: loss, goal: maximize}\npruning: true",
        "analysis: {compare: a, outcomes: loss, by: b, pair_by: seed, keep: null}",
        "analysis: {outcomes: {y: , z: {controls: x}}}",
        "analysis: {keep: {a: x, b: [0, inf], c: {one_of: [1]}}}",
    ],
)
def test_the_short_forms_that_a_plan_takes_are_accepted(text):
    SweepFile.model_validate({"name": "s", "study": "x"} | read(text))
    EDITOR.validate(read(text))


@pytest.mark.parametrize(
    "text",
    [
        "sampels: 3",
        "samples: 0",
        "samples: many",
        "search: bayesian",
        "grid: {a: 3}",
        "random: {a: {low: 1, hihg: 2}}",
        "random: {a: {low: 1, high: 2, log: no}}",
        "random: {a: {values: [1], weigths: [1]}}",
        "when: {a: {b: {lo: 1}}}",
        "resources: {cpus: 1}",
        "resources: {gpu: all}",
        "objective: {metric: loss, goal: lowest}",
        "pruning: {warm_up: 3}",
        "analysis: {comapre: arch}",
        "analysis: {outcomes: {y: {control: [x]}}}",
    ],
)
def test_a_typo_is_rejected(text):
    assert not EDITOR.is_valid(read(text))


def test_the_reference_s_table_has_exactly_the_file_s_keys():
    page = (ROOT / "docs/sweep-file.md").read_text()
    table = re.search(r"(?s)\| Key \| Default.*?\n\n", page)[0]
    cells = re.findall(r"(?m)^\| ([^|]+)", table)
    assert sorted(re.findall(r"`(\w+)`", " ".join(cells))) == sorted(SweepFile.model_fields)


EXPORTED = {"Design", "Searched", "StoppingRule"}


@pytest.mark.parametrize("name", sorted(SCHEMA["$defs"].keys() - EXPORTED))
def test_the_reference_names_every_key_of_a_block(name):
    code = re.findall(r"`([^`\n]+)`", (ROOT / "docs/sweep-file.md").read_text())
    assert BLOCKS[name]["properties"].keys() <= set(re.findall(r"\w+", " ".join(code)))
