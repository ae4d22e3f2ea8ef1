"""The README, and the pages that go on from its demo, which is made as short as it can be."""

import shutil

import pandas as pd
import pytest

import sweep
from tests.manual.pages import ROOT, block_with

pytestmark = pytest.mark.slow

RUN = "sweep run demo"


def is_the_example(block):
    assert block.text in (ROOT / "examples/program/fit.yaml").read_text()


@pytest.fixture(scope="module")
def reader(shared_reader, real_corpus):
    def plans(block):
        """The start page runs it."""
        shared_reader.run(f"sweep plan {block.commands[-1][-1]}")

    # The measures cost more than an epoch does, so the test set is small.
    short = ["samples=3", "fixed.max_epochs=1", "fixed.split=[0.4, 0.55, 0.05]", "analysis.keep={}"]
    shared_reader.shrunk["run demo"] = short
    shared_reader.follow("README.md", {"python fit.py": is_the_example, "fit.yaml": plans})
    return shared_reader


def effects_in(folder):
    return pd.read_csv(folder / "effects.csv").set_index("outcome")


def test_the_demo_trains_on_the_real_corpus_and_reports(reader):
    lab, done, runs = reader.lab, reader.results[RUN], sweep.runs("demo")
    assert {*runs["status"], *runs["corpus"]} == {"finished", "protoroles"}
    effect = effects_in(lab.home / "sweeps/demo/report").loc["loss_iid_2"]
    assert (effect["level"], effect["n"]) == ("OC", 6)
    assert "loss_iid_2" in done.stdout
    assert "Warning" not in done.stderr
    tracked = lab.mlflow_runs("demo")
    assert sorted(run.data.metrics["loss_iid"] for run in tracked) == sorted(runs["loss_iid"])
    assert {run.data.tags["sweep.data"][:12] for run in tracked} == {"792f0a229b9f"}


def test_another_filter_drops_the_runs_outside_it(reader):
    runs = sweep.runs("demo")
    dropped = pd.read_csv(reader.lab.folder / "demo-report/excluded.csv")
    outside = runs["trial"][~runs["message_length"].between(2.5, 6)]
    assert set(dropped["trial"][dropped["outcome"].isna()]) == set(outside)


def test_the_demo_and_a_published_table_are_analysed(reader):
    shutil.copy("results/oc-vs-fa-small.csv", "runs.csv")
    reader.lab.write("spec.yaml", block_with("analysis.md", "analysis:").text)
    reader.follow("analysis.md", {"analysis:": lambda _: None})
    finished = pd.read_csv("runs.csv").query("status == 'finished'")
    assert effects_in(reader.lab.folder / "report").loc["loss_iid_2", "n"] == len(finished)


def test_the_measures_are_the_same_when_computed_again(reader):
    assert "No value is new" in reader.run("sweep backfill demo --recompute").stderr


def test_one_s_own_measure_is_backfilled(reader):
    reader.follow("measures.md")
    assert sweep.runs("demo")["gain_over_silence"].notna().all()


def test_a_third_architecture_gets_every_measure_and_a_column(reader):
    def is_the_class(block):
        assert block.text in (ROOT / "examples/architecture/summed.py").read_text()

    short = ["samples=1", "fixed.max_epochs=1", "fixed.split=[0.2, 0.75, 0.05]"]
    reader.shrunk["run examples/architecture"] = short
    reader.follow("game.md", {"class Summed:": is_the_class})
    runs = sweep.runs("summed").set_index("arch")
    assert runs.loc["summed.py:Summed", ["loss_iid", "loss_ood_2", "entropy_1"]].notna().all()
    page = (reader.lab.home / "sweeps/summed/report/report.html").read_text()
    assert "summed.py:Summed against FA" in page
