"""From a table of runs and a spec to what the analysis finds."""

from collections.abc import Mapping
from functools import cached_property
from typing import Any

import pandas as pd

from analysis.arrays import Floats
from analysis.checks import cautions, influence, losses, specifications, subgroups
from analysis.comparing.effects import effects_table
from analysis.comparing.inputs import Inputs, read_inputs
from analysis.comparing.regression import Effect, Fit
from analysis.estimators.multiplicity import holm
from analysis.exploring import best, importance, marginals
from analysis.spec import Design, Spec, checked


class Analysis:
    """The result of `analyze`. Each table is computed when it is first asked for.

    Attributes:
        spec: What was asked, with the outcomes that were chosen if it named none.
        design: How the runs were made, as given and as the table shows.
        runs: The table, dropped runs included.
        kept: The finished runs that have an arm and pass `keep`.
        kept_arms: The name of each kept run's arm.
        arms: The arms' names, baseline first. Without `compare`, all runs form one arm.
        samples: For each outcome and arm, the values of the runs that could be used.
    """

    def __init__(self, inputs: Inputs) -> None:
        # Names with an underscore are for the rest of this package, and may change.
        self._inputs = inputs
        self.spec, self.design, self.runs = inputs.spec, inputs.design, inputs.runs
        self.arms = inputs.arms
        self.kept = inputs.runs[inputs.kept.kept]
        self.kept_arms: tuple[str, ...] = tuple(inputs.factor.labels[inputs.kept.kept])
        outcomes = inputs.spec.outcomes
        self._usable = {name: inputs.usable(name, o, inputs.kept) for name, o in outcomes.items()}
        samples = {n: inputs.sample(n, o, self._usable[n].kept) for n, o in outcomes.items()}
        self.samples: Mapping[str, Mapping[str, Floats]] = {
            name: {arm: sample.outcome[sample.arm == arm] for arm in self.arms}
            for name, sample in samples.items()
        }
        self._fits = {name: Fit(sample, self.arms) for name, sample in samples.items()}

    @cached_property
    def _leading(self) -> dict[str, dict[str, Effect]]:
        """For each outcome and arm, the effect by the test that fits the design."""
        others = self.arms[1:]
        return {name: {arm: fit.leading(arm) for arm in others} for name, fit in self._fits.items()}

    @cached_property
    def _leading_holm(self) -> dict[tuple[str, str], float]:
        p = {(name, arm): e.p for name, arms in self._leading.items() for arm, e in arms.items()}
        return dict(zip(p, holm(list(p.values())).tolist(), strict=True))

    @cached_property
    def effects(self) -> pd.DataFrame:
        """A row for each outcome and each arm other than the baseline."""
        return effects_table(self._inputs, self._fits)

    @cached_property
    def excluded(self) -> pd.DataFrame:
        """A row for each dropped run. `outcome` is missing if it left every comparison."""
        return losses.excluded_table(self._inputs, self._usable, self._fits)

    @cached_property
    def selection(self) -> pd.DataFrame:
        """For each arm, how many runs were planned, and what became of them."""
        return losses.selection_table(self._inputs, self._usable)

    @cached_property
    def specifications(self) -> pd.DataFrame:
        """Each effect under other bounds of `keep`, and without controls or median split."""
        return specifications.specification_table(self._inputs, self._fits)

    @cached_property
    def influence(self) -> pd.DataFrame:
        """For each effect, the run whose absence comes closest to changing the conclusion."""
        return influence.influence_table(self._inputs, self._fits)

    @cached_property
    def by(self) -> pd.DataFrame:
        """Each effect at each value of the columns under `by`, and whether it differs."""
        return subgroups.subgroup_table(self._inputs, self._fits)

    @cached_property
    def importance(self) -> pd.DataFrame:
        """Each parameter's share in what the parameters explain of each outcome."""
        return importance.importance_table(self._inputs, self._fits)

    @cached_property
    def marginals(self) -> pd.DataFrame:
        """Each outcome's mean, by arm and by each parameter's value."""
        return marginals.marginal_table(self._inputs, self._fits)

    @cached_property
    def best(self) -> pd.DataFrame:
        """The kept runs with their parameters, best first by the objective or the first outcome."""
        return best.best_table(self._inputs)

    @cached_property
    def notes(self) -> tuple[str, ...]:
        """Sentences that a reader needs before the numbers, such as why there are none."""
        return tuple(dict.fromkeys(cautions.notes(self._inputs)))

    @cached_property
    def warnings(self) -> tuple[str, ...]:
        """Reasons to doubt the comparison as a whole."""
        return tuple(cautions.warnings(self._inputs, self._fits, self._usable, self.selection))


def analyze(
    runs: pd.DataFrame,
    spec: Spec | Mapping[str, Any] | None = None,
    design: Design | Mapping[str, Any] | None = None,
) -> Analysis:
    """Compares the arms of `spec.compare` on each outcome, and checks how far that holds.

    A name or a baseline that the table lacks is an `InputError`, as is a word among numbers. Too
    little data is not: the effects are then empty, with the reason in their `note`.

    >>> runs = pd.DataFrame({"arch": ["FA", "FA", "OC", "OC"], "loss": [5, 7, 1, 3]})
    >>> effects = analyze(runs, {"compare": "arch", "outcomes": ["loss"]}).effects
    >>> effects[["level", "estimate", "se"]].round(6).to_dict("records")
    [{'level': 'OC', 'estimate': -4.0, 'se': 2.0}]
    """
    spec, design = checked(Spec, spec or {}, "analysis"), checked(Design, design or {}, "design")
    return Analysis(read_inputs(runs.copy(), spec, design))
