import csv
import dataclasses
import math
import random
from collections import Counter

import pytest
import torch

from agents import study
from agents.data.events import Event
from agents.data.prepared import write_events
from agents.data.synthetic import generate_events
from agents.evaluation import evaluate
from agents.measures import measure_usage
from agents.model.architectures import one_hot
from agents.model.game import Game
from agents.model.loss import feature_loss
from agents.model.messages import end_messages
from agents.params import Params
from agents.training import load_splits
from benchmarks.local_trial import LocalTrial

SHORT = Params(corpus="small", batch_size=32, max_epochs=4, validate_every=2, lr=3e-3)


@pytest.fixture(scope="module")
def prepared(tmp_path_factory):
    folder = tmp_path_factory.mktemp("prepared")
    write_events(folder, "small", generate_events()[:60])
    # One entity of four equally likely kinds: 18 · log 4 = 25 nats for one who cannot tell which.
    stream = random.Random(0)
    kinds = [Event(f"={n}", "r", ((stream.randrange(4),) * 18, None, None)) for n in range(320)]
    write_events(folder, "kinds", kinds)
    return folder


@pytest.fixture
def new_trial(prepared, tmp_path_factory):
    return lambda seed=0, kind=LocalTrial: kind(tmp_path_factory.mktemp("trial"), prepared, seed)


def run(params, trial):
    return study.train(params, trial) | study.measure(params, trial)


def best_game(params, trial):
    game = Game(params, load_splits(params, trial).relations)
    game.load_state_dict(torch.load(trial.dir / "weights.pt", weights_only=True))
    return game.eval()


@pytest.mark.parametrize("arch", ["OC", "FA"])
def test_agents_learn_to_communicate(arch, new_trial):
    params = dataclasses.replace(SHORT, arch=arch, corpus="kinds", max_epochs=12, length_cost=0)
    trial = new_trial()
    results = run(params, trial)
    test = load_splits(params, trial).test
    silence = end_messages(one_hot(torch.zeros(8, test.size), 128))
    unaided = feature_loss(best_game(params, trial).listener(test, silence), test).mean().item()
    assert unaided > 0.9 * 18 * math.log(4)
    assert results["loss_iid"] < 0.6 * unaided


def test_a_seed_fixes_the_result_whatever_ran_before(new_trial):
    first = run(SHORT, new_trial(seed=1))
    other = run(SHORT, new_trial(seed=2))
    assert run(SHORT, new_trial(seed=1)) == first
    assert other["loss_iid"] != first["loss_iid"]


class Interrupted(LocalTrial):
    def save(self, state):
        super().save(state)
        raise InterruptedError


@pytest.mark.parametrize("arch", ["OC", "FA"])
def test_resuming_after_every_epoch_gives_the_uninterrupted_result(arch, new_trial):
    params = dataclasses.replace(SHORT, arch=arch)
    whole, broken = new_trial(), new_trial(kind=Interrupted)
    expected = run(params, whole)
    for _ in range(params.max_epochs):
        with pytest.raises(InterruptedError):
            study.train(params, broken)
    assert run(params, broken) == expected
    assert broken.curves == whole.curves
    torch.testing.assert_close(broken.state["weights"], whole.state["weights"], rtol=0, atol=0)


def script_validation(monkeypatch, objectives):
    """Make validation report these objectives. Returns the weights that each validation saw."""
    seen = []

    def scripted(game, data):
        seen.append({name: weight.clone() for name, weight in game.state_dict().items()})
        return evaluate(game, data)._replace(objective=torch.tensor(objectives[len(seen) - 1]))

    monkeypatch.setattr("agents.training.evaluate", scripted)
    return seen


def test_training_stops_when_patience_runs_out_and_keeps_the_best(new_trial, monkeypatch):
    seen = script_validation(monkeypatch, [9.0, 9.5, 7.0, 7.0, math.nan, 1.0])
    params, trial = dataclasses.replace(SHORT, max_epochs=100, patience=2), new_trial()
    assert study.train(params, trial) == {"epochs": 10, "best_epoch": 6, "validation_objective": 7}
    torch.testing.assert_close(best_game(params, trial).state_dict(), seen[2], rtol=0, atol=0)


def test_an_extended_run_forgets_the_validation_that_only_its_last_epoch_had(
    new_trial, monkeypatch
):
    script_validation(monkeypatch, [9.0, 1.0, 8.0])
    trial = new_trial()
    assert study.train(dataclasses.replace(SHORT, max_epochs=3), trial)["best_epoch"] == 3
    assert study.train(SHORT, trial) == {"epochs": 4, "best_epoch": 4, "validation_objective": 8}


def test_a_run_that_stopped_by_itself_is_not_extended(new_trial, monkeypatch):
    script_validation(monkeypatch, [1.0, 2.0])
    params, trial = dataclasses.replace(SHORT, max_epochs=5, patience=1), new_trial()
    stopped = study.train(params, trial)
    assert study.train(dataclasses.replace(params, max_epochs=9), trial) == stopped


def test_the_last_epoch_is_always_validated(new_trial):
    trial = new_trial()
    study.train(dataclasses.replace(SHORT, max_epochs=3), trial)
    assert list(trial.curves["validation_loss"]) == [2, 3]
    assert list(trial.curves["train_objective"]) == [1, 2, 3]


def test_a_run_that_diverges_fails_with_the_fix(new_trial):
    with pytest.raises(FloatingPointError, match="Lower lr"):
        study.train(dataclasses.replace(SHORT, lr=1e30), new_trial())


def test_evaluation_does_not_depend_on_how_datapoints_are_batched(splits):
    game, data = Game(Params(), splits.relations), splits.test.select(torch.arange(531))
    transcript = evaluate(game, data)
    torch.testing.assert_close(transcript.feature_loss, game.eval()(data).feature_loss)


def test_lengths_and_entropies_are_by_number_hidden(batch):
    hidden = torch.tensor([[1, 0, 0], [0, 1, 0], [0, 0, 1], [1, 0, 0], [1, 0, 1]]).T.bool()
    messages = [(1,), (1,), (1, 2), (2, 1), ()]
    assert measure_usage(messages, batch._replace(hidden=hidden)) == {
        "message_length": 1.2,
        "message_length_1": 1.5,
        "message_length_2": 0,
        "message_length_3": None,
        "entropy_1": 1.5,
        "entropy_2": 0,
        "entropy_3": None,
    }


def read_messages(trial):
    with (trial.dir / "test_messages.csv").open(newline="") as file:
        return list(csv.DictReader(file))


def test_the_test_messages_are_kept_with_the_run(new_trial):
    trial = new_trial()
    results = run(SHORT, trial)
    rows = read_messages(trial)
    events = {event.name: event for event in generate_events()[:60]}
    counts = Counter(row["event"] for row in rows)
    assert len(counts) == 18
    for row in rows:
        event = events[row["event"]]
        assert counts[event.name] == 2 ** sum(map(bool, event.entities)) - 1
        assert set() < set(row["hidden"].split()) <= set(row["present"].split())
        assert all(0 < int(symbol) < 128 for symbol in row["message"].split())
    mean_loss = sum(float(row["loss"]) for row in rows) / len(rows)
    assert mean_loss == pytest.approx(results["loss_iid"], abs=1e-3)


def test_an_events_name_is_not_written_as_a_formula(new_trial):
    trial = new_trial()
    run(dataclasses.replace(SHORT, corpus="kinds", max_epochs=1), trial)
    assert {row["event"][:2] for row in read_messages(trial)} == {"'="}
