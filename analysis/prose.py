"""The results in plain sentences."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, replace

from analysis.arms import NULL
from analysis.display import ALPHA, effects_by_arm
from analysis.regression import Effect
from analysis.result import Analysis
from analysis.rounding import p_value, rounded
from analysis.spec import Outcome
from analysis.values import label, label_order

_MOST_NAMED = 6


@dataclass(frozen=True)
class Answer:
    """What one comparison shows. It reads as a sentence: outcome, claim, evidence."""

    outcome: str
    claim: str
    evidence: str = ""
    clear: bool = False


def question(result: Analysis) -> str:
    if len(result.arms) < 2:
        return ""
    baseline, *others = result.arms
    return f"{result.spec.compare}: {_listed(others)} against {baseline}."


def tally(result: Analysis) -> str:
    total = len(result.runs)
    lost = total - len(result.kept)
    runs = "1 run" if total == 1 else f"{total:,} runs"
    return f"{total - lost:,} of {runs} kept" + (f", {lost:,} dropped." if lost else ".")


def verdict(result: Analysis) -> str:
    """One sentence for a long list of answers."""
    p_values = result.effects["p"].dropna()
    if len(p_values) < 3:
        return ""
    clear = int((p_values < ALPHA).sum())
    shows = "show" if clear > 1 else "shows"
    return (
        f"{clear or 'None'} of {len(p_values)} comparisons {shows} a clear difference (p < 0.05)."
    )


def answers(result: Analysis) -> list[Answer]:
    found = []
    for name, outcome in result.spec.outcomes.items():
        for arm, effect in effects_by_arm(result, name).items():
            if not effect.note:
                found.append(_answer(result, name, outcome, arm, effect))
        found += [replace(r, outcome=outcome.label or name) for r in refusals(result, name)]
    return found


def refusals(result: Analysis, outcome: str) -> list[Answer]:
    """Why an outcome's cells are empty, once for each reason."""
    if not len(result.kept):
        return []  # The analysis's own note says it for all outcomes.
    arms_by_note = defaultdict(list)
    for arm, effect in effects_by_arm(result, outcome).items():
        if effect.note:
            arms_by_note[effect.note].append(arm)
    found = []
    for note, arms in arms_by_note.items():
        which = f" for {_listed(arms)}" if len(arms) < len(result.arms) - 1 else ""
        found.append(Answer(outcome, f"cannot be compared{which}: {note}"))
    if len(found) > _MOST_NAMED:
        rest = f"cannot be compared for {len(found) - _MOST_NAMED} more arms: see effects.csv"
        return [*found[:_MOST_NAMED], Answer(outcome, rest)]
    return found


def shared_refusals(result: Analysis) -> list[str]:
    """The refusals in few sentences: outcomes with the same reason share one."""
    outcomes_by_claim = defaultdict(list)
    for outcome in result.samples:
        for refusal in refusals(result, outcome):
            outcomes_by_claim[refusal.claim].append(outcome)
    return [f"{_listed(outcomes)} {claim}." for claim, outcomes in outcomes_by_claim.items()]


def legend(result: Analysis) -> str:
    if len(result.arms) < 2:
        return "Mean ± sd over runs."
    return (
        f"Mean ± sd over runs. An effect is the difference from {result.arms[0]} at equal "
        "controls, by OLS with HC3 errors."
    )


def method(result: Analysis) -> list[str]:
    ranges = [
        f"{name} from {label(low)} to {label(high)}"
        for name, (low, high) in result.inputs.ranges.items()
    ]
    lines = [f"Finished runs are kept{' if they have ' + ' and '.join(ranges) if ranges else ''}."]
    if len(result.arms) > 1:
        lines += [
            f"Each outcome is regressed on {result.spec.compare} and its controls by ordinary "
            "least squares, with HC3 standard errors, two-sided t-tests and 95% intervals.",
            "A difference is called clear when p < 0.05. Runs count as independent, and p-values "
            "are not corrected for the number of comparisons.",
        ]
    return lines


def _answer(result: Analysis, name: str, outcome: Outcome, arm: str, effect: Effect) -> Answer:
    one, other = (_arm(result, level) for level in (arm, result.arms[0]))
    clear = effect.p < ALPHA
    size = rounded(abs(effect.estimate), effect.se)
    if clear:
        claim = f"is {size} {'higher' if effect.estimate > 0 else 'lower'} with {one} than {other}"
    else:
        claim = f"shows no clear difference between {one} and {other}"
    low, high = rounded(effect.ci_low, effect.se), rounded(effect.ci_high, effect.se)
    p = p_value(effect.p)
    evidence = [f"95% interval {low} to {high}", "p < 0.001" if "<" in p else f"p = {p}"]
    if outcome.controls:
        evidence.append(f"at equal {_listed(outcome.controls)}")
    if outcome.above_median is not None:
        evidence.append(f"among runs above the median {outcome.above_median}")
    column = f"{name}: " if outcome.label else ""
    return Answer(outcome.label or name, claim, column + ", ".join(evidence), clear)


def _arm(result: Analysis, arm: str) -> str:
    """A word such as OC speaks for itself, but 0.1 or True does not."""
    is_word = label_order(arm)[0] and arm not in ("True", "False", NULL)
    return arm if is_word else f"{result.spec.compare} = {arm}"


def _listed(names: Sequence[str]) -> str:
    if len(names) > _MOST_NAMED:
        names = [*names[: _MOST_NAMED - 1], f"{len(names) - _MOST_NAMED + 1} more"]
    return " and ".join(filter(None, [", ".join(names[:-1]), names[-1]]))
