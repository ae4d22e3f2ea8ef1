"""pydantic's errors, each as one place and one sentence."""

import dataclasses
import json
import re
import typing
from collections.abc import Mapping, Sequence
from typing import Any, TypeVar

from pydantic import BaseModel, ValidationError

from analysis.errors import InputError, did_you_mean

KeyPath = tuple[str | int, ...]

_UNKNOWN = ("extra_forbidden", "unexpected_keyword_argument")
_LONGEST_QUOTE = 40
_Model = TypeVar("_Model", bound=BaseModel)


class Complaint(Exception):
    """Something wrong at `path`, for whoever knows the file to locate."""

    def __init__(self, path: KeyPath, problem: str) -> None:
        super().__init__(problem)
        self.path = path
        self.problem = problem


def checked(schema: type[_Model], given: _Model | Mapping[str, Any], key: str) -> _Model:
    """Checks a mapping from Python, and reports its first fault under `key` as an `InputError`."""
    try:
        return schema.model_validate(given)
    except ValidationError as error:
        complaint = first_complaint(error, schema)
        place = ".".join(map(str, (key, *complaint.path)))
        raise InputError(f"{place}: {complaint.problem}") from None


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
    if kind in ("too_short", "string_too_short") and detail["ctx"]["min_length"] == 1:
        return Complaint(path, "this is empty. Fill it in.")
    wanted = detail["msg"].replace("Input should", "this should", 1)
    if kind in ("int_from_float", "int_parsing"):
        wanted = "this should be a whole number"
    if kind in ("model_type", "dict_type"):
        wanted = "this should be a mapping of `key: value` lines"
    given = detail["input"]
    shown = f'the text "{_brief(given)}"' if isinstance(given, str) else _brief(given)
    fix = " For a range of whole numbers, add `integer: true`." if kind == "int_from_float" else ""
    if kind in ("int_type", "float_type") and re.fullmatch(r"[-+\d][-+\d._,eE]*", str(given)):
        fix = " Write it as 1000 or 0.5, with no quotes or separators."
    return Complaint(path, f"{wanted}, not {shown}.{fix}")


def unknown(kind: str, name: str, known: Sequence[str]) -> str:
    """Say that `name` is unknown, and give the nearest known name or else all of them."""
    listed = f" Choose from: {', '.join(known)}." if known else ""
    return f"unknown {kind} `{name}`.{did_you_mean(name, known) or listed}"


def _brief(value: Any) -> str:
    """A value as a YAML file would spell it, cut short."""
    if isinstance(value, float):
        return f"{value:.4g}"
    try:
        text = value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)
    except (TypeError, ValueError):  # A caller in Python can pass any object.
        text = " ".join(repr(value).split())
    return text if len(text) <= _LONGEST_QUOTE else text[: _LONGEST_QUOTE - 1] + "…"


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
