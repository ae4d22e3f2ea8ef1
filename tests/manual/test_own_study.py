"""The pages on which a reader sweeps a script or a function, in the order that they link."""

import sqlite3
import tomllib
from contextlib import closing

import pandas as pd
import pytest

import sweep
from tests.manual.pages import ROOT, block_with, text_of

pytestmark = pytest.mark.slow


def effect_in(lab, name):
    (effect,) = pd.read_csv(lab.home / "sweeps" / name / "report/effects.csv").itertuples()
    return effect


@pytest.fixture(scope="module")
def reader(shared_reader):
    """Has run `fit`, and `descent` with the section that report.md adds to it."""
    lab = shared_reader.lab
    script = (ROOT / "examples/program/fit.py").read_text()
    lab.write("fit.py", script)

    def is_in_the_script(block):
        assert block.text in script

    def save_with_a_report(block):
        lab.write(block.filename, block.text)
        shared_reader.follow("report.md", {"def report(": append})

    def append(block):
        lab.write("descent.py", (lab.folder / "descent.py").read_text() + block.text)

    shared_reader.on_ray.add("run fit.yaml")
    shared_reader.follow("start.md", {"print(f": is_in_the_script})
    shared_reader.follow(
        "own-study.md",
        {
            "def train(": save_with_a_report,
            "entry-points": lambda block: register(lab, block),
        },
    )
    return shared_reader


def register(lab, block):
    """What pip leaves of a package with these entry points."""
    groups = tomllib.loads(block.text)["project"]["entry-points"]
    lines = []
    for group, entries in groups.items():
        lines += [f"[{group}]", *(f"{name} = {target}" for name, target in entries.items())]
    lab.write("site/mine-1.dist-info/entry_points.txt", "\n".join(lines))
    lab.write("site/mine-1.dist-info/METADATA", "Name: mine\nVersion: 1\n")
    lab.write("site/my_package/__init__.py", "")
    lab.write("site/my_package/sweeps/__init__.py", "")
    lab.write("site/my_package/sweeps/my-sweep.yaml", "study: mine\nsamples: 3\n")
    study = """
        from hashlib import sha256
        from sweep.study import Dataset
        MY_DATA = Dataset("my-data", "my.bin", "http://127.0.0.1:1/", sha256(b"7").hexdigest())
        def train(params, trial): ...
    """
    lab.write("site/my_package/study.py", study)


@pytest.mark.parametrize(
    ("file", "page"),
    [
        ("study/descent.py", "own-study.md"),
        ("study/descent.yaml", "own-study.md"),
        ("program/fit.yaml", "start.md"),
        ("tuning/optimizers.yaml", "tuning.md"),
        ("egg/languages.yaml", "egg.md"),
    ],
)
def test_the_manual_shows_the_examples_as_they_are(file, page):
    assert (ROOT / "examples" / file).read_text() in text_of(page)


def test_the_script_shows_the_bias_of_least_squares(reader):
    effect = effect_in(reader.lab, "fit")
    assert (effect.level, effect.n) == ("absolute", 16)
    # With a fifth of the labels at 0, least squares tends to 0.8 × 3, which is 0.6 off.
    assert effect.ci_low < -0.6 < effect.ci_high < 0


def test_the_script_s_sweep_prints_what_the_page_shows(reader):
    shown = block_with("start.md", "95% interval").text
    assert " ".join(shown.split()) in " ".join(reader.results["sweep run fit.yaml"].stdout.split())


def test_the_study_s_report_has_its_own_section(reader):
    page = (reader.lab.home / "sweeps/descent/report/report.html").read_text()
    assert "Each dot is a run." in page


def test_a_registered_study_brings_its_sweeps_and_data(reader):
    lab = reader.lab
    data = lab.write("data/my.bin", "7")
    installed = {"PYTHONPATH": str(lab.folder / "site"), "SWEEP_DATA": str(data.parent)}
    assert "my-sweep: 3 trials" in lab.run("plan", "my-sweep", **installed).stderr
    assert lab.run("data", "fetch", "my-data", **installed).stdout == f"{data}\n"


def test_the_study_is_backfilled_and_extended(reader):
    reader.follow("commands.md")
    reader.follow("python.md")
    assert sweep.best("train")["params"].tolist() == [{"x": 3}]
    runs = sweep.runs("descent")
    assert runs["status"].tolist() == ["finished"] * 24
    measured = runs[runs["draw"] < 10]
    assert (measured["distance"] * measured["distance"]).equals(measured["loss"])
    effect = effect_in(reader.lab, "descent")
    assert (effect.level, effect.n) == ("momentum", 24)
    assert effect.ci_high < 0


def test_the_search_is_exported_to_optuna(reader):
    reader.shrunk["run tune.yaml"] = ["samples=12"]
    reader.follow("search.md")
    with closing(sqlite3.connect(reader.lab.folder / "search.db")) as storage:
        assert storage.execute("SELECT count(*) FROM trials").fetchone() == (24,)


def test_a_program_gets_its_seed_and_a_folder(reader):
    lab = reader.lab
    program = """
        import json, pathlib, sys
        flags = dict(word[2:].split("=") for word in sys.argv[1:])
        pathlib.Path(flags["out"], "model.txt").write_text(flags["seed"])
        print(json.dumps({"loss": 1}))
    """
    lab.write("train.py", program)

    def run(block):
        reader.run(f"sweep run {lab.write('program.yaml', block.text).name}")

    reader.follow("programs.md", {"command: python train.py": run})
    (kept,) = lab.home.glob("sweeps/program/trials/*/files/model.txt")
    assert [int(kept.read_text())] == sweep.runs("program")["seed"].tolist()


@pytest.mark.filterwarnings("ignore::DeprecationWarning")  # from Ray Serve, which `ray` imports
def test_the_cluster_s_commands(reader):
    def plan_several_gpus(block):
        reader.lab.write("train.py", "")
        reader.lab.write("ranks.yaml", block.text)
        assert len(reader.lab.json("plan", "ranks.yaml")) == 2

    reader.follow("cluster.md", {"torchrun": plan_several_gpus})
