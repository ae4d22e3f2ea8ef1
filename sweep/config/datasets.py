"""The data sets that studies declare, and their checked download into SWEEP_DATA."""

import logging
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path

import pooch

from analysis.validation import unknown
from sweep.config import registry
from sweep.screen import say
from sweep.study import Dataset, Datasets, InputError


def datasets_among(values: Iterable[object]) -> list[Dataset]:
    """Each file of each data set, once."""
    groups = [value.files if isinstance(value, Datasets) else [value] for value in values]
    return list(dict.fromkeys(one for group in groups for one in group if isinstance(one, Dataset)))


def data_folder() -> Path:
    """SWEEP_DATA or its default, which `sweep.study` tells only as part of a file's path."""
    return Dataset("", "", "", "").path


def find_dataset(name: str) -> Dataset | Datasets:
    offered = registry.datasets()
    if name not in offered:
        raise InputError(unknown("data set", name, list(offered)))
    return offered[name]


def fetch(dataset: Dataset | Datasets) -> list[Path]:
    """Download each file that is missing or damaged, and return the paths of all."""
    files = datasets_among([dataset])
    for file in files:
        _fetch_file(file)
    return [file.path for file in files]


def _fetch_file(dataset: Dataset) -> None:
    """A good copy is left alone, and a bad one is replaced only by a good one."""
    with suppress(InputError):
        dataset.read()
        say(f"{dataset.filename} is already here, with the right checksum.")
        return
    say(f"Downloading {dataset.url}")
    pooch.get_logger().setLevel(logging.ERROR)
    by_hand = f"or put the file at {dataset.path} yourself."
    try:
        pooch.retrieve(dataset.url, dataset.sha256, dataset.path.name, dataset.path.parent)
    except OSError as error:
        if type(error).__module__ == "builtins":  # as opposed to those of `requests`
            problem = f"{dataset.path.parent} cannot be written to. Set SWEEP_DATA elsewhere."
            raise InputError(problem) from None
        answer = getattr(error, "response", None)
        cause = "no connection" if answer is None else f"HTTP {answer.status_code}"
        raise InputError(f"{dataset.url}: {cause}. Try again later, {by_hand}") from None
    except ValueError:
        raise InputError(
            f"{dataset.url}: the download has the wrong checksum, and was discarded. "
            f"Try again, {by_hand}"
        ) from None
