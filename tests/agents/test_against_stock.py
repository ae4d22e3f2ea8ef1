"""The product is the same model as the stock-module baseline, which has no key-value cache."""

import copy
import math
from dataclasses import replace

import pytest
import torch
from torch import nn

from agents import kernels
from agents.model.game import Game
from agents.model.messages import gumbel_noise
from agents.params import Params
from agents.trained import TrainedAgents
from benchmarks.baseline import StockGame
from tests.gpu import needs_gpu

RELATIONS = 1639


def stock_weights(game):
    """The game's weights under the baseline's names and in its shapes."""
    state = {}
    for name in ("speaker", "listener"):
        agent = getattr(game, name)
        parts = {"symbols": agent.symbols.T}
        parts |= prefixed("embedder", embedder_weights(agent.embedder))
        parts |= prefixed("encoder", stack_weights(agent.encoder))
        parts |= prefixed("decoder", stack_weights(agent.decoder))
        state |= prefixed(name, parts)
    state["speaker.start"] = game.speaker.start[:, 0]
    state |= prefixed("speaker.logits", linear_weights(game.speaker.logits))
    state |= prefixed("listener.features", linear_weights(game.listener.readout.features))
    return state | prefixed("listener.presence", linear_weights(game.listener.readout.presence))


def prefixed(prefix, weights):
    return {f"{prefix}.{name}": weight.detach() for name, weight in weights.items()}


def linear_weights(linear):
    return {"weight": linear.weight, "bias": linear.bias[:, 0]}


def norm_weights(norm):
    return {"weight": norm.gain, "bias": norm.shift}


def embedder_weights(embedder):
    rows = embedder.rows
    state = {
        "relation.weight": embedder.relation.weight,
        "values.weight": rows.values.flatten(0, -2),
        "place": embedder.place[..., 0].permute(1, 2, 0),
        "unseen": embedder.unseen.flatten(),
        **prefixed("relation_row", linear_weights(embedder.relation_row)),
    }
    if embedder.marker is not None:
        state["marker"] = embedder.marker.flatten()
    if hasattr(rows, "mix"):
        state |= prefixed("mix", linear_weights(rows.mix)) | prefixed(
            "norm", norm_weights(rows.norm)
        )
    return state


def stack_weights(stack):
    state = (
        {} if isinstance(stack.norm, nn.Identity) else prefixed("norm", norm_weights(stack.norm))
    )
    for depth, layer in enumerate(stack.layers):
        *attentions, feed_forward = layer.children()
        w = feed_forward.weights
        parts = {
            **prefixed("linear1", {"weight": w.input, "bias": w.input_bias}),
            **prefixed("linear2", {"weight": w.output.T, "bias": w.output_bias}),
        }
        for name, attention in zip(("self_attn", "multihead_attn"), attentions, strict=False):
            w, key_value = attention.weights, attention.key_value
            parts[f"{name}.in_proj_weight"] = torch.cat([w.input, key_value.weight])
            parts[f"{name}.in_proj_bias"] = torch.cat([w.input_bias, key_value.bias[:, 0]])
            parts |= prefixed(f"{name}.out_proj", {"weight": w.output.T, "bias": w.output_bias})
        for number, sublayer in enumerate(layer.children(), 1):
            parts |= prefixed(f"norm{number}", norm_weights(sublayer.weights))
        state |= prefixed(f"layers.{depth}", parts)
    return state


def twins(arch, **settings):
    """Both models with the same weights, none of them at a special value such as 0 or 1."""
    params = Params(arch, 2, 2, dropout=0, temperature=1.5, loss_threshold=math.inf, **settings)
    game = Game(params, RELATIONS)
    with torch.no_grad():
        for weight in game.parameters():
            weight += 0.05 * torch.randn_like(weight)
        game.speaker.logits.bias[0] += 3.5  # So that messages end at many different places.
    stock = StockGame(params, RELATIONS)
    stock.load_state_dict(stock_weights(game))
    return game, stock


