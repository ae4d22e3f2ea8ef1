"""What an import could not carry over as it was."""

import math
import re
from collections.abc import Container, Iterator
from decimal import Decimal
from typing import Any, NamedTuple

from pydantic import TypeAdapter, ValidationError

from analysis.validation import Complaint, KeyPath, first_complaint, unknown
from sweep.config.distributions import Distribution, Range


class Notes:
    def __init__(self) -> None:
        self.lines: list[str] = []

    def add(self, path: KeyPath, note: str) -> None:
        self.lines.append(f"{'.'.join(map(str, path))}: {note}")

    def add_unused(self, path: KeyPath, block: dict[str, Any], used: Container[str]) -> None:
        for key in block:
            if key not in used:
                self.add((*path, key), "this has no equivalent, and is left out.")


def mapping(value: Any, path: KeyPath, example: str) -> dict[str, Any]:
    if not isinstance(value, dict) or not value:
        raise Complaint(path, f"this should be a mapping, as in {example}.")
    return value


_SETTINGS: dict[str, dict[str, float | None]] = {
    "int_uniform": {"min": None, "max": None},
    "uniform": {"min": None, "max": None},
    "log_uniform": {"min": None, "max": None},
    "log_uniform_values": {"min": None, "max": None},
    "inv_log_uniform": {"min": None, "max": None},
    "inv_log_uniform_values": {"min": None, "max": None},
    "normal": {"mu": 0, "sigma": 1},
    "log_normal": {"mu": 0, "sigma": 1},
    "beta": {"a": 1, "b": 1},
}
"""The settings of each range, with their defaults. Most come also as q_NAME, in steps of `q`."""
_QUANTISED = [f"q_{kind}" for kind in _SETTINGS if not kind.startswith("in")]
_LISTS = ("categorical", "categorical_w_probabilities")
_OLD_BOOLEANS = ("yes", "no", "on", "off")
_FORMS = TypeAdapter[Any](Distribution)


class Parameter(NamedTuple):
    name: str
    path: KeyPath
    is_constant: bool
    written: Any
    """As our sweep file has it."""


def parameters(
    block: Any, path: KeyPath, is_grid: bool, notes: Notes, prefix: str = ""
) -> Iterator[Parameter]:
    """Nested ones get dotted names."""
    for name, given in mapping(block, path, "{lr: {values: [0.1, 0.01]}}").items():
        here = (*path, name)
        spec = mapping(given, here, "{value: 1}, {values: [1, 2]} or {min: 0, max: 1}")
        if "parameters" in spec:
            notes.add_unused(here, spec, ["parameters"])
            inner = (*here, "parameters")
            yield from parameters(spec["parameters"], inner, is_grid, notes, f"{prefix}{name}.")
        else:
            yield Parameter(prefix + name, here, *_translated(spec, here, is_grid, notes))


def _translated(
    spec: dict[str, Any], path: KeyPath, is_grid: bool, notes: Notes
) -> tuple[bool, Any]:
    kind = spec.get("distribution") or _implied(spec, path)
    if kind not in (known := ["constant", *_LISTS, *_SETTINGS, *_QUANTISED]):
        raise Complaint((*path, "distribution"), unknown("distribution", str(kind), known))
    if kind == "constant":
        notes.add_unused(path, spec, ["distribution", "value"])
        _note_old_spellings([value := _required(spec, "value", path)], path, notes)
        return True, value
    if kind in _LISTS:
        written = _choices(spec, path, notes)
    elif kind == "q_uniform" and is_grid:
        written = _arange(spec, path, notes)
    else:
        written = _range(kind, spec, path, notes)
    try:
        _FORMS.validate_python(written)
    except ValidationError as error:
        problem = first_complaint(error, Range).problem
        raise Complaint(path, problem.replace("`weights`", "`probabilities`")) from None
    return False, written


def _implied(spec: dict[str, Any], path: KeyPath) -> str:
    if "value" in spec:
        return "constant"
    if "values" in spec:
        return "categorical"
    if spec.keys() & {"min", "max"}:
        are_whole = all(re.fullmatch(r"[-+]?[\d_]+", str(spec.get(end))) for end in ("min", "max"))
        return "int_uniform" if are_whole else "uniform"
    raise Complaint(path, "this needs `value`, `values`, `min` and `max`, or a `distribution`.")


def _choices(spec: dict[str, Any], path: KeyPath, notes: Notes) -> Any:
    notes.add_unused(path, spec, ["distribution", "values", "probabilities"])
    if not isinstance(values := _required(spec, "values", path), list):
        raise Complaint((*path, "values"), "this should be a list, as in [1, 2].")
    _note_old_spellings(values, path, notes)
    return (
        {"values": values, "weights": spec["probabilities"]} if "probabilities" in spec else values
    )


