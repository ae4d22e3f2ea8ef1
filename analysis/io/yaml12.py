"""YAML by the 1.2 rules, with limits and line numbers.

PyYAML follows 1.1: it reads `1e-3` as text, `no` as false and `010` as 8, and keeps the last of two
equal keys. So it only parses here, and this module builds the values.
"""

import re
from collections.abc import Callable, Sequence
from typing import Any, ClassVar

import yaml

from analysis.errors import InputError

MAX_BYTES = 1_000_000
MAX_DEPTH = 20

_TAG = "tag:yaml.org,2002:"
_SPELLINGS = {
    "null": r"~|null|Null|NULL|",
    "bool": r"true|True|TRUE|false|False|FALSE",
    "int": r"[-+]?[0-9]+|0o[0-7]+|0x[0-9a-fA-F]+",
    "float": r"[-+]?(?:(?:\.[0-9]+|[0-9]+\.?[0-9]*)(?:[eE][-+]?[0-9]+)?|\.?(?:inf|Inf|INF))"
    r"|\.(?:nan|NaN|NAN)",
    "merge": r"<<",
}
_RESOLVERS = [(_TAG + kind, re.compile(rf"(?:{form})\Z")) for kind, form in _SPELLINGS.items()]
_RUN_TOGETHER = re.compile(r"(?!name=value\Z)[\w.]+[:=]")  # {name=value} is a command's placeholder
_TOO_DEEP = f"this nests more than {MAX_DEPTH} levels deep. Flatten it."


class _Refusal(yaml.MarkedYAMLError):
    def __init__(self, mark: Any, problem: str) -> None:
        super().__init__(problem=problem, problem_mark=mark)


class _Parser(yaml.SafeLoader):
    yaml_implicit_resolvers: ClassVar[Any] = {None: _RESOLVERS}  # type: ignore[misc]
    depth = 0

    def compose_node(self, parent: Any, index: Any) -> Any:
        self.depth += 1
        if self.depth > MAX_DEPTH + 1:
            raise _Refusal(self.get_mark(), _TOO_DEEP)
        node = super().compose_node(parent, index)
        self.depth -= 1
        return node


class _Writer(yaml.SafeDumper):
    yaml_implicit_resolvers: ClassVar[Any] = {None: _RESOLVERS}  # type: ignore[misc]


class Document:
    """Parsed text: its `value`, and the line of any key in it.

    `max_bytes` limits the value's size with its aliases written out.
    """

    def __init__(self, text: str, source: str, max_bytes: int = MAX_BYTES) -> None:
        self._max_bytes = self._room = max_bytes
        self.unquoted: dict[str, int] = {}
        """Each value that is text without being in quotes, with its first line."""
        _refuse_pasted_spaces(text, source)
        try:
            self._root = yaml.compose(text, _Parser)
            self.value: Any = None if self._root is None else self._build(self._root, 0)
        except yaml.YAMLError as error:
            raise InputError(_explain(error, source)) from None
        except (OverflowError, ValueError):  # from an escape that is no character, as \U99999999
            message = f"{source}: this is not YAML. Check that it is the right file."
            raise InputError(message) from None

    def line(self, path: Sequence[str | int]) -> int | None:
        """The line of the key at `path`, or of its nearest parent that the text has."""
        node, line = self._root, None
        for part in path:
            pairs = node.value if isinstance(node, yaml.MappingNode) else []
            if isinstance(node, yaml.SequenceNode) and part in range(len(node.value)):
                node = node.value[part]
                line = node.start_mark.line + 1
                continue
            for key, child in pairs:
                if key.value == part:
                    node, line = child, key.start_mark.line + 1
                    break
            else:
                break
        return line

    def _build(self, node: yaml.Node, depth: int) -> Any:
        self._room -= 1 + (len(node.value) if isinstance(node, yaml.ScalarNode) else 0)
        if self._room < 0:
            problem = f"its aliases expand to more than {self._max_bytes / 1e6:g} MB. Use fewer."
            raise _Refusal(node.start_mark, problem)
        if depth > MAX_DEPTH:
            raise _Refusal(node.start_mark, _TOO_DEEP)
        if isinstance(node, yaml.SequenceNode) and node.tag == _TAG + "seq":
            return [self._build(item, depth + 1) for item in node.value]
        if isinstance(node, yaml.MappingNode) and node.tag == _TAG + "map":
            return self._mapping(node, depth)
        value = self._scalar(node)
        if isinstance(node, yaml.ScalarNode) and isinstance(value, str) and not node.style:
            self.unquoted.setdefault(value, node.start_mark.line + 1)
        return value

    def _mapping(self, node: yaml.MappingNode, depth: int) -> dict[str, Any]:
        merged: dict[str, Any] = {}
        own: dict[str, Any] = {}
        lines: dict[str, int] = {}
        for key, child in node.value:
            if not isinstance(key, yaml.ScalarNode):
                raise _Refusal(key.start_mark, "a key must be a name, not a list or a mapping.")
            name = self._key(key)
            if (
                (child.tag, child.value) == (_TAG + "null", "")
                and not key.style
                and _RUN_TOGETHER.match(key.value)
            ):
                problem = f"`{key.value}` is a key with no value. Write a colon and a space."
                raise _Refusal(key.start_mark, problem)
            if name in lines:
                problem = f"`{name}` is a duplicate key, first on line {lines[name]}."
                raise _Refusal(key.start_mark, problem + " Remove one.")
            lines[name] = key.start_mark.line + 1
            self._room -= len(key.value)
            value = self._build(child, depth + 1)
            if key.tag != _TAG + "merge":
                own[name] = value
                continue
            for base in value if isinstance(value, list) else [value]:
                if not isinstance(base, dict):
                    raise _Refusal(key.start_mark, "`<<` takes a mapping or a list of them.")
                merged = base | merged
        return merged | own

    def _key(self, key: yaml.ScalarNode) -> str:
        if key.tag not in (_TAG + "str", _TAG + "merge"):
            problem = f'keys are text, so write "{key.value}" in quotes, or use a list.'
            raise _Refusal(key.start_mark, problem)
        return str(key.value)

    def _scalar(self, node: yaml.Node) -> Any:
        kind, text = node.tag.removeprefix(_TAG), node.value
        try:
            match kind:
                case "str" | "merge" if isinstance(text, str):
                    return text
                case "null":
                    return None
                case "bool":
                    return ["false", "true"].index(text.lower()) == 1
                case "int":
                    return int(text, 0 if text[:2] in ("0o", "0x") else 10)
                case "float" if text.lower() == ".nan":
                    problem = "NaN is not a usable value. Write null for none."
                    raise _Refusal(node.start_mark, problem)
                case "float":
                    return float(text.lower().replace(".inf", "inf"))
        except (ValueError, TypeError, AttributeError):
            raise _Refusal(node.start_mark, f"this is not a valid {kind}.") from None
        raise _Refusal(node.start_mark, f"the tag `{kind}` is not supported. Write a plain value.")