def assert_same_round_and_gradients(game, stock, batch):
    noise = gumbel_noise((8, 128, batch.size), batch.event.device)
    ours, theirs = game(batch, noise), stock(batch, noise.permute(2, 0, 1))
    assert len(ours.messages.length.unique()) >= 4
    assert torch.equal(ours.messages.symbols.T, theirs.symbols)
    torch.testing.assert_close(ours.feature_loss, theirs.feature_loss)
    torch.testing.assert_close(ours.objective, theirs.objective)

    ours.objective.mean().backward()
    theirs.objective.mean().backward()
    gradients = copy.deepcopy(game)
    gradients.load_state_dict({name: weight.grad for name, weight in game.named_parameters()})
    expected = {name: weight.grad for name, weight in stock.named_parameters()}
    assert all(gradient.abs().max() > 1e-4 for gradient in expected.values())
    torch.testing.assert_close(stock_weights(gradients), expected, rtol=1e-4, atol=2e-5)


@pytest.mark.usefixtures("no_plain_fallback")
@pytest.mark.parametrize("arch", ["OC", "FA"])
def test_compiled_kernels_give_the_stock_outputs_and_gradients(arch, batch):
    assert_same_round_and_gradients(*twins(arch), batch)


@pytest.mark.parametrize("arch", ["OC", "FA"])
def test_plain_torch_gives_the_stock_outputs_and_gradients(arch, batch, monkeypatch):
    monkeypatch.setattr(kernels, "_cpu_backend", lambda: kernels.plain)
    assert_same_round_and_gradients(*twins(arch), batch)


@pytest.mark.parametrize(
    ("size", "settings"),
    [
        (31, {}),
        (32, {"heads": 2}),
        (32, {"feedforward": 50}),
        (32, {"width": 20, "heads": 5}),
        (32, {"width": 48, "heads": 12}),
    ],
)
def test_other_sizes_give_the_stock_outputs_and_gradients(size, settings, batch):
    assert_same_round_and_gradients(*twins("OC", **settings), batch.select(torch.arange(size)))


@pytest.mark.parametrize("arch", ["OC", "FA"])
def test_cached_greedy_decoding_equals_a_stock_causal_decoder(arch, batch):
    game, stock = twins(arch)
    with torch.no_grad():
        game.speaker.logits.bias[0] = stock.speaker.logits.bias[0] = -10
        symbols = game.eval()(batch).messages.symbols.T
        assert torch.equal(symbols, stock.eval()(batch).symbols)
    assert len(symbols.unique(dim=0)) > 1


@pytest.mark.parametrize("arch", ["OC", "FA"])
@torch.no_grad()
def test_messages_longer_than_the_limit_are_scored_whole(arch, batch, splits):
    messages = [tuple(torch.randint(1, 128, (n,)).tolist()) for n in (16, 9, 0, 3, 16)]
    data = batch.select(torch.arange(len(messages)))
    game, stock = twins(arch)
    agents = TrainedAgents(game.eval(), splits)
    losses, log_p = agents.listener_loss(data, messages), agents.log_probability(data, messages)
    for n, message in enumerate(messages):
        # A stock speaker whose limit is this message's length, forced to say it by the noise.
        symbols = torch.tensor([*message, 0])
        roomy = StockGame(replace(game.params, max_length=len(symbols), length_cost=0), RELATIONS)
        roomy.load_state_dict(stock.state_dict())
        logits = []
        roomy.speaker.logits.register_forward_hook(lambda _, __, out, seen=logits: seen.append(out))
        played = roomy(data.select(torch.tensor([n])), 1e4 * torch.eye(128)[symbols][None])
        expected = -nn.functional.cross_entropy(torch.cat(logits), symbols, reduction="sum")
        assert losses[n] == pytest.approx(played.objective.item(), rel=1e-5)
        assert log_p[n] == pytest.approx(expected.item(), rel=1e-5)


@needs_gpu
@pytest.mark.parametrize("arch", ["OC", "FA"])
def test_a_gpu_gives_the_stock_outputs_and_gradients(arch, batch):
    game, stock = twins(arch)
    assert_same_round_and_gradients(game.cuda(), stock.cuda(), batch.to("cuda"))


def test_initial_values_have_the_spread_of_the_stock_modules():
    params = Params("OC")
    stock = StockGame(params, RELATIONS)
    transformer = nn.Transformer(32, 8, 1, 1, 200, batch_first=True)
    stock.listener.encoder, stock.listener.decoder = transformer.encoder, transformer.decoder
    ours = stock_weights(Game(params, RELATIONS))
    for name, expected in stock.state_dict().items():
        if (count := expected.numel()) > 1:
            spread, expected_spread = (
                w.square().mean().sqrt().item() for w in (ours[name], expected)
            )
            assert spread == pytest.approx(expected_spread, rel=3 / math.sqrt(count)), name
