"""A mapping from Python as a block, or one sentence on what is wrong with it."""

from collections.abc import Mapping
from typing import Any, TypeVar

from pydantic import ValidationError

from analysis.errors import InputError, did_you_mean
from analysis.spec.blocks import Block
from analysis.spec.design import Objective
from analysis.spec.question import Outcome

_B = TypeVar("_B", bound=Block)


def checked(block: type[_B], given: _B | Mapping[str, Any], key: str) -> _B:
    """Checks a mapping, and reports its first fault under `key` as an `InputError`."""
    try:
        return block.model_validate(given)
    except ValidationError as error:
        fault = error.errors()[0]
        path = [str(part) for part in fault["loc"]]
        cause = fault["msg"].removeprefix("Value error, ")
        if fault["type"] == "extra_forbidden":
            inner = Outcome if path[0] == "outcomes" else Objective
            keys = (block if len(path) == 1 else inner).model_fields
            cause = "unknown key." + (did_you_mean(path[-1], keys) or f" Use {', '.join(keys)}.")
        raise InputError(f"{'.'.join([key, *path])}: {cause}") from None
