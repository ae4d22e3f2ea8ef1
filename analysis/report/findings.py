"""The results in plain sentences, each with how far it holds."""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np
import pandas as pd

from analysis.comparison.effects import wins
from analysis.comparison.regression import ALPHA, Effect
from analysis.comparison.selection import UNFINISHED
from analysis.diagnostics.fairness import still_improving
from analysis.report.rounding import p_phrase, rounded
from analysis.report.tables import anytime, name_of, rows_of
from analysis.result import Analysis
from analysis.wording import MOST_NAMED, counted, listed


class Check(NamedTuple):
    sentence: str
    is_doubt: bool = False


class Agreement(NamedTuple):
    """Counts among the analyses of one specification curve."""

    analyses: int
    same_sign: int
    same_and_clear: int
    clear: int


def agreement(curve: pd.DataFrame, effect: Effect) -> Agreement:
    same, clear = np.sign(curve["estimate"]) == np.sign(effect.estimate), curve["p"] < ALPHA
    return Agreement(len(curve), int(same.sum()), int((same & clear).sum()), int(clear.sum()))


def run_name(trial: object, row: int) -> str:
    return f"run {trial}" if isinstance(trial, str) and trial else f"row {row}"


def checks(result: Analysis, outcome: str, arm: str, effect: Effect) -> Iterator[Check]:
    """What stands behind a clear difference, and whatever speaks against any conclusion."""
    if effect.p < ALPHA and (adjusted := result.comparison.p_holm[outcome, arm]) >= ALPHA:
        yield Check(f"Not clear after Holm's correction ({p_phrase(adjusted)}).", is_doubt=True)
    if outcome != result.comparison.stopped_on:  # whose p is not that of the other analyses
        yield from _robustness(result, outcome, arm, effect)
    for row in rows_of(result.by, outcome, arm).drop_duplicates("by").to_dict("records"):
        if row["p_interaction_holm"] < ALPHA:
            depends = f"The effect depends on {row['by']} ({p_phrase(row['p_interaction'])})."
            yield Check(depends, is_doubt=True)


def _robustness(result: Analysis, outcome: str, arm: str, effect: Effect) -> Iterator[Check]:
    is_clear, is_paired = effect.p < ALPHA, result.comparison.is_paired
    count = agreement(rows_of(result.specifications, outcome, arm), effect)
    among = f"of {count.analyses} variants of the analysis"
    if count.analyses > 1 and is_clear:
        yield Check(
            f"The sign holds in {count.same_sign} {among}, and p < 0.05 in {count.same_and_clear}.",
            count.same_sign < count.analyses or 2 * count.same_and_clear <= count.analyses,
        )
    elif count.analyses > 1:
        # The analyses share most of their runs, so even noise keeps its sign in them.
        yield Check(
            f"A clear difference shows in {count.clear or 'none'} {among}.",
            2 * count.clear >= count.analyses,
        )
    for row in rows_of(result.influence, outcome, arm).to_dict("records"):
        if row["changes"]:
            partner = " with its pair" if is_paired else ""
            without = f"Leaving out {run_name(row['trial'], row['row'])}{partner} changes this"
            yield Check(f"{without} ({p_phrase(row['p'])}).", is_doubt=True)
        elif is_clear:
            yield Check(f"No single {'pair' if is_paired else 'run'} changes this.")


@dataclass(frozen=True)
class Answer:
    """What one comparison shows. It reads as a sentence: outcome, claim, evidence."""

    outcome: str
    claim: str
    evidence: str = ""
    clear: bool = False
    checks: tuple[Check, ...] = ()


def headline(result: Analysis) -> str:
    """What is compared, and on how many runs."""
    return f"{_question(result)} {_tally(result)}".strip()


def _question(result: Analysis) -> str:
    if len(result.arms) < 2:
        return ""
    baseline, *others = result.arms
    return f"{result.spec.compare}: {listed(others)} against {baseline}."


def _tally(result: Analysis) -> str:
    comparison = result.comparison
    status = comparison.origin.status[comparison.planned]
    total, kept = len(status), len(result.kept)
    unfinished = {words: int((status == state).sum()) for state, words in UNFINISHED.items()}
    others = {"dropped": total - kept - sum(unfinished.values()), **unfinished}
    rest = "".join(f", {count:,} {words}" for words, count in others.items() if count)
    if not comparison.is_confirmed:
        return f"{kept:,} of {counted(total, 'run')} kept{rest}."
    searched = comparison.origin.status[comparison.searched.planned]
    return (
        f"{kept:,} of {counted(total, 'confirming run')} kept{rest}. "
        f"{(searched == 'finished').sum():,} of {counted(len(searched), 'search run')} finished."
    )


