"""What was done to the runs, in sentences."""

from analysis.comparison.selection import alternatives
from analysis.io.values import label
from analysis.result import Analysis
from analysis.spec import OneOf
from analysis.wording import counted, listed


def which_test(result: Analysis) -> str:
    """The test that the report leads with, and why."""
    pairing, tests = result.comparison.pairing, result.effects["test"].dropna()
    if not len(tests):
        return ""
    if pairing is None:
        return "Runs are not paired, so the tests are t-tests with HC3 errors."
    shared = listed(pairing.columns)
    if not pairing.is_paired:
        sentence = f"Runs with the same {shared} share their arm, so errors are clustered by it."
    else:
        fewest, most = result.effects["pairs"].min(), result.effects["pairs"].max()
        pairs = (f"{fewest:,} to " if fewest < most else "") + counted(most, "whole pair")
        sentence = f"The arms are paired by {shared} ({pairs}), so the tests are paired."
    if len(unpaired := result.effects["outcome"][tests.index[tests == "HC3"]].unique()):
        sentence += (
            f" For {listed(list(unpaired))}, HC3 stands in, since the pairs are too few or all "
            "show the same difference."
        )
    return sentence


def legend(result: Analysis) -> str:
    runs = "confirming runs" if result.comparison.is_confirmed else "runs"
    if len(result.arms) < 2:
        return f"Mean ± sd over {runs}."
    errors = "HC3 errors"
    if result.comparison.pairing and result.effects["p_paired"].notna().any():
        kind = "paired test" if result.comparison.pairing.is_paired else "clustered test"
        errors = f"a {kind} (CR2 errors by {listed(result.comparison.pairing.columns)})"
    baseline = result.comparison.arm_name(result.arms[0])
    controlled = any(outcome.controls for outcome in result.spec.outcomes.values())
    return (
        f"Mean ± sd over {runs}. An effect is the difference from {baseline}"
        f"{' at equal controls' if controlled else ''}, by OLS with {errors}."
    )


def method(result: Analysis) -> list[str]:
    spec = result.spec
    conditions = " and ".join(_condition(name, kept) for name, kept in spec.keep.items())
    lines = [f"Finished runs are kept{' if they have ' + conditions if conditions else ''}."]
    if spec.compare is None:
        lines.append("Nothing is compared. To compare arms, name a column under analysis.compare.")
    if spec.outcomes and not result.comparison.has_named_outcomes:
        lines.append("No outcome is named, so the first results are shown.")
    if len(result.arms) < 2:
        return lines
    errors = "HC3 standard errors"
    if result.comparison.pairing:
        errors = (
            f"CR2 standard errors clustered by {listed(result.comparison.pairing.columns)} and "
            "Satterthwaite degrees of freedom, under which a run that lost its partner still counts"
        )
    lines += [
        f"Each outcome is regressed on {spec.compare} and its controls by ordinary least squares, "
        f"with {errors}. Tests are two-sided t-tests, and intervals are 95%.",
        "A difference is called clear when p < 0.05 before any correction. Holm's correction "
        "covers all outcomes and arms. In the share of wins, a tie counts half, and the higher "
        "value wins unless the outcome's goal is to minimize.",
    ]
    if (rule := result.comparison.design.stop) and (name := result.comparison.stopped_on):
        lines.append(
            f"We planned to test {name} after {listed([f'{n:,}' for n in rule.planned], 20)} "
            f"draws, and stopped after {rule.taken[-1]:,}. Its interval and p are repeated ones, "
            "by Lan–DeMets spending of the O'Brien–Fleming kind"
            f"{', with Bonferroni’s correction for the arms' * (len(result.arms) > 2)}."
        )
    if spec.resamples:
        lines.append(
            "The bootstrap and the randomisation test are studentised, follow the design, and use "
            f"{spec.resamples:,} resamples from seed {spec.seed}."
        )
    return lines


def _condition(name: str, kept: tuple[float, float] | OneOf) -> str:
    if isinstance(kept, OneOf):
        return f"{name} {alternatives(kept)}"
    return f"{name} from {label(kept[0])} to {label(kept[1])}"
