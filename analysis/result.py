"""From a table of runs and a spec to what the analysis finds."""

from collections.abc import Iterator, Mapping
from contextlib import ExitStack, contextmanager
from functools import cached_property, partial
from typing import TYPE_CHECKING, Any

import pandas as pd

from analysis import across_tasks
from analysis.arrays import Floats
from analysis.comparison import Comparison
from analysis.comparison.effects import effects_table
from analysis.comparison.inputs import read_inputs
from analysis.diagnostics.best_by_budget import search_of, tuning_table
from analysis.diagnostics.exclusions import excluded_table, selection_table
from analysis.diagnostics.fairness import fairness_warnings
from analysis.diagnostics.importance import importance_table
from analysis.diagnostics.influence import influence_table
from analysis.diagnostics.notes import find_notes
from analysis.diagnostics.parameters import best_table, marginal_table, ranked_settings
from analysis.diagnostics.ranges import Range, find_ranges, range_table
from analysis.diagnostics.specifications import specification_table
from analysis.diagnostics.subgroups import subgroup_table
from analysis.diagnostics.warnings import find_warnings
from analysis.errors import InputError, RowError
from analysis.parallel import Work
from analysis.ranking import Setting
from analysis.runs.reshaping import one_row_each
from analysis.scores import Scores
from analysis.spec import Design, Spec
from analysis.validation import checked, unknown

if TYPE_CHECKING:
    from statsmodels.regression.linear_model import RegressionResults

_MOST_WORK = 1e10


