"""Judging a trial's results: whether it diverged or is behind, and has what the search needs."""

import math
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from typing import Any

from analysis.errors import did_you_mean
from analysis.goals import guess_goal
from analysis.spec import Objective
from analysis.validation import Complaint
from sweep.capture.text import choosing_a_unit
from sweep.config.schema import SweepFile
from sweep.config.trials import group_of, values_in
from sweep.events import Event, Finished, Points, Reading, Row, Started
from sweep.scheduler import extension
from sweep.scheduler.pruner import Cautious, Halving, Median, Pruner
from sweep.scheduler.winners import within_keep
from sweep.store.best_step import MEANS, PREFIX, STEP, derive, from_curves
from sweep.store.curves import Curves
from sweep.store.plan import PlannedTrial
from sweep.store.state import Record, State
from sweep.study import InputError
from sweep.values import brief
from sweep.worker.reports import Fault

_MAX_NAMES = 12
_PRUNERS: dict[str, type[Pruner]] = {"cautious": Cautious, "median": Median, "halving": Halving}
NEEDS_BEST_STEP = "For values at the best step, add `best_step: {metric: CURVE, goal: minimize}`."


class Judge:
    def __init__(
        self,
        file: SweepFile,
        trials: Sequence[PlannedTrial],
        state: State,
        past: Iterable[Event],
        curves: Callable[[str], Curves],
        stop: Callable[[Complaint], None],
    ) -> None:
        """It calls `stop` if the sweep file asks for what trials do not give."""
        self._file, self._state, self._curves, self._stop = file, state, curves, stop
        self._means = file.curve_means
        self._names: dict[str, None] = {}
        """Of the curves that any trial has logged."""
        self._first_steps: dict[str, dict[str, int]] = {}
        """Of the curves that each trial has inherited."""
        self._reviewed, self._is_unread = Curves(), False
        self._trials = {trial.key: trial for trial in trials}
        records = {trial.key: state[trial.key] for trial in trials}
        is_over = all(map(file.is_settled, records.values()))
        self.pruner = None if is_over else _new_pruner(file, trials)
        for event in past if self.pruner else ():
            if isinstance(event, Points | Started) and event.trial in records:
                self.observe(event)
        for key in (key for key, record in records.items() if record.status == "finished"):
            self._finish(key, self._curves_of(key))
        self._has_objective = any(_reports(file, each.all_results) for each in records.values())
        self._has_best_step = any(STEP in each.best for each in records.values())
        if file.best_step and is_over and not self._has_best_step:
            stop(missing_best_step(file.best_step, self._names))

    def observe(self, event: Event) -> None:
        """For each event, once it is in the state."""
        if isinstance(event, Points) and (self._file.objective or self._file.best_step):
            for _, _, values in event.points:
                self._names |= dict.fromkeys(values)
        if isinstance(event, Points | Started) and self.pruner:
            self.pruner.observe(event)
        elif isinstance(event, Finished):
            self._finish(event.trial, self._reviewed)
            if self.pruner and self.pruner.curve not in self._names and not self._is_unread:
                self._stop(_missing_curve(self.pruner.curve, self._names))

    def is_behind(self, key: str) -> bool:
        return self.pruner is not None and self.pruner.should_stop(key)

    def inherit(self, key: str, curves: Curves) -> None:
        self._names |= dict.fromkeys(curves)
        self._first_steps[key] = extension.first_steps(curves)

    def doubts_of(self, key: str, points: Sequence[Row]) -> list[str]:
        """Warnings of points that do not go on from the inherited ones."""
        if not (firsts := self._first_steps.get(key)):
            return []
        is_anew = any(step <= firsts.get(n, -math.inf) for step, _, of in points for n in of)
        return [extension.BEGAN_AGAIN] * is_anew

    def review(
        self, key: str, results: dict[str, Any], is_unread: bool = False
    ) -> tuple[Fault | None, list[str]]:
        """Why a trial that has returned has failed after all, and any warnings.

        Only the first results must have the objective and the curve of `best_step`. Such a trial
        fails so that it runs again once the study gives them. Later ones just count as the worst.
        """
        if fault := divergence(results, self._state[key]):
            return fault, []
        file, curves = self._file, self._curves_of(key)
        self._reviewed, warnings = curves, []
        self._is_unread = is_unread
        if is_unread:  # its output is to be read again
            return None, []
        best = from_curves(curves, file.best_step, self._means)
        if rule := file.best_step:
            warnings = list(_misaligned(curves, rule))
            self._has_best_step |= STEP in best
            if not self._has_best_step:
                self._stop(missing_best_step(rule, self._names))
                return Fault("It logged no curve for `best_step`.", "", "objective"), warnings
        self._has_objective |= _reports(file, best | results)
        if file.objective and not self._has_objective:
            self._stop(_missing_objective(file, best | results, self._names))
            return Fault("Its results lack the objective.", "", "objective"), warnings
        return None, warnings

    def _curves_of(self, key: str) -> Curves:
        """Only the results that come from them need them."""
        curves = self._curves(key) if self._file.best_step or self._means else Curves()
        self._names |= dict.fromkeys(curves)
        return curves

    def _finish(self, key: str, curves: Curves) -> None:
        derive(self._state[key], curves, self._file.best_step, self._means)
        if self.pruner and within_keep(self._file, [self._trials[key]], self._state):
            self.pruner.finish(key)