class TextDocument(Document):
    """For files of words, where every scalar is text, `true` and `12` included.

    `normalise` gives each key the spelling in which it is compared with the others, and kept.
    """

    def __init__(
        self, text: str, source: str, max_bytes: int, normalise: Callable[[str], str]
    ) -> None:
        self._normalise = normalise
        super().__init__(text, source, max_bytes)

    def _key(self, key: yaml.ScalarNode) -> str:
        return self._normalise(self._scalar(key))

    def _scalar(self, node: yaml.Node) -> str:
        if not isinstance(node, yaml.ScalarNode):
            raise _Refusal(node.start_mark, "a tag is not supported here. Remove it.")
        if not node.style and node.value in ("null", "~"):
            problem = f"`{node.value}` needs quotes if it is a word. For no word, write ''."
            raise _Refusal(node.start_mark, problem)
        # JSON escapes a rare character as two halves, which PyYAML leaves apart.
        return str(node.value).encode("utf-16", "surrogatepass").decode("utf-16")


def dump(value: Any, flow: bool = True) -> str:
    """Text that `Document` reads back as `value`. `flow` puts the innermost blocks in brackets."""
    style = None if flow else False
    return yaml.dump(
        value, Dumper=_Writer, sort_keys=False, allow_unicode=True, default_flow_style=style
    )


def _represent_text(writer: yaml.SafeDumper, text: str) -> yaml.Node:
    # Only double quotes keep every kind of line break as it is.
    return writer.represent_scalar(_TAG + "str", text, None if text.isprintable() else '"')


_Writer.add_representer(str, _represent_text)


def _refuse_pasted_spaces(text: str, source: str) -> None:
    """Text copied from a web page has spaces that YAML would take as part of a name or value."""
    if found := re.search(r"(?m)(?:^ *|^[ \w]+: *)\u00a0", text):
        line = text.count("\n", 0, found.start()) + 1
        raise InputError(f"{source}, line {line}: this has a no-break space. Type a plain one.")


def _explain(error: yaml.YAMLError, source: str) -> str:
    if not isinstance(error, yaml.MarkedYAMLError) or error.problem_mark is None:
        return f"{source}: {str(error).splitlines()[0]}. Save it as plain UTF-8 text."
    where = f"{source}, line {error.problem_mark.line + 1}"
    if isinstance(error, _Refusal):
        return f"{where}: {error.problem}"
    if "'\\t'" in str(error.problem):
        return f"{where}: YAML does not allow a tab here. Use spaces."
    if "expected ',' or ']', but got '{'" in str(error.problem):
        return f'{where}: in a list, put an item that has braces in quotes: "--seed={{seed}}".'
    if "character '`'" in str(error.problem):
        return f"{where}: YAML cannot start a value with `. Remove any ``` lines, or use quotes."
    opened = error.context_mark
    context = f" ({error.context} from line {opened.line + 1})" if opened else ""
    return (
        f"{where}: this is not valid YAML: {error.problem}{context}. "
        "Check the indentation, brackets and quotes."
    )
