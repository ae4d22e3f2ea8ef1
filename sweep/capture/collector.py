"""The worker's side of capturing: one curve and one result for a name, wherever it was logged.

The best source of a name has it alone. A worse one may speak first, as when a script prints a
rounded loss and then logs it. So its points wait a little, and are withdrawn if they went too soon.
"""

import bisect
import json
import re
import shutil
import time
from array import array
from collections import defaultdict
from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from analysis.errors import did_you_mean
from sweep.capture import printed
from sweep.capture.crashes import Endings
from sweep.capture.numbers import choice, choose, number
from sweep.capture.parameters import Arrivals
from sweep.capture.printed import JSON, PATTERN, Reader
from sweep.capture.records import MAX_NAMES, MOST_READINGS, TOO_MANY, is_step
from sweep.capture.result_files import FILE
from sweep.capture.streams import GrowingFile, Stream
from sweep.events import Row
from sweep.startup.sweep_capture import CHILD_RUN, EXIT_CODES, FACTS, MLRUNS, PIPES, RECORDS

_OWN = JSON
"""A program's lines of JSON, or a function's `trial.log`."""
_LIBRARIES = ("Lightning", "Trainer", "Keras", "W&B", "MLflow", "TensorBoard", "Hydra", CHILD_RUN)
_RANKS = {s: n for n, s in enumerate((FILE, _OWN, PATTERN, *_LIBRARIES, *printed.SOURCES))}
_PATIENCE_SECONDS = 1
_MOST_NOTED = 50


@dataclass(frozen=True)
class Logged:
    """As `events.Points` has them."""

    points: Sequence[Row]
    withdrawn: Mapping[str, float] | None = None


class _Steps:
    """Those of one curve. A point keeps its own unless that is taken, and then goes last."""

    def __init__(self) -> None:
        self._taken, self.last = array("q"), -1

    def place(self, step: int | None, may_be_late: bool) -> int:
        """Unless it `may_be_late`, a step that falls means that the count has begun again."""
        if may_be_late and step is not None and step < self.last:
            at = bisect.bisect_left(self._taken, step)
            if self._taken[at] != step:
                self._taken.insert(at, step)
                return step
        self.last = max(step or 0, self.last + 1)
        self._taken.append(self.last)
        return self.last


@dataclass
class _Metric:
    source: str
    waits_until: float
    waiting: list[tuple[int, float, float]] = field(default_factory=list)
    sent_since: float | None = None
    last: tuple[Any, Any] = (None, None)
    steps: _Steps = field(default_factory=_Steps)


