"""The number of the stored format, by which a release refuses what a later one has written."""

import re
from contextlib import suppress
from pathlib import Path

from sweep.study import InputError

FORMAT = 1

# Every later format must keep these files, and begin them so: it is all that this one looks at.
_NUMBERED = ("journal.jsonl", "plan.json", "analyses.jsonl")
_BEGINNING = re.compile(rb'\s*\{\s*"format"\s*:\s*(\d+)')


def check_format(found: object, source: Path | str) -> None:
    if type(found) is not int or found < 1:
        raise InputError(f"{source} has no format number: it is damaged, or not sweeplab's.")
    if found > FORMAT:
        raise InputError(
            f"{source} has format {found}, and this version of sweeplab reads format {FORMAT}. "
            "It is left as it is. Upgrade sweeplab to open it."
        )


def check_sweeps(folder: Path) -> None:
    """All of them, since they share one MLflow. Damage is left to whoever reads the file."""
    for name in _NUMBERED:
        for path in sorted(folder.glob(f"*/{name}")):
            with suppress(OSError), path.open("rb") as file:
                if (found := _BEGINNING.match(file.read(64))) and int(found[1]) > FORMAT:
                    check_format(int(found[1]), path)
