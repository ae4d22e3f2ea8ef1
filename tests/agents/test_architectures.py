"""A user's own architecture."""

from pathlib import Path

import pytest
import torch

from agents.model.game import Game
from agents.params import Params
from agents.step import make_optimiser, make_step
from agents.study import CheckedParams
from sweep.config.source import Source
from sweep.driver.plan import check
from sweep.study import InputError

EXAMPLE = Path(__file__).parents[2] / "examples/architecture"
STOCK = """
import torch
from torch import nn

class Rows(nn.Module):
    '''Three rows, each of which sees all the entities.'''
    def __init__(self, width):
        super().__init__()
        self.table = nn.Embedding(4, 2).requires_grad_(False)
        self.mix = nn.Linear(3 * 18 * 2, 3 * 3 * width)
    def forward(self, values):
        return self.mix(self.table(values).flatten(1)).unflatten(1, (3, 3, -1))

class Readout(nn.Module):
    def __init__(self, width):
        super().__init__()
        self.out = nn.Linear(3 * width, 18 * 4 + 1)
    def forward(self, rows):
        logits = self.out(rows.flatten(2))
        return logits[..., 1:].unflatten(2, (18, 4)), logits[..., 0]

class Mine:
    rows_per_entity = 3
    rows = Rows
    def readout(self, width):
        return Readout(width)
"""


@pytest.fixture
def written(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)

    def params(text=STOCK):
        Path("mine.py").write_text(text)
        return CheckedParams("mine.py:Mine", lr=3e-3)

    return params


def test_the_example_s_row_is_the_sum_of_an_entity_s_embeddings(splits):
    rows = Game(Params(f"{EXAMPLE}/summed.py:Summed"), splits.relations).speaker.embedder.rows
    values = torch.randint(4, (5, 3, 18))
    table = rows.embedding.weight.view(18, 4, 32)
    expected = sum(table[feature, value] for feature, value in enumerate(values[2, 1]))
    torch.testing.assert_close(rows(values)[2, 1, 0], expected)


@pytest.mark.slow
@pytest.mark.usefixtures("no_plain_fallback")
def test_stock_modules_learn_on_the_fast_kernels_and_a_frozen_one_stays(written, splits, batch):
    game = Game(written(), splits.relations)
    frozen = game.speaker.embedder.rows.table.weight.clone()
    step = make_step(game, make_optimiser(game))
    objectives = [step(batch).item() for _ in range(30)]
    assert objectives[-1] < 0.7 * objectives[0]
    assert torch.equal(game.speaker.embedder.rows.table.weight, frozen)


def test_rows_that_mix_entities_tell_the_listener_nothing_of_the_hidden(written, splits, batch):
    game = Game(written(), splits.relations)
    other = batch._replace(features=(batch.features + batch.hidden[:, None]) % 4)
    assert torch.equal(game.listener.embedder(batch), game.listener.embedder(other))
    assert not torch.equal(game.speaker.embedder(batch), game.speaker.embedder(other))


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("entity = 3", "entity = 2", r"18\) into \(7, 3, 2, 32\).* gave \(7, 3, 3, 32\)"),
        ("(18, 4))", "(4, 18))", r"readout.*\(\(7, 3, 18, 4\), \(7, 3\)\).* gave \(\(7, 3, 4, 18"),
        (", logits[..., 0]", "", r"readout.* gave \(7, 3, 18, 4\)"),
        ("3 * 18 * 2", "18 * 2", r"rows\(32\).* into \(7, 3, 3, 32\).* gave RuntimeError"),
        ("return Readout(width)", "return len", "is no nn.Module"),
        ("Embedding(4", "Embedding(3", "gave IndexError"),
        ("(3, 3, -1))", "(3, 3, -1)).double()", "gave torch.float64, not float32"),
        ("nn.Linear(3 * width, ", "nn.LazyLinear(", "a lazy layer"),
        ("4 + 1)", "4 + 1).forward", "would not be trained"),
        ("rows_per_entity", "per_entity", "needs `rows_per_entity`"),
        ("class Mine", "class Other", "`mine.py` has no class `Mine`"),
        ("import torch", "import torhc", "`mine.py` does not import: ModuleNotFoundError"),
    ],
)
def test_a_class_that_does_not_fit_is_refused_with_what_was_expected(written, old, new, message):
    with pytest.raises(InputError, match=message):
        written(STOCK.replace(old, new))


def test_planning_refuses_a_class_that_does_not_fit(tmp_path):
    (tmp_path / "mine.py").write_text(STOCK.replace("entity = 3", "entity = 2"))
    source = Source("study: agents\ngrid: {arch: [OC, 'mine.py:Mine']}", "s.yaml", tmp_path)
    with pytest.raises(InputError, match=r"Mine\.rows\(32\) must be a module"):
        check(source)


def test_a_module_may_view_and_change_its_input(written, splits, batch):
    text = STOCK.replace("table(values)", "table(values.zero_())")
    game = Game(written(text.replace("rows.flatten(2)", "rows.view(-1, 3, 96)")), splits.relations)
    before = batch.features.clone()
    game(batch)
    assert torch.equal(batch.features, before)


def test_a_transposed_weight_moves_against_its_gradient(written, splits, batch):
    transposed = "4 + 1); self.out.weight = nn.Parameter(torch.randn(96, 73).T / 10)"
    game = Game(written(STOCK.replace("4 + 1)", transposed)), splits.relations).eval()
    weight, objective = game.listener.readout.out.weight, game(batch).objective.mean()
    before, (gradient,) = weight.clone(), torch.autograd.grad(objective, weight, retain_graph=True)
    make_optimiser(game).descend(objective)
    assert ((weight - before) * gradient <= 0).all()


def test_a_class_that_seeds_torch_on_import_leaves_each_seed_its_own_weights(written, splits):
    params = written(f"{STOCK}\ntorch.manual_seed(0)")
    first, second = (Game(params, splits.relations).listener.readout.out.bias for _ in range(2))
    assert not torch.equal(first, second)
