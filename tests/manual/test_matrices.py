"""The pages on language matrices, with a tiny encoder in place of multilingual BERT."""

import pandas as pd
import pytest
import yaml

from blm.matrix_file import read_matrices
from tests.blm.conftest import french, released, tiny_encoder  # noqa: F401
from tests.manual.pages import text_of

pytestmark = pytest.mark.usefixtures("released")


@pytest.mark.slow
def test_the_demo_runs_to_mlflow_and_a_report(reader, tiny_encoder):  # noqa: F811
    small = ["fixed.data=generated", "fixed.max_items=2", "fixed.epochs=2", "grid.z=[3]"]
    reader.shrunk["run blm-demo"] = [*small, f"fixed.encoder={tiny_encoder}"]
    reader.follow("blm.md")
    lab, done = reader.lab, reader.results["sweep run blm-demo"]
    assert done.stderr.count("Embedding with") == 1
    assert "Warning" not in done.stderr
    report = lab.home / "sweeps/blm-demo/report"
    runs, tracked = pd.read_csv(report / "runs.csv"), lab.mlflow_runs("blm-demo")
    assert runs["status"].tolist() == ["finished"] * 8
    logged = sorted(run.data.metrics["kl_3"] for run in tracked)
    assert logged == pytest.approx(sorted(runs["kl_3"]))
    assert [step for step, _ in lab.curve(tracked[0], "validation_accuracy")] == [1, 2]
    page = (report / "report.html").read_text()
    assert "No context: the answer fewest edits from the others" in page
    figures = " ".join(file.name for file in (report / "figures").glob("*.png"))
    assert all(name in figures for name in ("heat-maps", "clause", "figure-6", "figure-7"))


def test_matrices_are_made_from_the_page_s_lexicon_and_rules(reader):
    def use_lexicon(block):
        reader.lab.write("italian.yaml", block.text)
        reader.run("sweep blm generate --lexicon italian.yaml --out italian.csv")

    def use_rules(block):
        rules = yaml.safe_load(reader.run("sweep blm show agreement").stdout)
        reader.lab.write("rules.yaml", yaml.safe_dump(rules | yaml.safe_load(block.text)))
        reader.run("sweep blm generate --lexicon italian.yaml --rules rules.yaml --out own.csv")

    reader.follow("matrices.md", {"conjunction:": use_lexicon, "presence_rule:": use_rules})
    promise = f"Its first correct answer is *{read_matrices('italian.csv')[0].answer}*"
    assert promise in " ".join(text_of("matrices.md").split())
    # Two cycles for the second noun, two for the subject and two for the first noun
    assert len(read_matrices("own.csv")) == 8
