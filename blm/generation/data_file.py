"""Lexicons and rules are YAML files, bundled or a user's own."""

import re
import unicodedata
from pathlib import Path
from typing import Annotated, TypeVar

from pydantic import AfterValidator, BaseModel, ConfigDict, Field, ValidationError

from analysis import TextDocument, decode, first_complaint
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
        document = TextDocument(_as_meant(decode(content, name)), name, _MAX_BYTES, tidy)
        return schema.model_validate(document.value)
    except ValidationError as error:
        complaint = first_complaint(error, schema)
        keys = (f"entry {key + 1}" if isinstance(key, int) else key for key in complaint.path)
        parts = (name, " > ".join(keys), complaint.problem)
        raise InputError(": ".join(filter(None, parts))) from None


def _as_meant(text: str) -> str:
    """Undoes what editors and pasting do to YAML, and keeps every line's number."""
    text = _NO_BREAK_SPACE.sub(" ", unicodedata.normalize("NFC", text)).expandtabs(2)
    return _CURLY_QUOTED.sub(r'"\1\2"', _CODE_FENCE.sub("", text))
