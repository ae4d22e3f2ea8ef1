"""The files of the data sets that studies declare, and the folder that holds them."""

from collections.abc import Iterable
from pathlib import Path

from sweep.study import Dataset, Datasets


def datasets_among(values: Iterable[object]) -> list[Dataset]:
    """Each file of each data set, once."""
    groups = [value.files if isinstance(value, Datasets) else [value] for value in values]
    return list(dict.fromkeys(one for group in groups for one in group if isinstance(one, Dataset)))


def data_folder() -> Path:
    """SWEEP_DATA or its default, which `sweep.study` tells only as part of a file's path."""
    return Dataset("", "", "", "").path
