"""Printed numbers, and the regular expression that picks one out of its line."""

import itertools
import re
from collections.abc import Iterable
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

_CAUGHT = re.compile(rf"""['"]?({NUMBER})(?: ?/ ?({NUMBER})| ?(\S+?))??[,;.'"]?""", re.IGNORECASE)
_PIECE = re.compile(
    rf"(?i)(?P<label>\b(?:{'|'.join(LABELS)})\W{{0,3}}\d+)|(?P<number>{NUMBER})|\s+|."
)
_GROUPS = (r"(\S+)", r"([^\s()%/|\]}]+)", r"([^\s,()%/|\]}]+)", r"([\d.]+ ?/ ?[\d.]+)")


def number(value: Any) -> float | None:
    """Of a number, or of text that is one and nothing else."""
    if isinstance(value, str) and re.fullmatch(NUMBER, text := value.strip(), re.IGNORECASE):
        return float(text.replace(",", "").replace("−", "-"))
    is_number = type(value) is float or (type(value) is int and abs(value) < 1e300)
    return value if is_number else None


def caught(text: str) -> float | None:
    """A pattern may also catch a fraction, a unit, or a number that is spelt otherwise."""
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
    """One way to read a name: a part of a line."""

    line: str
    start: int
    end: int

    @property
    def text(self) -> str:
        return self.line[self.start : self.end]

    def pattern(self, other_lines: Iterable[str]) -> str | None:
        """The shortest that catches this in its line, and nothing in the others."""
        before, after = self.line[: self.start], self.line[self.end :]
        others = [line for line in other_lines if line != self.line]
        words = [match.start() for match in re.finditer(r"(?<![\w.])[^\W\d]", before)][::-1]
        heads = [*(_general(before[at:]) for at in words[:8]), "^" + _general(before[-300:])]
        following = re.match(r"[^a-zA-Z]*[\w/]+", after)
        tails = ["", _general(following[0]) if following else "", _general(after[:300]) + "$"]
        for tail, head, group in itertools.product(tails, heads, _GROUPS):
            pattern = re.compile(head + group + tail)
            found = [each.rstrip(",;") for each in pattern.findall(self.line)]
            if found == [self.text] and not any(map(pattern.search, others)):
                return pattern.pattern
        return None


def _general(text: str) -> str:
    """A regular expression for the same text with other numbers."""

    def piece(match: re.Match[str]) -> str:
        if match["number"] or match[0].isspace():
            return r"\S+?" if match["number"] else r"\s*"
        return re.sub(r"[.^$*+?{}\[\]\\|()]", r"\\\g<0>", match[0]) + r"\b" * bool(match["label"])

    return re.sub(r"(\\S\+\?){2,}", r"\1", _PIECE.sub(piece, text))


def choice(name: str, pattern: str, meaning: str) -> str:
    """As a line under `metrics`."""
    key = name if re.fullmatch(r"[^\W\d][\w/@.-]*", name) else "'" + name.replace("'", "''") + "'"
    return f"  {key}: '" + pattern.replace("'", "''") + f"'  # {meaning}"


def choose(name: str, why: str, choices: Iterable[str]) -> str:
    if lines := list(dict.fromkeys(choices)):
        return "\n".join([f"`{name}` {why}. Choose one in the sweep file:", "metrics:", *lines])
    return f"`{name}` {why}. Under `metrics`, give a regular expression whose group is the number."
