"""Finding passwords, keys and tokens, and hiding them, by the rules in docs/security.md."""

import copy
import functools
import hashlib
import json
import os
import re
import threading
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
_SPECIAL = "(?<!PAD|EOS|BOS|UNK|SEP|CLS|END)(?<!MASK|STOP)(?<!START)"
_SURE = (
    r"(?:passw(?:or)?d|pwd|passphrase|(?<=db)_pass|(?<!not)_secret|(?:api|auth|access|hf|hub)[_-]?token"
    rf"|(?:api|access|secret|private)[_-]?key(?:_id)?|{_SPECIAL}(?-i:_TOKEN))(?:_\d)?"
)
_ANY = rf"{_SURE}|(?<!cache_)(?<!public_)key|token|secret|bearer|basic|login|\bsig|signature"
_SURE_NAME, _NAME = (re.compile(rf"(?i)(?:{names})\Z") for names in (_SURE, _ANY))
_GIVEN = r"""(?:
    ["']? ,[^)\n]{0,200}? default=                          # in add_argument
  | (?:["']\]?|:\ str)? \ * (?:=(?!=)|:-|:(?!\ [a-z]+\ \w))  # but not in prose
    (?:\ *\w*\(\s*(?:default=|(?<=\s)))? \ *
)"""
_ASSIGNED = re.compile(
    rf"""(?=[-_:abghklpst])(?:
        ://[^/\s:"']{{,200}}:(?P<login>[^/\s"']{{1,200}})@(?!sha256:)
      | (?: {_SURE}{_GIVEN} | --(?:[\w-]{{,40}}-)?{_SURE}\ +
          | (?:get|getenv|setdefault)\(["']\w{{0,40}}{_SURE}["'],\ *(?=["']) )
        (?P<quote>["'])? (?P<literal>(?(quote)[^\n"'\\]|[^\s"',;)}}\\]){{6,200}}+)
      | (?: (?:{_ANY})(?:{_GIVEN}["']?|[^\w\n./-]{{1,8}}+) | ://(?=\w{{20,200}}@) )
        (?P<random>\w[\w+/=.~%-]{{18,}}[\w=])
    )""",
    re.IGNORECASE | re.VERBOSE,
)
_RUN = re.compile(r"[A-Za-z\d]{16,}")
_TURN = re.compile(r"\d(?=[A-Za-z])|[A-Za-z](?=\d)|[a-z](?=[A-Z])")
_UUID = re.compile(r"[\da-f]{8}(-[\da-f]{4}){3}-[\da-f]{12}")
_STANDS_FOR_ONE = re.compile(
    rf"[-<\[({{/~.%*].*|\$([A-Z_]+\b|[({{]).*|(?i:(?:[a-z_.]*[_.])?(?:{_ANY})|optional|required|ollama)"
)
"""A variable, a path, a placeholder or a special token."""
_CODE = re.compile(r"[\w.]+[(\[].*|[\d.e+-]+|SecretStr")
_WORD = re.compile(r".{,7}|[a-z_]{,11}")
# Kingfisher looks for a space or a quote on either side of a token.
_PUNCTUATION = bytes.maketrans(b",)]}>\0", b"      ")
_TERMINAL_CODE = re.compile(rb"\x1b\[[0-9;]*m")
_loading = threading.Lock()


