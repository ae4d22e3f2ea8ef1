"""`search: bayes`: Optuna's Gaussian process, fitted to the ranks of the scores."""

import bisect
import math
from collections.abc import Sequence
from statistics import NormalDist
from typing import Any

from optuna.distributions import CategoricalDistribution, FloatDistribution
from optuna.samplers import GPSampler
from optuna.trial import TrialState, create_trial

from sweep.config.blocks import Params
from sweep.config.distributions import Form, Range, cases_of, listed_values
from sweep.scheduler.search import Search, Tried, new_study, quietly
from sweep.values import digest


class Axis:
    """Numbers are real, and rounded afterwards, since Optuna's search over integers is slow."""

    def __init__(self, form: Form) -> None:
        self._span, values = form if isinstance(form, Range) else None, listed_values(form)
        is_ordered = len(values) > 2 and all(type(value) in (int, float) for value in values)
        self._values = sorted(values) if is_ordered else values
        self._places = {digest(value): place for place, value in enumerate(self._values)}
        self.distribution: Any = CategoricalDistribution(range(len(values) or 1))
        if span := self._span:
            self.distribution = FloatDistribution(span.low, span.high, log=span.log)
        elif is_ordered:
            self.distribution = FloatDistribution(0, len(values) - 1)

    def theirs(self, value: Any) -> Any:
        return value if self._span else self._places[digest(value)]

    def ours(self, value: float) -> Any:
        return self._span.nearest(value) if self._span else self._values[round(value)]


class GaussianProcess(Search):
    """For a cell in which the same parameters always apply."""

    startup, latest = 4, 75

    def _ask(self, cell: Params, draw: int, past: Sequence[Tried]) -> Params:
        space, past = self._space, self._remembered(past)
        params = space.params(cell, space.draw(draw, cell))
        axes = {
            name: Axis(cases_of(space.file.random[name])[space.case(name, params)])
            for name in self._searched(params)
        }
        distributions = {name: axis.distribution for name, axis in axes.items()}
        sampler = GPSampler(n_startup_trials=1, seed=self._seed(draw))
        study = new_study(directions=["minimize"] * len(self._goals), sampler=sampler)
        ranks = zip(*(self._ranks(past, at) for at in range(len(self._goals))), strict=True)
        study.add_trials(
            create_trial(
                state=TrialState.COMPLETE if tried.has_ended else TrialState.RUNNING,
                values=values if tried.has_ended else None,
                params={name: axis.theirs(tried.values[name]) for name, axis in axes.items()},
                distributions=distributions,
            )
            for tried, values in zip(past, ranks, strict=True)
        )
        with quietly():
            found = study.ask(distributions).params
        return {name: axis.ours(found[name]) for name, axis in axes.items()}

    def _ranks(self, past: Sequence[Tried], goal: int) -> list[float]:
        """As normal scores, so that one diverged run does not flatten the model."""
        loss = self._goals[goal].loss
        finished = sorted(loss(each.scores[goal]) for each in past if each.scores)

        def told(tried: Tried) -> tuple[float, float]:
            if tried.scores:
                return loss(tried.scores[goal]), -math.inf
            if tried.standing is None or tried.pruned_at is None:
                return math.inf, math.inf
            # It ends as the finished trial that stood where it did, and its own value breaks ties.
            place = min(round(tried.standing * len(finished)), len(finished) - 1)
            return finished[place], tried.pruned_at[1]

        ordered = sorted(told(each) for each in past if each.has_ended)
        ends = (
            (bisect.bisect_left(ordered, x), bisect.bisect(ordered, x)) for x in map(told, past)
        )
        return [
            NormalDist().inv_cdf((low + high + 1) / (2 * len(ordered) + 2)) for low, high in ends
        ]
