"""What the blocks are made of. A field's docstring is what an editor shows for its key."""

from typing import Annotated, Any, Literal

from pydantic import AfterValidator, BaseModel, BeforeValidator, ConfigDict


class Block(BaseModel):
    # Infinity is written as text, which a range reads back; pydantic's default is null.
    model_config = ConfigDict(
        extra="forbid", frozen=True, ser_json_inf_nan="strings", use_attribute_docstrings=True
    )


def as_list(value: Any) -> list[Any]:
    return list(value) if isinstance(value, list | tuple) else [] if value is None else [value]


def each_once(names: list[str]) -> list[str]:
    for name in names:
        if names.count(name) > 1:
            raise ValueError(f"`{name}` is listed twice. Remove one.")
    return names


def _either_spelling(goal: Any) -> Any:
    return goal.replace("mise", "mize") if isinstance(goal, str) else goal


Names = Annotated[
    list[str],
    BeforeValidator(as_list, json_schema_input_type=list[str] | str | None),
    AfterValidator(each_once),
]
Goal = Annotated[Literal["minimize", "maximize"], BeforeValidator(_either_spelling)]
