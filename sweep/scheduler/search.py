"""The next values for one grid cell's search, as a function of that cell's trials so far.

Nothing is kept between suggestions, so a search that was killed goes on as if it had not been.
"""

from abc import ABC, abstractmethod
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any

import optuna
from optuna.distributions import (
    BaseDistribution,
    CategoricalDistribution,
    FloatDistribution,
    IntDistribution,
)
from optuna.samplers import TPESampler
from optuna.trial import FrozenTrial, TrialState, create_trial

from analysis.spec import Objectives
from sweep.config.blocks import Params
from sweep.config.distributions import Form, Range, cases_of, listed_values
from sweep.config.draws import bits
from sweep.config.schema import RANDOM_DRAWS
from sweep.config.space import Space
from sweep.values import as_text, digest


class Dimension:
    def __init__(self, form: Form) -> None:
        self._span = form if isinstance(form, Range) else None
        self._values = [] if isinstance(form, Range) else listed_values(form)
        self._choices = _choices(self._values)
        self._by_digest = dict(zip(map(digest, self._values), self._choices, strict=True))
        self.distribution = (
            _numeric(self._span) if self._span else CategoricalDistribution(self._choices)
        )

    def holds(self, value: Any) -> bool:
        return self._span.holds(value) if self._span else digest(value) in self._by_digest

    def theirs(self, value: Any) -> Any:
        return value if self._span else self._by_digest[digest(value)]

    def suggest(self, trial: optuna.Trial, name: str) -> Any:
        match self._span, self.distribution:
            case Range() as span, IntDistribution(low=low, high=high, step=step, log=log):
                return span.nearest(trial.suggest_int(name, low, high, step=step, log=log))
            case Range() as span, FloatDistribution() as real:
                return span.nearest(trial.suggest_float(name, real.low, real.high, log=real.log))
        return self._values[self._choices.index(trial.suggest_categorical(name, self._choices))]


def new_study(**options: Any) -> optuna.Study:
    with quietly():
        return optuna.create_study(**options)


@contextmanager
def quietly() -> Iterator[None]:
    """Optuna announces each study, and each fit that falls back on its defaults."""
    verbosity = optuna.logging.get_verbosity()
    optuna.logging.set_verbosity(optuna.logging.ERROR)
    try:
        yield
    finally:
        optuna.logging.set_verbosity(verbosity)


def _numeric(span: Range) -> BaseDistribution:
    """Optuna has no steps on a log scale, so `Range.nearest` makes all but the plainest steps."""
    if span.is_whole and (span.spacing == 1 or not span.log):
        low, high, step = map(int, (span.low, span.nearest(span.high), span.spacing or 1))
        return IntDistribution(low, high, log=span.log, step=step)
    return FloatDistribution(span.low, span.high, log=span.log)


def _choices(values: list[Any]) -> list[Any]:
    """Optuna takes only scalars, and tells them apart by ==, for which true is 1."""
    are_scalars = not any(isinstance(value, list | dict) for value in values)
    if are_scalars and len(set(values)) == len(values):
        return values
    return [f'"{value}"' if isinstance(value, str) else as_text(value) for value in values]


_BEST = 25  # TPE models at most this many as good
_ALTERNATIVES = 200


@dataclass(frozen=True)
class Tried:
    values: Params
    has_ended: bool
    scores: Sequence[float] = ()
    """One for each goal. Without, it counts as the worst once it ends, so the search moves away."""
    pruned_at: tuple[int, float] | None = None
    """The step, and the loss by which it was pruned."""
    standing: float | None = None
    """If it was pruned, the share of the finished trials that were ahead of it at that step."""


