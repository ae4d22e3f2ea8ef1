"""Whether the Triton kernels are right and faster on this card, asked before a trial trains."""

import copy
import hashlib
import math
import statistics
import time
import warnings
from dataclasses import replace
from pathlib import Path

import torch
from torch import Tensor

from agents.cuda_graph import WARM_UP_STEPS
from agents.data.datapoints import Datapoints
from agents.data.events import FEATURES, ROLES, VALUES
from agents.model.choice import load_architecture
from agents.model.game import Game
from agents.model.messages import gumbel_noise
from agents.params import Params
from agents.step import make_optimiser, make_step, mean_objective

_RELATIONS = 16
_TURNS = 9
_SIZES = (
    "arch",
    "speaker_layers",
    "listener_layers",
    "width",
    "heads",
    "feedforward",
    "batch_size",
    "vocab_size",
    "max_length",
)
# Rounding gives about 1e-6. A gradient may move more, if it tips one of FA's maxima.
_OBJECTIVE_TOLERANCE, _GRADIENT_TOLERANCE = 1e-4, 1e-2


def triton_passes(params: Params, device: str) -> bool:
    """Try the kernels on a model of this size, and warn if plain torch must take their place."""
    if device == "cpu":
        return False
    try:
        flaw = _remembered_flaw(params, device)
    except Exception as error:  # Triton's compiler and the driver raise all kinds.
        flaw = f"fail ({type(error).__name__}: {error})"
    if flaw:
        message = f"The Triton kernels {flaw}, so the game trains in plain torch."
        warnings.warn(message, RuntimeWarning, stacklevel=2)
    return not flaw


def _remembered_flaw(params: Params, device: str) -> str:
    """Found once for each card and size, so that no later timing changes a seed's dropout."""
    from triton import __version__ as triton_version
    from triton.runtime.cache import get_cache_manager

    code = [file.read_bytes() for file in sorted(Path(__file__).parent.rglob("*.py"))]
    card = torch.cuda.is_available() and torch.cuda.get_device_name()
    facts = [code, card, torch.__version__, triton_version, *(getattr(params, n) for n in _SIZES)]
    facts.append(load_architecture(params.arch, params.width).rows_per_entity)
    cache = get_cache_manager(hashlib.sha256(repr(facts).encode()).hexdigest())
    if not (path := cache.get_file("flaw.txt")):
        try:
            flaw = find_flaw(params, device)
        except torch.AcceleratorError as error:  # It ends this trial, whose retry must not meet it.
            if "out of memory" in str(error):
                raise
            flaw = f"fail ({error})"
        path = cache.put(flaw or "", "flaw.txt")
    return (flaw := Path(path).read_text()) and f"{flaw} (to check again, delete {path})"


def find_flaw(params: Params, device: str) -> str | None:
    from agents.kernels.gpu.tiles import WIDTH

    if params.width != WIDTH.value:
        return f"need a width of {WIDTH.value}"
    # Without a threshold the objective has no jump for rounding to cross.
    game = Game(replace(params, loss_threshold=math.inf), _RELATIONS).to(device)
    with torch.no_grad():
        for weight in game.parameters():  # An initial 0 or 1 would hide a mistake.
            weight.add_(0.05 * torch.randn_like(weight))
    batch = _random_batch(params.batch_size).to(device)
    return _difference(game.eval(), batch) or _slowness(game.train(), batch)


def _random_batch(size: int) -> Datapoints:
    features = torch.randint(VALUES, (len(ROLES), FEATURES, size))
    present, hidden = torch.rand(2, len(ROLES), size) < 0.7
    relation = torch.randint(_RELATIONS, (size,))
    return Datapoints(torch.arange(size), relation, features, present, present & hidden)


def _difference(game: Game, batch: Datapoints) -> str | None:
    shape = game.params.max_length, game.params.vocab_size, batch.size
    noise = gumbel_noise(shape, batch.event.device)
    with torch.no_grad():  # A lead for each winner, so that rounding cannot change a message.
        noise += 0.1 * game.speaker(batch, noise).one_hot[:, :-1].transpose(0, 1)
    weights = {name: weight for name, weight in game.named_parameters() if weight.requires_grad}

    def values(triton: bool) -> list[Tensor]:
        objective = mean_objective(game, batch, triton, noise)
        gradients = torch.autograd.grad(objective, list(weights.values()), materialize_grads=True)
        return [objective.detach(), *gradients]

    tolerances = {"the objective": _OBJECTIVE_TOLERANCE}
    tolerances |= {f"the gradient of {name}": _GRADIENT_TOLERANCE for name in weights}
    for name, found, expected in zip(tolerances, values(True), values(False), strict=True):
        error = ((found - expected).norm() / (expected.norm() + 1e-4)).item()
        if not error <= tolerances[name]:  # NaN too
            return f"differ from torch by {error:.2%} in {name}"
    return None


def _slowness(game: Game, batch: Datapoints) -> str | None:
    """Whole steps, as graphs. They take turns, since other trials may share the card."""
    games = {triton: copy.deepcopy(game) for triton in (True, False)}
    steps = {triton: make_step(own, make_optimiser(own), triton) for triton, own in games.items()}
    times: dict[bool, list[float]] = {True: [], False: []}
    for _ in range(WARM_UP_STEPS + 1 + _TURNS):
        for triton, step in steps.items():
            start = time.perf_counter()
            step(batch).item()  # which waits for the card
            times[triton].append(1000 * (time.perf_counter() - start))
    ours, theirs = (statistics.median(times[triton][-_TURNS:]) for triton in (True, False))
    return f"are slower ({ours:.1f} ms a step against {theirs:.1f})" if ours > theirs else None
