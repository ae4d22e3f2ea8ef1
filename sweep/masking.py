"""Finding passwords, keys and tokens, and hiding them, by the rules in docs/security.md."""

import copy
import functools
import json
import os
import re
from collections.abc import Iterable, Iterator, Mapping
from itertools import pairwise
from typing import TYPE_CHECKING, Any, Self, TypeVar, cast
from urllib.parse import quote

from sweep.values import texts_in

if TYPE_CHECKING:
    from kingfisher_sdk import Scanner

_T = TypeVar("_T")
Place = tuple[str | int, ...]

# Kingfisher knows each service's own format, but has no rule for a secret that only its name tells.
_SURE = (
    r"passw(?:or)?d|pwd|passphrase|(?<!not)_secret|(?:api|access|secret|private)[_-]?key(?:_id)?"
    r"|(?:api|auth|access|hf|hub)[_-]?token|(?-i:_TOKEN(?==))"
)
_ANY = rf"{_SURE}|(?<!cache_)(?<!public_)key|token|secret|bearer|basic|\bsig|signature"
_NAME = re.compile(rf"(?:{_ANY})\Z", re.IGNORECASE)
_ASSIGNED = re.compile(
    rf"""(?=[-_:abhkpst])(?:
        ://[^/\s:"']{{,200}}:(?P<login>[^/\s"']{{1,200}})@
      | (?: (?:{_SURE}) (?:["']\]?|:\ str)? \ * (?:=(?!=)|:(?!\ [a-z]+\ \w)) \ *  # but not prose
          | --(?:[\w-]{{,40}}-)?(?:{_SURE})\ + )
        (?P<quote>["']?) (?P<literal>[^\s"',;)}}\\]{{6,}}+)
      | (?:{_ANY}) (?:[^\w\n./-]{{1,8}}+(?:type=str|str|default)?){{1,3}}?
        (?<!\w) (?P<random>\w[\w+/=.~%-]{{18,}}[\w=])
    )""",
    re.IGNORECASE | re.VERBOSE,
)
_RUN = re.compile(r"[A-Za-z\d]{20,}")
_TURN = re.compile(r"\d(?=[A-Za-z])|[A-Za-z](?=\d)|[a-z](?=[A-Z])")
_STANDS_FOR_ONE = re.compile(rf"(?i)[-$<\[({{/~.%*].*|(?:[a-z_.]*[_.])?(?:{_ANY})")
"""A variable, a path, a placeholder or a special token."""
_CODE = re.compile(r"[\w.]+[(\[].*|[\d.e+-]+|SecretStr")
_WORD = re.compile(r".{,7}|[a-z_]{,11}")
# Kingfisher looks for a space or a quote on either side of a token.
_PUNCTUATION = bytes.maketrans(b",)]}>\0", b"      ")
_TERMINAL_CODE = re.compile(rb"\x1b\[[0-9;]*m")


