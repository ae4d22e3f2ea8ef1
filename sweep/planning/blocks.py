"""What the blocks of a sweep file are made of."""

from typing import Annotated, Any

from pydantic import BaseModel, BeforeValidator, ConfigDict, Field, GetJsonSchemaHandler

Params = dict[str, Any]


def _whole(value: Any) -> Any:
    return int(value) if isinstance(value, float) and value.is_integer() else value


Whole = Annotated[int, Field(strict=True), BeforeValidator(_whole)]
Number = Annotated[float, Field(strict=True, allow_inf_nan=False)]
Flag = Annotated[bool, Field(strict=True)]


class Block(BaseModel):
    # Editors show each key's docstring, by way of the JSON Schema.
    model_config = ConfigDict(extra="forbid", frozen=True, use_attribute_docstrings=True)


class Also:
    """Tells the JSON Schema of further JSON types, which are converted before they are checked."""

    def __init__(self, *types: str) -> None:
        self._others = [{"type": name} for name in types]

    def __get_pydantic_json_schema__(self, core: Any, handler: GetJsonSchemaHandler) -> Any:
        own = handler(core)
        return {"anyOf": [*own.get("anyOf", [own]), *self._others]}
