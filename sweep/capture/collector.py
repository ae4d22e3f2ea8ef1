"""The worker's side of capturing: one curve and one result for a name, wherever it was logged.

The best source of a name has it alone. A worse one may speak first, as when a script prints a
rounded loss and then logs it. So its points wait a little, and are withdrawn if they went too soon.
"""

import json
import re
import shutil
import time
from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from analysis.errors import did_you_mean
from sweep.capture import printed
from sweep.capture.metrics import MAX_NAMES, TOO_MANY, GrowingFile, Stream, is_number, is_step
from sweep.events import Row
from sweep.startup.sweep_capture import CHILD_RUN, FACTS, MLRUNS, PIPES, RECORDS

_OWN = "the trial's own"
"""`trial.log`, or a program's lines of JSON."""
_LIBRARIES = ("Lightning", "Trainer", "W&B", "MLflow", "TensorBoard", "Hydra", CHILD_RUN)
_RANKS = {s: n for n, s in enumerate((_OWN, printed.PATTERN, *_LIBRARIES, *printed.SOURCES))}
_PATIENCE_SECONDS = 1


@dataclass(frozen=True)
class Logged:
    """As `events.Points` has them."""

    points: Sequence[Row]
    withdrawn: Mapping[str, float] | None = None


@dataclass
class _Metric:
    source: str
    waits_until: float
    waiting: list[tuple[int, float, float]] = field(default_factory=list)
    sent_since: float | None = None
    last: tuple[Any, Any] = (None, None)
    step: int = -1


