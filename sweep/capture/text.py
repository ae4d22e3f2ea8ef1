"""Names in loose text, as in `epoch 3 loss=0.41`. One is read only if there is one way to."""

import re
from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field

from sweep.capture.numbers import (
    DURATION,
    LABELS,
    NUMBER,
    UNITS,
    Reading,
    caught,
    choice,
    choose,
    label,
    number,
)
from sweep.capture.records import MOST_READINGS, remember

_BETWEEN = r"""["']?(?:\s*(?P<sign>[=:|│])\s*|\s+(?P<prose>(?=\d+ [a-z]))?)(?:[a-z][\w.]*\(|\[)*"""
_UNIT = "|".join(sorted(map(re.escape, UNITS), key=len, reverse=True))
_AFTER = re.compile(rf"(?: ?({_UNIT})(?![\w=:])|([a-zA-Z]\w*))?")
_JOINED = re.compile(r"[,:/_.^]\d|[dD][-+]\d| ?[/×*] ?\d")
_MORE = re.compile(rf"(?i)(?:,? +[(\[]? *|[(\[]| ?(?:->|→|=>) ?)({NUMBER})(?![\d./:])")
_NEXT_CELL = re.compile(rf"(?i) *[|│] *({NUMBER})")
_NAMED = re.compile(rf"(?i)(?<![\w/.-])([^\W\d][\w/@-]{{0,40}}) ?[=:] ?{NUMBER}")
_LABEL_DIGITS = re.compile(rf"(\b(?:{'|'.join(LABELS)})\W*\d+)|[-_@]?\d+")
_Readings = dict[tuple[str, ...], list[Reading]]


@dataclass
class _Mentions:
    by_shape: _Readings = field(default_factory=dict)
    """The numbers of the last mention of each shape: words before, names after, and unit."""
    by_context: _Readings = field(default_factory=dict)
    """The same by heading and labels, which may change from step to step."""
    step: int | None = None
    is_unreadable: bool = False
    """Whether the last mention is."""
    has_several: bool = False
    """Whether one held several numbers."""
    has_rivals: bool = False
    """Whether one step had several contexts."""
    unit: str = ""


class Text:
    def __init__(self, names: Iterable[str]) -> None:
        self._names = sorted(names, key=len, reverse=True)
        either = "|".join(f"({_spellings(name)})" for name in self._names) or "(?!)"
        self._named = re.compile(rf"(?i)(?<![\w/.-])(?:{either}){_BETWEEN}(?P<value>{NUMBER})?")
        self._mentions: defaultdict[str, _Mentions] = defaultdict(_Mentions)

    def read(
        self, heading: str, line: str, step: int | None, has_step: bool
    ) -> Iterator[tuple[str, float]]:
        """A line without its own step is also told from others by the names that follow in it."""
        for match in self._named.finditer(line):
            if not (match["value"] or match["sign"]):
                continue
            name = next(n for n, group in zip(self._names, match.groups(), strict=False) if group)
            own, start = self._mentions[name], max(0, match.start() - 300)
            before, rest = label(line[start : match.start()]), line[match.end() :][:300]
            words = _LABEL_DIGITS.sub(r"\1", before)
            if not match["value"] or match["prose"] is not None:  # as in `computing rmse 5 times`
                if not any(words == known[0] for known in own.by_shape):
                    continue
                if not match["value"]:
                    own.is_unreadable = True
                    continue
            headed = f"{heading}\n{line[start : match.end() + 300]}"
            own.unit, readings = _numbers_at(headed, match, start - len(heading) - 1)
            own.is_unreadable, own.has_several = False, own.has_several or len(readings) > 1
            shape = (words, "" if has_step else " ".join(_NAMED.findall(rest)), own.unit)
            context = (label(heading), before, _remark(rest.lstrip().removeprefix(own.unit)))
            if context != (last := next(reversed(own.by_context), context)):
                has_begun_again = before != last[1] and (step or 0) < (own.step or 0)
                is_headed = bool(heading) and not has_step and context[0] != last[0]
                own.has_rivals |= step == own.step or has_begun_again or is_headed
            own.step = step
            remember(own.by_shape, shape, readings)
            remember(own.by_context, context, readings)
            if len(readings) == 1 and (value := number(match["value"])) is not None:
                yield name, value

    def units(self) -> dict[str, str]:
        return {name: own.unit for name, own in self._mentions.items() if own.by_shape}

    def unclear(self, other_lines: Iterable[str] = ()) -> Iterator[tuple[str, str]]:
        """Each name that can be read in several ways or in none, with what to do about it."""
        for name, own in self._mentions.items():
            if (
                len({shape[:2] for shape in own.by_shape}) == 1 < len(own.by_shape)
                and not own.has_several
            ):
                yield name, choosing_a_unit(name, [shape[2] for shape in own.by_shape])
            elif len(own.by_shape) > 1 or own.has_several or own.has_rivals:
                yield (
                    name,
                    choose(name, "can be read in several ways", self.choices(name, other_lines)),
                )
            elif own.is_unreadable:
                yield name, choose(name, "is last printed with something that is no number", [])

    def choices(self, name: str, other_lines: Iterable[str]) -> Iterator[str]:
        own = self._mentions[name]
        kinds = [*own.by_shape.values(), *(own.by_context.values() if own.has_rivals else ())]
        readings = list(dict.fromkeys(each for some in kinds[::-1] for each in some[::-1]))[::-1]
        lines = [*(each.line for each in readings), *other_lines]
        for each in readings:
            if (value := caught(each.text)) is not None and (pattern := each.pattern(lines)):
                yield choice(name, pattern, f"{value:g}, in: {' '.join(each.line.split())[:70]}")


