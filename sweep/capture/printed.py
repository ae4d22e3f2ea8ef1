"""Metrics in printed lines that are not plain JSON: dicts, and text such as `loss=0.41`."""

import ast
import re
from collections.abc import Callable, Iterable, Mapping
from contextlib import suppress
from typing import Any

from sweep.capture.metrics import PART, is_number, json_object, named_values
from sweep.startup.sweep_capture import STEP_KEYS

PATTERN = "its pattern"
DICT, TEXT, BAR = "a printed dict", "printed text", "a progress bar"
QUALIFIED = "printed text, after another word"
SOURCES = (DICT, TEXT, QUALIFIED, BAR)
"""The best first. So `loss` is not taken from `val loss: 0.5` if it also stands alone."""

_MAX_LINE, _MOST_LISTED = 10_000, 100
_NUMBER = r"[-+]?(?:(?:\d{1,3}(?:,\d{3})+(?:\.\d+)?|\d+\.?\d*|\.\d+)(?:e[-+]?\d+)?|nan\b|inf\b)"
# Not the start of a fraction, a time, a decimal comma or 1.2k, which would all be misread.
_WHOLE = r"(?![\d/]|[.,:]\d|[kmbe]\b)"
# After a space alone, a whole number before a word is prose: `computing rmse 5 times`.
_BEFORE = r"""["']?(?:\s*[=:]\s*|\s+(?!\d+ [a-z]))(?:tensor\(\[?|np\.\w+\()?"""
_VALUE = f"{_BEFORE}({_NUMBER}){_WHOLE}"
_STEPS = [re.compile(rf"(?i)(?<![a-z_]){key}[\s:=#\[(]{{0,3}}(\d+)(?!\.?\d)") for key in STEP_KEYS]
_ANY_NAME = re.compile(rf"(?<![\w/.-])([^\W\d][\w/@-]{{0,40}}) ?[=:] ?{_NUMBER}{_WHOLE}")
_WRAPPED = re.compile(r"\b(?:np\.\w+|tensor|array)\(\[?([^(),\]]+)\]?(?:,[^()]*)?\)")
_BARE = re.compile(r"(?<=[\s:])-?(?:nan|inf)(?=[,}])")
_AFTER_PART = re.compile(rf"(?i)\b(?:{PART}|best|avg|average|mean|final) $")
_BAR = re.compile(r"\d%\||(?:it/s|s/it)[,\]]")


class Text:
    def __init__(
        self,
        names: Iterable[str],
        patterns: Mapping[str, str],
        parameters: Iterable[str],
        send: Callable[..., None],
    ) -> None:
        self._send = send
        self._patterns = {name: re.compile(pattern) for name, pattern in patterns.items()}
        self._names = sorted(set(names) - patterns.keys(), key=len, reverse=True)
        forms = ("[ _/.-]".join(map(re.escape, re.split("[ _/.-]", name))) for name in self._names)
        either = "|".join(f"({form})" for form in forms)
        self._named = re.compile(rf"(?i)(?<![\w/.-])(?:{either}){_VALUE}") if either else None
        self._shapes: dict[str, tuple[str, str]] = {}
        self._step: int | None = None
        self._printed = {*STEP_KEYS, *parameters}
        self._warned: set[str] = set()

    def read_patterns(self, line: str) -> None:
        for name, pattern in self._patterns.items() if len(line) < _MAX_LINE else ():
            for found in pattern.findall(line):
                if (value := _number(found)) is None:
                    problem = (
                        f"metrics.{name}: the pattern caught `{found[:40]}`, which is no number."
                    )
                    self._warn_once(name, problem)
                else:
                    self._send("point", PATTERN, {name: value}, self._step)

    def read(self, line: str) -> None:
        if len(line) > _MAX_LINE:
            return
        start = line.find("{")
        record = _dict(line[start:].rstrip()) if start >= 0 else None
        text = line[:start] if record else line
        if (step := _step_in(text)) is not None:  # it holds for the lines that follow, as a heading
            self._step = step
        self.read_patterns(line)
        if record:
            self._read_dict(record, step)
        if self._named:
            self._read_text(text, self._named)

    def _read_text(self, line: str, named: re.Pattern[str]) -> None:
        for name in _ANY_NAME.findall(line) if len(self._printed) < _MOST_LISTED else ():
            if name not in self._printed:
                self._printed.add(name)
                self._send("printed", name)
        for match in named.finditer(line):
            name = next(n for n, group in zip(self._names, match.groups(), strict=False) if group)
            before = line[: match.start()]
            source = BAR if _BAR.search(line) else QUALIFIED if _AFTER_PART.search(before) else TEXT
            self._send("point", source, {name: _number(match.groups()[-1])}, self._step)
            if source != BAR:
                self._check_shape(name, before, line)

    def _read_dict(self, record: dict[str, Any], step_before: int | None) -> None:
        """Without a step it may be the script's settings, or a map of labels."""
        has_step = step_before is not None or bool(record.keys() & set(STEP_KEYS))
        step, _, values = named_values(record)
        numbers = {
            name: number
            for name, value in values.items()
            if (number := _number(value)) is not None and (has_step or name in self._names)
        }
        self._send("point", DICT, numbers, self._step if step is None else step)

    def _check_shape(self, name: str, before: str, line: str) -> None:
        shape = " ".join(re.findall(r"(?<![\d.])[a-z]{3,}", re.sub("nan|inf", "", before.lower())))
        usual, example = self._shapes.setdefault(name, (shape, line))
        if usual != shape:
            shown = " and ".join(
                dict.fromkeys(f"`{each.strip()[:80]}`" for each in (example, line))
            )
            self._warn_once(
                name,
                f"`{name}` is printed in more than one place, so the wrong one may be read: "
                f"{shown}. To choose, give a pattern under `metrics`.",
            )

    def _warn_once(self, name: str, warning: str) -> None:
        if name not in self._warned:
            self._warned.add(name)
            self._send("warning", warning)


def _dict(text: str) -> dict[str, Any] | None:
    if not text.endswith("}"):
        return None
    if record := json_object(text):
        return record
    with suppress(ValueError, SyntaxError, TypeError, RecursionError, MemoryError):
        literal = ast.literal_eval(_BARE.sub(r"'\g<0>'", _WRAPPED.sub(r"\1", text)))
        return {str(k): v for k, v in literal.items()} if isinstance(literal, dict) else None
    return None


def _number(value: Any) -> float | None:
    if isinstance(value, str) and re.fullmatch(_NUMBER, text := value.strip(), re.IGNORECASE):
        return float(text.replace(",", ""))
    return value if is_number(value) else None


def _step_in(text: str) -> int | None:
    found = next(filter(None, (step.search(text) for step in _STEPS)), None)
    return int(found[1]) if found and len(found[1]) < 18 else None
