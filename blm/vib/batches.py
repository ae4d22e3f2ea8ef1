"""A task's matrices as tensors. Only a batch's vectors are ever gathered from the table."""

from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor
from torch.nn.functional import embedding

from blm import prepared
from blm.params import Params

Rows = NDArray[np.intp]

_CHUNK = 4096


class Batch(NamedTuple):
    context: Tensor  # [batch, sentences, width]
    answers: Tensor  # [batch, answers, width]
    offered: Tensor  # [batch, answers]: False where a matrix has fewer
    correct: Tensor  # [batch]


class Matrices:
    def __init__(self, params: Params, folder: Path, device: str) -> None:
        self.task = task = prepared.read_task(folder, params)
        table = prepared.read_table(folder, params)
        train = self.part(prepared.TRAIN)
        _standardise(
            table, np.append(task.context[train], task.answers[train, task.correct[train]])
        )
        self.width: int = table.shape[1]
        self.sentences: int = task.context.shape[1]
        self._table = torch.from_numpy(table).to(device)
        self._centre = params.centre

    def part(self, which: int) -> Rows:
        return np.flatnonzero(self.task.part == which)

    def batches(self, rows: Rows, size: int) -> Iterator[Batch]:
        """Each is a copy, and goes when the next one comes. Their indices are all sent first."""
        task = self.task
        offered = task.answers[rows] != prepared.ABSENT
        # An absent answer stands in as the first, since row 0 differs from plan to plan.
        answer_rows = np.where(offered, task.answers[rows], task.answers[rows, :1])
        columns = task.context[rows], answer_rows, offered, task.correct[rows]
        return map(self._batch, *(torch.split(self.tensor(column), size) for column in columns))

    def _batch(self, context: Tensor, answers: Tensor, offered: Tensor, correct: Tensor) -> Batch:
        context, answers = embedding(context, self._table), embedding(answers, self._table)
        if self._centre:
            mean = context.mean(1, keepdim=True)
            context -= mean
            answers -= mean
        return Batch(context, answers, offered, correct)

    def tensor(self, array: NDArray[np.generic]) -> Tensor:
        return torch.from_numpy(array).to(self._table.device)


def _standardise(table: NDArray[np.float32], rows: Rows) -> None:
    """In place, by the mean and sd of the distinct `rows`.

    They are summed in their order of appearance, which other tasks in the plan cannot change.
    """
    rows = rows[np.sort(np.unique(rows, return_index=True)[1])]
    chunks = np.array_split(rows, len(rows) // _CHUNK + 1)
    mean = np.sum([table[chunk].sum(0, np.float64) for chunk in chunks], 0) / len(rows)
    variance = np.sum([np.square(table[chunk] - mean).sum(0) for chunk in chunks], 0) / len(rows)
    table -= mean.astype(np.float32)
    table /= np.where(variance > 0, np.sqrt(variance), 1).astype(np.float32)
