"""A script's own configuration file, with a trial's parameters in it and all else as it was."""

import json
import re
import tomllib
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

import yaml
from yaml import MappingNode, Node, ScalarNode, SequenceNode

from analysis import InputError, decode

SUFFIXES = (".yaml", ".yml", ".json", ".toml")
_MERGE = "tag:yaml.org,2002:merge"
_DEEPEST = 12


class ConfigFile:
    def __init__(self, path: Path, label: str) -> None:
        self._kind, self._label = path.suffix.lower(), label
        if self._kind not in SUFFIXES:
            raise InputError(f"{label} should be a YAML, JSON or TOML file, by its extension.")
        try:
            self._text = decode(path.read_bytes(), label)
            if self._kind == ".json":  # which is then edited as the YAML that it also is
                json.loads(self._text)
                self._text = self._text.replace("\t", "  ")
            written = (
                json.dumps(tomllib.loads(self._text), default=str)
                if self._kind == ".toml"
                else self._text
            )
            self._places = dict(_places(yaml.compose(written, yaml.SafeLoader), ()))
        except OSError as error:
            raise InputError(
                f"{label}: {error.strerror}. Paths start from the sweep file's folder."
            ) from None
        except (ValueError, yaml.YAMLError) as error:
            raise InputError(f"{label} does not parse: {' '.join(str(error).split())}") from None

    @property
    def names(self) -> list[str]:
        return list(self._places)

    def defaults(self) -> dict[str, str]:
        """Each plain value, as the file spells it."""
        nodes = {
            name: node for name, (_, node) in self._places.items() if isinstance(node, ScalarNode)
        }
        return {n: json.dumps(v.value) if v.style else v.value or "null" for n, v in nodes.items()}

    def with_values(self, params: Mapping[str, Any]) -> str:
        """Those that it has no place for are left out."""
        changes = [(self._places[name][0], v) for name, v in params.items() if name in self._places]
        if self._kind == ".toml":
            return _with_toml(self._text, changes)
        text = self._text
        for path, value in changes:
            text = _with_yaml(text, path, value)
        return text


def _children(node: Node | None) -> dict[str, Node]:
    """With those that `<<` brings in."""
    if isinstance(node, SequenceNode):
        return {str(place): item for place, item in enumerate(node.value)}
    merged: dict[str, Node] = {}
    pairs = node.value if isinstance(node, MappingNode) else []
    for value in (value for key, value in pairs if key.tag == _MERGE):
        for other in value.value if isinstance(value, SequenceNode) else [value]:
            merged = _children(other) | merged
    return merged | {str(key.value): value for key, value in pairs if key.tag != _MERGE}


def _places(
    node: Node | None, above: tuple[str, ...]
) -> Iterator[tuple[str, tuple[tuple[str, ...], Node]]]:
    for key, child in _children(node).items() if len(above) < _DEEPEST else ():
        yield ".".join(path := (*above, key)), (path, child)
        yield from _places(child, path)


def _with_yaml(text: str, path: tuple[str, ...], value: Any) -> str:
    """Only the value's own text is replaced, so comments, anchors and tags all stay."""
    node: Any = yaml.compose(text, yaml.SafeLoader)
    key, *rest = path
    while True:
        child: Any = _children(node)[key]
        if isinstance(node, SequenceNode):
            after = node.value[int(key) - 1].end_mark.index if int(key) else node.start_mark.index
            is_alias, start = child.start_mark.index < after, child.start_mark.index
        elif own := [k for k, _ in node.value if str(k.value) == key and k.tag != _MERGE]:
            after = start = own[-1].end_mark.index
            is_alias = child.start_mark.index < after
        else:  # merged in, so the mapping gets the key as its own
            mark = node.value[0][0].start_mark
            gap = ", " if node.flow_style else "\n" + " " * mark.column
            pair = f"{json.dumps(key)}: {_changed(child, rest, value)}{gap}"
            return text[: mark.index] + pair + text[mark.index :]
        if is_alias:
            alias = re.compile(r"\*[^\s,\]}]+").search(text, after)
            assert alias
            return text[: alias.start()] + _changed(child, rest, value) + text[alias.end() :]
        if not rest:
            break
        node, (key, *rest) = child, rest
    old = text[child.start_mark.index : child.end_mark.index]
    if not (isinstance(child, ScalarNode) or child.flow_style):  # it ends where the next begins
        lines = old.split("\n")
        while lines[-1].strip()[:1] in ("", "#"):
            lines.pop()
        old = "\n".join(lines)
    kept = re.match(r"(?:[&!]\S+\s+)*", old + " ")
    assert kept
    # The tag of a scalar says how to work it out, and the new value needs none of that.
    marks = [each for each in kept[0].split() if each[0] == "&" or isinstance(value, list | dict)]
    new = " ".join([*marks, _spelt(value)])
    colon = ": " if isinstance(node, MappingNode) else ""
    return text[:start] + colon + new + text[child.start_mark.index + len(old.rstrip()) :]


def _changed(node: Node, path: list[str] | None, value: Any) -> str:
    """`node` on one line, with `value` at `path`. None leaves it as it is."""
    if path == []:
        return _spelt(value)
    tag = f"{node.tag} " if node.tag.startswith("!") else ""
    if isinstance(node, ScalarNode):
        return tag + (
            json.dumps(node.value)
            if node.style or re.search(r"[,\[\]{}]", node.value)
            else node.value or "null"
        )
    items = {
        k: _changed(v, path[1:] if path and path[0] == k else None, value)
        for k, v in _children(node).items()
    }
    if isinstance(node, SequenceNode):
        return f"{tag}[{', '.join(items.values())}]"
    return (
        tag
        + "{"
        + ", ".join(f"{k if k.isdecimal() else json.dumps(k)}: {v}" for k, v in items.items())
        + "}"
    )


def _spelt(value: Any) -> str:
    """As JSON, but for PyYAML, which takes 1e-05 for text."""
    if isinstance(value, float):
        return str(yaml.safe_dump(value)).partition("\n")[0]
    if isinstance(value, list):
        return f"[{', '.join(map(_spelt, value))}]"
    if isinstance(value, dict):
        return "{" + ", ".join(f"{_spelt(str(k))}: {_spelt(v)}" for k, v in value.items()) + "}"
    return json.dumps(value, ensure_ascii=False)


def _with_toml(text: str, changes: list[tuple[tuple[str, ...], Any]]) -> str:
    import tomlkit

    document = tomlkit.parse(text)
    for path, value in changes:
        table: Any = document
        for key in path[:-1]:
            table = table[int(key) if isinstance(table, list) else key]
        if value is None:
            raise InputError(f"TOML has no null, so `{'.'.join(path)}` cannot be one.")
        table[int(path[-1]) if isinstance(table, list) else path[-1]] = value
    return tomlkit.dumps(document)