class Search(ABC):
    startup: int
    """How many trials must have ended before it adapts."""
    latest: int
    """How many trials it remembers beside the best, which bounds a suggestion's time."""

    def __init__(self, space: Space, objective: Objectives) -> None:
        self._space = space
        self._goals = objective.each
        random = space.file.random
        self._dimensions = {
            name: {case: Dimension(form) for case, form in cases_of(random[name]).items()}
            for name in space.order
            if name in random
        }

    def candidates(self, cell: Params, draw: int, past: Sequence[Tried]) -> Iterator[Params]:
        """Allowed values for the random parameters that apply, the most promising first.

        Those tried before come last. The very last is the plan's own draw.
        """
        space, tried = self._space, [each.values for each in past]
        drawn = space.draw(draw, cell)
        is_informed = sum(each.has_ended for each in past) >= self.startup
        can_rank = is_informed and any(each.scores for each in past)
        if draw < len(space.file.start):
            yield self._searched(space.params(cell, drawn))
        first = drawn | self._ask(cell, draw, past) if can_rank else drawn
        repeats = []
        for values in self._around(first, draw):
            if space.allows(params := space.params(cell, values)):
                if (applying := self._searched(params)) in tried:
                    repeats.append(applying)
                else:
                    yield applying
        yield from repeats[:1]
        yield self._searched(space.params(cell, drawn))

    def _searched(self, params: Params) -> Params:
        return {name: params[name] for name in self._space.file.random if name in params}

    def _around(self, values: Params, draw: int) -> Iterator[Params]:
        """These values, then with one of them redrawn, and at last with all."""
        yield values
        names = list(self._dimensions)
        for attempt in range(1, _ALTERNATIVES):
            changed = [names[(draw + attempt) % len(names)]] if attempt < 50 else names
            # A value that was suggested for one case may not be in another's range.
            cased = [name for name in names if None not in self._dimensions[name]]
            changed += [name for name in cased if changed[0] in self._space.basis([name])]
            yield values | {name: self._space.draws.value(name, draw, attempt) for name in changed}

    @abstractmethod
    def _ask(self, cell: Params, draw: int, past: Sequence[Tried]) -> Params: ...

    def _seed(self, draw: int) -> int:
        return bits("tpe", self._space.file.seed, draw) % 2**32

    def _remembered(self, past: Sequence[Tried]) -> list[Tried]:
        scores, best = {n: each.scores for n, each in enumerate(past) if each.scores}, set[int]()
        for at, goal in enumerate(self._goals):
            best.update(sorted(scores, key=lambda n: goal.loss(scores[n][at]))[:_BEST])
        return [each for n, each in enumerate(past) if n in best or n >= len(past) - self.latest]


class Tpe(Search):
    startup, latest = RANDOM_DRAWS, 275

    def _ask(self, cell: Params, draw: int, past: Sequence[Tried]) -> Params:
        sampler = TPESampler(n_startup_trials=0, seed=self._seed(draw))
        study = new_study(directions=[each.goal for each in self._goals], sampler=sampler)
        given = cell | self._space.file.fixed
        study.add_trials(self._frozen(tried, given) for tried in self._remembered(past))
        trial = study.ask()
        params: Params = {}
        for name in self._space.order:
            if self._space.applies(name, params):
                if name in self._dimensions:
                    theirs, dimension = self._dimension(name, params)
                    params[name] = dimension.suggest(trial, theirs)
                elif name in given:
                    params[name] = given[name]
        return self._searched(params)

    def _dimension(self, name: str, params: Params) -> tuple[str, Dimension]:
        """To Optuna, each case is a parameter with a name of its own."""
        case = self._space.case(name, params)
        return name if case is None else f"{name} ({case})", self._dimensions[name][case]

    def _frozen(self, tried: Tried, given: Params) -> FrozenTrial:
        used = [(*self._dimension(n, given | tried.values), v) for n, v in tried.values.items()]
        # Optuna ignores a failed trial, but ranks a pruned one that reported nothing last.
        ended = TrialState.COMPLETE if tried.scores else TrialState.PRUNED
        points = [tried.pruned_at] if tried.pruned_at else []
        return create_trial(
            state=ended if tried.has_ended else TrialState.RUNNING,
            values=tried.scores or None,
            params={name: dimension.theirs(value) for name, dimension, value in used},
            distributions={name: dimension.distribution for name, dimension, _ in used},
            intermediate_values={step: self._goals[0].loss(loss) for step, loss in points},
        )
