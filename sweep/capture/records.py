"""Records of named values, from lines of JSON, printed dicts or a file's rows, as curves."""

import bisect
import json
import re
from array import array
from collections import defaultdict
from collections.abc import Iterator
from typing import Any

from sweep.capture.numbers import LABELS, choice, choose, number
from sweep.startup.sweep_capture import STEP_KEYS

MAX_NAMES = 1000
TOO_MANY = f"only the first {MAX_NAMES:,} names are kept."
MOST_READINGS = 8

_PART_KEYS = ("mode", "phase", "split")
# Only these, since a program may also echo a parameter that happens to be called `mode`.
_PART = re.compile(
    r"(?i)(train(ing)?|test(ing)?|val(id(ation)?)?|eval(uation)?|dev)([\W\d_].{0,40})?"
)
_Labels = tuple[tuple[str, Any], ...]


class Steps:
    """Those of one curve. A point keeps its own unless that is taken, and then goes last."""

    def __init__(self) -> None:
        self._taken, self.last = array("q"), -1

    def place(self, step: int | None) -> int:
        if step is not None and step < self.last:
            at = bisect.bisect_left(self._taken, step)
            if self._taken[at] != step:
                self._taken.insert(at, step)
                return step
        self.last = max(step or 0, self.last + 1)
        self._taken.append(self.last)
        return self.last


class Records:
    def __init__(self) -> None:
        self.results: dict[str, Any] = {}
        """The value at each name's highest step."""
        self.steps: dict[str, int | None] = {}
        """The last that a record gave with each name."""
        self.is_full = False
        self._curves: defaultdict[str, Steps] = defaultdict(Steps)
        self._keys: dict[str, str | None] = {}
        self._labels: dict[str, dict[_Labels, Any]] = {}
        """For each name, its last value under each of its last labels."""
        self._clashing: dict[str, set[str]] = {}

    def add(self, record: dict[str, Any], step: int | None = None) -> dict[int, dict[str, float]]:
        """Returns its points by their steps. `step` stands in if it has none."""
        own, key, values = named_values(record)
        step = step if own is None else own
        self.results |= {key: own} if key else {}
        labels = tuple((n, v) for n, v in values.items() if isinstance(v, str) or n in LABELS)
        points: dict[int, dict[str, float]] = defaultdict(dict)
        for name, value in values.items():
            if name not in self.results and len(self.results) >= MAX_NAMES:
                self.is_full = True
            elif isinstance(value, str) or number(value) is None:
                self.results[name] = value
            else:
                if labels and name not in LABELS:
                    self._compare(name, labels, step, value)
                # Epochs and steps cannot be put in one order.
                curve, is_alike = self._curves[name], self._keys.get(name, key) == key
                place = curve.place(step if is_alike or (step or 0) > curve.last else None)
                self._keys[name], self.steps[name], points[place][name] = key, step, value
                if place == curve.last:
                    self.results[name] = value
        return points

    def unclear(self) -> Iterator[tuple[str, dict[_Labels, Any]]]:
        """Each name that came under several labels at one step, with its last value under each."""
        for name, keys in self._clashing.items():
            found = self._labels[name].items()
            yield (
                name,
                {tuple(each for each in labels if each[0] in keys): v for labels, v in found},
            )

    def _compare(self, name: str, labels: _Labels, step: int | None, value: float) -> None:
        seen, before = self._labels.setdefault(name, {}), self.steps.get(name)
        if seen and (step is None or before is None or step <= before):
            last = dict(next(reversed(seen)))
            if keys := {k for k, v in labels if k in last and _kind(k, v) != _kind(k, last[k])}:
                self._clashing.setdefault(name, set()).update(keys)
        seen.pop(labels, None)
        seen[labels] = value
        if len(seen) > MOST_READINGS:
            del seen[next(iter(seen))]


def _kind(key: str, label: Any) -> Any:
    """Texts that differ only in their digits, such as times, are one label."""
    return label if key in LABELS else re.sub(r"[\d\W]+", "", label)


def choosing_a_label(name: str, readings: dict[_Labels, Any]) -> str:
    def pair(key: str, value: str) -> str:
        return rf"""{re.escape(key.rpartition("/")[2])}["']: *{value}"""

    def line(labels: _Labels, value: Any) -> str:
        spelt = {k: f".{re.escape(v)}[\"']" if isinstance(v, str) else rf"{v}\b" for k, v in labels}
        wanted = "".join(f"(?=.*{pair(key, text)})" for key, text in spelt.items())
        pattern = f"""^{wanted}.*["']{pair(name, "([^,}]+)")}"""
        return choice(name, pattern, f"{value}, where {json.dumps(dict(labels))[1:-1]}")

    return choose(name, "is given under several labels", map(line, readings, readings.values()))


def choice_of_all(name: str) -> str:
    key = re.escape(name.rpartition("/")[2])
    return choice(name, f"""["']{key}["']: *([^,}}]+)""", "from the records alone")


def named_values(record: dict[str, Any]) -> tuple[int | None, str | None, dict[str, Any]]:
    """A record's step, the key that held it, and the other values under their whole names."""
    key = next((key for key in STEP_KEYS if is_step(record.get(key))), None)
    step = int(record.pop(key)) if key else None
    part = next((key for key in _PART_KEYS if _is_part(record.get(key))), None)
    return step, key, dict(_flattened(record, f"{record.pop(part).strip()}/" if part else ""))


def is_step(value: Any) -> bool:
    return type(value) in (int, float) and 0 <= value < 2**62 and value % 1 == 0


def _is_part(value: Any) -> bool:
    return isinstance(value, str) and bool(_PART.fullmatch(value.strip()))


def _flattened(record: dict[str, Any], prefix: str) -> Iterator[tuple[str, Any]]:
    for key, value in record.items():
        if isinstance(value, dict):
            yield from _flattened(value, f"{prefix}{key}/")
        else:
            yield f"{prefix}{key}", value
