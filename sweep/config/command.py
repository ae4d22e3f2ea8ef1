"""A trial's command line, from the command as written and the trial's parameters."""

import copy
import json
import re
from collections.abc import Container, Iterator, Sequence
from pathlib import Path
from typing import Any, NamedTuple

from analysis.validation import Complaint, unknown
from sweep.config.blocks import Params
from sweep.startup.sweep_parsers import ADDED, ELSEWHERE, IN_FILE, NAMED

JSON_FILE = "params.json"

_NAME = r"\*?[^\W\d][\w./-]*|name[= ]value"
_BRACES = re.compile(r"\{(?P<literal>\{(?:NAME)\})\}|\{(?P<name>NAME)\}".replace("NAME", _NAME))
_PASSING_ALL = {"flags", "name=value", "name value", "json", "json_file", "no_flags"}
NO_FLAGS = "{no_flags}"
_IN_A_VALUE = re.compile(r"\{(\{(?:seed|dir|device)\})\}|\{(seed|dir|device)\}")


class Provided(NamedTuple):
    """What a command can ask for beside the parameters."""

    seed: int
    dir: Path
    device: str
    threads: int


def command_line(command: Sequence[str], params: Params, provided: Provided) -> list[str]:
    named = placeholders(command)
    given = dict(_branches(nested(params))) | dict(_branches(params))
    rest = dict(_leaves(params, without=named))
    whole = {"json": json.dumps(nested(params)), "json_file": provided.dir / JSON_FILE}
    values = provided._asdict() | whole | given
    line = [part for argument in command for part in _expanded(argument, values, rest)]
    return line if (named - given.keys()) & _PASSING_ALL else line + _flags(rest)


def passes_all(command: Sequence[str]) -> bool:
    return bool(placeholders(command) & _PASSING_ALL - {"no_flags"})


def flags_of(
    command: Sequence[str], params: Params, in_file: Container[str] = ()
) -> dict[str, tuple[str, str]]:
    """The flag by which a parser would take each parameter and the seed, and how it is passed."""
    named, given = placeholders(command), dict(_branches(params))
    forms = (named - params.keys()) & _PASSING_ALL
    rest = [name for name, _ in _leaves(params, without=named)]
    ways = dict.fromkeys(sorted(named & given.keys()), ELSEWHERE)
    ways |= {name: IN_FILE for name in leaves(params) if name in in_file}
    if not forms or "flags" in forms:
        ways |= dict.fromkeys(rest, ADDED)
    elif {"--{name=value}", "--{name value}"} & {*command}:
        ways |= dict.fromkeys(rest, NAMED)
    pairs = re.findall(r"(?:^|\0)(--?[\w.-]+)[=\0]\{\*?([^{}]+)\}(?=\0|$)", "\0".join(command))
    flags = {name: (f"--{name}", way) for name, way in ways.items()}
    return flags | {name: (flag, NAMED) for flag, name in pairs if name in {*given, "seed"}}


def values_of(params: Params, names: Container[str]) -> Params:
    """With those of their parts that are among `names`."""
    return {name: value for name, value in _branches(params) if name in params or name in names}


def leaves(params: Params) -> Params:
    """With the parts of each dict under their dotted names."""
    return dict(_leaves(params, ()))


def nested(params: Params) -> Params:
    """`a.b` as `b` within `a`, unless `a` is itself a parameter that is no dict."""
    whole: Params = copy.deepcopy({name: v for name, v in params.items() if "." not in name})
    for name in (name for name in params if "." in name):
        *above, last = name.split(".")
        place: Any = whole
        for key in above:
            place = place.setdefault(key, {}) if isinstance(place, dict) else None
        is_free = isinstance(place, dict) and all([*above, last])
        (place if is_free else whole)[last if is_free else name] = params[name]
    return whole


def with_provided(value: Any, provided: Provided) -> Any:
    """A value may hold {seed}, {dir} or {device}. `{seed}` alone becomes the number."""
    if isinstance(value, dict):
        return {key: with_provided(item, provided) for key, item in value.items()}
    if isinstance(value, list):
        return [with_provided(item, provided) for item in value]
    if value == "{seed}" or not isinstance(value, str):
        return provided.seed if value == "{seed}" else value
    return _IN_A_VALUE.sub(lambda match: match[1] or str(provided._asdict()[match[2]]), value)


