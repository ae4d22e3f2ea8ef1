"""A trial's parameters as the type with which `train` annotates them."""

import copy
import dataclasses
import inspect
import re
from collections.abc import Callable
from typing import Any

from pydantic import BaseModel, PydanticUserError, TypeAdapter, ValidationError
from pydantic.fields import FieldInfo

from sweep.complaints import Complaint, first_complaint, unknown
from sweep.values import as_text, plain


class ParamsType:
    """A dataclass, a pydantic model, or else a dict that takes anything."""

    def __init__(self, train: Callable[..., Any]) -> None:
        self._type = _annotation(train)
        self._fields = _fields(self._type) if self._type else {}
        config = getattr(self._type, "model_config", {})
        self._takes_extras = config.get("extra") == "allow"
        try:
            self._adapter = TypeAdapter[Any](self._type or dict)
            self._adapter.rebuild()
        except (PydanticUserError, NameError) as error:
            cause = str(error).splitlines()[0].split(". ")[0]
            problem = f"its parameters cannot be checked: {cause}. Annotate that field as `Any`."
            raise Complaint(("study",), problem) from None

    def build(self, params: dict[str, Any]) -> Any:
        if self._type is None:
            return copy.deepcopy(params)
        for name, value in params.items():
            field = self._fields.get(name)
            if field is None and not self._takes_extras:
                raise Complaint((name,), unknown("parameter", name, list(self._fields)))
            if field and isinstance(value, bool) and field.annotation in _NUMBERS:
                raise Complaint((name,), f"this should be a number, not {as_text(value)}.")
        try:
            return self._adapter.validate_python(params)
        except ValidationError as error:
            raise first_complaint(error, self._type) from None

    def defaults(self) -> dict[str, Any]:
        return {
            name: _recordable(field.get_default(call_default_factory=True, validated_data={}))
            for name, field in self._fields.items()
            if not field.is_required() and not field.default_factory_takes_validated_data
        }


_NUMBERS = (int, float, "int", "float")  # pydantic would take true for 1


def _annotation(train: Callable[..., Any]) -> type | None:
    annotation = next(iter(inspect.signature(train).parameters.values())).annotation
    if isinstance(annotation, str):
        try:
            annotation = eval(annotation, getattr(inspect.unwrap(train), "__globals__", {}))
        except NameError:  # imported under TYPE_CHECKING, so there is nothing to check against
            return None
    if not isinstance(annotation, type):
        return None
    is_checked = dataclasses.is_dataclass(annotation) or issubclass(annotation, BaseModel)
    return annotation if is_checked else None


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
