"""A trial's training: epochs, validation, early stopping and checkpoints."""

import hashlib
import math
from dataclasses import dataclass, field

import torch
from torch import Tensor

from agents.adam import Adam
from agents.data.datapoints import Splits, make_splits, shuffled_batches
from agents.data.prepared import read_events
from agents.evaluation import evaluate
from agents.kernel_check import triton_passes
from agents.model.game import Game
from agents.params import Params
from agents.step import make_optimiser, make_step
from sweep.study import Trial

WEIGHTS = "weights.pt"


@dataclass
class Progress:
    """How far training has come, and the best that it has been."""

    epoch: int = 0
    best_epoch: int = 0
    best_objective: float = math.inf
    best_weights: dict[str, Tensor] = field(default_factory=dict)
    validations_without_gain: int = 0
    kernels: list[str] = field(default_factory=list)
    """What the epochs ran in, each once: `triton` or `torch` on a GPU, or `cpu`."""

    def record(self, objective: float, game: Game) -> None:
        if objective < self.best_objective:
            self.best_epoch, self.best_objective = self.epoch, objective
            self.best_weights = {n: w.to("cpu", copy=True) for n, w in game.state_dict().items()}
            self.validations_without_gain = 0
        else:
            self.validations_without_gain += 1

    def is_over(self, params: Params) -> bool:
        return self.epoch >= params.max_epochs or self.validations_without_gain >= params.patience


def load_splits(params: Params, trial: Trial) -> Splits:
    events = read_events(trial.prepared, params.corpus)
    return make_splits(events, params.split, params.split_seed, trial.device)


def train_agents(params: Params, trial: Trial) -> dict[str, float | str]:
    splits = load_splits(params, trial)
    _seed(trial.seed, epoch=0)
    game = Game(params, splits.relations).to(trial.device)
    optimiser = make_optimiser(game)
    progress = _restore(trial, game, optimiser)
    triton = not progress.is_over(params) and triton_passes(params, trial.device)
    step = make_step(game, optimiser, triton)
    kernels = "cpu" if trial.device == "cpu" else "triton" if triton else "torch"

    while not progress.is_over(params):
        progress.epoch += 1
        progress.kernels = sorted({*progress.kernels, kernels})
        _seed(trial.seed, progress.epoch)
        game.train()
        objectives = [step(batch) for batch in shuffled_batches(splits.train, params.batch_size)]
        curves = {"train_objective": torch.stack(objectives).mean().item()}
        if progress.epoch % params.validate_every == 0:
            curves |= _validate(game, splits)
            progress.record(curves["validation_objective"], game)
        trial.log(progress.epoch, curves)
        _save(trial, game, optimiser, progress)

    if progress.epoch % params.validate_every:
        # After the last checkpoint, so that it leaves no trace in a run that is extended.
        curves = _validate(game, splits)
        progress.record(curves["validation_objective"], game)
        trial.log(progress.epoch, curves)
    if not progress.best_weights:
        raise FloatingPointError(f"The validation loss was never finite. Lower lr ({params.lr}).")
    torch.save(progress.best_weights, trial.dir / WEIGHTS)
    return {
        "epochs": progress.epoch,
        "best_epoch": progress.best_epoch,
        "validation_objective": progress.best_objective,
        **({"kernels": "+".join(progress.kernels)} if set(progress.kernels) - {"cpu"} else {}),
    }


def _seed(seed: int, epoch: int) -> None:
    """Each epoch has its own random stream, so a checkpoint needs no generator's state."""
    torch.manual_seed(int.from_bytes(hashlib.sha256(f"{seed}:{epoch}".encode()).digest()[:8]))


def _validate(game: Game, splits: Splits) -> dict[str, float]:
    transcript = evaluate(game, splits.validation)
    return {
        "validation_objective": transcript.objective.mean().item(),
        "validation_loss": transcript.feature_loss.mean().item(),
        "message_length": transcript.length.mean().item(),
    }


def _save(trial: Trial, game: Game, optimiser: Adam, progress: Progress) -> None:
    weights = dict(game.state_dict())
    trial.save({"weights": weights, "adam": optimiser.state, "progress": vars(progress)})


def _restore(trial: Trial, game: Game, optimiser: Adam) -> Progress:
    if (state := trial.restore()) is None:
        return Progress()
    game.load_state_dict(state["weights"])
    optimiser.load_state(state["adam"])
    return Progress(**state["progress"])
