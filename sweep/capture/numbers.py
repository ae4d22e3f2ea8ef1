"""Printed numbers, the words that label them, and the regular expression that picks one out."""

import itertools
import re
from collections.abc import Iterable, Iterator
from typing import Any, NamedTuple

NUMBER = (
    r"[-+−]?(?:(?:[1-9]\d{0,2}(?:,\d{3})+(?!\d)(?:\.\d+)?|\d+\.?\d*|\.\d+)(?:e[-+−]?\d+)?"
    r"|nan\b|inf(?:inity)?\b)"
)
_TIMES = {"ns": 1e-9, "us": 1e-6, "µs": 1e-6, "ms": 1e-3, "s": 1, "sec": 1, "min": 60, "h": 3600}
_SIZES = {prefix: 1000**power for power, prefix in enumerate("KMGT", 1)}
UNITS: dict[str, float] = {"%": 0.01, "k": 1e3, "B": 1e9, "kB": 1e3, **_TIMES, **_SIZES}
UNITS |= {f"{prefix}B": size for prefix, size in _SIZES.items()}
UNITS |= {f"{prefix}iB": 1024**power for power, prefix in enumerate("KMGT", 1)}
LABELS = ("fold", "class", "seed", "run", "task", "split")
"""A number after one of these says what a value is of, and not when it was taken."""

_SPAN = r"([\d.]+) ?(d(?:ays?)?|h(?:ours?|rs?)?|m(?:in(?:ute)?s?)?|s(?:ec(?:ond)?s?)?)(?![a-z])"
DURATION = re.compile(rf"{_SPAN}(?:[, :]*{_SPAN})+")
_SECONDS = {"d": 86400, "h": 3600, "m": 60, "s": 1}

_CAUGHT = re.compile(rf"""['"]?({NUMBER})(?: ?/ ?({NUMBER})| ?(\S+?))??[,;.'"]?""", re.IGNORECASE)
_MONTHS = "jan feb mar apr may jun jul aug sep oct nov dec".split()  # noqa: SIM905
_ANY_NUMBER = {"nan", "inf", "mon", "tue", "wed", "thu", "fri", "sat", "sun", "am", "pm"}
_ANY_NUMBER |= {*_MONTHS, *UNITS}
_ALWAYS_LABEL = rf"\b(?:{'|'.join(LABELS)})\W{{0,3}}\d+"
# Digits belong to the word before them, unless it counts steps or is part of a date, as in I0102.
_JOINED_LABEL = (
    rf"(?<![^\W_])(?!ep|it|step|(?:{'|'.join(_MONTHS)})[-\d])"
    r"[^\W\d_]{2,30}[-_@]?\d+(?![.:-]?\d)"
)
_PIECE = re.compile(
    rf"(?i)(?P<label>{_ALWAYS_LABEL}|{_JOINED_LABEL}|\b[a-z]\d\b)|(?P<number>{NUMBER})|\s+|."
)
_TOKEN = re.compile(rf"{_ALWAYS_LABEL}|{_JOINED_LABEL}|\d[\w.]*|[^\W\d_]+")
_GROUPS = (
    *(r"(\S+)", r"([^\s()%/|\]}]+)", r"([^\s,()%/|\]}]+)", r"([\d.]+ ?/ ?[\d.]+)"),
    r"((?:[, :]*[\d.]+ ?[dhms][a-z]*)+)",
)


def label(text: str) -> str:
    """Its words, with # for each stretch of numbers, dates and times, but `top-5` as it is."""
    tokens = _TOKEN.findall(text.lower())
    words = " ".join("#" if t[0].isdigit() or t in _ANY_NUMBER else t for t in tokens)
    return re.sub(r"#( #)+", "#", words)


