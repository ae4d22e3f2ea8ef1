"""A trial's training: epochs, the choice of one on validation data, and checkpoints."""

import json
import math
from dataclasses import dataclass, field

import numpy as np
import torch
from torch import Tensor

from blm.matrices import CONTEXT_LENGTH
from blm.params import Params
from blm.prepared import TEST, TRAIN, VALIDATION
from blm.trial_files import EPOCHS, WEIGHTS
from blm.vib.batches import Matrices
from blm.vib.evaluation import evaluate
from blm.vib.losses import answer_loss, objective
from blm.vib.model import Vib, kl_divergence, sample
from sweep.study import Trial


@dataclass
class Progress:
    test_rates: list[dict[str, float]] = field(default_factory=list)
    """After each epoch so far, for the paper's Figure 6. They decide nothing."""
    best_epoch: int = 0
    best_accuracy: float = -math.inf
    best_loss: float = math.inf
    best_weights: dict[str, Tensor] = field(default_factory=dict)

    def consider(self, accuracy: float, loss: float, model: Vib) -> None:
        """Accuracy often stays at 100%, so the loss settles ties."""
        if (accuracy, -loss) > (self.best_accuracy, -self.best_loss):
            self.best_epoch, self.best_accuracy, self.best_loss = (
                len(self.test_rates),
                accuracy,
                loss,
            )
            self.best_weights = {n: w.to("cpu", copy=True) for n, w in model.state_dict().items()}


def train_vib(params: Params, trial: Trial) -> dict[str, float]:
    matrices = Matrices(params, trial.prepared, trial.device)
    torch.manual_seed(trial.seed)
    model = Vib(matrices.width, CONTEXT_LENGTH, params.z).to(trial.device)
    optimiser = torch.optim.Adam(model.parameters(), params.lr, fused=True)
    progress = Progress()
    if state := trial.restore():
        model.load_state_dict(state["weights"])
        optimiser.load_state_dict(state["adam"])
        progress = Progress(**state["progress"])

    for epoch in range(len(progress.test_rates) + 1, params.epochs + 1):
        # Each epoch has its own random stream, so a checkpoint needs no generator's state.
        rng = np.random.default_rng([trial.seed, epoch])
        train_objective = train_epoch(model, optimiser, matrices, params, rng)
        validation = evaluate(model, matrices, VALIDATION, params)
        if not math.isfinite(train_objective + validation.loss):
            raise FloatingPointError(f"The loss diverged in epoch {epoch}. Lower lr ({params.lr}).")
        accuracy = validation.choices.rates()["accuracy"]
        progress.test_rates.append(evaluate(model, matrices, TEST, params).choices.rates())
        progress.consider(accuracy, validation.loss, model)
        curves = {"validation_accuracy": accuracy, "validation_kl": sum(validation.kl)}
        trial.log(epoch, curves | {"train_objective": train_objective})
        if epoch % params.save_every == 0 or epoch == params.epochs:
            weights, adam = model.state_dict(), optimiser.state_dict()
            trial.save({"weights": weights, "adam": adam, "progress": vars(progress)})

    torch.save(progress.best_weights, trial.dir / WEIGHTS)
    (trial.dir / EPOCHS).write_text(json.dumps(progress.test_rates), encoding="ascii")
    return {"best_epoch": progress.best_epoch, "validation_accuracy": progress.best_accuracy}


def train_epoch(
    model: Vib,
    optimiser: torch.optim.Optimizer,
    matrices: Matrices,
    params: Params,
    rng: np.random.Generator,
) -> float:
    """One pass in random order. Returns the mean of the batches' objectives."""
    rows, size, totals = rng.permutation(matrices.part(TRAIN)), params.batch_size, []
    noises = matrices.tensor(rng.standard_normal((len(rows), params.z), np.float32))
    for batch, noise in zip(matrices.batches(rows, size), torch.split(noises, size), strict=True):
        mean, log_variance = model.encode(batch.context)
        loss = answer_loss(model.decoder(sample(mean, log_variance, noise)), batch, params)
        kl = kl_divergence(mean, log_variance).sum(1).mean()
        total = objective(loss, kl, matrices.width, params.beta)
        optimiser.zero_grad()
        torch.autograd.backward(total)
        optimiser.step()
        totals.append(total.detach())
    return torch.stack(totals).mean().item()
