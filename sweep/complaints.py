"""Errors from pydantic and from users' code, each as one place and one sentence."""

import dataclasses
import re
import traceback
import typing
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from pydantic import BaseModel, ValidationError

from analysis.errors import did_you_mean
from sweep.values import brief

KeyPath = tuple[str | int, ...]

_OWN_FOLDER = f"{Path(__file__).parent}/"
_UNKNOWN = ("extra_forbidden", "unexpected_keyword_argument")


class Complaint(Exception):
    """Something wrong at `path`, for whoever knows the file to locate."""

    def __init__(self, path: KeyPath, problem: str) -> None:
        super().__init__(problem)
        self.path = path
        self.problem = problem


def first_complaint(error: ValidationError, schema: type) -> Complaint:
    # A misspelt key also shows up as a missing one, and the misspelling is the cause.
    detail = min(error.errors(), key=lambda detail: detail["type"] not in _UNKNOWN)
    path, kind = detail["loc"], detail["type"]
    if kind in _UNKNOWN:
        return Complaint(path, unknown("key", str(path[-1]), _keys_at(schema, path[:-1])))
    if kind == "missing":
        return Complaint(path, "this is required. Add it.")
    if kind in ("value_error", "assertion_error"):
        return Complaint(path, detail["msg"].partition(", ")[2])
    wanted = detail["msg"].replace("Input should", "this should", 1)
    if kind == "int_from_float":
        wanted = "this should be a whole number"
    if kind in ("model_type", "dict_type"):
        wanted = "this should be a mapping of `key: value` lines"
    given = detail["input"]
    shown = f'the text "{brief(given)}"' if isinstance(given, str) else brief(given)
    fix = " For a range of whole numbers, add `integer: true`." if kind == "int_from_float" else ""
    if kind in ("int_type", "float_type") and re.fullmatch(r"[-+\d][-+\d._,eE]*", str(given)):
        fix = " Write it as 1000 or 0.5, with no quotes or separators."
    return Complaint(path, f"{wanted}, not {shown}.{fix}")


def unknown(kind: str, name: str, known: Sequence[str]) -> str:
    """Say that `name` is unknown, and give the nearest known name or else all of them."""
    listed = f" Choose from: {', '.join(known)}." if known else ""
    return f"unknown {kind} `{name}`.{did_you_mean(name, known) or listed}"


def cause(error: BaseException) -> str:
    """The error with the line that raised it, in place of a traceback."""
    if isinstance(error, SystemExit):
        return 'it exits. Put the script\'s own work under `if __name__ == "__main__":`.'
    frames = [
        frame
        for frame in traceback.extract_tb(error.__traceback__)
        if "importlib" not in frame.filename and not frame.filename.startswith(_OWN_FOLDER)
    ]
    place = f" ({frames[-1].filename}, line {frames[-1].lineno})" if frames else ""
    missing = isinstance(error, ModuleNotFoundError)
    fix = " Check the name, or install it in this environment." if missing else ""
    return f"{type(error).__name__}: {error}{place}.{fix}"


def _keys_at(annotation: Any, path: KeyPath) -> list[str]:
    if fields := _fields(annotation):
        return _keys_at(fields.get(str(path[0])), path[1:]) if path else list(fields)
    if typing.get_origin(annotation) in (dict, list):
        path = path[1:]
    return [key for part in typing.get_args(annotation) for key in _keys_at(part, path)]


def _fields(annotation: Any) -> dict[str, Any]:
    if typing.get_origin(annotation) is None and isinstance(annotation, type):
        if issubclass(annotation, BaseModel):
            return {name: field.annotation for name, field in annotation.model_fields.items()}
        if dataclasses.is_dataclass(annotation):
            return {field.name: field.type for field in dataclasses.fields(annotation)}
    return {}
