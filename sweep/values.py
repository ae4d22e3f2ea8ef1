"""Parameters and results as plain values: None, booleans, numbers, text, lists and mappings."""

import dataclasses
import enum
import hashlib
import json
import math
import numbers
import os
from collections.abc import Callable, Iterator, Mapping
from typing import Any

_CANONICAL = json.JSONEncoder(sort_keys=True, separators=(",", ":"))


def plain(value: Any) -> Any:
    """`value` in JSON's types. Raises TypeError if it has no such form."""
    if value is None or type(value) in (bool, int, float, str):
        return value
    if isinstance(value, enum.Enum):
        return plain(value.value)
    if isinstance(value, type):
        raise TypeError(f"the class {value.__name__} is not a number, text, a list or a mapping")
    if hasattr(value, "tolist"):  # arrays, tensors and their scalars
        return plain(value.tolist())
    if isinstance(value, str | os.PathLike):
        return str(value)
    if isinstance(value, numbers.Integral):
        return int(value)
    if isinstance(value, numbers.Real):
        return float(value)
    if isinstance(value, list | tuple | range):
        return [plain(item) for item in value]
    if isinstance(value, Mapping):
        return {str(key): plain(item) for key, item in value.items()}
    if dataclasses.is_dataclass(value) and not isinstance(value, type):
        return plain(dataclasses.asdict(value))
    if hasattr(value, "model_dump"):
        return plain(value.model_dump())
    raise TypeError(f"a {type(value).__name__} is not a number, text, a list or a mapping")


def digest(value: Any) -> str:
    """A SHA-256 that ignores the order of keys and tells 1 from true, but not from 1.0.

    Trial keys rest on this function, so its output must never change.
    """
    whole = _with_floats(value, lambda number: int(number) if number.is_integer() else number)
    return hashlib.sha256(_CANONICAL.encode(whole).encode()).hexdigest()


def strict_json(value: Any) -> str:
    """JSON that any parser reads."""
    return json.dumps(strict_plain(value), indent=2)


def strict_plain(value: Any) -> Any:
    """With infinity and NaN, which JSON lacks, as the texts "inf" and "nan"."""
    return _with_floats(value, lambda number: number if math.isfinite(number) else str(number))


def as_text(value: Any) -> str:
    """A value as a sweep file would spell it, without quotes around text."""
    if type(value) in (str, int, float):
        return str(value)
    return json.dumps(value, ensure_ascii=False)


def brief(value: Any) -> str:
    """A value for the screen."""
    text = f"{value:.4g}" if isinstance(value, float) else as_text(value)
    return text if len(text) <= 40 else text[:39] + "…"


def texts_in(value: Any) -> Iterator[str]:
    """Each text at any depth, apart from keys."""
    if isinstance(value, str):
        yield value
    elif isinstance(value, list | dict):
        for item in value.values() if isinstance(value, dict) else value:
            yield from texts_in(item)


def _with_floats(value: Any, convert: Callable[[float], Any]) -> Any:
    if isinstance(value, float):
        return convert(value)
    if isinstance(value, list | tuple):
        return [_with_floats(item, convert) for item in value]
    if isinstance(value, dict):
        return {key: _with_floats(item, convert) for key, item in value.items()}
    return value
