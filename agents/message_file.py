"""The file of test messages that a trial keeps, and that the report reads without torch."""

import csv
import itertools
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import NamedTuple, Self

from agents.data.events import ROLES, Entity, Event
from analysis import write_rows

MESSAGES = "test_messages.csv"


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
            event.name,
            event.relation,
            " ".join(itertools.compress(ROLES, event.entities)),
            " ".join(str(ranks[entity]) for entity in event.entities if entity),
            " ".join(itertools.compress(ROLES, hidden)),
            " ".join(map(str, message)),
            f"{loss:z.4f}",
        )

    @property
    def relation_name(self) -> str:
        """Without the apostrophe that keeps a spreadsheet from running it as a formula."""
        return self.relation.removeprefix("'")


def write_utterances(path: Path, utterances: Iterable[Utterance]) -> None:
    write_rows(path, [Utterance._fields, *utterances])


def read_utterances(path: Path) -> list[Utterance]:
    """A file that `write_utterances` did not write is a `ValueError`."""
    # A report reads half a million rows, and the tolerant `read_rows` is five times slower.
    with path.open(encoding="utf-8-sig", newline="") as file:
        rows = csv.reader(file)
        try:
            if tuple(next(rows, ())) != Utterance._fields:
                raise ValueError(f"{path}: its columns are not {', '.join(Utterance._fields)}")
            return list(map(Utterance._make, rows))
        except (TypeError, csv.Error) as error:
            raise ValueError(f"{path}, line {rows.line_num}: the row is damaged") from error
