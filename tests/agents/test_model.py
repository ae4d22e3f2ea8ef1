import math

import pytest
import torch

from agents.model.architectures import one_hot
from agents.model.game import Game
from agents.model.listener import Prediction
from agents.model.loss import feature_loss, length_penalty, presence_loss
from agents.model.messages import Messages, end_messages, gumbel_noise, gumbel_softmax
from agents.params import Params

RELATIONS = 1639


@pytest.fixture(params=["OC", "FA"])
def game(request):
    return Game(Params(request.param), RELATIONS).eval()


def messages_of(symbols):
    return end_messages(one_hot(symbols, 128))


def same(a, b):
    return all(map(torch.equal, a, b))


@pytest.mark.parametrize(("arch", "authors"), [("OC", 169_000), ("FA", 142_000)])
def test_parameter_counts_are_the_authors(arch, authors):
    count = sum(weight.numel() for weight in Game(Params(arch), RELATIONS).parameters())
    assert round(count, -3) == authors


def test_the_listener_sees_nothing_of_a_hidden_entity(game, batch):
    messages = game.speaker(batch)
    expected = game.listener(batch, messages)
    altered = (batch.features + 1) % 4
    hidden = batch.hidden[:, None]
    other_features = batch._replace(features=torch.where(hidden, altered, batch.features))
    absent = batch._replace(present=batch.present & ~batch.hidden, hidden=batch.hidden & False)
    assert same(game.listener(other_features, messages), expected)
    assert same(game.listener(absent, messages), expected)
    assert not same(game.listener(batch._replace(features=altered), messages), expected)


def test_the_listener_hears_nothing_after_eos(game, batch):
    symbols = torch.randint(1, 128, (8, batch.size))
    symbols[3] = 0
    messages = messages_of(symbols)
    expected = game.listener(batch, messages)
    for position, is_heard in ((2, True), (4, False), (8, False)):
        altered = messages.one_hot.clone()
        altered[:, position] = altered[:, position].roll(1, 0)
        heard = game.listener(batch, Messages(altered, messages.visible))
        assert same(heard, expected) != is_heard


def test_a_message_ends_at_its_first_eos_or_after_the_last_symbol():
    messages = messages_of(torch.tensor([[5, 0, 7], [0, 3, 0], [1, 2, 3]]).T)
    assert messages.symbols.T.tolist() == [[5, 0, 0, 0], [0, 0, 0, 0], [1, 2, 3, 0]]
    assert messages.visible.T.int().tolist() == [[1, 1, 0, 0], [1, 0, 0, 0], [1, 1, 1, 1]]
    assert messages.length.tolist() == [1, 0, 3]


def test_samples_are_one_hot_with_the_speakers_probabilities():
    probabilities = torch.tensor([0.7, 0.2, 0.1])
    logits = probabilities.log()[:, None].expand(3, 20_000)
    samples = gumbel_softmax(logits, gumbel_noise((3, 20_000), logits.device), temperature=1.5)
    assert samples.unique().tolist() == [0, 1]
    torch.testing.assert_close(samples.mean(1), probabilities, rtol=0, atol=0.01)


def test_a_listener_that_guesses_loses_log_4_for_each_present_feature(batch):
    guess = Prediction(torch.zeros(4, 3, 18, batch.size), torch.zeros(3, batch.size))
    torch.testing.assert_close(feature_loss(guess, batch), 18 * math.log(4) * batch.present.sum(0))
    assert presence_loss(guess, batch).tolist() == pytest.approx([3 * math.log(2)] * batch.size)


def test_the_penalty_needs_a_low_loss_and_more_than_the_free_symbols():
    params = Params(length_cost=0.5, free_symbols=2, loss_threshold=5)
    length = torch.tensor([3.0, 2.0, 3.0, 8.0], requires_grad=True)
    penalty = length_penalty(length, torch.tensor([4.9, 4.9, 5.0, 0.0]), params)
    assert penalty.tolist() == [1.5, 0, 0, 4]
    penalty.sum().backward()
    assert length.grad.tolist() == [0.5, 0, 0, 0.5]
