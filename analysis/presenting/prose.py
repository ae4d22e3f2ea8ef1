"""The results in plain sentences."""

from collections import defaultdict
from dataclasses import dataclass, replace

from analysis.comparing.regression import ALPHA, Effect
from analysis.comparing.selection import UNFINISHED
from analysis.presenting.display import name_of, rows_of, tested
from analysis.presenting.rounding import p_phrase, rounded
from analysis.presenting.trust import Check, checks
from analysis.result import Analysis
from analysis.wording import MOST_NAMED, counted, listed


@dataclass(frozen=True)
class Answer:
    """What one comparison shows. It reads as a sentence: outcome, claim, evidence."""

    outcome: str
    claim: str
    evidence: str = ""
    clear: bool = False
    checks: tuple[Check, ...] = ()


def question(result: Analysis) -> str:
    if len(result.arms) < 2:
        return ""
    baseline, *others = result.arms
    return f"{result.spec.compare}: {listed(others)} against {baseline}."


def tally(result: Analysis) -> str:
    total, kept, status = len(result.runs), len(result.kept), result._inputs.origin.status
    unfinished = {words: int((status == state).sum()) for state, words in UNFINISHED.items()}
    others = {"dropped": total - kept - sum(unfinished.values()), **unfinished}
    rest = "".join(f", {count:,} {words}" for words, count in others.items() if count)
    return f"{kept:,} of {counted(total, 'run')} kept{rest}."


def verdict(result: Analysis) -> str:
    """One sentence for several answers."""
    tests = [(effect.p, result._leading_holm[name, arm]) for name, arm, effect in tested(result)]
    if len(tests) < 2:
        return ""
    clear, corrected = (sum(p < ALPHA for p in each) for each in zip(*tests, strict=True))
    shows = "show" if clear > 1 else "shows"
    after = f", and {corrected or 'none'} after Holm's correction" if clear else ""
    return (
        f"{clear or 'None'} of {len(tests)} comparisons {shows} a clear difference "
        f"(p < 0.05){after}."
    )


def answers(result: Analysis) -> list[Answer]:
    found = []
    for name in result.spec.outcomes:
        for arm, effect in result._leading[name].items():
            if not effect.note:
                found.append(_answer(result, name, arm, effect))
        found += [replace(r, outcome=name_of(result, name)) for r in refusals(result, name)]
    return found


def refusals(result: Analysis, outcome: str) -> list[Answer]:
    """Why an outcome's cells are empty, once for each reason."""
    if not len(result.kept):
        return []  # The analysis's own note says it for all outcomes.
    arms_by_note = defaultdict(list)
    for arm, effect in result._leading[outcome].items():
        if effect.note:
            arms_by_note[effect.note].append(arm)
    found = []
    for note, arms in arms_by_note.items():
        which = f" for {listed(arms)}" if len(arms) < len(result.arms) - 1 else ""
        found.append(Answer(outcome, f"cannot be compared{which}: {note}"))
    if len(found) > MOST_NAMED:
        rest = f"cannot be compared for {len(found) - MOST_NAMED} more arms: see effects.csv"
        return [*found[:MOST_NAMED], Answer(outcome, rest)]
    return found


def shared_refusals(result: Analysis) -> list[str]:
    """The refusals in few sentences: outcomes with the same reason share one."""
    outcomes_by_claim = defaultdict(list)
    for outcome in result.samples:
        for refusal in refusals(result, outcome):
            outcomes_by_claim[refusal.claim].append(outcome)
    return [f"{listed(outcomes)} {claim}." for claim, outcomes in outcomes_by_claim.items()]


def _answer(result: Analysis, name: str, arm: str, effect: Effect) -> Answer:
    outcome = result.spec.outcomes[name]
    one, other = map(result._inputs.spoken, (arm, result.arms[0]))
    clear = effect.p < ALPHA
    size = rounded(abs(effect.estimate), effect.se)
    if clear:
        claim = f"is {size} {'higher' if effect.estimate > 0 else 'lower'} with {one} than {other}"
    else:
        claim = f"shows no clear difference between {one} and {other}"
    low, high = rounded(effect.ci_low, effect.se), rounded(effect.ci_high, effect.se)
    parts = [f"95% interval {low} to {high}", p_phrase(effect.p)]
    if outcome.controls:
        parts.append(f"at equal {listed(outcome.controls)}")
    if outcome.above_median is not None:
        parts.append(f"among runs above the median {outcome.above_median}")
    evidence = (f"{name}: " if outcome.label else "") + ", ".join(parts) + "."
    if clear:
        higher = rows_of(result.effects, name, arm)["prob_higher"].iloc[0]
        is_up = outcome.goal == "maximize" if outcome.goal else effect.estimate > 0
        verb = "beats" if outcome.goal else "is above" if is_up else "is below"
        share = higher if is_up else 1 - higher
        chance = "Before controls, the chance" if outcome.controls else "The chance"
        evidence += f" {chance} is {share:.0%} that a run with {one} {verb} one with {other}."
    found = tuple(checks(result, name, arm, effect))
    return Answer(name_of(result, name), claim, evidence, clear, found)
