"""What was done to the runs, in sentences."""

from analysis.comparison.selection import alternatives
from analysis.io.values import label
from analysis.ranking import folds_among
from analysis.result import Analysis
from analysis.spec import OneOf
from analysis.wording import counted, listed


def which_test(result: Analysis) -> str:
    """The test that the report leads with, and why."""
    pairing, tests = result.comparison.pairing, result.effects["test"].dropna()
    if not len(tests):
        return ""
    if pairing is None:
        return "The runs are not paired, so the tests treat them as independent."
    shared = listed(pairing.columns)
    if "draw" in pairing.columns:
        cells = listed([name for name in pairing.columns if name not in ("draw", "seed")])
        shared = "seeds" + f" for each {cells}" * bool(cells)
    if not pairing.is_paired:
        sentence = (
            f"Runs with the same {shared} also have the same {result.spec.compare}, so the tests "
            "count them as one group (clustered errors)."
        )
    else:
        fewest, most = result.effects["pairs"].min(), result.effects["pairs"].max()
        pairs = (f"{fewest:,} to " if fewest < most else "") + counted(most, "pair")
        each = listed([result.comparison.arm_name(arm) for arm in result.arms])
        sentence = f"{each} ran with the same {shared}, so the tests are paired ({pairs})."
    if len(unpaired := result.effects["outcome"][tests.index[tests == "HC3"]].unique()):
        sentence += (
            f" For {listed(list(unpaired))}, the runs are treated as independent, since the pairs "
            "are too few or all show the same difference."
        )
    return sentence


def own_columns(result: Analysis) -> str:
    """Which columns of effects.csv have the page's intervals and p-values."""
    effects, endings = result.effects, ("lost", "repeated", "paired")
    if effects["p"].isna().all():
        return ""
    used = [f"_{end}" for end in endings if effects[f"p_{end}"].notna().any()]
    used += [""] * bool((effects["p"].notna() & effects["p_paired"].isna()).any())
    names = [f"`p{end}`, `ci_low{end}` and `ci_high{end}`" for end in used]
    order = ", or where those are empty ".join(names)
    scaled = " Scaled scores are in tables/aggregate.csv." * bool(result.across)
    return f"In effects.csv, the p and interval of each effect on this page are {order}.{scaled}"


def legend(result: Analysis) -> str:
    runs = "confirming runs" if result.comparison.is_confirmed else "runs"
    if len(result.arms) < 2 or result.comparison.favouring:
        return f"Mean ± sd over {runs}."
    test = "an unpaired"
    if result.comparison.pairing and result.effects["p_paired"].notna().any():
        test = "a paired" if result.comparison.is_paired else "a clustered"
    baseline = result.comparison.arm_name(result.arms[0])
    controlled = any(outcome.controls for outcome in result.spec.outcomes.values())
    return (
        f"Mean ± sd over {runs}. An effect is the difference from {baseline}"
        f"{' at equal controls' if controlled else ''}, with {test} test."
    )


def method(result: Analysis) -> list[str]:
    spec = result.spec
    conditions = " and ".join(_condition(name, kept) for name, kept in spec.keep.items())
    lines = [f"Finished runs are kept{' if they have ' + conditions if conditions else ''}."]
    if spec.compare is None:
        lines.append("Nothing is compared. To compare, name a column under `analysis.compare`.")
    if spec.outcomes and not result.comparison.has_named_outcomes:
        lines.append("No outcome is named, so the first results are shown.")
    if length := result.design.extend_on:
        lines.append(f"Runs were extended: some went on from the end of one with fewer {length}.")
    if len(result.arms) < 2 or result.comparison.favouring:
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
        "covers all comparisons. In the share of wins, a tie counts half, and the higher "
        "value wins unless the outcome's goal is to minimize.",
    ]
    if (pairing := result.comparison.pairing) and pairing.inflation > 1:
        lines.append("Folds share their data, so the variance has Nadeau and Bengio's correction.")
    elif pairing and (folds := folds_among(result.design.average_over)):
        lines.append(f"The runs of one seed count as one, whatever their {listed(folds)}.")
    if any(lost.any() for lost in result.comparison.lost.values()):
        lines.append(
            "Where a difference does not hold once failed runs, and those without a value, are "
            "scored as the worst that any run got, its interval and p cover that case too."
        )
    if (rule := result.comparison.design.stop) and (name := result.comparison.stopped_on):
        lines.append(
            f"We planned to test {name} after {listed([f'{n:,}' for n in rule.planned], 20)} "
            f"draws, and {'stopped' if rule.reason else 'looked'} after {rule.taken[-1]:,}. "
            "Its interval and p are repeated ones, "
            "by Lan–DeMets spending of the O'Brien–Fleming kind"
            f"{', with Bonferroni’s correction for the arms' * (len(result.arms) > 2)}."
        )
    if result.effects["p_randomisation"].notna().any():
        lines.append(
            "The bootstrap and the randomisation test are studentised, follow the design, and use "
            f"{spec.resamples:,} resamples from seed {spec.seed}."
        )
    return lines


def terms(result: Analysis) -> dict[str, str]:
    """The words of the report that a reader may not know."""
    found = {"outcome": "a result that is analysed, such as a loss or an accuracy."}
    if result.comparison.origin.is_run_table:
        found["draw"] = "one seed with its random settings. The #3 in a run's name is its draw."
    if len(result.arms) < 2:
        return found
    return found | {
        "arm": f"the runs with one value of {result.spec.compare}, such as {result.arms[0]}.",
        "control": "a column that the comparison holds equal, by regression.",
        "95% interval": "the differences that are compatible with the runs.",
        "HC3": "standard errors that allow some runs to be noisier than others.",
        "CR2": "standard errors that also allow for related runs, such as the two of a pair.",
        "Holm's correction": "raises p-values, since among many tests some pass by chance.",
    }


def _condition(name: str, kept: tuple[float, float] | OneOf) -> str:
    if isinstance(kept, OneOf):
        return f"{name} {alternatives(kept)}"
    return f"{name} from {label(kept[0])} to {label(kept[1])}"
