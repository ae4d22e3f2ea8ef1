"""Lexicons and rules are YAML files, bundled or a user's own."""

import re
import unicodedata
from pathlib import Path
from typing import Annotated, Any, TypeVar

import yaml
from pydantic import AfterValidator, BaseModel, ConfigDict, Field, ValidationError

from analysis import decode
from blm.spelling import tidy
from sweep.study import InputError

_MAX_BYTES = 5 * 10**6
_CODE_FENCE = re.compile(r"^```.*", re.MULTILINE)
# French keyboards and word processors put these beside a colon, and YAML takes them for letters.
_NO_BREAK_SPACE = re.compile("[\u00a0\u202f]")
_CURLY_QUOTED = re.compile(
    r"""(?: (?<=[:,]\ ) | (?<=[\[{]) )             # where a value starts
    (?: [“”„«] ([^“”«»"\n]*) [“”»] | \u2018 ([^\u2018"\n]*?) ’ )
    (?= \ * (?:[#,\]}]|$) )                        # and where it ends""",
    re.MULTILINE | re.VERBOSE,
)

Text = Annotated[str, AfterValidator(tidy), Field(min_length=1)]


class Schema(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True)


_Model = TypeVar("_Model", bound=Schema)


class _Loader(yaml.BaseLoader):
    """Every scalar is text: the usual loaders read the words `on` and `no` as booleans."""

    def construct_scalar(self, node: yaml.ScalarNode) -> str:
        if not node.style and node.value in ("null", "~"):
            problem = f"`{node.value}` needs quotes if it is a word. For no word, write ''"
            raise yaml.MarkedYAMLError(problem=problem, problem_mark=node.start_mark)
        text: str = node.value
        # JSON escapes a rare character as two halves, which PyYAML leaves apart.
        return text.encode("utf-16", "surrogatepass").decode("utf-16")

    def construct_mapping(self, node: yaml.MappingNode, deep: bool = False) -> dict[Any, Any]:
        seen = set()
        for key, _ in node.value:
            if isinstance(key, yaml.ScalarNode):
                if (word := tidy(key.value)) in seen:
                    problem = f"`{word}` is here twice"
                    raise yaml.MarkedYAMLError(problem=problem, problem_mark=key.start_mark)
                seen.add(word)
        return super().construct_mapping(node, deep)


def bundled(folder: str) -> dict[str, Path]:
    """The package's `lexicons` or `rules`, by name."""
    return {path.stem: path for path in sorted((Path(__file__).parents[1] / folder).glob("*.yaml"))}


def load(schema: type[_Model], name: str, folder: str) -> _Model:
    """The bundled file of that name in `folder`, or else `name` as a path."""
    try:
        with bundled(folder).get(name, Path(name)).open("rb") as file:
            content = file.read(_MAX_BYTES + 1)
    except OSError as error:
        raise InputError(
            f"{name}: cannot be read ({error.strerror}). Check the path, or choose from the "
            f"bundled {folder}: {', '.join(bundled(folder))}."
        ) from None
    if len(content) > _MAX_BYTES:
        raise InputError(f"{name}: it is over 5 MB. Check that this is the right file.")
    try:
        return schema.model_validate(_parse(decode(content, name), name))
    except ValidationError as error:
        raise InputError(f"{name}: {_complaint(error)}.") from None


def _parse(text: str, name: str) -> Any:
    try:
        return yaml.load(_as_meant(text), _Loader)
    except yaml.MarkedYAMLError as error:
        line = f", line {error.problem_mark.line + 1}" if error.problem_mark else ""
        raise InputError(f"{name}{line}: {error.problem}. Correct the YAML there.") from None
    except (yaml.YAMLError, OverflowError, RecursionError, ValueError):
        raise InputError(f"{name}: this is not YAML. Check that it is the right file.") from None


def _as_meant(text: str) -> str:
    """Undoes what editors and pasting do to YAML, and keeps every line's number."""
    text = _NO_BREAK_SPACE.sub(" ", unicodedata.normalize("NFC", text)).expandtabs(2)
    return _CURLY_QUOTED.sub(r'"\1\2"', _CODE_FENCE.sub("", text))


def _complaint(error: ValidationError) -> str:
    # A misspelt key also shows up as a missing one, and the misspelling is the cause.
    detail = min(error.errors(), key=lambda detail: detail["type"] != "extra_forbidden")
    place = " > ".join(f"entry {key + 1}" if isinstance(key, int) else key for key in detail["loc"])
    problem = {
        "extra_forbidden": "this key is unknown. Check its spelling",
        "missing": "this is required. Add it",
        "too_short": "this is empty. Fill it in",
        "int_parsing": "this should be a whole number",
        "dict_type": "this should be a mapping of `key: value` lines",
        "model_type": "this should be a mapping of `key: value` lines",
        "value_error": detail["msg"].partition(", ")[2],
    }.get(detail["type"], detail["msg"].replace("Input should", "this should", 1))
    return f"{place}: {problem}" if place else problem
