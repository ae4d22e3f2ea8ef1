"""Spreading a node's trials over its cards, since Ray fills one card before it takes the next.

Each attempt, of any sweep on this Ray, holds the lock of a file that names its cards. So a claim
ends with its worker, however that ends.
"""

import fcntl
import json
from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

from sweep.worker import cards
from sweep.worker.cards import Gpus
from sweep.worker.processes import locked

_EMPTY = 0.05
"""The share of its memory that a card has in use when no program is on it."""


@dataclass(frozen=True)
class Claim:
    cards: tuple[str, ...]
    share: float
    """Of each of them."""
    file: Path

    def fits(self) -> bool:
        """Not yet, if Ray has given it a card to which earlier trials had spread."""
        with locked(self.file.with_name("turn")):
            load = _load(self.file.parent, before=int(self.file.stem))
        return all(load[card] + self.share < 1.0001 for card in self.cards)


@contextmanager
def claim(gpus: Gpus, folder: Path) -> Iterator[Claim]:
    """A fraction goes to the card with the least load, of those that no other program holds."""
    share, chosen = min(gpus.share, 1), gpus.given
    folder.mkdir(exist_ok=True)
    with locked(folder / "turn"):
        load = _load(folder)
        if share < 1 and len(gpus.on_node) > 1 and load[chosen[0]]:
            used = cards.memory_used(gpus.on_node)
            usable = [card for card in gpus.on_node if load[card] or used.get(card, 0) < _EMPTY]
            chosen = (min([*chosen, *usable], key=load.__getitem__),)
        number = 1 + max((int(file.stem) for file in folder.glob("*.json")), default=0)
        (file := folder / f"{number}.json").write_text(json.dumps(dict.fromkeys(chosen, share)))
        held = locked(file)
    with held:
        yield Claim(chosen, share, file)


def _load(folder: Path, before: float = float("inf")) -> Counter[str]:
    load: Counter[str] = Counter()
    for file in folder.glob("*.json"):
        try:
            locked(file, fcntl.LOCK_EX | fcntl.LOCK_NB).close()
        except BlockingIOError:
            load.update(json.loads(file.read_text()) if int(file.stem) < before else {})
        else:
            file.unlink()
    return load