def scope(result: Analysis) -> str:
    """Which question is answered: better on average, or better once tuned."""
    comparison = result.comparison
    if not len(result.kept):
        return ""
    if comparison.is_confirmed:
        question = "This report answers which is better once each is tuned. " * comparison.is_tuned
        return (
            f"{question}The results are those of the best settings, run again on fresh seeds. "
            "Their uncertainty covers seeds, given those settings, and not the luck of the search."
        )
    if len(result.arms) < 2:
        return ""
    is_search = result.search is not None and bool(result.search.parameters)
    return (
        "This report answers which is better on average over all the settings that were run, not "
        "which is better once each is tuned."
    ) + " For that, see the tuning curves, or add `confirm` to the sweep file." * is_search


def warnings(result: Analysis, curves: pd.DataFrame | None) -> list[str]:
    return [*result.warnings, *still_improving(result.search, curves)]


def in_short(result: Analysis) -> list[str]:
    """The answer in a sentence or two."""
    if len(found := answers(result)) > 2:
        return [sentence] if (sentence := verdict(result)) else []
    return [f"{each.outcome} {each.claim}." for each in found]


def verdict(result: Analysis) -> str:
    """One sentence for several answers."""
    p_holm = result.comparison.p_holm
    tests = [(effect.p, p_holm[name, arm]) for name, arm, effect in result.comparison.tested()]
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
        for arm, effect in result.comparison.effects[name].items():
            if not effect.note:
                found.append(_answer(result, name, arm, effect))
        found += [replace(r, outcome=name_of(result, name)) for r in _refusals(result, name)]
    return found


def _refusals(result: Analysis, outcome: str) -> list[Answer]:
    """Why an outcome's cells are empty, once for each reason."""
    if not len(result.kept):
        return []  # The analysis's own note says it for all outcomes.
    arms_by_note = defaultdict(list)
    for arm, effect in result.comparison.effects[outcome].items():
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
        for refusal in _refusals(result, outcome):
            outcomes_by_claim[refusal.claim].append(outcome)
    return [f"{listed(outcomes)} {claim}." for claim, outcomes in outcomes_by_claim.items()]


def _answer(result: Analysis, name: str, arm: str, effect: Effect) -> Answer:
    outcome = result.spec.outcomes[name]
    one, other = map(result.comparison.arm_name, (arm, result.arms[0]))
    clear = effect.p < ALPHA
    size = rounded(abs(effect.estimate), effect.se)
    if clear:
        claim = f"is {size} {'higher' if effect.estimate > 0 else 'lower'} with {one} than {other}"
    else:
        claim = f"shows no clear difference between {one} and {other}"
    low, high = rounded(effect.ci_low, effect.se), rounded(effect.ci_high, effect.se)
    stopped_on = result.comparison.stopped_on
    parts = [
        f"{'repeated ' * (name == stopped_on)}95% interval {low} to {high}",
        p_phrase(effect.p),
    ]
    if (rule := result.comparison.design.stop) and rule.reason and name != stopped_on:
        parts.append("not adjusted for stopping")
    if ends := anytime(result, name, effect):
        parts.append(f"anytime-valid interval {' to '.join(ends)}")
    if outcome.controls:
        parts.append(f"at equal {listed(outcome.controls)}")
    if outcome.above_median is not None:
        parts.append(f"among runs above the median {outcome.above_median}")
    evidence = (f"{name}: " if outcome.label else "") + ", ".join(parts) + "."
    evidence = f"{evidence} {win_rate(result, name, arm)}".strip()
    found = tuple(checks(result, name, arm, effect))
    return Answer(name_of(result, name), claim, evidence, clear, found)


def win_rate(result: Analysis, name: str, arm: str) -> str:
    if (found := wins(result.comparison, name, arm)) is None:
        return ""
    outcome = result.spec.outcomes[name]
    one, other = map(result.comparison.arm_name, (arm, result.arms[0]))
    verb = "beats" if outcome.goal else "is above"
    rate = f"{found.share:.0%} (95% interval {found.low:.0%} to {found.high:.0%})"
    if found.pairs:
        ties = f" and ties in {found.tied:,}" * bool(found.tied)
        count = f"{found.won:,} of {counted(found.pairs, 'pair')}{ties}"
        raw = "Before controls, " * bool(outcome.controls)
        return f"{raw}{one} {verb} {other} in {count}: {rate}."
    chance = "Before controls, the chance" if outcome.controls else "The chance"
    same = f" at the same {listed(result.spec.by)}" * bool(result.spec.by)
    return f"{chance} is {rate} that a run with {one} {verb} one with {other}{same}."
