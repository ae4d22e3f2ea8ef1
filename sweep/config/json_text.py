"""Sweep files and `nest` grids in JSON, with the limits that hold for YAML.

The YAML reader would take Python's `Infinity` for a word, and refuse a tab.
"""

import json
import re
from typing import Any

from analysis.io.yaml12 import MAX_DEPTH
from sweep.study import InputError

_FIXES = {
    r"\Z": "It is empty or cut short.",
    r"//|/\*|#": "JSON has no comments. Remove this one.",
    r"```": "Remove the ``` lines.",
    r",?\s*[\]}]": "Remove any comma after the last item, and check the brackets.",
    r"['“]": 'Put text in plain double quotes, as in "adam".',
    r"True|False|None": "Write true, false or null.",
    r"": "Check the commas, brackets and quotes.",
}


class NotJson(InputError):
    """The text may still be YAML."""


def read_json(text: str, label: str) -> Any:
    try:
        value = json.loads(text, object_pairs_hook=_mapping, parse_constant=_infinity)
        if _depth(value) <= MAX_DEPTH:
            return value
    except json.JSONDecodeError as error:
        fix = next(fix for sign, fix in _FIXES.items() if re.match(sign, text[error.pos :]))
        raise NotJson(f"{label}, line {error.lineno}: this is not valid JSON. {fix}") from None
    except InputError as error:
        raise InputError(f"{label}: {error}") from None
    except ValueError:  # Python's limit on the digits of an int
        raise InputError(f"{label}: a number has too many digits. Put it in quotes.") from None
    except RecursionError:
        pass
    raise InputError(f"{label}: this nests more than {MAX_DEPTH} levels deep. Flatten it.")


def _mapping(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    mapping = {}
    for name, value in pairs:
        if name in mapping:
            raise InputError(f"`{name}` is a duplicate key. Remove one.")
        mapping[name] = value
    return mapping


def _infinity(word: str) -> float:
    if word == "NaN":
        raise InputError("NaN is not a usable value. Write null for none.")
    return float(word)


def _depth(value: Any) -> int:
    parts = value.values() if isinstance(value, dict) else value if isinstance(value, list) else ()
    return max((1 + _depth(part) for part in parts), default=0)


def nest_grid(text: str, label: str) -> dict[str, list[Any]]:
    grid = read_json(text, label)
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
