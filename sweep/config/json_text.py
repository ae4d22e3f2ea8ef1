"""JSON, checked strictly and then spelt so that the YAML reader takes it the same way.

As YAML, `[1 2]` would be a list of one text, Python's `Infinity` a word, and a tab an error.
"""

import json
import re
from typing import Any

from analysis.io.yaml12 import Document
from sweep.study import InputError

_TOKEN = re.compile(
    r'(?P<text>"(?:[^"\\]|\\.)*+")(?:(?P<gap>\s*+):)?|(?P<word>NaN|Infinity)|(?P<tab>\t)'
)
_IN_YAML = {"NaN": ".nan", "Infinity": ".inf", "\t": " "}
_FIXES = {
    r"\Z": "It is empty or cut short.",
    r"//|/\*|#": "JSON has no comments. Remove this one.",
    r"```": "Remove the ``` lines.",
    r",?\s*[\]}]": "Remove any comma after the last item, and check the brackets.",
    r"['“]": 'Put text in plain double quotes, as in "adam".',
    r"True|False|None": "Write true, false or null.",
    r"": "Check the commas, brackets and quotes.",
}


def as_yaml(text: str, label: str) -> str:
    """Every key stays on its line."""
    try:
        json.loads(text, parse_int=str)
    except json.JSONDecodeError as error:
        fix = next(fix for sign, fix in _FIXES.items() if re.match(sign, text[error.pos :]))
        raise InputError(f"{label}, line {error.lineno}: this is not valid JSON. {fix}") from None
    except RecursionError:
        raise InputError(f"{label}: this nests too deeply. Flatten it.") from None
    return _TOKEN.sub(_respelt, text)


def _respelt(token: re.Match[str]) -> str:
    if not token["text"]:
        return _IN_YAML[token[0]]
    # JSON escapes a letter beyond U+FFFF as two halves, which YAML would not join.
    quoted = json.dumps(json.loads(token["text"]), ensure_ascii=False)
    escaped = "".join(each if each.isprintable() else f"\\U{ord(each):08x}" for each in quoted)
    return escaped if token["gap"] is None else escaped + ":" + token["gap"].replace("\t", " ")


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