def placeholders(command: Sequence[str]) -> set[str]:
    return {name.removeprefix("*") for argument in command for name in _names(argument)}


def _names(argument: str) -> list[str]:
    return [match["name"] for match in _BRACES.finditer(argument) if match["name"]]


def _expanded(argument: str, values: Params, rest: Params) -> list[str]:
    """The arguments that one written argument stands for."""
    repeating = [name for name in _names(argument) if name not in values]
    for name in repeating:
        if name not in _PASSING_ALL and name.removeprefix("*") not in values:
            problem = unknown("placeholder", name, [*values, "flags"])
            problem += f" For one of `secrets`, write ${name}." * (f"${{{name}}}" in argument)
            raise _complaint(f"{problem} To pass the braces on, double them: {{{{{name}}}}}.")
    match repeating:
        case []:
            return [_filled(argument, values)]
        case ["flags"] if argument == "{flags}":
            return _flags(rest)
        case ["no_flags"] if argument == NO_FLAGS:
            return []
        case ["name=value" as form]:
            return [_filled(argument, values | {form: f"{n}={_text(v)}"}) for n, v in rest.items()]
        case ["name value" as form]:
            pairs = [(_filled(argument, values | {form: n}), _text(v)) for n, v in rest.items()]
            return [part for pair in pairs for part in pair]
        case [name] if name.startswith("*"):
            items = values[name[1:]]
            items = items if isinstance(items, list) else [items]
            return [_filled(argument, values | {name: item}) for item in items]
    raise _complaint(f"{{{repeating[-1]}}} stands for several arguments, so give it its own.")


def hydra_overrides(params: Params) -> dict[str, str]:
    """Each `name=value` that a command may hold, as Hydra's grammar must have it."""
    return {f"{n}={_text(value)}": f"{n}={_for_hydra(value)}" for n, value in _branches(params)}


def _for_hydra(value: Any) -> str:
    if isinstance(value, str):
        return "'" + re.sub(r"(\\*)('|\Z)", lambda m: m[1] * 2 + "\\'" * len(m[2]), value) + "'"
    if isinstance(value, list):
        return f"[{','.join(map(_for_hydra, value))}]"
    if isinstance(value, dict):
        pairs = [(re.sub(r"[\\()\[\]{}:=,\s]", r"\\\g<0>", k), v) for k, v in value.items()]
        return "{" + ",".join(f"{key}:{_for_hydra(item)}" for key, item in pairs) + "}"
    return "null" if value is None else str(value).lower()


def _flags(params: Params) -> list[str]:
    """As EGG's `nest` makes them."""
    return [
        f"--{name}" if value is True else f"--{name}={_text(value)}"
        for name, value in params.items()
        if value is not False and value is not None
    ]


def _filled(argument: str, values: Params) -> str:
    return _BRACES.sub(lambda match: match["literal"] or _text(values[match["name"]]), argument)


def _text(value: Any) -> str:
    if isinstance(value, list | dict):
        return json.dumps(value, ensure_ascii=False, separators=(",", ":"))
    return str(value)


def _branches(params: Params, prefix: str = "") -> Iterator[tuple[str, Any]]:
    for key, value in params.items():
        yield f"{prefix}{key}", value
        if isinstance(value, dict):
            yield from _branches(value, f"{prefix}{key}.")


def _leaves(params: Params, without: Container[str], prefix: str = "") -> Iterator[tuple[str, Any]]:
    for key, value in params.items():
        parts = (name := f"{prefix}{key}").split(".")
        if any(".".join(parts[: end + 1]) in without for end in range(len(parts))):
            continue
        if value and isinstance(value, dict):
            yield from _leaves(value, without, f"{name}.")
        else:
            yield name, value


def _complaint(problem: str) -> Complaint:
    return Complaint(("command",), problem)
