"""Our distributions and values in Optuna's terms."""

from typing import Any

import optuna
from optuna.distributions import (
    BaseDistribution,
    CategoricalDistribution,
    FloatDistribution,
    IntDistribution,
)

from sweep.planning.distributions import Form, Range, listed
from sweep.values import as_text, digest


class Dimension:
    def __init__(self, form: Form) -> None:
        self._span = form if isinstance(form, Range) else None
        self._values = [] if isinstance(form, Range) else listed(form)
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
    """Without Optuna's announcement of it."""
    verbosity = optuna.logging.get_verbosity()
    optuna.logging.set_verbosity(optuna.logging.WARNING)
    try:
        return optuna.create_study(**options)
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
