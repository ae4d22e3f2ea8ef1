"""Work that a run need not do again, since nothing has changed that it read or wrote."""

import json
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from analysis.io.atomic import replacing
from sweep.imports import PRODUCT
from sweep.store.journal import Journal, journal_id
from sweep.values import digest


@dataclass(frozen=True)
class Done:
    """It rests on the plan, the trials, sweeplab's own files, `places` and `facts`."""

    journal: Journal
    task: str
    places: Sequence[Path]
    facts: object = None

    def recall(self) -> Any:
        """What `remember` was given, or None if the work is due."""
        with suppress(OSError, ValueError, TypeError):
            fingerprint, outcome = json.loads(self._file.read_bytes())
            return outcome if fingerprint == self._fingerprint() else None
        return None

    def remember(self, outcome: object) -> None:
        with suppress(OSError):
            self._file.parent.mkdir(exist_ok=True)
            with replacing(self._file) as file:
                file.write(json.dumps([self._fingerprint(), outcome]).encode())

    @property
    def _file(self) -> Path:
        return self.journal.folder.done / f"{self.task}.json"

    def _fingerprint(self) -> str:
        folder, state = self.journal.folder, self.journal.state
        places = [folder.plan, PRODUCT / "sweep", PRODUCT / "analysis", *self.places]
        files = [stamp for place in places for stamp in _stamps(place)]
        return digest([journal_id(folder.journal), state.changes, files, self.facts])


def _stamps(place: Path) -> Iterator[list[object]]:
    if place.is_file():
        yield [ascii(str(place)), (status := place.stat()).st_size, status.st_mtime_ns]
    elif place.is_dir() and place.name != "__pycache__":
        for each in sorted(place.iterdir()):
            yield from _stamps(each)
