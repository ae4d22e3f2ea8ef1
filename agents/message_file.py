"""The file of test messages that a trial keeps, and that the report reads without torch."""

import csv
import itertools
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import NamedTuple, Self

from agents.data.events import ROLES, Entity, Event

MESSAGES = "test_messages.csv"
_FORMULA_STARTS = ("=", "+", "-", "@", "'")


class Utterance(NamedTuple):
    """A row of the file. Lists within a cell are separated by spaces."""

    event: str
    relation: str
    present: str
    entities: str  # the rank of each present entity
    hidden: str
    message: str
    loss: str

    @classmethod
    def about(
        cls,
        event: Event,
        hidden: Sequence[bool],
        message: Sequence[int],
        loss: float,
        ranks: Mapping[Entity, int],
    ) -> Self:
        return cls(
            _guarded(event.name),
            _guarded(event.relation),
            " ".join(itertools.compress(ROLES, event.entities)),
            " ".join(str(ranks[entity]) for entity in event.entities if entity),
            " ".join(itertools.compress(ROLES, hidden)),
            " ".join(map(str, message)),
            f"{loss:.4f}",
        )

    @property
    def relation_name(self) -> str:
        return self.relation.removeprefix("'")

    def rank(self, role: str) -> int:
        """That of the entity in this role."""
        return int(self.entities.split()[self.present.split().index(role)])


def write_utterances(path: Path, utterances: Iterable[Utterance]) -> None:
    """Replaces the file whole, since a report may be reading it while measures are recomputed."""
    draft = path.with_suffix(".tmp")
    with draft.open("w", encoding="utf-8", newline="") as file:
        csv.writer(file).writerows([Utterance._fields, *utterances])
    draft.replace(path)


def read_utterances(path: Path) -> list[Utterance]:
    """A file that `write_utterances` did not write is a `ValueError`."""
    with path.open(encoding="utf-8-sig", newline="") as file:
        rows = csv.reader(file)
        try:
            if tuple(next(rows, ())) != Utterance._fields:
                raise ValueError(f"{path}: its columns are not {', '.join(Utterance._fields)}")
            return list(map(Utterance._make, rows))
        except (TypeError, csv.Error) as error:
            raise ValueError(f"{path}, line {rows.line_num}: the row is damaged") from error


def _guarded(cell: str) -> str:
    """Keep a spreadsheet from running a name in a user's corpus as a formula."""
    return f"'{cell}" if cell.startswith(_FORMULA_STARTS) else cell
