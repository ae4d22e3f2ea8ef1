"""The game under EGG's contract, and the measures on an `Interaction`."""

import itertools
import json
import sys
from types import SimpleNamespace

import numpy as np
import pytest
import torch
from torch.nn.functional import one_hot

from agents import language
from agents.egg import Batches, EggGame, to_interaction
from agents.params import Params
from agents.trained import TrainedAgents

SMALL = Params(corpus="synthetic", split=(0.1, 0.02, 0.88), feedforward=16, max_length=3)
MEANINGS = torch.tensor(list(itertools.product(range(3), repeat=2)))
SYMBOLS = MEANINGS + torch.tensor([1, 4])  # one for each value of each attribute
EOS_THEN_NOISE = torch.cat([SYMBOLS, 0 * SYMBOLS[:, :1], torch.arange(9)[:, None] % 7], dim=1)


def interaction(message, sender_input=MEANINGS, message_length=None):
    return SimpleNamespace(**locals())


@pytest.fixture
def core():
    """EGG is on no registry, so even CI may lack it."""
    return pytest.importorskip("egg.core", reason="needs EGG, from its own repository")


@pytest.fixture
def game(monkeypatch):
    """Its `Interaction` is a plain record, so the contract's shapes are checked without EGG."""
    monkeypatch.setitem(sys.modules, "egg.core", SimpleNamespace(Interaction=SimpleNamespace))
    return EggGame(SMALL)


@pytest.mark.parametrize(
    "given",
    [
        interaction(EOS_THEN_NOISE, message_length=torch.full([9], 3)),
        interaction(EOS_THEN_NOISE.numpy(), MEANINGS.numpy()),
        interaction((3 * one_hot(EOS_THEN_NOISE).float()).requires_grad_().softmax(-1)),
        interaction(SYMBOLS.float(), one_hot(MEANINGS).flatten(1).float()),
        interaction(SYMBOLS - 1, message_length=torch.full([9], 2)),
    ],
    ids=["REINFORCE", "arrays", "Gumbel-softmax", "one-hot inputs", "fixed length with 0"],
)
def test_a_compositional_language_is_recognised_in_any_games_interaction(given):
    assert language.vocabulary_used(given) == 6
    assert language.message_entropy(given) == pytest.approx(np.log2(9))
    assert language.topographic_similarity(given) == pytest.approx(1)
    assert language.positional_disentanglement(given) == pytest.approx(1)
    assert language.bag_of_symbols_disentanglement(given) == pytest.approx(1)


@pytest.mark.parametrize("message", [torch.arange(4), torch.arange(4)[:, None], torch.eye(4)])
def test_a_game_of_one_symbol_has_no_eos(message):
    assert language.vocabulary_used(interaction(message)) == 4


def test_meanings_and_roles_can_be_given_beside_an_interaction():
    given, roles = interaction(EOS_THEN_NOISE, torch.rand(9, 5)), MEANINGS[:, 0]
    assert language.topographic_similarity(given, MEANINGS) == pytest.approx(1)
    expected = language.role_prediction_error(SYMBOLS, roles, SYMBOLS, roles)
    assert language.role_prediction_error(given, roles, given, roles) == expected


@pytest.mark.parametrize(
    ("given", "message"),
    [
        (interaction(None), "no message. Let the game's LoggingStrategy"),
        (interaction(SYMBOLS, None), "no sender_input"),
        (interaction(SYMBOLS / 7), "messages are continuous"),
        (interaction(SYMBOLS, MEANINGS / 7), "second argument"),
        (SYMBOLS, "Pass the meanings too"),
    ],
)
def test_what_cannot_be_measured_is_refused(given, message):
    with pytest.raises((ValueError, TypeError), match=message):
        language.topographic_similarity(given)


def test_egg_is_imported_only_when_needed_and_its_absence_names_its_source(monkeypatch):
    monkeypatch.setitem(sys.modules, "egg", None)
    monkeypatch.setitem(sys.modules, "egg.core", None)
    with pytest.raises(ModuleNotFoundError, match=r"its own repository.* not from PyPI"):
        EggGame(SMALL)


def test_a_round_under_the_contract_is_the_games_own_round(game):
    data = game.splits.test.select(torch.arange(32) * 7)
    (batch,) = Batches(data, 32, shuffled=False)
    loss, logs = game.eval()(*batch)
    assert loss == game.game(data).objective.mean()
    said = TrainedAgents(game.game, game.splits).speak(data)
    assert logs.message.tolist() == [[*m, *[0] * (4 - len(m))] for m in said]
    assert logs.message_length.tolist() == [len(message) + 1 for message in said]
    assert logs.aux_input["event"].equal(data.event)
    for row, hidden in enumerate(data.hidden.T):
        right = logs.receiver_output[row, hidden] == data.features[hidden, :, row]
        assert logs.aux["acc"][row] == pytest.approx(right.float().mean())
        assert (logs.receiver_input[row, 1:].view(3, 18)[hidden] == -1).all()


def test_training_data_are_shuffled_anew_and_validation_data_are_whole(game):
    first, second = (list(game.train_data) for _ in range(2))
    assert len(first) == len(game.train_data)
    assert not first[0].sender_input.equal(second[0].sender_input)
    events = [batch.aux_input["event"] for batch in game.validation_data]
    assert len(events) == len(game.validation_data)
    assert torch.cat(events).equal(game.splits.validation.event)


def test_it_trains_under_eggs_trainer_with_eggs_callbacks(core, tmp_path, capsys):
    core.init(params=["--no_cuda", "--random_seed=1", "--lr=0.003"])
    game = EggGame(SMALL)
    callbacks = [
        core.ConsoleLogger(as_json=True, print_train_loss=True),
        core.TemperatureUpdater(game.sender, decay=0.5),
        core.EarlyStopperAccuracy(threshold=1),
        core.CheckpointSaver(tmp_path),
        core.InteractionSaver(test_epochs=[3], checkpoint_dir=tmp_path),
        core.MessageEntropy(print_train=False),
        core.TopographicSimilarity(),
    ]
    optimiser = core.build_optimizer(game.parameters())
    trainer = core.Trainer(
        game, optimiser, game.train_data, validation_data=game.validation_data, callbacks=callbacks
    )
    trainer.train(n_epochs=3)
    lines = [json.loads(line) for line in capsys.readouterr().out.splitlines()]
    losses = [line["loss"] for line in lines if "loss" in line and line["mode"] == "test"]
    assert losses[2] < losses[1] < losses[0]
    assert game.sender.temperature == 0.125
    assert (tmp_path / "final.tar").exists()

    (file,) = tmp_path.glob("interactions/validation/epoch_3/*")
    saved = torch.load(file, weights_only=False)
    exported = to_interaction(game, game.splits.validation)
    assert isinstance(exported, core.Interaction)
    assert exported.message.equal(saved.message)
    assert exported.message_length.equal(core.find_lengths(exported.message))
    entropy = [line["entropy"] for line in lines if "entropy" in line][-1]
    assert language.message_entropy(exported) == pytest.approx(entropy, abs=1e-4)