def catches(pattern: re.Pattern[str], headed: str) -> Iterator[str]:
    r"""`headed` is a heading, and then a line. Only a pattern with `\n` sees the heading."""
    start = headed.find("\n") + 1
    if r"\n" not in pattern.pattern:
        headed, start = headed[start:], 0
    return (match[1] or "" for match in pattern.finditer(headed) if not 0 <= match.start(1) < start)


def number(value: Any) -> float | None:
    """Of a number, or of text that is one and nothing else."""
    if isinstance(value, str) and re.fullmatch(NUMBER, text := value.strip(), re.IGNORECASE):
        return float(text.replace(",", "").replace("−", "-"))
    is_number = type(value) is float or (type(value) is int and abs(value) < 1e300)
    return value if is_number else None


def caught(text: str) -> float | None:
    """A pattern may also catch a fraction, a unit, or a number that is spelt otherwise."""
    if DURATION.fullmatch(text.strip()):
        return sum((number(n) or 0) * _SECONDS[unit[0]] for n, unit in re.findall(_SPAN, text))
    if (match := _CAUGHT.fullmatch(text.strip())) and (value := number(match[1])) is not None:
        if match[2]:
            return value / below if (below := number(match[2])) else None
        if not match[3] or match[3] in UNITS:
            return value * UNITS.get(match[3], 1)
    text = re.sub(
        r"(?<=\d)(?:[dD]|[×x*]10\^)(?=[-+]?\d)", "e", re.sub(r"(?<=\d)[_ ](?=\d{3})", "", text)
    )
    return number(re.sub(r"(?<=\d),(?=\d+\W?$)", ".", text).rstrip(",;"))


class Reading(NamedTuple):
    """One way to read a name: a part of a line, which is below its heading."""

    line: str
    start: int
    end: int

    @property
    def text(self) -> str:
        return self.line[self.start : self.end]

    def pattern(self, other_lines: Iterable[str]) -> str | None:
        """The shortest that catches this in its line, and nothing in the others."""
        heading, _, before = self.line[: self.start].rpartition("\n")
        after = self.line[self.end :]
        others = [line for line in other_lines if line != self.line]
        words = [match.start() for match in re.finditer(r"(?<![\w.])[^\W\d]", before)][::-1]
        heads = [*(general(before[at:]) for at in words[:8]), "^" + general(before[-300:])]
        heads += [rf"^{general(heading)}\n.*?{head.removeprefix('^')}" for head in heads]
        following = re.match(r"[^a-zA-Z]*[\w/]+", after)
        tails = ["", general(following[0]) if following else "", general(after[:300]) + "$"]
        for tail, head, group in itertools.product(tails, heads, _GROUPS):
            pattern = re.compile(head + group + tail, re.MULTILINE)
            found = [each.rstrip(",;") for each in catches(pattern, self.line)]
            if found == [self.text] and not any(any(catches(pattern, line)) for line in others):
                return pattern.pattern
        return None


def general(text: str) -> str:
    """A regular expression for the same text with other numbers."""

    def piece(match: re.Match[str]) -> str:
        if match["number"] or match[0].isspace():
            return r"\S+?" if match["number"] else r"\s*"
        escaped = re.sub(r"[.^$*+?{}\[\]\\|()]", r"\\\g<0>", match[0])
        return escaped + r"(?!\d)" * bool(match["label"])

    return re.sub(r"(\\S\+\?){2,}", r"\1", _PIECE.sub(piece, text))


def choice(name: str, pattern: str, meaning: str) -> str:
    """As a line under `metrics`."""
    key = name if re.fullmatch(r"[^\W\d][\w/@.-]*", name) else "'" + name.replace("'", "''") + "'"
    return f"  {key}: '" + pattern.replace("'", "''") + f"'  # {meaning}"


def choose(name: str, why: str, choices: Iterable[str]) -> str:
    if lines := list(dict.fromkeys(choices)):
        return "\n".join([f"`{name}` {why}. Choose one in the sweep file:", "metrics:", *lines])
    return f"`{name}` {why}. Under `metrics`, give a regular expression whose group is the number."
