"""Telling a trial that diverged from one with a measure that has no value."""

import math
from collections.abc import Iterable, Mapping
from typing import Any

from analysis.errors import did_you_mean
from analysis.spec import Objective
from sweep.complaints import Complaint
from sweep.config.trials import group_of
from sweep.driver.plan import CheckedSweep
from sweep.scheduler.pruner import Pruner
from sweep.store.journal import Event, Journal, JournalReader
from sweep.store.state import Record
from sweep.study import InputError
from sweep.values import brief


def divergence(results: dict[str, Any], record: Record) -> Event:
    """What turns a trial's `finished` event into `failed`, or nothing."""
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
        return {}
    return {
        "event": "failed",
        "error": f"Diverged: {what}.",
        "traceback": when,
        "cause": "diverged",
        "has_diverged": True,
    }


_MAX_NAMES = 12


class Referee:
    def __init__(self, sweep: CheckedSweep, objective: Objective, journal: Journal) -> None:
        self._sweep = sweep
        self._metric = objective.metric
        groups = {trial.key: group_of(sweep.file, trial.params) for trial in sweep.trials}
        rule = sweep.file.pruning
        self._pruner = Pruner(rule, objective, groups) if rule else None
        self._curves: dict[str, None] = {}
        records = {key: journal.state[key] for key in groups}
        self._is_reported = any(self._reports(record.results) for record in records.values())
        if self._pruner:
            for event in JournalReader(journal.folder.journal).new_events():
                if event["event"] in ("started", "points") and event["trial"] in groups:
                    self.observe(event)
            for key, record in records.items():
                if record.status == "finished":
                    self._pruner.finish(key)

    def observe(self, event: Event) -> None:
        """A `started` or `points` event."""
        if self._pruner and event["event"] == "started" and not event["resumes"]:
            self._pruner.forget(event["trial"])  # after a fix, its old points would condemn it
        for step, _, values in event.get("points", ()):
            self._curves |= dict.fromkeys(values)
            if self._pruner and self._pruner.curve in values:
                self._pruner.add(event["trial"], step, values[self._pruner.curve])

    def should_stop(self, key: str) -> bool:
        return self._pruner is not None and self._pruner.should_stop(key)

    def watched(self, key: str) -> tuple[str, int] | None:
        """The curve and the first step at which this trial can be pruned, if it can be by now."""
        if self._pruner and self._pruner.has_rivals(key):
            return self._pruner.curve, self._pruner.warmup
        return None

    def last_point(self, key: str) -> tuple[int, float] | None:
        return self._pruner.latest(key) if self._pruner else None

    def objection(self, results: Mapping[str, Any]) -> InputError | None:
        """To the first results, if they lack the objective. Later ones just count as the worst."""
        self._is_reported = self._is_reported or self._reports(results)
        if self._is_reported:
            return None
        metric = self._metric
        if metric in results:
            value = results[metric]
            shown = f'the text "{brief(value)}"' if isinstance(value, str) else brief(value)
            problem = f"`{metric}` must be a number, and a trial gave {shown}."
        else:
            problem = f"a trial ended without `{metric}`. {_listed('results', metric, results)}"
        if self._sweep.file.command:
            fix = f'Name another, or have the program print a JSON line: {{"{metric}": 0.5}}.'
        elif metric in self._curves:
            fix = f'Logging it makes only a curve. Return it as well: {{"{metric}": …}}.'
        else:
            fix = f'Name another, or have the study return it: {{"{metric}": …}}.'
        return self._sweep.source.refusal(Complaint(("objective", "metric"), f"{problem} {fix}"))

    def note_finished(self, key: str) -> None:
        """Raises if no trial so far has logged the curve to prune by."""
        if not self._pruner:
            return
        self._pruner.finish(key)
        if (curve := self._pruner.curve) not in self._curves:
            problem = (
                f"a trial ended with no curve `{curve}`. {_listed('curves', curve, self._curves)} "
                "Log it as training goes, name another as in `pruning: {curve: NAME}`, "
                "or remove `pruning`."
            )
            raise self._sweep.source.refusal(Complaint(("pruning",), problem))

    def _reports(self, results: Mapping[str, Any]) -> bool:
        return isinstance(results.get(self._metric, ""), int | float | None)


def _listed(kind: str, wanted: str, found: Iterable[str]) -> str:
    if not (names := list(found)):
        return f"It has no {kind}."
    shown = ", ".join(names[:_MAX_NAMES] + ["…"] * (len(names) > _MAX_NAMES))
    return f"Its {kind}: {shown}.{did_you_mean(wanted, names)}"
