from pathlib import Path

import nbformat
import pytest
from nbclient import NotebookClient
from nbformat.v4 import new_code_cell, new_notebook

import sweep

pytestmark = pytest.mark.slow
EXAMPLE = Path(__file__).parents[2] / "examples/notebook/digits.ipynb"


def executed(lab, notebook, **options):
    """The outputs of each cell of code, in a new kernel."""
    place = {"metadata": {"path": str(lab.folder)}}
    NotebookClient(notebook, timeout=600, resources=place, **options).execute()
    return [cell.outputs for cell in notebook.cells if cell.cell_type == "code"]


def texts(outputs):
    return [each.get("text") or each.data["text/plain"] for each in outputs if "ename" not in each]


def test_the_example_answers_and_after_a_restart_trains_nothing(lab):
    _, run, best, answer = executed(lab, nbformat.read(EXAMPLE, 4))
    bars = [text.split(maxsplit=1)[1].strip() for text in texts(run) if "━" in text]
    assert bars == ["12/12 finished", "16/16 finished"]  # the search, and its confirming
    assert [each for each in run if each.output_type == "stream"] == []
    assert "kernel=rbf" in best[0].data["text/html"]
    assert "accuracy" in (page := answer[-1].data["text/html"])
    assert "<svg" in page or "<img" in page
    (kept,) = (lab.home / "sweeps/digits/code").glob("*/function.py")
    assert "def train(params, trial):" in kept.read_text()

    first = sweep.runs("digits")
    executed(lab, nbformat.read(EXAMPLE, 4))
    assert sweep.runs("digits").equals(first)
    assert len(lab.mlflow_runs("digits")) == len(first) == 28


def test_an_interrupt_stops_a_sweep_on_ray_and_the_cell_then_resumes(lab):
    define = """
import os, signal, time, psutil, sweep
kernel = os.getpid()
def train(params, trial):
    if trial.restore():
        return {"resumed": 1}
    trial.save({"step": 1})
    os.killpg(os.getpgid(kernel), signal.SIGINT)  # as Jupyter's button does
    time.sleep(300)
"""
    run = 'sweep.run({"study": train})["resumed"].tolist()'
    cells = [define, run, "psutil.Process().children(recursive=True)", run]
    notebook = new_notebook(cells=[*map(new_code_cell, cells)])
    _, stopped, children, resumed = executed(lab, notebook, allow_errors=True)
    assert stopped[-1].ename == "KeyboardInterrupt"
    assert "execution.py" not in "".join(stopped[-1].traceback)
    assert texts(children) == ["[]"]
    assert texts(resumed)[-1] == "[1]"
