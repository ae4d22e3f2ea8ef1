"""Datapoints whose parts do not belong together (section 4)."""

import random

import torch
from torch import Tensor

from agents.data.datapoints import Datapoints


def out_of_distribution(data: Datapoints) -> Datapoints:
    """The same role-and-mask patterns, with the relations and the entities dealt out afresh.

    Shuffling keeps each marginal exactly. Entities move between roles as well as datapoints.
    The result depends on `data` alone, so all runs with one split are tested on one set.
    """
    stream = random.Random(0)
    slots = data.features.transpose(1, 2).clone()  # [roles, batch, features]
    slots[data.present] = _shuffled(slots[data.present], stream)
    return data._replace(
        relation=_shuffled(data.relation, stream), features=slots.transpose(1, 2).contiguous()
    )


def _shuffled(rows: Tensor, stream: random.Random) -> Tensor:
    # Only `random()` has the same stream in every version of Python and torch.
    order = sorted(range(len(rows)), key=lambda _: stream.random())
    return rows[torch.tensor(order, dtype=torch.long)]