def _range(kind: str, spec: dict[str, Any], path: KeyPath, notes: Notes) -> dict[str, Any]:
    shape, settings = kind.removeprefix("q_"), _SETTINGS[kind.removeprefix("q_")]
    if kind in _QUANTISED:
        settings = settings | {"q": 1}
    if kind == "q_uniform":
        settings |= {"min": 0, "max": 1}
    notes.add_unused(path, spec, ["distribution", *settings])
    low, high, *q = (_number(spec, key, default, path) for key, default in settings.items())
    if shape.endswith("normal"):
        low, high = _rounded(low - 2 * high), _rounded(low + 2 * high)
        notes.add(path, f"{kind} has no equivalent. An even range of mu ± 2 sigma stands in.")
    elif shape == "beta":
        low, high = 0, 1
        notes.add(path, f"{kind} has no equivalent. An even range from 0 to 1 stands in.")
    elif shape == "inv_log_uniform":
        low, high = -high, -low
    elif shape == "log_uniform" and 0 < low <= high < 1:
        notes.add(path, f"{kind} takes logarithms as its bounds. Was {kind}_values meant?")
    if "log" in shape and not shape.endswith("values"):
        low, high = _exp(low, path), _exp(high, path)
    written: dict[str, Any] = {"low": low, "high": high}
    if "log" in shape:
        written["log"] = True
    if shape == "int_uniform":
        written["integer"] = True
    return _quantised(written, q[0], path, notes) if q else written


def _arange(spec: dict[str, Any], path: KeyPath, notes: Notes) -> dict[str, Any]:
    """In a grid, W&B's q_uniform is NumPy's arange(min, max, q), whose length is by floats."""
    notes.add_unused(path, spec, ["distribution", "min", "max", "q"])
    low, high, q = (_number(spec, *each, path) for each in (("min", 0), ("max", 1), ("q", 1)))
    if q <= 0:
        raise Complaint((*path, "q"), "this must be above 0.")
    if high <= low:
        raise Complaint(path, "a grid stops short of `max`, so this has no value. Raise `max`.")
    steps = math.ceil(min((high - low) / q, 1e15)) - 1
    last = Decimal(repr(low)) + steps * Decimal(repr(q))
    kind = int if float(low).is_integer() and float(q).is_integer() else float
    return {"low": kind(low), "high": kind(last), "step": kind(q)}


def _quantised(span: dict[str, Any], q: float, path: KeyPath, notes: Notes) -> dict[str, Any]:
    if q <= 0:
        raise Complaint((*path, "q"), "this must be above 0.")
    step = Decimal(repr(q))
    low, high = (Decimal(repr(span[end])) / step for end in ("low", "high"))
    # An end halfway between two steps goes inwards, as no draw is rounded to the outer one.
    half = Decimal("0.5")
    ends = (math.floor(low + half), math.ceil(high - half)) if low < high else (low, high)
    first, last = map(round, ends)
    note = "W&B rounds a real draw to these steps, so the odds differ a little, most at the ends."
    if span.get("log") and first == 0 < span["low"]:
        first, last, note = 1, max(last, 1), f"{note} It can also give 0, which this cannot."
    notes.add(path, note)
    kind = int if float(q).is_integer() else float
    return span | {"low": kind(first * step), "high": kind(last * step), "step": kind(q)}


def _required(spec: dict[str, Any], key: str, path: KeyPath) -> Any:
    if key not in spec:
        raise Complaint(path, f"this needs `{key}`. Add it.")
    return spec[key]


def _number(spec: dict[str, Any], key: str, default: float | None, path: KeyPath) -> float:
    value = _required(spec, key, path) if default is None else spec.get(key, default)
    if _is_grouped(value):
        value = float(value) if "." in value else int(value)
    if type(value) not in (int, float) or not abs(value) < 1e300:
        raise Complaint((*path, key), "this should be a finite number, without quotes.")
    return value  # type: ignore[no-any-return]


def _exp(power: float, path: KeyPath) -> float:
    if abs(power) > 700:
        problem = f"the bounds here are logarithms, and e to the power {power:g} is out of reach."
        raise Complaint(path, f"{problem} Use `log_uniform_values` to give the values themselves.")
    return _rounded(math.exp(power))


def _rounded(number: float) -> float:
    return float(f"{number:.12g}")


def _note_old_spellings(values: list[Any], path: KeyPath, notes: Notes) -> None:
    if word := next((v for v in values if str(v).lower() in _OLD_BOOLEANS), None):
        notes.add(path, f"`{word}` is text here. Unquoted, W&B takes it for true or false.")
    if word := next(filter(_is_grouped, values), None):
        notes.add(path, f"`{word}` is text here. For a number, remove the underscores.")


def _is_grouped(value: Any) -> bool:
    """Like 10_000, which is a number to W&B's YAML 1.1."""
    return isinstance(value, str) and bool(re.fullmatch(r"[-+]?\d+(_\d+)+(\.\d*)?", value))