def choosing_a_unit(name: str, units: Iterable[str]) -> str:
    found = " and ".join(unit or "none" for unit in dict.fromkeys(units))
    unit = r"(?: ?(?:[kmgt]i?b?|[nuµm]?s|sec|min|h|b)\b|%)?"
    pattern = rf"(?i)\b{_spellings(name)}[\s=:|]+([-\d.,e]+{unit})"
    meaning = "converts each, so 1.5 ms is 0.0015 and 2K is 2000"
    return choose(name, f"is printed in several units ({found})", [choice(name, pattern, meaning)])


def names_in(line: str) -> list[str]:
    return _NAMED.findall(line)


def _spellings(name: str) -> str:
    return "[ _/.-]".join(map(re.escape, re.split("[ _/.-]", name)))


def _remark(rest: str) -> str:
    """The words after a value, as in `0.8 (val)`, up to the next number and its name."""
    return re.sub(r" ?(\S+ )?#.*", "", label(rest.removeprefix("(ind)")))  # Windows: nan(ind)


def _numbers_at(line: str, match: re.Match[str], offset: int) -> tuple[str, list[Reading]]:
    """The value's unit, and the value with any numbers that might be meant in its place."""
    start, end = (at - offset for at in match.span("value"))
    readings = [Reading(line, start, end)]
    if whole := DURATION.match(line, start):
        return "", [Reading(line, start, whole.end())] * 2
    if _JOINED.match(line, end):  # as in 412/500 or 0,41
        whole = re.compile(r"[^\s)\]|%]+(?: ?/ ?[\d.]+)?").match(line, start)
        assert whole
        end = start + len(whole[0].rstrip(",;"))
        is_apart = re.match(
            r" ?/|:|,\d+\.", line[readings[0].end :]
        )  # or else its start is no value
        readings = [
            readings[0] if is_apart else Reading(line, start, end),
            Reading(line, start, end),
        ]
    after = _AFTER.match(line, end)
    assert after
    unit, following = (
        after[1] or after[2] or "",
        _NEXT_CELL if match["sign"] in ("|", "│") else _MORE,
    )
    while (more := following.match(line, after.end())) and (
        after := _AFTER.match(line, more.end())
    ):
        if (after[1] or after[2] or "") not in (unit, "%") or len(readings) == MOST_READINGS:
            break  # a time, say
        readings.append(Reading(line, *more.span(1)))
    return unit, readings