class Mask:
    """Turns each secret into a stand-in such as `<secret-3fa>`, which is the same everywhere."""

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
        self._known = _forms(filter(_is_distinctive, known))
        self.learn(environment)
        self._known |= _forms(s for _, s in self.places(file) if _is_distinctive(s))

    def within(self, environment: Mapping[str, str]) -> Self:
        """A copy that also knows a node's variables."""
        other = copy.deepcopy(self)
        other.learn(environment)
        return other

    def learn(self, environment: Mapping[str, str]) -> None:
        for name in environment.keys() - self.names:
            value = environment[name].strip()
            is_named = _SURE_NAME.search(name) or (_NAME.search(name) and _looks_random(value))
            if value and (name in self.variables or (is_named and _is_distinctive(value))):
                self._known |= _forms([value])

    def __call__(self, value: _T, name: str = "") -> _T:
        """Text, or a plain value with texts in it. `name` is the one that it goes by."""
        if name in self.names:
            return value
        if isinstance(value, dict):
            return cast(_T, {self.name(key): self(item, str(key)) for key, item in value.items()})
        if isinstance(value, list):
            flags = zip(value, _flags(value, name), strict=True)
            return cast(_T, [self(item, flag) for item, flag in flags])
        return cast(_T, self._text(value, name)) if isinstance(value, str) else value

    def name(self, name: _T) -> _T:
        """Quick, since it is only searched for the secrets that are known."""
        is_clean = not isinstance(name, str) or not any(each in name for each in self._known)
        return name if is_clean else self(name)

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
        """For data and binary content, where names are not looked at."""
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
            return _stand_in(text)
        for secret in sorted(self._anywhere(text), key=len, reverse=True):
            text = text.replace(secret, _stand_in(secret))
        return _ASSIGNED.sub(self._hidden, text)

    def _anywhere(self, text: str) -> set[str]:
        found = {*_recognised(text.encode(errors="replace")), *self._known}
        return {each for each in found if each in text and each not in self._marked}

    def _given(self, match: re.Match[str]) -> str | None:
        """The value, if it is a secret and not merely code that leads to one."""
        value = match["login"] or match["literal"] or match["random"]
        is_bare = match["literal"] and not match["quote"]
        if match["random"]:
            is_secret = _looks_random(value)
        else:
            is_secret = _is_literal(value) and not (is_bare and _CODE.fullmatch(value))
        return value if is_secret and value not in self._marked else None

    def _hidden(self, match: re.Match[str]) -> str:
        if not (secret := self._given(match)):
            return match[0]
        before, _, after = match[0].rpartition(secret)
        return before + _stand_in(secret) + after

    def _is_marked(self, at: Place) -> bool:
        names = [str(key) for key in at]
        return not self.names.isdisjoint([*names, ".".join(names[1:])])


def _stand_in(secret: str) -> str:
    """Unequal arms and results must stay so, but a short password must not be guessable from it."""
    hashed = hashlib.sha256(secret.encode(errors="replace")).hexdigest()
    return f"<secret-{hashed[: 8 if len(secret) >= 20 else 3]}>"


def _forms(secrets: Iterable[str]) -> set[str]:
    """Each as it may be printed. A long one may be broken over lines, so its parts count too."""
    forms = set()
    for secret in secrets:
        forms |= {secret, quote(secret, safe="", errors="replace"), json.dumps(secret)[1:-1]}
        parts = re.findall(r"[\w+/-]{16}", secret) if len(secret) > 60 else ()
        forms |= {part for part in parts if len(_TURN.findall(part)) >= 2}
    return forms


def _looks_random(value: str) -> bool:
    for run in _RUN.findall(value):
        digits, turns = sum(map(str.isdigit, run)), len(_TURN.findall(run))
        if (digits >= 3 and turns and len(run) >= 20) or turns >= (4 if digits >= 2 else 6):
            return True
    return bool(_UUID.fullmatch(value))


def _is_literal(value: str) -> bool:
    return not _STANDS_FOR_ONE.fullmatch(value) or _looks_random(value)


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
    elif isinstance(value, str) or (type(value) is int and at and "password" in str(at[-1])[-8:]):
        yield at, str(value)


def _recognised(content: bytes) -> Iterator[str]:
    if len(content) >= 20:  # no service's token is shorter, and most commands then load no rules
        spaced = _TERMINAL_CODE.sub(b" ", content).translate(_PUNCTUATION) + b"\n"
        spaced = spaced.replace(b"\r", b"\n").replace(b". ", b"  ").replace(b".\n", b" \n")
        for finding in _scanner().scan(b"\n\n" + spaced):  # or a first byte might pass for a BOM
            if finding.visible and _is_distinctive(finding.secret):
                yield finding.secret


def preload() -> None:
    """On another core, since the scanner takes half a second to load its rules."""
    threading.Thread(target=_scanner).start()


def _scanner() -> "Scanner":
    with _loading:
        return _loaded_scanner()


@functools.cache
def _loaded_scanner() -> "Scanner":
    """It contacts nothing. Its rules compile in seconds, once, into the user's cache folder."""
    from kingfisher_sdk import Scanner

    return Scanner(base64=False)