class Mask:
    """Turns secrets into `<secret>`, `<secret-2>` and so on, so that unequal values stay so."""

    def __init__(
        self,
        file: Mapping[str, Any] | None = None,
        known: Iterable[str] = (),
        environment: Mapping[str, str] = os.environ,
    ) -> None:
        """`file` is a sweep file's content, and `known` are secrets that were found elsewhere."""
        file = file or {}
        self.names = {*texts_in(file.get("not_secret"))}
        """Of what holds no secret."""
        self._marked = "\n".join(t for at, t in _leaves(file) if self._is_marked(at))
        self.variables = {*texts_in(file.get("secrets"))}
        self._numbers: dict[str, int] = {}
        self._known = set(filter(_is_distinctive, known))
        self.learn(environment)
        self._known |= {secret for _, secret in self.places(file) if _is_distinctive(secret)}

    def within(self, environment: Mapping[str, str]) -> Self:
        """A copy that also knows a node's variables."""
        other = copy.deepcopy(self)
        other.learn(environment)
        return other

    def learn(self, environment: Mapping[str, str]) -> None:
        for name in environment.keys() - self.names:
            value = environment[name].strip()
            is_secret = name in self.variables or (_NAME.search(name) and _is_distinctive(value))
            if value and is_secret:
                self._known |= {value, quote(os.fsencode(value), safe=""), json.dumps(value)[1:-1]}

    def __call__(self, value: _T, name: str = "") -> _T:
        """Text, or a plain value with texts in it. `name` is the one that it goes by."""
        if name in self.names:
            return value
        if isinstance(value, dict):
            return cast(_T, {key: self(item, str(key)) for key, item in value.items()})
        if isinstance(value, list):
            flags = zip(value, _flags(value, name), strict=True)
            return cast(_T, [self(item, flag) for item, flag in flags])
        return cast(_T, self._text(value, name)) if isinstance(value, str) else value

    def yaml(self, text: str) -> str:
        """Only its values tell which items of a list are secrets, but they lack the comments."""
        from analysis.io import yaml12

        hidden = self(value := yaml12.Document(text, "the sweep file").value)
        return self(text) if repr(hidden) == repr(value) else yaml12.dump(hidden)

    def content(self, content: bytes) -> bytes:
        return self(content.decode(errors="surrogateescape")).encode(errors="surrogateescape")

    def found(self, text: str) -> set[str]:
        return {*self._anywhere(text), *filter(None, map(self._given, _ASSIGNED.finditer(text)))}

    def is_among(self, texts: Iterable[str], name: str) -> bool:
        """At once, which for a table's column is much quicker than one by one."""
        before, after = _with_name("\0", name).rsplit("\0", 1)
        lines = before + f"{after}\n{before}".join(texts) + after
        return name not in self.names and bool(self.found(lines))

    def is_in(self, content: bytes) -> bool:
        """For large or binary content, where names are not looked at."""
        known = (each.encode(errors="surrogateescape") for each in self._known)
        return any(each in content for each in known) or any(_recognised(content))

    def places(self, value: Any) -> Iterator[tuple[Place, str]]:
        """Each secret in a plain value, with the keys that lead to it."""
        leaves = [(at, text) for at, text in _leaves(value) if not self._is_marked(at)]
        for at, text in leaves:
            for secret in sorted(self.found(_with_name(text, str(at[-1]) if at else ""))):
                yield at, secret

    def _text(self, text: str, name: str) -> str:
        if name and text in self.found(_with_name(text, name)):
            return self._stand_in(text)
        for secret in sorted(self._anywhere(text), key=len, reverse=True):
            text = text.replace(secret, self._stand_in(secret))
        return _ASSIGNED.sub(self._hidden, text)

    def _anywhere(self, text: str) -> set[str]:
        found = {*_recognised(text.encode(errors="replace")), *self._known}
        return {each for each in found if each in text and each not in self._marked}

    def _given(self, match: re.Match[str]) -> str | None:
        """The value, if it is a secret and not merely code that leads to one."""
        value = match["login"] or match["literal"] or match["random"]
        if match["random"]:
            is_secret = _has_run(value) or len(_TURN.findall(value)) >= 6
        else:
            is_secret = _is_literal(value) and not (match["quote"] == "" and _CODE.fullmatch(value))
        return value if is_secret and value not in self._marked else None

    def _hidden(self, match: re.Match[str]) -> str:
        if not (secret := self._given(match)):
            return match[0]
        before, _, after = match[0].rpartition(secret)
        return before + self._stand_in(secret) + after

    def _stand_in(self, secret: str) -> str:
        number = self._numbers.setdefault(secret, len(self._numbers) + 1)
        return f"<secret-{number}>" if number > 1 else "<secret>"

    def _is_marked(self, at: Place) -> bool:
        names = [str(key) for key in at]
        return not self.names.isdisjoint([*names, ".".join(names[1:])])


def _has_run(value: str) -> bool:
    return any(3 <= sum(map(str.isdigit, run)) < len(run) for run in _RUN.findall(value))


def _is_literal(value: str) -> bool:
    return not _STANDS_FOR_ONE.fullmatch(value) or _has_run(value)


def _is_distinctive(value: str) -> bool:
    """Enough to be hidden wherever it stands, unlike the password `postgres`."""
    return not _WORD.fullmatch(value) and _is_literal(value)


def _with_name(text: str, name: str) -> str:
    return f'{name}: "{text}"' if _NAME.search(name) else text


def _flags(items: list[Any], name: str) -> list[str]:
    """The name of each item: that of the list, unless it follows a flag."""
    before = [first for first, _ in pairwise([None, *items])]
    return [each if isinstance(each, str) and each[:2] == "--" else name for each in before]


def _leaves(value: Any, at: Place = ()) -> Iterator[tuple[Place, str]]:
    if isinstance(value, Mapping):
        for key, item in value.items():
            yield from _leaves(item, (*at, key))
    elif isinstance(value, list):
        for item, flag in zip(value, _flags(value, ""), strict=True):
            yield from _leaves(item, (*at, flag) if flag else at)
    elif isinstance(value, str):
        yield at, value


def _recognised(content: bytes) -> Iterator[str]:
    if len(content) >= 20:  # no service's token is shorter, and most commands then load no rules
        spaced = _TERMINAL_CODE.sub(b" ", content).translate(_PUNCTUATION) + b"\n"
        spaced = spaced.replace(b"\r", b"\n").replace(b". ", b"  ").replace(b".\n", b" \n")
        for finding in _scanner().scan(b"\n\n" + spaced):  # or a first byte might pass for a BOM
            if finding.visible and _is_distinctive(finding.secret):
                yield finding.secret


@functools.cache
def _scanner() -> "Scanner":
    """It contacts nothing. Its rules compile in seconds, once, into the user's cache folder."""
    from kingfisher_sdk import Scanner

    return Scanner(base64=False)
