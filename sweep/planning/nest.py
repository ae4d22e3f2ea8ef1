"""A grid file of EGG's `nest`: a flat JSON object, in which a single value is a list of one."""

from typing import Any

from sweep.planning.json_text import as_yaml
from sweep.planning.yaml12 import Document
from sweep.study import InputError


def nest_grid(text: str, label: str) -> dict[str, list[Any]]:
    grid = Document(as_yaml(text, label), label).value
    if not isinstance(grid, dict):
        raise InputError(f'{label}: a grid file is one JSON object, as in {{"lr": [0.1, 0.01]}}.')
    axes = {name: axis if isinstance(axis, list) else [axis] for name, axis in grid.items()}
    for name, axis in axes.items():
        if any(isinstance(value, list | dict) for value in axis):
            raise InputError(
                f"{label}: {name}: a grid file holds only numbers, text and booleans. "
                "Write this parameter in the sweep file."
            )
    return axes
