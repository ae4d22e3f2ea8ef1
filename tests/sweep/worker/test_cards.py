"""Which cards a node has, which one a trial gets, and what its libraries are told."""

from contextlib import ExitStack

import pytest

from sweep.worker import cards
from sweep.worker.cards import Gpus
from sweep.worker.claims import claim
from sweep.worker.environment import trial_environment
from sweep.worker.reports import Began
from tests.sweep.bench import Bench

FOUR = ("0", "1", "2", "3")
JAX, TENSORFLOW = "XLA_PYTHON_CLIENT_PREALLOCATE", "TF_FORCE_GPU_ALLOW_GROWTH"


@pytest.fixture
def take(nvidia, tmp_path):
    with ExitStack() as stack:
        yield lambda share, *given: stack.enter_context(claim(Gpus(share, given, FOUR), tmp_path))


@pytest.mark.parametrize(
    ("allowed", "names", "least"),
    [
        (None, ["MIG-0def", "MIG-1def", "GPU-1abc"], 10),
        ("1", ["GPU-1abc"], 16),
        ("GPU-1a,0", ["GPU-1abc", "MIG-0def", "MIG-1def"], 10),
        ("MIG-1def", ["MIG-1def"], 10),
        ("", [], 0),
    ],
)
def test_a_slice_counts_as_a_card(nvidia, monkeypatch, allowed, names, least):
    nvidia.has(0, 0, slices=2)
    if allowed is not None:
        monkeypatch.setenv("CUDA_VISIBLE_DEVICES", allowed)
    assert [card.names[0] for card in cards.visible()] == names
    assert cards.least_gigabytes() == least


def test_no_card_is_shared_while_another_is_idle(take):
    assert "".join(take(0.25, given).cards[0] for given in "000011") == "012310"


def test_a_card_is_free_again_once_its_trial_has_ended(take, tmp_path):
    take(0.25, "0")
    with claim(Gpus(0.25, ("0",), FOUR), tmp_path) as ended:
        assert take(0.25, "0").cards == ("2",)
    assert take(0.25, "0").cards == ended.cards == ("1",)


def test_trials_do_not_spread_to_a_card_that_another_program_or_a_whole_trial_has(take, nvidia):
    nvidia.has(0, 9000, 0, 0)
    assert take(1, "2").cards == ("2",)
    assert [take(0.25, "0").cards[0] for _ in range(4)] == ["0", "3", "0", "3"]


def test_a_trial_waits_for_those_that_had_spread_to_its_cards(lab, nvidia, tmp_path_factory):
    bench = Bench(lab, tmp_path_factory.mktemp("node"), Gpus(2, ("1", "2"), FOUR))
    lab.write("a.sh", "true")
    guests = Gpus(0.25, ("0",), FOUR), bench.worker.scratch / "claims"
    with claim(*guests), claim(*guests):
        bench.begin(("sh", "a.sh"), heartbeat=0.01)
        assert [bench.attempt.next_batch() for _ in range(3)] == [[], [], []]
        with claim(*guests) as later:
            assert (later.cards, later.fits()) == (("3",), True)
    assert isinstance(bench.attempt.next_batch()[0], Began)
    bench.attempt.close()


@pytest.mark.parametrize(
    ("gpu", "users", "expected"),
    [
        (0.5, {}, {JAX: "false", TENSORFLOW: "true"}),
        (0.5, {JAX: "true", TENSORFLOW: "false"}, {JAX: "true", TENSORFLOW: "false"}),
        (0.5, {"XLA_PYTHON_CLIENT_MEM_FRACTION": ".4"}, {TENSORFLOW: "true"}),
        (1, {}, {}),
    ],
)
def test_jax_and_tensorflow_leave_room_on_a_shared_card(gpu, users, expected):
    found = trial_environment(users, 1, gpu)
    assert {name: found[name] for name in found.keys() & {JAX, TENSORFLOW}} == expected
