"""A grid file of EGG's `nest`: a flat JSON object, in which a single value is a list of one."""

import json
from collections import Counter
from typing import Any

from sweep.study import InputError


def nest_grid(text: str, label: str) -> dict[str, list[Any]]:
    try:
        grid = json.loads(text, object_pairs_hook=_each_once, parse_constant=_infinity)
    except json.JSONDecodeError as error:
        raise InputError(
            f"{label}, line {error.lineno}: this is not valid JSON: {error.msg}. "
            "Check the commas, brackets and quotes."
        ) from None
    except (ValueError, RecursionError) as error:
        raise InputError(f"{label}: {error}.") from None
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


def _each_once(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    for name, times in Counter(name for name, _ in pairs).items():
        if times > 1:
            raise ValueError(f"`{name}` is a duplicate key. Remove one")
    return dict(pairs)


def _infinity(word: str) -> float:
    if word == "NaN":
        raise ValueError("NaN is not a usable value. Write null for none")
    return float(word)
