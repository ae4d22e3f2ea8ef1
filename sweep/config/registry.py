"""Studies, sweeps, data sets and commands that installed packages offer through entry points."""

import functools
import itertools
import re
from importlib import metadata, resources
from importlib.resources.abc import Traversable
from typing import Any

from sweep.study import Dataset, Datasets


@functools.cache
def _offered(kind: str) -> metadata.EntryPoints:
    return metadata.entry_points(group=f"sweep.{kind}")


def studies() -> dict[str, str]:
    """Each registered name with its `module:function`."""
    return {entry.name: entry.value for entry in _offered("studies")}


def bundled_sweeps() -> dict[str, Traversable]:
    files = [
        file for entry in _offered("sweeps") for file in resources.files(entry.module).iterdir()
    ]
    named = {file.name.removesuffix(".yaml"): file for file in files if file.name.endswith(".yaml")}
    return dict(sorted(named.items()))


def description(sweep: Traversable) -> str:
    """The first sentence of the comment that a sweep file begins with."""
    lines = sweep.read_text(encoding="utf-8").splitlines()
    comment = itertools.takewhile(lambda line: line.startswith("#"), lines)
    text = " ".join(line.lstrip("# ") for line in comment if "yaml-language-server" not in line)
    return re.split(r"(?<=[.?]) (?=[A-Z])", text)[0]


def datasets() -> dict[str, Dataset | Datasets]:
    return {entry.name: entry.load() for entry in _offered("datasets")}


def commands() -> dict[str, Any]:
    """Each group of subcommands, as a `typer.Typer`."""
    return {entry.name: entry.load() for entry in _offered("commands")}