class Analysis:
    """The result of `analyze`. Each table is computed when it is first asked for.

    Where settings were confirmed, the tables from `importance` to `ranges` rest on the search
    runs, and all else but `runs` on the confirming runs.

    Attributes:
        spec: What was asked, with the outcomes that were chosen if it named none.
        design: How the runs were made, as given and as the table shows.
        runs: The table, dropped runs included.
        curves: The points of a table that had a row for each step, as `write_report` takes them.
        kept: The finished runs that have an arm and pass `keep`.
        kept_arms: The name of each kept run's arm.
        arms: The arms' names, baseline first. Without `compare`, all runs form one arm.
        samples: For each outcome and arm, the values of the runs that could be used.
        comparison, search, ranked, scores, across, unpooled: What the rest of this package works
            from. They are no part of the public interface, and may change.
    """

    def __init__(self, comparison: Comparison, curves: pd.DataFrame | None = None) -> None:
        self.comparison, self.curves = comparison, curves
        self.search = search_of(comparison)
        self.spec, self.runs = comparison.spec, comparison.runs
        self.design = comparison.searched.design
        self.arms = comparison.arms
        self.kept = comparison.runs[comparison.kept.kept]
        self.kept_arms: tuple[str, ...] = tuple(comparison.factor.labels[comparison.kept.kept])
        self.samples: Mapping[str, Mapping[str, Floats]] = {
            name: {arm: sample.outcome[sample.arm == arm] for arm in self.arms}
            for name, sample in comparison.samples.items()
        }
        self._slow = {
            "importance": Work(partial(importance_table, comparison.searched)),
            "effects": Work(partial(effects_table, comparison)),
        }

    def _repr_html_(self) -> str:
        """What a notebook shows: the first screen of the report."""
        from analysis.report.page import first_screen

        return first_screen(self)

    @cached_property
    def effects(self) -> pd.DataFrame:
        """A row for each outcome and each arm other than the baseline."""
        return self._slow["effects"].result()

    def fit(self, outcome: str) -> "RegressionResults":
        """statsmodels' results for the HC3 columns of `effects`, with `summary()` and the rest."""
        if outcome not in (fits := self.comparison.fits):
            raise InputError(unknown("outcome", outcome, list(fits)))
        return fits[outcome].results(outcome, str(self.spec.compare))

    @cached_property
    def excluded(self) -> pd.DataFrame:
        """A row for each dropped run. `outcome` is missing if it left every comparison."""
        return excluded_table(self.comparison)

    @cached_property
    def selection(self) -> pd.DataFrame:
        """For each arm, how many runs were planned, and what became of them."""
        return selection_table(self.comparison)

    @cached_property
    def specifications(self) -> pd.DataFrame:
        """Each effect under other bounds of `keep`, and without controls or median split."""
        return specification_table(self.comparison)

    @cached_property
    def influence(self) -> pd.DataFrame:
        """For each effect, the run whose absence comes closest to changing the conclusion."""
        return influence_table(self.comparison)

    @cached_property
    def by(self) -> pd.DataFrame:
        """Each effect at each value of the columns under `by`, and whether it differs."""
        return subgroup_table(self.comparison)

    @cached_property
    def aggregate(self) -> pd.DataFrame:
        """Each arm's interquartile mean, mean and mean rank over the tasks, on scaled scores."""
        return across_tasks.aggregate_table(self.across)

    @cached_property
    def scores(self) -> dict[str, dict[str, Scores]]:
        return across_tasks.task_scores(self.comparison)

    @cached_property
    def across(self) -> dict[str, across_tasks.AcrossTasks]:
        return across_tasks.across_tasks(self.scores)

    @cached_property
    def unpooled(self) -> dict[str, str]:
        """The outcomes whose raw mean over the tasks is no answer, each with the reason."""
        found = {name: across_tasks.why_not_pooled(name, t) for name, t in self.scores.items()}
        return {name: why for name, why in found.items() if why}

    @cached_property
    def importance(self) -> pd.DataFrame:
        """Each parameter's share in what the parameters explain of each outcome."""
        return self._slow["importance"].result()

    @cached_property
    def marginals(self) -> pd.DataFrame:
        """Each outcome's mean, by arm and by each parameter's value."""
        return marginal_table(self.comparison.searched)

    @cached_property
    def best(self) -> pd.DataFrame:
        """The kept runs with their parameters, those of the best setting first."""
        return best_table(self.comparison.searched, self.ranked)

    @cached_property
    def ranked(self) -> list[Setting[int]]:
        return ranked_settings(self.comparison.searched)

    @cached_property
    def tuning(self) -> pd.DataFrame:
        """The best score to expect after each number of trials, for each arm."""
        return tuning_table(self.search)

    @cached_property
    def ranges(self) -> pd.DataFrame:
        """For each arm and parameter, the end of its range at which the best trials lie, if any."""
        return range_table(self.search, self._ranges)

    @cached_property
    def _ranges(self) -> list[Range]:
        return find_ranges(self.search)

    @cached_property
    def notes(self) -> tuple[str, ...]:
        """Sentences that a reader needs before the numbers, such as why there are none."""
        return tuple(dict.fromkeys(find_notes(self.comparison)))

    @cached_property
    def warnings(self) -> tuple[str, ...]:
        """Reasons to doubt the comparison as a whole."""
        return (
            *across_tasks.lacking_tasks(self.scores if self.spec.by else {}),
            *(across_tasks.without_task(self.comparison) if self.scores else ()),
            *find_warnings(self.comparison),
            *fairness_warnings(self.search, self._ranges),
        )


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
    runs, rows, curves = one_row_each(runs.copy(), spec, design)
    try:
        comparison = read_inputs(runs, spec, design)
    except RowError as error:
        raise RowError(rows[error.row], error.problem) from None
    _refuse_if_slow(comparison)
    across_tasks.check_scale(comparison)
    return Analysis(comparison, curves)


@contextmanager
def working_ahead(result: Analysis) -> Iterator[None]:
    """Within this, other cores compute the slowest tables of a report."""
    with ExitStack() as forks:
        for name, work in result._slow.items():  # noqa: SLF001
            if name not in vars(result):
                forks.enter_context(work.ahead())
        yield


def _refuse_if_slow(comparison: Comparison) -> None:
    """Each arm's paired test goes through a matrix of runs × arms, beside a cost of its own."""
    arms, runs, spec = len(comparison.arms), int(comparison.kept.kept.sum()), comparison.spec
    tests = arms * len(spec.outcomes) * (1 + len(spec.by))
    if comparison.has_many_arms and comparison.pairing and tests * (runs * arms + 4e6) > _MOST_WORK:
        raise InputError(
            f"analysis.compare: paired tests of {arms:,} arms on {runs:,} runs would take minutes. "
            "Choose fewer arms with `keep`, name fewer outcomes, or turn pairing off with "
            "`pair_by: []`."
        )
