"""Metrics in what a trial prints: JSON, the sweep file's patterns, dicts and loose text."""

import ast
import json
import re
from collections.abc import Callable, Iterable, Mapping
from contextlib import suppress
from typing import Any

from sweep.capture import records
from sweep.capture.egg import console_record
from sweep.capture.numbers import catches, caught, choose, number
from sweep.capture.records import SPLIT, Records
from sweep.capture.text import Text, names_in
from sweep.startup.sweep_capture import STEP_KEYS, head

PATTERN, JSON = "its pattern", "a line of JSON"
DICT, TEXT, BAR = SOURCES = ("a printed dict", "printed text", "a progress bar")
"""The best first. Any library's logger is better, and JSON is better still."""
OTHER_RANK = "[other rank] "
"""Before each line in output.log that is not read."""

_UNREAD = ("wandb: ", OTHER_RANK)  # W&B repeats what it was given, rounded
_MOST_LISTED = 100
_STEP = re.compile(rf"(?i)(?<![a-z_])({'|'.join(STEP_KEYS)})[\s:=#\[(]{{0,3}}(\d{{1,17}})(?!\.?\d)")
_RUN = re.compile(r"(?i)(?<![\w/-])(fold|seed|run)[\s:=#\[(]{0,3}(\d{1,17})(?![-.:]?\w)")
_ROUND = re.compile(r"\[(\d{1,17})\]\s")  # of XGBoost and LightGBM
_WRAPPED = re.compile(
    r"\b(?:np\.\w+|(?:tf\.)?[tT]ensor|[aA]rray)\(\[?([^(),\]]+)\]?(?:,(?:[^()]|\(\))*)?\)"
)
_BARE = re.compile(r"(?<=[\s:])-?(?:nan|inf)(?=[,}])")
_BAR = re.compile(r"\d%\||(?:it/s|s/it)[,\]]")
# tqdm leaves its line open, so what is printed next follows the bar's [00:01<00:09, 9.1it/s].
_BAR_END = re.compile(r"\[[\d:]+(?:<|, )[^\]]{0,500}\] *(?=[{a-zA-Z])")
_RULE = "[-=*#~]{2}"
_HEADING = re.compile(
    rf"(?i).*:|(?=.*{_RULE}$)(?=.*[a-z]).*{_RULE}.*[a-z].*|\W*{SPLIT}(?: [a-z]+)?\W*"
)
_PAUSE = re.compile(r"\.{20,}|\x08+")
_MEANT_AS_JSON = re.compile(r'\{ *".*\},?')
_PRINTED_FLOAT = re.compile(r'"(?:[^"\\]|\\.)*+"?|(?P<nan>-?\bnan\b)|(?P<inf>\binf\b)')


