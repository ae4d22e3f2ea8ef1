"""The bundled studies on their real data, which only the laptop has. Both run at once."""

import csv
import json
import shutil

import pytest

from agents.study import PROTOROLES
from blm.matrices import distinct_sentences
from blm.matrix_file import read_released
from blm.released import BLM_AGR
from tests.blm.tiny import save_tiny_bert
from tests.cluster.services import BIN
from tests.conftest import lacking

SMALL_AGENTS = "fixed={max_epochs: 1, width: 8, heads: 2, vocab_size: 16, max_length: 3}"
GAME = ("samples=1", SMALL_AGENTS, "analysis.keep={}")
BLM = ("samples=1", "fixed.encoder=encoder", "fixed.epochs=2", "fixed.max_items=10")
SMALL_GRID = "grid={variant: [basic], beta: [1, 256], z: [2, 5]}"
PLACES = ("storage=s3://sweeps/studies", "resources={cpu: 1, gpu: 0}")


@pytest.fixture(scope="module")
def submitted(cluster, laptop):
    for dataset in (PROTOROLES, *BLM_AGR.files):
        if not dataset.path.exists():
            lacking(f"`sweep data fetch {dataset.name}`, or SWEEP_DATA")
        (laptop.data / dataset.filename).parent.mkdir(exist_ok=True)
        shutil.copy(dataset.path, laptop.data / dataset.filename)
    encoder = save_tiny_bert(laptop.folder / "encoder", distinct_sentences(read_released()))
    cluster.start()
    laptop.submit("game", *GAME, *PLACES, sweep="demo")
    laptop.submit("matrices", *BLM, SMALL_GRID, *PLACES, "resources.cpu=2", sweep="blm-grid")
    laptop.finish("game")
    laptop.finish("matrices")
    shutil.rmtree(encoder)


def pulled(laptop, name):
    laptop.sweep("pull", name)
    folder = laptop.folder / f"{name}-report"
    with (folder / "runs.csv").open(encoding="utf-8-sig") as file:
        rows = list(csv.DictReader(file))
    report = (folder / "report.html").read_text()
    shutil.rmtree(folder)
    return rows, report


@pytest.mark.usefixtures("submitted")
def test_the_game_trains_on_the_laptops_corpus(laptop, tracker):
    rows, report = pulled(laptop, "game")
    assert [(row["arch"], row["status"]) for row in rows] == [
        ("FA", "finished"),
        ("OC", "finished"),
    ]
    runs = tracker.finished("game")
    losses = sorted(run.data.metrics["loss_iid"] for run in runs)
    assert losses == sorted(float(row["loss_iid"]) for row in rows)
    assert {run.data.tags["sweep.data"] for run in runs} == {PROTOROLES.sha256}
    assert "Concatenability" in report


@pytest.mark.usefixtures("submitted")
def test_the_blm_grid_trains_on_embeddings_that_each_node_fetches_once(cluster, laptop, tracker):
    rows, report = pulled(laptop, "matrices")
    assert [row["status"] for row in rows] == ["finished"] * 4
    accuracies = sorted(run.data.metrics["accuracy"] for run in tracker.finished("matrices"))
    assert accuracies == sorted(float(row["accuracy"]) for row in rows)
    assert "KL divergence" in report

    prepared = cluster.head.home / "sweep-runs/sweeps/matrices/prepared"
    embeddings = max(prepared.rglob("*"), key=lambda file: file.stat().st_size)
    copies = [len(list(worker.disk.rglob(embeddings.name))) for worker in cluster.workers]
    assert max(copies) == 1


SCRIPT = """
import json, socket, numpy, sweep
data = numpy.arange(1_000_000)
def train(params, trial):
    return {"total": int(data.sum()) * params["n"], "host": socket.gethostname()}
keys = {"study": train, "grid": {"n": [1, 2]}, "storage": "s3://sweeps/script"}
print(json.dumps(sweep.run(keys, address="auto")[["total", "host"]].to_dict("list")))
"""


def test_a_script_on_the_head_sends_its_function_to_the_workers(cluster, services):
    (project := cluster.head.home / "script").mkdir()
    (project / "mine.py").write_text(SCRIPT)
    line = ("env", "--chdir=script", BIN / "python", "mine.py")
    done = cluster.head.run(*line, RAY_AUTH_MODE="token", **services.s3_login)
    runs = json.loads(done.stdout.splitlines()[-1])
    assert runs["total"] == [499_999_500_000, 999_999_000_000]
    assert set(runs["host"]) <= {worker.name for worker in cluster.workers}
