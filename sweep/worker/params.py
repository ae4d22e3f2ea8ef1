"""A trial's parameters as the type with which `train` annotates them."""

import dataclasses
import functools
import inspect
import itertools
import re
from collections.abc import Callable, Container, Iterable
from typing import Any

from pydantic import BaseModel, PydanticUserError, TypeAdapter, ValidationError
from pydantic.fields import FieldInfo

from analysis.validation import Complaint, KeyPath, first_complaint, unknown
from sweep.values import as_text, plain
from sweep.worker.failure import in_one_line


class ParamsType:
    """A dataclass, a pydantic model, or else a dict that takes anything."""

    def __init__(self, train: Callable[..., Any]) -> None:
        self._type = _annotation(train)
        try:
            self._adapter = TypeAdapter[Any](self._type or dict)
            self._adapter.rebuild()
        except (PydanticUserError, NameError) as error:
            reason = str(error).splitlines()[0].split(". ")[0]
            problem = f"its parameters cannot be checked: {reason}. Annotate that field as `Any`."
            raise Complaint(("study",), problem) from None

    def build(self, params: dict[str, Any]) -> Any:
        if self._type is None:
            return plain(params)  # a copy, for the study to change at will
        _check_names(self._type, params, ())  # first, as a misspelt name also counts as missing
        try:
            built = self._adapter.validate_python(plain(params))
        except ValidationError as error:
            raise first_complaint(error, self._type) from None
        except Exception as error:
            raise Complaint(
                (), f"the study refuses these parameters: {in_one_line(error)}"
            ) from error
        _check_nothing_is_misread(params, built, ())
        return built

    def defaults(self, given: Container[str]) -> dict[str, Any]:
        return {
            name: _recordable(field.get_default(call_default_factory=True, validated_data={}))
            for name, field in (_fields(self._type) if self._type else {}).items()
            if not (name in given or field.is_required())
            and not field.default_factory_takes_validated_data
        }


def _check_names(params_type: Any, given: dict[str, Any], path: KeyPath) -> None:
    if getattr(params_type, "model_config", {}).get("extra") == "allow":
        return
    known = _fields(params_type)
    for name in given:
        if name not in known:
            raise Complaint((*path, name), unknown("parameter", name, list(known)))


def _check_nothing_is_misread(given: Any, built: Any, path: KeyPath) -> None:
    """pydantic ignores an unknown key at any depth, and takes true for 1."""
    parts: Iterable[tuple[str | int, Any, Any]] = ()
    if isinstance(given, bool) and type(built) in (int, float):
        raise Complaint(path, f"this should be a number, not {as_text(given)}.")
    if isinstance(given, dict) and _is_checked(type(built)):
        _check_names(type(built), given, path)
        parts = ((name, value, getattr(built, name, None)) for name, value in given.items())
    elif isinstance(given, dict) and isinstance(built, dict):
        parts = ((name, value, built.get(name)) for name, value in given.items())
    elif isinstance(given, list) and isinstance(built, list | tuple):
        parts = zip(itertools.count(), given, built, strict=False)
    for step, given_part, built_part in parts:
        _check_nothing_is_misread(given_part, built_part, (*path, step))


def _is_checked(annotation: type) -> bool:
    return dataclasses.is_dataclass(annotation) or issubclass(annotation, BaseModel)


def _annotation(train: Callable[..., Any]) -> type | None:
    annotation = next(iter(inspect.signature(train).parameters.values())).annotation
    if isinstance(annotation, str):
        try:
            annotation = eval(annotation, getattr(inspect.unwrap(train), "__globals__", {}))
        except NameError:  # imported under TYPE_CHECKING, so there is nothing to check against
            return None
    return annotation if isinstance(annotation, type) and _is_checked(annotation) else None


@functools.lru_cache
def _fields(params_type: Any) -> dict[str, FieldInfo]:
    if issubclass(params_type, BaseModel):
        return {field.alias or name: field for name, field in params_type.model_fields.items()}
    return {
        field.name: FieldInfo.from_annotated_attribute(field.type, field)  # type: ignore[arg-type]
        for field in dataclasses.fields(params_type)
        if field.init
    }


def _recordable(default: Any) -> Any:
    try:
        return plain(default)
    except TypeError:
        return getattr(default, "__qualname__", None) or re.sub(r" at 0x\w+", "", str(default))
