"""`extend_on`: the shorter trial that each one continues, and what it takes over from that."""

import itertools
import re
from collections.abc import Iterable, Iterator, Sequence

from sweep.config.schema import SweepFile
from sweep.config.trials import key_with
from sweep.events import Row
from sweep.store.curves import Curves
from sweep.store.plan import PlannedTrial
from sweep.store.state import Record, State

_BATCH = 50_000
_RATE = re.compile(r"(?<![a-z])(lr|learning.?rate)(?![a-z])", re.IGNORECASE)
BEGAN_AGAIN = (
    "the curves begin again, and replace those of the shorter trial. So it does not resume from "
    "that trial's checkpoint or files, or does not log its step."
)


class Rates:
    """A trial's learning rates that have only fallen since their peak, as under most schedules."""

    def __init__(self, curves: Curves) -> None:
        self._last: dict[str, tuple[int, float]] = {}
        for name in filter(_RATE.search, curves):
            values = curves[name].values.tolist()
            tail = values[values.index(max(values)) :] if values else []
            if tail[1:] and tail[-1] < tail[0] and tail == sorted(tail, reverse=True):
                self._last[name] = curves[name].steps[-1], tail[-1]

    def break_in(self, points: Sequence[Row]) -> str | None:
        """How these points show that the shorter trial's schedule ended with that trial."""
        for step, _, values in points:
            for name in values.keys() & self._last.keys():
                (last, before), rate = self._last[name], values[name]
                if step > last and (rate > before or rate == 0):
                    return f"`{name}` had fallen to {before:.3g}, and is {rate:.3g} at step {step}"
                self._last[name] = max(self._last[name], (step, rate), key=lambda each: each[0])
        return None


def shorter_trials(
    file: SweepFile,
    trials: Sequence[PlannedTrial],
    earlier: Iterable[PlannedTrial],
    state: State,
    default: float | None,
) -> dict[str, list[str]]:
    """For each trial that is yet to start, the keys of those that differ only in a lower length.

    The longest comes first. `earlier` are the trials of other plans, and `default` the study's.
    """
    name, planned = file.extend_on or "", {trial.key for trial in trials}
    lengths = [trial.params.get(name) for trial in (*earlier, *trials)]
    numbers = {length for length in lengths if isinstance(length, int | float)}
    found = {}
    for trial in trials:
        if state[trial.key].last_started or (own := trial.params.get(name, default)) is None:
            continue
        keys = {n: key_with(file, trial.params | {name: n}, trial.seed) for n in numbers if n < own}
        unset = key_with(file, {n: v for n, v in trial.params.items() if n != name}, trial.seed)
        if isinstance(then := (state[unset].defaults or {}).get(name), int | float) and then < own:
            keys[then] = unset
        longest_first = (keys[length] for length in sorted(keys, reverse=True))
        found[trial.key] = [k for k in longest_first if k in planned or k in state.records]
    return {key: others for key, others in found.items() if others}


def closing_points(file: SweepFile, parent: Record, curves: Curves) -> set[tuple[str, int]]:
    """Those of a last evaluation. A program does not say when it saves, so they are guessed."""
    if not file.command:
        return {(name, step) for name, step in parent.closing}
    last = max((curve.steps[-1] for curve in curves.values()), default=0)
    single = [name for name, curve in curves.items() if curve.steps.tolist() == [last]]
    return {(name, last) for name in single if len(single) < len(curves)}


def doubts(file: SweepFile, closing: set[tuple[str, int]]) -> Iterator[str]:
    for name, step in closing:
        if file.best_step and name == file.best_step.metric:
            yield (
                f"`best_step` will not see the shorter trial's last {name}: at step {step}, it "
                "was taken for a closing evaluation, which a longer run would not have made there."
            )


def inherited_points(curves: Curves, closing: set[tuple[str, int]]) -> Iterator[list[Row]]:
    """In batches, as a `Points` event has them."""
    points = (point for _, point in curves.points() if point[:2] not in closing)
    while batch := list(itertools.islice(points, _BATCH)):
        together = itertools.groupby(batch, key=lambda point: (point[1], point[3]))
        yield [(*moment, {name: v for name, _, v, _ in each}) for moment, each in together]


def first_steps(curves: Curves) -> dict[str, int]:
    """Of each curve that has several points. A single one may be logged at any start."""
    return {name: curve.steps[0] for name, curve in curves.items() if len(curve.steps) > 1}
