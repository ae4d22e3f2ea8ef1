"""Which answers a model chooses. The VIB does so from the mean of its latent."""

from dataclasses import dataclass

import numpy as np
import torch
from numpy.typing import NDArray
from torch import nn

from blm.audit.ties import shares
from blm.params import Params
from blm.prepared import Task
from blm.vib.batches import Matrices, Rows
from blm.vib.losses import answer_loss, closeness
from blm.vib.model import Vib, kl_divergence

_BATCH = 128


@dataclass(frozen=True)
class Choices:
    task: Task
    rows: Rows
    shares: NDArray[np.float64]
    """[rows, answers]. Answers that tie share the choice."""

    @property
    def right(self) -> NDArray[np.float64]:
        return self.shares[np.arange(len(self.rows)), self.task.correct[self.rows]]

    def rates(self) -> dict[str, float]:
        """`accuracy`, and `error_LABEL` for each kind of wrong answer. They add up to 1."""
        labels = self.task.labels[self.rows]
        return {"accuracy": float(self.right.mean())} | {
            f"error_{label}": float(self.shares[labels == label].sum() / len(self.rows))
            for label in self.task.error_labels
        }

    def by_clause(self) -> dict[str, float]:
        clauses = self.task.clause[self.rows]
        return {
            f"accuracy_{clause}": float(self.right[clauses == clause].mean())
            for clause in np.unique(clauses[clauses != ""])
        }


@dataclass(frozen=True)
class Evaluation:
    choices: Choices
    loss: float
    kl: list[float]
    """For each latent unit, of which other models have none."""


@torch.no_grad()
def evaluate(
    model: nn.Module, matrices: Matrices, part: int, params: Params, ablated: int | None = None
) -> Evaluation:
    """`ablated` is a latent unit to set to 0, as for the paper's Figure 7."""
    model.eval()
    rows = matrices.part(part)
    scores, kls, loss = [], [], 0.0
    for batch in matrices.batches(rows, _BATCH):
        if type(model) is Vib:
            mean, log_variance = model.encode(batch.context)
            kls.append(kl_divergence(mean, log_variance))
            if ablated is not None:
                mean[:, ablated] = 0
            output = model.decoder(mean)
        else:
            output = model(batch.context)
        loss += answer_loss(output, batch, params).item() * len(output) / len(rows)
        scores.append(closeness(output, batch.answers, params).where(batch.offered, -torch.inf))
    choices = Choices(matrices.task, rows, shares(torch.cat(scores).cpu().numpy()))
    return Evaluation(choices, loss, torch.cat(kls).mean(0).tolist() if kls else [])
