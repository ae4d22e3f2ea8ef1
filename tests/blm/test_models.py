"""The feed-forward baseline, and the user's own class."""

import shutil
from pathlib import Path

import pytest
import torch
from torch import nn

from benchmarks.local_trial import LocalTrial
from blm import study
from blm.params import Params
from blm.prepared import TRAIN
from blm.vib.batches import Matrices
from blm.vib.model import FeedForward
from sweep.study import InputError
from tests.blm.test_study import results_of, small, trial_for  # noqa: F401
from tests.manual.pages import text_of

EXAMPLE = Path(__file__).parents[2] / "examples/blm-model"
OWN = """\
import torch
class Own({base}):
    def __init__(self, {arguments}):
        super().__init__()
        self.layer = torch.nn.Linear(32, 32)
    def forward(self, context):
        return {output}
"""
RIGHT = {"base": "torch.nn.Module", "arguments": "*sizes", "output": "self.layer(context[:, 0])"}


def test_the_baseline_has_the_papers_layers_without_the_latent():
    sizes = [layer.out_features for layer in FeedForward(768, 7) if isinstance(layer, nn.Linear)]
    assert sizes == [100, 100, 100, 100, 300, 300, 300, 300, 300, 300, 100, 100, 100, 768]


def test_the_baseline_learns_and_has_no_measure_of_a_latent(small, tmp_path):  # noqa: F811
    changes = {"model": "feed-forward", "answers": "balanced", "batch_size": 32}
    params = small.model_copy(update=changes | {"epochs": 15, "max_items": 2})
    results = results_of(params, trial := trial_for(params, tmp_path))
    assert results["accuracy"] > 0.45
    assert not [name for name in results if name.startswith(("kl", "active", "ablation"))]
    assert trial.curves.keys() == {"train_objective", "validation_accuracy"}
    assert {file.name for file in trial.dir.iterdir()} == {"weights.pt", "epochs.json"}


def test_a_class_with_dropout_resumes_and_is_measured_exactly(small, tmp_path, monkeypatch):  # noqa: F811
    monkeypatch.chdir(shutil.copytree(EXAMPLE, tmp_path / "example"))
    params = small.model_copy(update={"model": "shallow.py:Shallow"})
    expected = results_of(params, whole := trial_for(params, tmp_path))
    resumed = LocalTrial(tmp_path, whole.prepared, whole.seed)
    study.train(params.model_copy(update={"epochs": 1}), resumed)
    assert results_of(params, resumed) == expected
    assert resumed.curves == whole.curves
    torch.manual_seed(99)
    assert study.measure(params, whole).items() <= expected.items()


@pytest.mark.parametrize("name", ["shallow.py", "shallow.yaml"])
def test_the_manual_shows_the_example_as_it_is(name):
    assert (EXAMPLE / name).read_text() in text_of("blm.md")


@pytest.mark.parametrize(
    ("change", "problem"),
    [
        ({"output": "self.layer(context)"}, r"shape \[3, 7, 32\].*\[3, 7, 32\] into \[3, 32\]"),
        ({"output": "context, context"}, "returns a tuple"),
        ({"output": "self.layer(context.flatten(1))"}, "fails with RuntimeError: mat1"),
        ({"output": "context[:, 0]"}, "has no weights that training could change"),
        ({"arguments": "width"}, r"fails with TypeError.*built as Own\(32, 7\)"),
        ({"base": "object"}, "must be a subclass of torch.nn.Module"),
    ],
)
def test_a_wrong_class_is_refused_in_preparing(small, tmp_path, monkeypatch, change, problem):  # noqa: F811
    monkeypatch.chdir(tmp_path)
    Path(f"{tmp_path.name}.py").write_text(OWN.format(**RIGHT | change))
    params = small.model_copy(update={"model": f"{tmp_path.name}.py:Own", "max_items": 1})
    with pytest.raises(InputError, match=problem):
        study.prepare([params], tmp_path)


def test_an_unknown_model_is_refused_with_the_choices():
    with pytest.raises(
        ValueError, match=r"no model `ff`\. Write vib, feed-forward, file\.py:Class"
    ):
        Params(model="ff")


@pytest.mark.parametrize(("model", "warnings"), [("vib", 0), ("feed-forward", 1)])
def test_varying_beta_warns_where_it_does_nothing(small, tmp_path, capsys, model, warnings):  # noqa: F811
    study.prepare([small.model_copy(update={"model": model, "beta": b}) for b in (1, 2)], tmp_path)
    assert capsys.readouterr().err.count("a model that ignores them") == warnings


def test_a_model_with_batchnorm_trains_when_one_matrix_is_left_over(small, tmp_path):  # noqa: F811
    norm = OWN.format(**RIGHT).replace("Linear(32, 32)", "BatchNorm1d(32)")
    (tmp_path / "own.py").write_text(norm)
    params = small.model_copy(update={"model": f"{tmp_path}/own.py:Own", "epochs": 1})
    trial = trial_for(params, tmp_path)
    count = len(Matrices(params, trial.prepared, "cpu").part(TRAIN))
    params = params.model_copy(update={"batch_size": count - 1})
    assert study.train(params, trial)["best_epoch"] == 1

    (tmp_path / "own.py").write_text(OWN.format(**RIGHT | {"output": "self.layer(context)"}))
    with pytest.raises(InputError, match="returns the shape"):
        study.train(params, trial)
