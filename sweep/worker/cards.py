"""A node's cards as nvidia-smi lists them, and how much of their memory is in use."""

import os
import re
import threading
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Self

from sweep.worker.processes import run

VISIBLE = "CUDA_VISIBLE_DEVICES"
_QUERY = ["--query-gpu=index,uuid,memory.used,memory.total", "--format=csv,noheader,nounits"]
_SECONDS = 20
_WATCH_SECONDS = 2


@dataclass(frozen=True)
class Gpus:
    """What a worker has. Cards are named as in CUDA_VISIBLE_DEVICES."""

    share: float = 0
    given: tuple[str, ...] = ()
    """By Ray. Without it, a trial sees all that the user does."""
    on_node: tuple[str, ...] = ()


@dataclass(frozen=True)
class Card:
    """A whole one, or a MIG slice."""

    names: tuple[str, ...]
    """Its UUID, then the number and UUID of the card that it is, or is part of."""
    gigabytes: float
    used: float = 0
    """The share of its memory. That of a slice is not known."""


def visible() -> list[Card]:
    """Those that CUDA_VISIBLE_DEVICES allows."""
    found, allowed = _listed(), os.environ.get(VISIBLE)
    if allowed is None:
        return found
    return [card for name in allowed.split(",") for card in found if _is_called(card, name)]


def _listed() -> list[Card]:
    """There are none without nvidia-smi."""
    table, tree = (run(["nvidia-smi", *ask], os.environ, _SECONDS)[1] for ask in (_QUERY, ["-L"]))
    found = []
    for number, uuid, part in re.findall(r"(?m)^GPU (\d+):.*UUID: (\S+)\)((?:\n +MIG .*)*)", tree):
        slices = re.findall(r"\.(\d+)gb.*UUID: (\S+)\)", part)
        found += [Card((own, number, uuid), float(size)) for size, own in slices]
        if not slices:
            used, total = _memory(table, uuid)
            found.append(Card((uuid, number), total / 1024, used / (total or 1)))
    return found


def _memory(table: str, uuid: str) -> tuple[int, int]:
    """In MiB. A card that shares the host's memory gives no figures."""
    row = re.search(rf"{re.escape(uuid)}, (\d+), (\d+)", table)
    return (int(row[1]), int(row[2])) if row else (0, 0)


def _is_called(card: Card, name: str) -> bool:
    """CUDA also takes the start of a UUID."""
    return name in card.names or ("-" in name and any(n.startswith(name) for n in card.names))


def least_gigabytes() -> float:
    """Of one of this node's cards, or 0 if that is not known."""
    return min((card.gigabytes for card in visible()), default=0)


def memory_used(names: tuple[str, ...]) -> Mapping[str, float]:
    """The share of each of these cards' memory."""
    return {name: card.used for card in _listed() for name in names if _is_called(card, name)}


class Watch:
    """Keeps the `peak` share of a card's memory, until it is left."""

    def __init__(self, card: str) -> None:
        self.peak, self._card, self._is_over = 0.0, card, threading.Event()

    def __enter__(self) -> Self:
        threading.Thread(target=self._look, daemon=True).start()
        return self

    def __exit__(self, *_: object) -> None:
        self._is_over.set()

    def _look(self) -> None:
        while not self._is_over.wait(_WATCH_SECONDS):
            self.peak = max([self.peak, *memory_used((self._card,)).values()])