class Reader:
    """It `send`s what capture/collector.py takes in. Without `log`, it reads by patterns alone."""

    def __init__(
        self,
        names: Iterable[str],
        patterns: Mapping[str, str],
        parameters: Iterable[str],
        send: Callable[..., None],
        log: Callable[[int, Mapping[str, float]], None] | None = None,
    ) -> None:
        self._send, self._log = send, log
        self._patterns = {
            name: re.compile(pattern, re.MULTILINE) for name, pattern in patterns.items()
        }
        among_runs = {name for name, pattern in patterns.items() if pattern.startswith("sweep: ")}
        self._names = set(names) - patterns.keys() | among_runs
        self.json, self._dicts = Records(), Records()
        self._text, self._bars = Text(self._names), Text(self._names)
        self._step: int | None = None
        self._heading = self._last_bar = ""
        self._announced: dict[str, str] = {}
        self._run = 1
        """It rises when the text announces another fold, seed or run."""
        self._printed = {*STEP_KEYS, *parameters}
        self._uncaught: dict[str, str] = {}
        self._overtaken: set[str] = set()
        """The names that text has given at a later step than any record."""
        self._stepless: dict[str, bool] = {}
        """Whether a name's last record is a dict with no step of its own."""
        self._has_seen_bad_json = False

    @property
    def results(self) -> dict[str, Any]:
        """Of the lines of JSON."""
        return {name: v for name, v in self.json.results.items() if name not in self._patterns}

    @property
    def _part(self) -> str:
        return f"run {self._run} of the output"

    def read(self, line: str) -> None:
        if line.startswith(_UNREAD):
            return
        if "[" in line and (bar := _BAR_END.search(line)) and _BAR.search(line[: bar.end()] + "]"):
            self._read_line(line[: bar.end()])
            line = line[bar.end() :]
        for part in _PAUSE.split(line) if "...." in line or "\b" in line else [line]:
            self._read_line(part)

    def finish(self) -> None:
        for name, text in self._uncaught.items():
            problem = (
                f"the pattern of `metrics.{name}` last caught `{text[:40]}`, which is no number."
            )
            self._send("unclear", PATTERN, name, problem)
        for source, own in ((JSON, self.json), (DICT, self._dicts)):
            for name, readings in own.unclear():
                if name not in self._patterns:
                    self._send("unclear", source, name, records.choosing_a_label(name, readings))
            for name in self._overtaken & own.steps.keys():
                choices = [*self._text.choices(name, [self._last_bar]), records.choice_of_all(name)]
                self._send(
                    "unclear",
                    source,
                    name,
                    choose(name, "is printed later than its last record", choices),
                )
            if own.is_full:
                self._send("warning", records.TOO_MANY)
        for source, loose in ((TEXT, self._text), (BAR, self._bars)):
            self._send("units", source, loose.units())
            for name, problem in loose.unclear([self._last_bar]):
                self._send("unclear", source, name, problem)

    def _read_line(self, line: str) -> None:
        bare = line.strip()
        record = json_object(bare) if bare.startswith("{") else console_record(bare)
        start = line.find("{") if record is None else -1
        printed = _dict(line[start:].rstrip()) if start >= 0 else None
        text = line[:start] if printed else "" if record is not None else line
        own = next(
            (
                int(each[k])
                for each in (record, printed)
                if each
                for k in STEP_KEYS
                if records.is_step(each.get(k))
            ),
            None,
        )
        own = _step_in(text) if own is None else own
        is_heading = len(bare) < 200 and _HEADING.fullmatch(bare)
        heading = "" if is_heading else self._heading
        if own is not None and own != self._step:  # both hold for the lines that follow
            self._step, self._heading = own, ""
        self._heading = bare if is_heading else self._heading
        self._read_patterns(f"{heading}\n{line}")
        if not self._log or line.startswith("sweep: "):
            return
        if announced := {word.lower(): count for word, count in _RUN.findall(text)}:
            self._run += any(self._announced.get(w, n) != n for w, n in announced.items())
            self._announced |= announced
        if record:
            for step, values in self.json.add(record).items():
                self._log(step, {n: v for n, v in values.items() if n not in self._patterns})
                self._overtaken -= values.keys()
                self._stepless |= dict.fromkeys(values, False)
        elif record is None and not self._has_seen_bad_json and _MEANT_AS_JSON.fullmatch(bare):
            self._has_seen_bad_json = True
            self._send("warning", f"a line like this is not valid JSON: {head(bare, 200)}")
        if printed:
            self._read_dict(printed, text, own is not None)
        if text and self._names:
            self._read_text(heading, text, own)

    def _read_patterns(self, headed: str) -> None:
        for name, pattern in self._patterns.items():
            for text in catches(pattern, headed):
                self._uncaught[name] = text
                if (value := caught(text)) is not None:
                    del self._uncaught[name]
                    self._send("point", PATTERN, {name: value}, self._step)

    def _read_dict(self, record: dict[str, Any], prefix: str, has_step: bool) -> None:
        """Without a step it may be the script's settings, or a map of labels."""
        numbers = {name: found for name, v in record.items() if (found := number(v)) is not None}
        for step, values in self._dicts.add(record | numbers, self._step, prefix).items():
            wanted = {n: v for n, v in values.items() if has_step or n in self._names}
            self._send("point", DICT, wanted, step, self._part)
            self._overtaken -= wanted.keys()
            self._stepless |= dict.fromkeys(wanted, not has_step)

    def _read_text(self, heading: str, line: str, own_step: int | None) -> None:
        for name in names_in(line[-2000:]) if len(self._printed) < _MOST_LISTED else ():
            if name not in self._printed:
                self._printed.add(name)
                self._send("printed", name)
        if is_bar := bool(_BAR.search(line)):
            self._last_bar = line
        loose = self._bars if is_bar else self._text
        for name, value in loose.read(heading, line, self._step, own_step is not None):
            self._send("point", BAR if is_bar else TEXT, {name: value}, self._step, self._part)
            for own in () if is_bar else (self.json, self._dicts):
                is_later = name in own.steps and (own.steps[name] or 0) < (own_step or 0)
                is_later |= own is self._dicts and self._stepless.get(name, False)
                if is_later and not _is_rounded(value, own.results[name]):
                    self._overtaken.add(name)


def _is_rounded(value: float, exact: Any) -> bool:
    near = (exact, exact * 100) if number(exact) is not None else ()
    return any(round(each, digits) == value for each in near for digits in range(17))


def json_object(line: str) -> dict[str, Any] | None:
    # printf and f-strings write `nan`. Without that line, a diverged run would look sound.
    if "nan" in line or "inf" in line:
        spelling = {"nan": "NaN", "inf": "Infinity"}
        line = _PRINTED_FLOAT.sub(lambda match: spelling.get(match.lastgroup or "", match[0]), line)
    try:
        record = json.loads(line)
        if "\\ud" in line.lower():  # half a surrogate pair cannot be stored
            record = json.loads(json.dumps(record, ensure_ascii=False).encode(errors="replace"))
    except (ValueError, RecursionError):
        return None
    return record if isinstance(record, dict) else None


def _dict(text: str) -> dict[str, Any] | None:
    if not text.endswith("}"):
        return None
    if record := json_object(text):
        return record
    with suppress(ValueError, SyntaxError, TypeError, RecursionError, MemoryError):
        literal = ast.literal_eval(_BARE.sub(r"'\g<0>'", _WRAPPED.sub(r"\1", text)))
        return {str(k): v for k, v in literal.items()} if isinstance(literal, dict) else None
    return None


def _step_in(text: str) -> int | None:
    found = {key.lower(): int(step) for key, step in reversed(_STEP.findall(text))}
    first = _ROUND.match(text)
    return next((found[key] for key in STEP_KEYS if key in found), first and int(first[1]))
