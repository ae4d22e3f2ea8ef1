"""The parsed corpus, as `prepare` hands it to trials on any node."""

import hashlib
import json
from collections.abc import Sequence
from pathlib import Path

from agents.data.events import Event


def write_events(folder: Path, corpus: str, events: Sequence[Event]) -> None:
    _path(folder, corpus).write_text(json.dumps(events, separators=(",", ":")), encoding="ascii")


def read_events(folder: Path, corpus: str) -> list[Event]:
    return [
        Event(name, relation, tuple(entity and tuple(entity) for entity in entities))
        for name, relation, entities in json.loads(_path(folder, corpus).read_bytes())
    ]


def _path(folder: Path, corpus: str) -> Path:
    # `corpus` may be a path, so it cannot be part of a file name.
    return folder / f"events-{hashlib.sha256(corpus.encode()).hexdigest()[:16]}.json"
