import dataclasses
import doctest
import importlib
import pkgutil

import pytest
import torch

from agents import language, study
from agents.data.out_of_distribution import out_of_distribution
from agents.data.prepared import write_events
from agents.data.synthetic import generate_events
from agents.model.game import Game
from agents.model.messages import unpad
from agents.params import Params
from agents.trained import load_agents
from agents.training import load_splits
from benchmarks.local_trial import LocalTrial
from sweep.study import InputError

PARAMS = Params(corpus="small")


@pytest.fixture
def trial(tmp_path):
    """A trial with untrained weights."""
    write_events(tmp_path, "small", generate_events()[:80])
    trial = LocalTrial(tmp_path, tmp_path)
    game = Game(PARAMS, load_splits(PARAMS, trial).relations)
    torch.save(game.state_dict(), tmp_path / "weights.pt")
    return trial


def test_measures_depend_on_the_weights_alone(trial):
    first = study.measure(PARAMS, trial)
    messages = (trial.dir / "test_messages.csv").read_bytes()
    torch.manual_seed(1)
    assert study.measure(PARAMS, dataclasses.replace(trial, seed=1)) == first
    assert (trial.dir / "test_messages.csv").read_bytes() == messages
    assert first["concatenability_speaker"] < 0 < first["transitivity_listener"]


def test_remembered_messages_and_losses_are_those_of_playing_the_game(trial):
    agents = load_agents(PARAMS, trial)
    test = agents.splits.test
    agents.speak(test.with_hidden(2))
    with torch.no_grad():
        played = agents.game(test)
    assert agents.speak(test) == unpad(played.messages.symbols.T)
    assert len(set(agents.speak(test))) > 3
    results = study.measure(PARAMS, trial)
    for count in (1, 2, 3):
        expected = played.feature_loss[test.hidden.sum(0) == count].mean().item()
        assert results[f"loss_iid_{count}"] == pytest.approx(expected)
        assert results[f"loss_ood_{count}"] != pytest.approx(expected)


def test_each_measure_uses_its_own_part_of_the_data(trial):
    agents, results = load_agents(PARAMS, trial), study.measure(PARAMS, trial)
    splits = agents.splits
    shifted = out_of_distribution(splits.test).with_hidden(2)
    with torch.no_grad():
        assert results["loss_ood_2"] == pytest.approx(agents.game(shifted).feature_loss.mean())
    assert results["entropy_1"] == language.message_entropy(
        agents.speak(splits.validation.with_hidden(1))
    )
    train, test = (
        (agents.speak(d1), d1.hidden.long().argmax(0))
        for d1 in (splits.train.with_hidden(1), splits.test.with_hidden(1))
    )
    assert results["role_prediction_error"] == language.role_prediction_error(*train, *test)
    assert 0 < results["sentences"] <= splits.test.with_hidden(2).size


def test_a_speaker_that_says_nothing_is_measured_without_failing(trial):
    weights = torch.load(trial.dir / "weights.pt")
    weights["speaker.logits.bias"][0] = 100
    torch.save(weights, trial.dir / "weights.pt")
    results = study.measure(PARAMS, trial)
    assert (results["empty_phrases"], results["vocabulary_used"], results["entropy_1"]) == (1, 0, 0)
    assert results["concatenability_listener"] is results["topographic_similarity"] is None


def test_a_users_measure_may_pass_its_parameters_as_a_mapping(trial):
    agents = load_agents({"corpus": "small", "split": [0.6, 0.1, 0.3]}, trial)
    data = agents.splits.test.with_hidden(1)
    assert len(agents.speak(data)) == len(agents.listener_loss(data, [()] * data.size)) == data.size
    with pytest.raises(ValueError, match="from 1 to 127, and no eos"):
        agents.log_probability(data, [(5, 0)] * data.size)
    with pytest.raises(ValueError, match=f"1 messages for {data.size} datapoints"):
        agents.log_probability(data, [(5,)])


def flip_a_byte(path):
    content = bytearray(path.read_bytes())
    content[content.index(torch.load(path)["speaker.symbols"].numpy().tobytes()) + 9] ^= 1
    path.write_bytes(content)


@pytest.mark.parametrize(
    ("harm", "message"),
    [
        (lambda path: path.unlink(), "are missing"),
        (lambda path: path.write_bytes(path.read_bytes()[:9000]), "are damaged"),
        (flip_a_byte, "are damaged"),
        (lambda path: torch.save(Game(Params("FA"), 3).state_dict(), path), "of another model"),
    ],
)
def test_weights_that_cannot_be_used_are_named_with_the_cause(trial, harm, message):
    harm(trial.dir / "weights.pt")
    with pytest.raises(InputError, match=rf"weights\.pt: .*{message}"):
        study.measure(PARAMS, trial)


def test_the_examples_in_the_measures_docstrings_run():
    names = [module.name for module in pkgutil.iter_modules(language.__path__, "agents.language.")]
    failed, tried = zip(*(doctest.testmod(importlib.import_module(n)) for n in names), strict=True)
    assert sum(failed) == 0 < sum(tried)
