"""What the runs were made with."""

import functools
import platform
from collections import Counter
from collections.abc import Iterable
from contextlib import suppress
from importlib import metadata

from sweep.screen import count
from sweep.store.history import Record

CODE, DATA = "Study's code", "Data checksum"


@functools.cache
def installed_versions() -> str:
    versions = [f"Python {platform.python_version()}"]
    for package in ("sweeplab", "ray", "torch", "numpy"):
        with suppress(metadata.PackageNotFoundError):
            versions.append(f"{package} {metadata.version(package)}")
    return ", ".join(versions)


def provenance(records: Iterable[Record]) -> dict[str, str]:
    """Of the finished runs, with counts where they differ."""
    finished = [record for record in records if record.status == "finished"]
    facts: dict[str, Counter[str | None]] = {
        "Trained with": Counter(record.versions for record in finished),
        CODE: Counter(record.code for record in finished),
        "Measured with": Counter(", then ".join(record.measured_by) for record in finished),
        DATA: Counter(record.data for record in finished),
    }
    described = {
        label: "; ".join(
            f"{value or 'none'} ({count(runs, 'run')})" if len(tally) > 1 else str(value)
            for value, runs in tally.items()
        )
        for label, tally in facts.items()
        if any(tally)
    }
    if mixed := sum(record.is_mixed for record in finished):
        described["Resumed after a change of code, defaults or data"] = count(mixed, "run")
    return described
