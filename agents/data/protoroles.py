"""The proto-role corpus of Reisinger et al. (2015), and any table laid out like it."""

import contextlib
import unicodedata
from collections import defaultdict
from dataclasses import dataclass, field

from agents.data.archive import unpack_table
from agents.data.events import FEATURES, NOT_APPLICABLE, ROLES, Entity, Event
from analysis import read_rows, read_truth
from sweep.study import Dataset, InputError

PROTOROLES = Dataset(
    name="protoroles",
    filename="protoroles_eng_pb.tar.gz",
    url="https://decomp.io/projects/semantic-proto-roles/protoroles_eng_pb.tar.gz",
    sha256="792f0a229b9fdd774327824447713a3e3b2bbfbbb7a1411be522e1b3f3a95281",
    credit="Semantic Proto-Roles v1, labelled by the annotators of Reisinger et al. (2015). "
    "The archive holds its licence, CC BY-SA 4.0.",
)

_COLUMNS = (
    "Sentence.ID",
    "Pred.Token",
    "Roleset",
    "Arg",
    "Arg.Pos",
    "Property",
    "Response",
    "Applicable",
)
_RATINGS = {1: 1, 2: 1, 3: 2, 4: 3, 5: 3}


@dataclass
class _Argument:
    """The rows about one phrase of one event."""

    line: int
    values: dict[str, int] = field(default_factory=dict)


@dataclass
class _Annotations:
    """The rows about one event: for each `Arg`, the argument at each `Arg.Pos`."""

    relation: str
    arguments: dict[int, dict[str, _Argument]] = field(default_factory=lambda: defaultdict(dict))


def parse_corpus(content: bytes, source: str) -> list[Event]:
    """The events in an archive or a table, in an order that does not depend on its rows'."""
    annotated = _group_rows(unpack_table(content, source), source)
    properties = _check_properties(annotated, source)
    events = []
    for (sentence, token), rows in sorted(annotated.items()):
        entities = tuple(_entity(rows.arguments[arg], properties) for arg in range(len(ROLES)))
        if any(value != NOT_APPLICABLE for entity in entities for value in entity or ()):
            events.append(Event(f"{sentence}:{token}", rows.relation, entities))
    if not events:
        raise InputError(
            f"{source}: no event has an applicable property for Arg 0, 1 or 2. "
            "Check the columns Arg and Applicable."
        )
    return events


def _entity(phrases: dict[str, _Argument], properties: list[str]) -> Entity | None:
    """None for a role that is absent, or that several phrases fill."""
    if len(phrases) != 1:
        return None
    (argument,) = phrases.values()
    return tuple(argument.values[name] for name in properties)


def _group_rows(table: bytes, source: str) -> dict[tuple[str, int], _Annotations]:
    events: dict[tuple[str, int], _Annotations] = {}
    for line, cells in read_rows(table, source, _COLUMNS):
        sentence, token, relation, arg, position, name, response, applicable = cells
        # Names are matched and sorted, so an accent must have one spelling.
        sentence, relation, name = map(_composed, (sentence, relation, name))
        try:
            if not (sentence and relation and position and name):
                raise ValueError(f"{_COLUMNS[cells.index('')]} is empty")
            key = sentence, _integer("Pred.Token", token)
            if key not in events:
                events[key] = _Annotations(relation)
            if relation != events[key].relation:
                raise ValueError(
                    f"Roleset is {relation!r}, but {events[key].relation!r} earlier in this event"
                )
            phrases = events[key].arguments[_integer("Arg", arg)]
            if position not in phrases:
                phrases[position] = _Argument(line)
            value = _feature_value(response, applicable)
            if phrases[position].values.setdefault(name.lower(), value) != value:
                raise ValueError(f"an earlier row gives this argument another {name}")
        except ValueError as error:
            raise InputError(
                f"{source}, line {line}: {error}. Correct the row, or copy the file again."
            ) from None
    return events


def _composed(text: str) -> str:
    return unicodedata.normalize("NFC", text)


def _feature_value(response: str, applicable: str) -> int:
    if (applies := read_truth(applicable)) is None:
        raise ValueError(f"Applicable is {applicable!r}, not True or False")
    if not applies:
        return NOT_APPLICABLE
    if (rating := _integer("Response", response)) not in _RATINGS:
        raise ValueError(f"Response is {response!r}, not one of 1 to 5")
    return _RATINGS[rating]


def _integer(column: str, text: str) -> int:
    # Spreadsheets may save 3 as 3.0, 3,00 or 3E+00.
    with contextlib.suppress(ValueError):
        if (number := float(text.replace(",", "."))).is_integer() and number >= 0:
            return int(number)
    raise ValueError(f"{column} is {text!r}, not a whole number")


def _check_properties(events: dict[tuple[str, int], _Annotations], source: str) -> list[str]:
    """The sorted names of the properties, all of which every argument must have."""
    arguments = [
        argument
        for event in events.values()
        for phrases in event.arguments.values()
        for argument in phrases.values()
    ]
    properties = sorted({name for argument in arguments for name in argument.values})
    if len(properties) != FEATURES:
        names = ", ".join(map(repr, properties[:25])) or "no rows"
        raise InputError(
            f"{source}: it has {len(properties)} properties, not {FEATURES} ({names}). "
            "If it is truncated, copy it again; otherwise correct the column Property."
        )
    for argument in arguments:
        if missing := [name for name in properties if name not in argument.values]:
            raise InputError(
                f"{source}, line {argument.line}: this argument has no row for {missing[0]}. "
                "If the file is truncated, copy it again; otherwise add the row."
            )
    return properties