class Capture:
    def __init__(
        self, folder: Path, best: dict[str, int], patterns: Mapping[str, str] | None = None
    ) -> None:
        """`best` has each name's best rank in earlier attempts, for which a worse one waits."""
        self._folder, self._best = folder, best
        self._metrics: dict[str, _Metric] = {}
        self._results: defaultdict[str, dict[str, Any]] = defaultdict(dict)
        """Each name's, by its source."""
        self._parts: defaultdict[tuple[str, str], dict[str, Any]] = defaultdict(dict)
        """For a name and source, its last value in each run or file."""
        self._problems: dict[tuple[str, str], str] = {}
        self._final: set[str] = set()
        self._units: dict[str, dict[str, str]] = {}
        self.unclear: dict[str, str] = {}
        """Why a name has no result, once it is `settle`d."""
        self.endings = Endings(folder / EXIT_CODES)
        self.params: dict[str, str] = {}
        self.arrivals = Arrivals({}, {})
        self.warnings: dict[str, None] = {}
        self._printed: list[str] = []
        self._points: list[Row] = []
        self._withdrawn: dict[str, float] = {}
        self._records = GrowingFile(folder / RECORDS)
        self._output: Stream | None = None
        self._reader = Reader((), patterns or {}, (), self.take_in)
        self.has_own, self._is_program = False, True

    def begin(self, facts: dict[str, Any], is_program: bool) -> None:
        """`facts` are for the trial's hooks. A program's output is read in its own process."""
        for name in (MLRUNS, EXIT_CODES):
            shutil.rmtree(self._folder / name, ignore_errors=True)
        (self._folder / EXIT_CODES).mkdir(exist_ok=True)
        (self._folder / FACTS).write_text(json.dumps(facts))
        for name in (RECORDS, PIPES):
            (self._folder / name).write_bytes(b"")
        self._reader = Reader((), facts["patterns"], facts["params"], self.take_in)
        self._is_program = is_program
        if is_program:
            self.arrivals = Arrivals(facts["params"], facts["flags"])
        elif facts["patterns"]:
            self._output = Stream(None, self._reader.read)

    def read(self, output: bytes) -> None:
        for line in self._records.new_lines().splitlines():
            self.take_in(*json.loads(line))
        if self._output and output:
            self._output.receive(output)

    def add_own(self, point: Row) -> None:
        self.has_own, (_, moment, values) = True, point
        for name in list(values):
            if self._best.get(name) == _RANKS[FILE] or not (metric := self._claim(name, _OWN)):
                del values[name]
            else:
                metric.sent_since = metric.sent_since or moment
        self._points += [point] * bool(values)

    def settle(self, given: dict[str, Any], asked: Collection[str]) -> str:
        """Take away each result that might be the wrong one. `given` are the trial's own.

        Returns lines for its output, from which a pattern can choose among runs or files.
        """
        for name, value in given.items():
            self._results[name][_OWN] = value
        if self._output:
            self._output.receive(b"")
            self._reader.finish()
        notes: list[str] = []
        for (name, source), parts in sorted(
            self._parts.items(), key=lambda x: x[0][0] not in asked
        ):
            if len(parts) > 1 and self._source(name) == source:
                lines = _notes(name, parts)
                notes += [*lines] * (len(notes) < _MOST_NOTED * MOST_READINGS)
                choices = (choice(name, pattern, f"{value:g}") for pattern, value in lines.values())
                several = choose(name, "comes from several runs or files", choices)
                self._problems.setdefault((name, source), several)
        for line in notes:
            self._reader.read(line)
        for name in {name for name, _ in self._problems}:
            source = self._source(name, self._problems)
            if (problem := self._problems.get((name, source))) is None:
                continue
            chosen = self._results.pop(name, {}).get(PATTERN) if source != PATTERN else None
            self._withdraw(name, source)
            if chosen is not None and (name, PATTERN) not in self._problems:
                self._results[name][PATTERN] = chosen
                continue
            self._results.pop(name, None)
            if name in asked:
                self.unclear[name] = problem
            else:
                self.warnings[f"a result is left out, since it may be the wrong one: `{name}`."] = (
                    None
                )
        return "".join(f"{line}\n" for line in notes)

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
        logged = {name for name, metric in self._metrics.items() if metric.source == _OWN}
        best = {name: self._source(name) for name, found in self._results.items() if found}
        return given | {
            name: self._results[name][source]
            for name, source in best.items()
            if source == _OWN
            or not (name in parameters or (source != FILE and name in {*logged, *given}))
        }

    def sources(self, own: str) -> dict[str, str]:
        """`own` says where the results that the trial has given itself came from."""
        sources = {name: metric.source for name, metric in self._metrics.items()}
        sources |= {name: self._source(name) for name, found in self._results.items() if found}
        return {name: own if source == _OWN else source for name, source in sources.items()}

    def units(self) -> dict[str, str]:
        """Of the results that were read from text."""
        found = {
            n: self._units.get(self._source(n), {}).get(n) for n, r in self._results.items() if r
        }
        return {name: unit for name, unit in found.items() if unit is not None}

    def check_names(
        self, names: Iterable[str], patterns: Iterable[str], results: Iterable[str]
    ) -> None:
        """Text gives only the names that were asked for, so only this can tell of the others."""
        found = {*results, *self._metrics, *self.unclear}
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

    def take_in(self, kind: str, *content: Any) -> None:
        match kind, content:
            case "warning", (warning,):
                self.warnings[warning] = None
            case "printed", (name,):
                self._printed.append(name)
            case "params", (values,):
                self.params |= values
            case "parsed", _:
                self.arrivals.hear(*content)
            case "config read", (key,):
                self.arrivals.read.add(key)
            case "config offered", (values,):
                self.arrivals.offered |= values
            case "config opened", (is_copy,):
                self.arrivals.opened.add(is_copy)
            case "exit", _:
                self.endings.hear(*content)
            case "took", (script,):
                self.endings.takers.add(script)
            case "forget", (source,):
                self._final.clear()
                for name, found in self._results.items():
                    found.pop(source, None)
                    self._parts.pop((name, source), None)
                    self._withdraw(name, source)
            case "units", (source, units):
                self._units[source] = units
            case "unclear", (source, name, problem):
                self._problems.setdefault((name, source), problem)
            case _, (source, values, step, *part):
                for name, value in values.items():
                    self._add(
                        kind, source, name, value, int(step) if is_step(step) else None, *part
                    )

    def _add(
        self,
        kind: str,
        source: str,
        name: str,
        value: Any,
        step: int | None,
        part: str | None = None,
    ) -> None:
        """A `final` value stands above the rows of any file."""
        if name not in self._results and len(self._results) >= MAX_NAMES:
            self.warnings[TOO_MANY] = None
            return
        is_point = kind == "point" and not isinstance(value, str) and number(value) is not None
        if is_point and (metric := self._claim(name, source)):
            if step is not None and metric.last == (step, value):  # it was logged twice
                return
            metric.last, place = (step, value), metric.steps.place(step, source in _LIBRARIES)
            metric.waiting.append((place, round(time.time(), 3), float(value)))
            if place < metric.steps.last and len(self._parts.get((name, source), ())) < 2:
                return
        self._results[name][source] = value
        if kind == "final" and name not in self._final:
            self._final.add(name)
            self._parts.pop((name, source), None)
        if part and isinstance(value, int | float):
            self._parts[name, source][part] = value

    def _source(self, name: str, others: Iterable[tuple[str, str]] = ()) -> str:
        """The best that has given `name`. A program's text, such as `mse`, yields to a curve."""
        found = self._results.get(name, {})
        sources = [*found, *(source for each, source in others if each == name)]
        if self._is_program and name in self._metrics:
            sources = [each for each in sources if not isinstance(found.get(each), str)] or sources
        return min(sources, key=_RANKS.__getitem__, default="")

    def _claim(self, name: str, source: str) -> _Metric | None:
        """None if a better source has the name."""
        metric, rank = self._metrics.get(name), _RANKS[source]
        if metric and _RANKS[metric.source] <= rank:
            return metric if metric.source == source else None
        if metric:
            self._withdraw(name, metric.source)
        self._best[name] = min(rank, self._best.get(name, rank))
        patience = _PATIENCE_SECONDS if rank == self._best[name] else 1e9
        self._metrics[name] = _Metric(source, time.monotonic() + patience)
        return self._metrics[name]

    def _withdraw(self, name: str, source: str) -> None:
        if (metric := self._metrics.get(name)) and metric.source == source:
            del self._metrics[name]
            if metric.sent_since is not None:
                self._withdrawn.setdefault(name, metric.sent_since)
                for _, _, values in self._points:
                    values.pop(name, None)
                self._points = [point for point in self._points if point[2]]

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


def _notes(name: str, parts: Mapping[str, float]) -> dict[str, tuple[str, float]]:
    """Each line, with the pattern that catches it and its value."""
    values = dict(list(parts.items())[-MOST_READINGS:])
    values[f"the mean of all {len(parts)}"] = sum(parts.values()) / len(parts)
    starts = {f"sweep: {part} gave {name} as ": value for part, value in values.items()}
    return {
        f"{s}{v!r}": (re.escape(s).replace("\\ ", " ") + r"(\S+)", v) for s, v in starts.items()
    }


def _field(folder: Path, name: str) -> str:
    found = re.search(rf"(?m)^{name}: '?([\w-]+)", (folder / "meta.yaml").read_text())
    return found[1] if found else ""
