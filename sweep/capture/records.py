"""Records of named values, from lines of JSON, printed dicts or a file's rows, as curves."""

import json
import re
from collections import defaultdict
from collections.abc import Iterator
from typing import Any

from sweep.capture.numbers import LABELS, choice, choose, general, label, number
from sweep.startup.sweep_capture import STEP_KEYS

MAX_NAMES = 1000
TOO_MANY = f"only the first {MAX_NAMES:,} names are kept."
MOST_READINGS = 8

_PART_KEYS = ("mode", "phase", "split")
# Only these, since a program may also echo a parameter that happens to be called `mode`.
SPLIT = r"(?:train(?:ing)?|test(?:ing)?|val(?:id(?:ation)?)?|eval(?:uation)?|dev)"
_PART = re.compile(rf"(?i){SPLIT}([\W\d_].{{0,40}})?")
_Labels = tuple[tuple[str, Any], ...]
_PREFIX = "the line starts"
"""As a label's key, it stands for the text before a printed dict."""


class Records:
    def __init__(self) -> None:
        self.results: dict[str, Any] = {}
        """Each name's last value."""
        self.steps: dict[str, int | None] = {}
        """The last that a record gave with each name."""
        self.is_full = False
        self._places: dict[str, int] = {}
        self._labels: dict[str, dict[_Labels, Any]] = {}
        """For each name, its last value under each of its last labels."""
        self._clashing: dict[str, set[str]] = {}

    def add(
        self, record: dict[str, Any], step: int | None = None, prefix: str | None = None
    ) -> dict[int, dict[str, float]]:
        """Returns its points by their steps. `step` stands in if it has none."""
        own, key, values = named_values(record)
        step = step if own is None else own
        self.results |= {key: own} if key else {}
        labels = tuple((n, v) for n, v in values.items() if isinstance(v, str) or n in LABELS)
        labels += ((_PREFIX, prefix),) * (prefix is not None)
        points: dict[int, dict[str, float]] = defaultdict(dict)
        for name, value in values.items():
            if name not in self.results and len(self.results) >= MAX_NAMES:
                self.is_full = True
            elif isinstance(value, str) or number(value) is None:
                self.results[name] = value
            else:
                if labels and name not in LABELS:
                    self._compare(name, labels, step, value)
                place = self._places[name] = max(step or 0, self._places.get(name, -1) + 1)
                self.steps[name], self.results[name], points[place][name] = step, value, value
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
            if keys := {k for k, v in labels if k in last and _is_other(k, v, last[k])}:
                self._clashing.setdefault(name, set()).update(keys)
        remember(seen, labels, value)


def remember(latest: dict[Any, Any], key: object, value: object) -> None:
    """The newest goes last, and only a few are kept."""
    latest.pop(key, None)
    latest[key] = value
    if len(latest) > MOST_READINGS:
        del latest[next(iter(latest))]


def _is_other(key: str, one: Any, other: Any) -> bool:
    return bool(one != other and (key in LABELS or label(one) != label(other)))


def choosing_a_label(name: str, readings: dict[_Labels, Any]) -> str:
    def pair(key: str, value: str) -> str:
        return rf"""{re.escape(key.rpartition("/")[2])}["']: *{value}"""

    def line(labels: _Labels, value: Any) -> str:
        spelt = {k: f".{re.escape(v)}[\"']" if isinstance(v, str) else rf"{v}\b" for k, v in labels}
        wanted = "".join(f"(?=.*{pair(k, text)})" for k, text in spelt.items() if k != _PREFIX)
        wanted += "".join(f"{general(v)}(?=\\{{)" for k, v in labels if k == _PREFIX)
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
