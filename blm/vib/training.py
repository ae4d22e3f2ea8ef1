"""A trial's training: epochs, the choice of one on validation data, and checkpoints."""

import json
import math
from dataclasses import dataclass, field

import numpy as np
import torch
from torch import Tensor, nn

from blm.params import Params
from blm.prepared import TEST, TRAIN, VALIDATION
from blm.trial_files import EPOCHS, WEIGHTS
from blm.vib.batches import Matrices
from blm.vib.choice import build_model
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

    def consider(self, accuracy: float, loss: float, model: nn.Module) -> None:
        """Accuracy often stays at 100%, so the loss settles ties."""
        if (accuracy, -loss) > (self.best_accuracy, -self.best_loss):
            self.best_epoch, self.best_accuracy, self.best_loss = (
                len(self.test_rates),
                accuracy,
                loss,
            )
            self.best_weights = {n: w.to("cpu", copy=True) for n, w in model.state_dict().items()}


def train_model(params: Params, trial: Trial) -> dict[str, float]:
    matrices = Matrices(params, trial.prepared, trial.device)
    torch.manual_seed(trial.seed)
    model = build_model(params, matrices.width, matrices.sentences).to(trial.device)
    is_dense = all(weight.is_contiguous() for weight in model.parameters())  # as fusing needs
    optimiser = torch.optim.Adam(model.parameters(), params.lr, fused=is_dense)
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
        curves = {"validation_accuracy": accuracy, "train_objective": train_objective}
        trial.log(epoch, curves | ({"validation_kl": sum(validation.kl)} if validation.kl else {}))
        if epoch % params.save_every == 0 or epoch == params.epochs:
            weights, adam = model.state_dict(), optimiser.state_dict()
            trial.save({"weights": weights, "adam": adam, "progress": vars(progress)})

    torch.save(progress.best_weights, trial.dir / WEIGHTS)
    (trial.dir / EPOCHS).write_text(json.dumps(progress.test_rates), encoding="ascii")
    return {"best_epoch": progress.best_epoch, "validation_accuracy": progress.best_accuracy}


def train_epoch(
    model: nn.Module,
    optimiser: torch.optim.Optimizer,
    matrices: Matrices,
    params: Params,
    rng: np.random.Generator,
) -> float:
    """One pass in random order. Returns the mean of the batches' objectives."""
    rows, size, totals = rng.permutation(matrices.part(TRAIN)), params.batch_size, []
    if ":" in params.model and len(rows) > size and len(rows) % size == 1:
        rows = rows[:-1]  # BatchNorm cannot train on a last batch of one.
    noises = matrices.tensor(rng.standard_normal((len(rows), params.z), np.float32))
    torch.manual_seed(rng.integers(2**31))  # for dropout in a user's model
    model.train()
    for batch, noise in zip(matrices.batches(rows, size), torch.split(noises, size), strict=True):
        if type(model) is Vib:
            mean, log_variance = model.encode(batch.context)
            loss = answer_loss(model.decoder(sample(mean, log_variance, noise)), batch, params)
            kl = kl_divergence(mean, log_variance).sum(1).mean()
            total = objective(loss, kl, matrices.width, params.beta)
        else:
            total = answer_loss(model(batch.context), batch, params)
        optimiser.zero_grad()
        torch.autograd.backward(total)
        optimiser.step()
        totals.append(total.detach())
    return torch.stack(totals).mean().item()
