"""Which runs enter each comparison, and the regression on them."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from analysis.arrays import Mask
from analysis.comparison.copies import why_copies
from analysis.comparison.interim_effects import decide, repeated
from analysis.comparison.levels import NULL
from analysis.comparison.lost_runs import allowing_for, at_worst, lost_runs
from analysis.comparison.pairing import Pairing
from analysis.comparison.regression import ALPHA, Effect, Fit, Sample
from analysis.comparison.selection import Range, Selection, for_outcome, passing
from analysis.comparison.selection import passing_all as passing_all
from analysis.estimators.multiplicity import holm
from analysis.estimators.sequential import anytime_bound, narrowest_g
from analysis.io.values import label_order
from analysis.runs.columns import Column, find_column, find_columns, names_of_column, read_column
from analysis.runs.origin import Origin
from analysis.spec import Design, Goal, OneOf, Outcome, Spec

MOST_ARMS_CHECKED = 20
_MOST_WORDS = 30


@dataclass(frozen=True, eq=False)
class Comparison:
    """The runs as arrays, and each outcome's fit. Diagnostics and the report start from this.

    `spec` and `design` are completed with what the table shows. Where settings were confirmed,
    each stage has its own `Comparison` of the whole table, and only its own runs are `planned`.
    """

    runs: pd.DataFrame
    spec: Spec
    design: Design
    origin: Origin
    planned: Mask
    columns: Mapping[str, Column]
    factor: Column
    levels: Mapping[str, Any]  # each arm's name and value, baseline first
    pairing: Pairing | None
    eligible: Selection  # the runs before the ranges of `keep`
    ranges: Mapping[str, Range]
    kept: Selection
    has_named_outcomes: bool
    search: "Comparison | None" = None  # the stage before, if these runs confirm
    held_equal: Sequence[str] = ()  # controls that were added since the cells are uneven

    @property
    def searched(self) -> "Comparison":
        return self.search or self

    @property
    def is_confirmed(self) -> bool:
        return self.search is not None

    @property
    def is_tuned(self) -> bool:
        """Whether each arm ran at its own best settings."""
        cells = find_columns(self.runs, self.design.tuned_for)
        return self.is_confirmed and find_column(self.runs, self.spec.compare or "") in cells

    @property
    def arms(self) -> tuple[str, ...]:
        return tuple(self.levels)

    @property
    def has_many_arms(self) -> bool:
        """Whatever refits or resamples for each arm is then left out."""
        return len(self.levels) > MOST_ARMS_CHECKED

    @property
    def is_paired(self) -> bool:
        return self.pairing is not None and self.pairing.is_paired

    @cached_property
    def usable(self) -> dict[str, Selection]:
        """For each outcome, the kept runs that have what its fit needs."""
        return {name: self.select(name, o, self.kept) for name, o in self.spec.outcomes.items()}

    @cached_property
    def samples(self) -> dict[str, Sample]:
        outcomes = self.spec.outcomes.items()
        return {name: self.sample(name, o, self.usable[name].kept) for name, o in outcomes}

    @cached_property
    def asked_about(self) -> Mask:
        """The runs, finished or not, with the values and the parameters that `keep` chooses."""
        settings = find_columns(self.runs, self.design.parameters)
        runs = Selection.of_all(len(self.runs))
        for name, condition in self.spec.keep.items():
            if isinstance(condition, OneOf) or find_column(self.runs, name) in settings:
                runs = passing(runs, self.columns[name], condition)
        return runs.kept

    @cached_property
    def lost(self) -> dict[str, Mask]:
        return {name: lost_runs(self, name) for name in self.spec.outcomes}

    @cached_property
    def worst_cases(self) -> dict[str, dict[Goal, Fit]]:
        return {name: dict(at_worst(self, name)) for name in self.spec.outcomes}

    @cached_property
    def fits(self) -> dict[str, Fit]:
        refusal = self.favouring or (self.copies and "the runs are near-copies")
        return {name: Fit(sample, self.arms, refusal) for name, sample in self.samples.items()}

    @cached_property
    def favouring(self) -> str:
        """How the search favoured good settings, if it did. No test of its runs then holds."""
        # A sweep that did not prune has only had such trials stopped by hand.
        is_known = self.origin.is_run_table and self.origin.knows_parameters
        if self.design.pruning or ("pruned" in self.origin.status[self.planned] and not is_known):
            return "pruning leaves only the runs that started well"
        return "an adaptive search's runs depend on each other" * bool(self.design.adaptive)

    @cached_property
    def copies(self) -> str:
        return "" if self.favouring else why_copies(self)

    @cached_property
    def effects(self) -> dict[str, dict[str, Effect]]:
        """For each outcome and arm, the effect by the test that fits the design."""
        return {name: dict(self._effects_on(name)) for name in self.fits}

    def _effects_on(self, name: str, with_p: bool = True) -> Iterator[tuple[str, Effect]]:
        rule = self.design.stop if name == self.stopped_on else None
        losers, margin = set(self.factor.labels[self.lost[name]]), rule.margin if rule else None

        def tested(fit: Fit, arm: str) -> Effect:
            effect = fit.leading(arm)
            return repeated(effect, rule, len(self.arms) - 1, with_p=with_p) if rule else effect

        for arm in self.arms[1:]:
            cases = ((goal, tested(fit, arm)) for goal, fit in self.worst_cases[name].items())
            have_lost = arm in losers, self.arms[0] in losers
            yield arm, allowing_for(tested(self.fits[name], arm), cases, have_lost, margin)

    @cached_property
    def stopped_on(self) -> str | None:
        """The outcome whose test here is that of a stopping rule."""
        rule, runs = self.design.stop, self.runs
        if not (rule and rule.taken and self.spec.compare):
            return None
        is_same = find_column(runs, rule.compare) == find_column(runs, self.spec.compare)
        names = names_of_column(runs, rule.outcome, self.spec.outcomes)
        return names[0] if names and is_same else None

    def decision(self, name: str) -> str | None:
        """What the stopping rule makes of that outcome at its last look."""
        assert self.design.stop
        found, arms = self._effects_on(name, with_p=False), self.fits[name].sample.arm
        effects = [effect for arm, effect in found if arm in arms]
        return decide(effects, self.design.stop, self.spec.outcomes[name].goal)

    def anytime_interval(self, name: str, effect: Effect) -> tuple[float, float] | None:
        """For a sweep that was extended after an analysis. It is narrowest at the size then."""
        if not self.design.extended_from or effect.note:
            return None
        planned = (
            self.planned.sum() if not self.pairing else len(set(self.pairing.groups[self.planned]))
        )
        first = max(round(planned * self.design.extended_from / self.planned.sum()), 2)
        units = len(set(self.fits[name].sample.clusters))
        half = effect.se * anytime_bound(units, effect.df, narrowest_g(first, ALPHA), ALPHA)
        return effect.estimate - half, effect.estimate + half

    @cached_property
    def p_holm(self) -> dict[tuple[str, str], float]:
        """The corrected p of each of `effects`."""
        p = {(name, arm): e.p for name, arms in self.effects.items() for arm, e in arms.items()}
        return dict(zip(p, holm(list(p.values())).tolist(), strict=True))

    def tested(self) -> Iterator[tuple[str, str, Effect]]:
        """Each outcome and arm that has an effect."""
        for outcome, effects in self.effects.items():
            yield from ((outcome, arm, e) for arm, e in effects.items() if not e.note)

    def select(self, name: str, outcome: Outcome, kept: Selection) -> Selection:
        controls = [self.columns[control] for control in outcome.controls]
        split = None if outcome.above_median is None else self.columns[outcome.above_median]
        found = for_outcome(kept, self.columns[name], controls, split)
        is_apart = self.origin.is_earlier & bool(self.spec.compare)  # an average needs one space
        return found.without(is_apart, "from an earlier plan", self.factor.values, is_chosen=True)

    def sample(self, name: str, outcome: Outcome, used: Mask) -> Sample:
        controls = [self.columns[control] for control in outcome.controls]
        return Sample(
            self.columns[name].numbers[used],
            self.factor.labels[used],
            {c.name: (c.labels if c.categorical else c.numbers)[used] for c in controls},
            None if self.pairing is None else self.pairing.groups[used],
            np.flatnonzero(used),
            self.pairing.inflation if self.pairing else 1.0,
        )

    def varying_parameters(self, *, with_factor: bool) -> list[Column]:
        """Among the kept runs, without those that only name a run, such as its folder."""
        runs, kept = self.runs, self.kept.kept
        taken = find_columns(runs, filter(None, [self.spec.compare, *self.spec.outcomes]))
        names = [name for name in self.design.parameters if find_column(runs, name) not in taken]
        most_words = min(_MOST_WORDS, max(kept.sum() - 1, 4))
        return [
            column
            for column in [self.factor] * with_factor + [read_column(runs, name) for name in names]
            if len(set(column.labels[kept])) > 1
            and len(set(column.labels[kept & column.words])) <= most_words
        ]

    def arm_name(self, arm: str) -> str:
        """An arm in a sentence. A word such as OC speaks for itself, but 0.1 or True does not."""
        is_word = label_order(arm)[0] and arm not in ("True", "False", NULL)
        return arm if is_word else f"{self.spec.compare} = {arm}"
