"""The model and its losses, against stock modules and sums done by hand."""

import math

import numpy as np
import pytest
import torch
from torch import nn
from torch.distributions import Normal

from blm.params import Params
from blm.prepared import TRAIN, Task
from blm.vib.batches import Batch, Matrices
from blm.vib.evaluation import Choices
from blm.vib.losses import answer_loss, closeness, objective
from blm.vib.measures import load_weights
from blm.vib.model import Vib, kl_divergence, sample
from blm.vib.training import Progress, train_epoch
from sweep.study import InputError
from tests.gpu import HostTraffic


def batch_of(answers, correct, offered=None):
    answers = torch.tensor([answers], dtype=torch.float32)
    offered = torch.tensor([offered or [True] * answers.shape[1]])
    return Batch(torch.empty(0), answers, offered, torch.tensor([correct]))


def test_the_layers_have_the_papers_sizes():
    model = Vib(768, 7, z=5)
    sizes = [
        [layer.out_features for layer in half if isinstance(layer, nn.Linear)]
        for half in (model.encoder, model.decoder)
    ]
    assert sizes == [[100, 100, 100, 100, 300, 300, 300, 10], [300, 300, 300, 100, 100, 100, 768]]


def test_a_dense_layer_over_sentences_is_a_convolution():
    first, convolution = Vib(12, 7, z=2).encoder[0], nn.Conv1d(12, 100, kernel_size=1)
    convolution.load_state_dict({"weight": first.weight[:, :, None], "bias": first.bias})
    context = torch.randn(3, 7, 12)
    torch.testing.assert_close(first(context), convolution(context.mT).mT)


def test_the_kl_and_the_samples_are_those_of_a_normal_distribution():
    mean, sd = torch.tensor([[0.0, 1.5]]), torch.tensor([[1.0, 0.2]])
    expected = torch.distributions.kl_divergence(Normal(mean, sd), Normal(0, 1))
    torch.testing.assert_close(kl_divergence(mean, 2 * sd.log()), expected)
    torch.testing.assert_close(sample(mean, 2 * sd.log(), torch.ones(1, 2)), mean + sd)


def test_max_margin_sums_the_hinges_of_the_wrong_answers_that_are_offered():
    output = torch.tensor([[2.0, 0, 0, 0]])  # so the scores are the answers' first values
    answers = [[first, 9, 9, 9] for first in (0.5, 1, -3, 2, 7)]
    batch = batch_of(answers, correct=1, offered=[True, True, True, True, False])
    assert answer_loss(output, batch, Params()).item() == pytest.approx(0.5 + 0 + 2)


def test_bce_is_the_mean_over_the_width_against_the_squashed_correct_answer():
    params, odds = Params(loss="bce", gain=2), math.log(3)
    batch = batch_of([[-odds / 2, 5], [odds / 2, 0]], correct=1)  # its targets are 3/4 and 1/2
    output = torch.tensor([[odds, 0.0]])
    first = -(0.75 * math.log(0.75) + 0.25 * math.log(0.25))
    assert answer_loss(output, batch, params).item() == pytest.approx((first + math.log(2)) / 2)
    scores = closeness(output, batch.answers, params)
    assert scores[0].tolist() == pytest.approx([-0.5, 0], abs=1e-4)


def test_the_kl_is_added_at_beta_over_the_width():
    assert objective(torch.tensor(1.0), torch.tensor(6.0), width=12, beta=4).item() == 3


def test_rates_count_shared_choices_by_label_and_by_clause():
    task = Task(
        context=np.zeros((2, 7), int),
        answers=np.zeros((2, 3), int),
        correct=np.array([0, 2]),
        labels=np.array([["", "verb", "noun"], ["verb", "verb", ""]]),
        clause=np.array(["main", "relative"]),
        part=np.zeros(2, int),
    )
    choices = Choices(task, np.arange(2), np.array([[0.5, 0, 0.5], [0, 1, 0]]))
    assert choices.rates() == {"accuracy": 0.25, "error_noun": 0.25, "error_verb": 0.5}
    assert choices.by_clause() == {"accuracy_main": 0.5, "accuracy_relative": 0}


def test_the_epoch_is_chosen_by_validation_accuracy_then_loss_and_never_by_the_test():
    model, progress = Vib(4, 7, z=1), Progress()
    for epoch, (accuracy, loss) in enumerate([(0.5, 1), (0.9, 3), (0.9, 2), (0.8, 0)], 1):
        nn.init.constant_(model.decoder[0].bias, epoch)
        progress.test_rates.append({"accuracy": epoch / 4})
        progress.consider(accuracy, loss, model)
    assert progress.best_epoch == 3
    assert progress.best_weights["decoder.0.bias"][0] == 3


@pytest.mark.parametrize("loss", ["max-margin", "bce"])
def test_a_step_reads_no_value_and_copies_nothing_from_the_host(loss, monkeypatch):
    sentences, zeros = np.arange(8 * 10).reshape(8, 10), np.zeros(8, int)
    task = Task(sentences[:, :7], sentences[:, 7:], zeros, None, None, part=zeros + TRAIN)
    monkeypatch.setattr("blm.prepared.read_task", lambda *_: task)
    monkeypatch.setattr("blm.prepared.read_table", lambda *_: np.ones((80, 4), np.float32))

    def traffic_of_an_epoch(steps):
        params = Params(loss=loss, batch_size=8 // steps)
        matrices, model = Matrices(params, None, "meta"), Vib(4, 7, params.z).to("meta")
        optimiser = torch.optim.SGD(model.parameters())  # Fused Adam refuses meta tensors.
        with HostTraffic() as traffic:
            train_epoch(model, optimiser, matrices, params, np.random.default_rng(0))
        return [name for name in traffic.operations if name.startswith("aten")]

    assert traffic_of_an_epoch(steps=4) == traffic_of_an_epoch(steps=1) != []


def test_weights_with_one_flipped_bit_are_refused(tmp_path):
    model, path = Vib(width=4, sentences=7, z=2), tmp_path / "weights.pt"
    torch.save(model.state_dict(), path)
    load_weights(model, path)
    content = bytearray(path.read_bytes())
    content[content.index(model.encoder[0].weight.detach().numpy().tobytes())] ^= 1
    path.write_bytes(content)
    with pytest.raises(InputError, match="damaged"):
        load_weights(model, path)