class Capture:
    def __init__(self, folder: Path, best: dict[str, int]) -> None:
        """`best` has each name's best rank in earlier attempts, for which a worse one waits."""
        self._folder, self._best = folder, best
        self._metrics: dict[str, _Metric] = {}
        self._results: dict[str, tuple[str, Any]] = {}
        self.params: dict[str, str] = {}
        self.warnings: dict[str, None] = {}
        self._printed: list[str] = []
        self._points: list[Row] = []
        self._withdrawn: dict[str, float] = {}
        self._records = GrowingFile(folder / RECORDS)
        self._output: Stream | None = None
        self.has_own = False

    def begin(self, facts: dict[str, Any], is_program: bool) -> None:
        """`facts` are for the trial's hooks. A program's output is read in its own process."""
        shutil.rmtree(self._folder / MLRUNS, ignore_errors=True)
        (self._folder / FACTS).write_text(json.dumps(facts))
        for name in (RECORDS, PIPES):
            (self._folder / name).write_bytes(b"")
        if facts["patterns"] and not is_program:
            text = printed.Text(facts["names"], facts["patterns"], facts["params"], self._take_in)
            self._output = Stream(None, text.read)

    def read(self, output: bytes) -> None:
        for line in self._records.new_lines().splitlines():
            self._take_in(*json.loads(line))
        if self._output and output:
            self._output.receive(output)

    def add_own(self, point: Row) -> None:
        self.has_own = True
        for name in point[2]:
            self._claim(name, _OWN)
        self._points.append(point)

    def count(self) -> int:
        """How many points are ready."""
        self._release(time.monotonic())
        return len(self._points)

    def batch(self, is_last: bool = False) -> list[Logged]:
        self._release(float("inf") if is_last else time.monotonic())
        logged = Logged(self._points, self._withdrawn or None)
        self._points, self._withdrawn = [], {}
        return [logged] if logged.points or logged.withdrawn else []

    def results(self, given: dict[str, Any], parameters: set[str]) -> dict[str, Any]:
        """A parameter's name is left to it, as when a library logs the learning rate."""
        own = {name for name, metric in self._metrics.items() if metric.source == _OWN}
        taken = given.keys() | parameters | own
        return given | {n: value for n, (_, value) in self._results.items() if n not in taken}

    def sources(self, given: Iterable[str], own: str) -> dict[str, str]:
        """`own` says where the results that the trial has `given` came from."""
        sources = {name: source for name, (source, _) in self._results.items()}
        sources |= {name: metric.source for name, metric in self._metrics.items()}
        sources |= dict.fromkeys(given, own)
        return {name: own if source == _OWN else source for name, source in sources.items()}

    def check_names(
        self, names: Iterable[str], patterns: Iterable[str], results: Iterable[str]
    ) -> None:
        """Text gives only the names that were asked for, so only this can tell of the others."""
        found = {*results, *self._metrics}
        for name in set(patterns) - found:
            self.warnings[f"no line fits the pattern of `metrics.{name}`."] = None
        known = {name.casefold() for name in found}
        unread = [name for name in self._printed if name.casefold() not in known]
        for name in sorted(set(names) - found - set(patterns)) if unread else ():
            self.warnings[
                f"`{name}` was not found. These were printed, and are read if the sweep file "
                f"names them: {', '.join(unread)}.{did_you_mean(name, unread)}"
            ] = None

    def keep_artifacts(self, files: Path) -> None:
        """From the scratch MLflow. Those of any run but the first go under its id."""
        store = self._folder / MLRUNS
        runs = [run.parent for run in store.glob("*/*/meta.yaml")]
        runs.sort(key=lambda run: _field(run, "start_time"))
        places = {run: files if run is runs[0] else files / run.name for run in runs}
        moves = {run / "artifacts": place for run, place in places.items()}
        moves |= {run / "checkpoints": place / "checkpoints" for run, place in places.items()}
        for model in store.glob("*/models/*/artifacts"):
            place = files / (_field(model.parent, "name") or "model")
            moves[model] = files / model.parent.name if place in moves.values() else place
        for folder, place in moves.items():
            if any(folder.glob("*")):
                shutil.copytree(folder, place, copy_function=shutil.move, dirs_exist_ok=True)
        shutil.rmtree(store, ignore_errors=True)

    def _take_in(self, kind: str, *content: Any) -> None:
        if kind == "warning":
            self.warnings[content[0]] = None
        elif kind == "printed":
            self._printed += content
        elif kind == "params":
            self.params |= content[0]
        else:
            source, values, step = content
            for name, value in values.items():
                self._add(source, name, value, step if is_step(step) else None, kind == "point")

    def _add(self, source: str, name: str, value: Any, step: int | None, is_point: bool) -> None:
        if name not in self._results and len(self._results) >= MAX_NAMES:
            self.warnings[TOO_MANY] = None
            return
        if _RANKS[source] <= _RANKS[self._results.get(name, (source,))[0]]:
            self._results[name] = source, value
        if is_point and is_number(value) and (metric := self._claim(name, source)):
            if step is None or metric.last != (step, value):  # or else it was logged twice
                # A curve never stands still or goes back, where its first value would hide this.
                metric.step = max(int(step or 0), metric.step + 1)
                metric.waiting.append((metric.step, round(time.time(), 3), float(value)))
            metric.last = step, value

    def _claim(self, name: str, source: str) -> _Metric | None:
        """None if a better source has the name."""
        metric, rank = self._metrics.get(name), _RANKS[source]
        if metric and _RANKS[metric.source] <= rank:
            return metric if metric.source == source else None
        if metric and metric.sent_since is not None:
            self._withdrawn.setdefault(name, metric.sent_since)
            for _, _, values in self._points:
                values.pop(name, None)
            self._points = [point for point in self._points if point[2]]
        self._best[name] = min(rank, self._best.get(name, rank))
        patience = _PATIENCE_SECONDS if rank == self._best[name] else 1e9
        self._metrics[name] = _Metric(source, time.monotonic() + patience)
        return self._metrics[name]

    def _release(self, now: float) -> None:
        together: dict[tuple[int, float], dict[str, float]] = defaultdict(dict)
        for name, metric in self._metrics.items():
            if metric.waiting and now >= metric.waits_until:
                metric.sent_since = metric.sent_since or metric.waiting[0][1]
                for step, moment, value in metric.waiting:
                    together[step, moment][name] = value
                metric.waiting = []
        self._points += [
            (step, moment, values) for (step, moment), values in sorted(together.items())
        ]


def _field(folder: Path, name: str) -> str:
    found = re.search(rf"(?m)^{name}: '?([\w-]+)", (folder / "meta.yaml").read_text())
    return found[1] if found else ""