def _new_pruner(file: SweepFile, trials: Sequence[PlannedTrial]) -> Pruner | None:
    if not (file.pruning and file.objective):
        return None
    repeats = file.roles.repeats
    groups = {t.key: group_of(file, t.params) + values_in(t.params, repeats) for t in trials}
    followed = _followed(file, file.objective, file.pruning.curve)
    return _PRUNERS[file.pruning.method](file.pruning, followed, groups)


def _followed(file: SweepFile, objective: Objective, curve: str | None) -> Objective:
    """The curve that prunes has a goal of its own, as `val_loss` has in a search for accuracy."""
    outcomes = file.analysis.outcomes if file.analysis else {}
    goals = {name: outcome.goal for name, outcome in outcomes.items()}
    goals |= {file.curve_of(o.metric): o.goal for o in (file.best_step, objective) if o}
    curve = curve or file.curve_of(objective.metric)
    return Objective(metric=curve, goal=goals.get(curve) or guess_goal(curve) or objective.goal)


def unit_clashes(reading: Reading, others: Iterable[Reading]) -> dict[str, str]:
    """What to do about each name that the first other trial to print it gave in another unit."""
    units, clashes = dict(reading.get("units", {})), {}
    for other in others if units else ():
        theirs = {
            n: unit
            for n, unit in other.get("units", {}).items()
            if n not in other.get("unclear", ())
        }
        for name in theirs.keys() & units.keys():
            if (unit := units.pop(name)) != theirs[name]:
                clashes[name] = choosing_a_unit(name, [theirs[name], unit])
        if not units:
            break
    return clashes


def refusal_to_read(label: str, unclear: Mapping[str, str]) -> InputError:
    return InputError(
        f"in trial {label}, "
        + "\n".join(unclear.values())
        + "\nThen run the sweep again. That reads the stored output, and trains nothing twice."
    )


def divergence(results: dict[str, Any], record: Record) -> Fault | None:
    real = {name: value for name, value in results.items() if isinstance(value, float)}
    undefined = [name for name, value in real.items() if math.isnan(value)]
    if losses := record.losses.nan_since():
        name = min(losses, key=losses.__getitem__)
        what, when = (
            f"the curve `{name}` ends in NaN",
            f"It has been NaN since step {losses[name]}.",
        )
    elif "loss" in undefined or (undefined and len(undefined) == len(real)):
        what = f"the result `{'loss' if 'loss' in undefined else undefined[0]}` is NaN"
        when = "For a result that has no value by design, return None."
    else:
        return None
    return Fault(f"Diverged: {what}.", when, "diverged")


def _reports(file: SweepFile, results: Mapping[str, Any]) -> bool:
    return bool(file.objective) and not _lacking(file, results)


def _lacking(file: SweepFile, results: Mapping[str, Any]) -> list[str]:
    names = [each.metric for each in file.objective.each] if file.objective else []
    return [name for name in names if not isinstance(results.get(name, ""), int | float | None)]


def _missing_objective(
    file: SweepFile, results: Mapping[str, Any], curves: Iterable[str]
) -> Complaint:
    assert file.objective
    if (metric := _lacking(file, results)[0]) in results:
        value = results[metric]
        shown = f'the text "{brief(value)}"' if isinstance(value, str) else brief(value)
        problem = f"`{metric}` must be a number, and a trial gave {shown}."
    else:
        problem = f"a trial ended without `{metric}`. {_naming('results', metric, results)}"
    if metric.startswith(PREFIX) and metric not in results:
        fix = "Name another." if file.best_step else NEEDS_BEST_STEP
    elif metric.startswith(MEANS) and metric not in results:
        curve = file.curve_of(metric)
        fix = f"That needs the curve `{curve}`. {_naming('curves', curve, curves)}"
    elif file.command:
        fix = f"Name another, have the program print `{metric}=0.5`, or add a pattern to `metrics`."
    elif metric in curves:
        fix = f'Logging it makes only a curve. Return it as well: {{"{metric}": …}}.'
    else:
        fix = f'Name another, or have the study return it: {{"{metric}": …}}.'
    key = "metric" if metric == file.objective.metric else "trade_off"
    return Complaint(("objective", key), f"{problem} {fix}")


def _missing_curve(curve: str, curves: Iterable[str]) -> Complaint:
    return Complaint(
        ("pruning",),
        f"a trial ended with no curve `{curve}`. {_naming('curves', curve, curves)} Log it as "
        "training goes, name another as in `pruning: {curve: NAME}`, or remove `pruning`.",
    )


def missing_best_step(rule: Objective, curves: Iterable[str]) -> Complaint:
    return Complaint(
        ("best_step", "metric"),
        f"a trial ended with no curve `{rule.metric}`. {_naming('curves', rule.metric, curves)} "
        "Log it as training goes, name another, or remove `best_step`.",
    )


def _misaligned(curves: Curves, rule: Objective) -> Iterator[str]:
    """Warnings of curves that seem to count steps otherwise than the one that `rule` follows."""
    followed = list(curves[rule.metric].steps) if rule.metric in curves else []
    for name, curve in curves.items() if len(followed) > 1 else ():
        is_behind = [step - 1 for step in curve.steps] == followed
        if is_behind or curve.steps[-1] > 2 * followed[-1] + 1:
            yield (
                f"`{name}` seems to count steps otherwise than `{rule.metric}`, so its "
                "`best/` result may be from the wrong moment. Log both with the same `step`."
            )


def _naming(kind: str, wanted: str, found: Iterable[str]) -> str:
    if not (names := list(found)):
        return f"It has no {kind}."
    shown = ", ".join(names[:_MAX_NAMES] + ["…"] * (len(names) > _MAX_NAMES))
    return f"Its {kind}: {shown}.{did_you_mean(wanted, names)}"
