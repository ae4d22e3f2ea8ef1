"""The results in plain sentences, each with how far it holds."""

from collections import Counter, defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np
import pandas as pd

from analysis.comparison import interim_effects
from analysis.comparison.effects import wins
from analysis.comparison.regression import ALPHA, Effect
from analysis.comparison.selection import UNFINISHED
from analysis.diagnostics.fairness import ended_early, still_improving
from analysis.diagnostics.parameters import Ranking, best_rows, ranking
from analysis.io.values import label
from analysis.report import best_runs
from analysis.report.names import brief, pair_name, run_name
from analysis.report.rounding import format_mean, p_phrase, rounded
from analysis.report.tables import anytime, measured, name_of, rows_of
from analysis.result import Analysis
from analysis.wording import MOST_NAMED, counted, listed, short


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


def left_out(result: Analysis, row: int) -> str:
    """The run in a `row` of `influence`, or the pair that leaves with it."""
    if result.comparison.is_paired:
        return f"pair {pair_name(result.comparison, row - 1)}"
    return run_name(result.comparison, row - 1)


def checks(result: Analysis, outcome: str, arm: str, effect: Effect) -> Iterator[Check]:
    """What stands behind a clear difference, and whatever speaks against any conclusion."""
    if effect.p < ALPHA and (adjusted := result.comparison.p_holm[outcome, arm]) >= ALPHA:
        doubt = f"With this many comparisons, it could be chance (Holm's {p_phrase(adjusted)})."
        yield Check(doubt, is_doubt=True)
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
            f"The direction is the same in {count.same_sign} {among}, and clear in "
            f"{count.same_and_clear}.",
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
            change = "is no longer significant" if row["p"] >= ALPHA else "reverses"
            without = f"Without {left_out(result, row['row'])}, this"
            change = change if is_clear else "becomes significant"
            yield Check(f"{without} {change} ({p_phrase(row['p'])}).", is_doubt=True)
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
    return [
        *ended_early(result.comparison, curves),
        *result.warnings,
        *still_improving(result.search, curves),
    ]


def in_short(result: Analysis) -> list[str]:
    """The answer in a sentence or two."""
    if len(result.arms) < 2:
        return _without_comparison(result)
    tested, stopped_on = list(result.comparison.tested()), result.comparison.stopped_on
    if len(tested) <= 2:
        return [_difference(result, *each) for each in tested] or ["Nothing could be compared."]
    if len(planned := [each for each in tested if each[0] == stopped_on]) == 1:
        return [_difference(result, *planned[0]), _count(result, tested)]
    if not (clear := [each for each in tested if each[2].p < ALPHA]):
        return [_count(result, tested), "Differences that are too small to detect may still exist."]
    # The question is whether any is better, so a gain goes before a loss.
    gains = [each for each in clear if _direction(result, each[0], each[2]) == "better"]
    first = max(gains or clear, key=lambda each: abs(each[2].estimate / each[2].se))
    which = f"The clearest{' gain' * bool(gains)}: " * (len(clear) > 1)
    return [_count(result, tested), which + _difference(result, *first)]


def _direction(result: Analysis, name: str, effect: Effect) -> str:
    if goal := result.spec.outcomes[name].goal:
        return "better" if (effect.estimate > 0) == (goal == "maximize") else "worse"
    return _side(effect.estimate)


def _side(difference: float) -> str:
    return "higher" if difference > 0 else "lower"


def _difference(result: Analysis, name: str, arm: str, effect: Effect) -> str:
    comparison, outcome = result.comparison, name_of(result, name)
    one, other = map(comparison.arm_name, (arm, result.arms[0]))
    ends = (effect.ci_low, effect.ci_high)
    low, high = (rounded(abs(end), effect.se) for end in ends)
    span = f"{low} {_side(ends[0])} to {high} {_side(ends[1])}"
    rule = comparison.design.stop if name == comparison.stopped_on else None
    if rule and interim_effects.verdict(effect, rule, None) == "equivalent":
        return (
            f"{one} and {other} are equivalent in {outcome}, within ± {label(rule.margin)}: with "
            f"{one} it is from {span} (95% interval)."
        )
    given = "".join(f", {each}" for each in _conditions(result, name))
    if effect.p >= ALPHA:
        return (
            f"No clear difference in {outcome}: with {one} it could be from {span} than with "
            f"{other}{given} (95% interval)."
        )
    size, side = rounded(abs(effect.estimate), effect.se), _side(effect.estimate)
    interval = f"95% interval {' to '.join((low, high) if effect.estimate > 0 else (high, low))}"
    claim = f"{outcome} is {size} {side} with {one} than with {other}{given}"
    if (wider := comparison.anytime_interval(name, effect)) and wider[0] <= 0 <= wider[1]:
        return f"{claim}. But the sweep was extended after an analysis, so that could be chance."
    way = _direction(result, name, effect)
    good = f", so {one} is {way}" * (way != side)
    return f"{claim} ({interval}){good}."


def _conditions(result: Analysis, name: str) -> Iterator[str]:
    if (outcome := result.spec.outcomes[name]).controls:
        yield f"at equal {listed(outcome.controls)}"
    if outcome.above_median is not None:
        yield f"among runs above the median {outcome.above_median}"


def _count(result: Analysis, tested: list[tuple[str, str, Effect]]) -> str:
    comparison = result.comparison
    baseline, one, *more = map(comparison.arm_name, result.arms)
    clear = [(name, arm, effect) for name, arm, effect in tested if effect.p < ALPHA]
    share = f"{len(clear) or 'none'} of {len(tested)}"
    sentence = f"{one} clearly differs from {baseline} in {share} outcomes"
    if more:
        shows = "show" if len(clear) > 1 else "shows"
        sentence = f"{share.capitalize()} comparisons with {baseline} {shows} a clear difference"
    ways = Counter(_direction(result, name, effect) for name, _, effect in clear)
    if len(clear) > 1:
        counts = [
            f"{count if len(ways) > 1 else 'all'} {way}" for way, count in sorted(ways.items())
        ]
        sentence += f" ({listed(counts)})"
    if (left := sum(comparison.p_holm[name, arm] < ALPHA for name, arm, _ in clear)) < len(clear):
        sentence += f", or {left or 'none'} after allowing for the number of tests"
    return f"{sentence}."


def _without_comparison(result: Analysis) -> list[str]:
    comparison, by = result.comparison, ranking(result.comparison)
    if by and not by.is_assumed and not comparison.is_confirmed and len(result.best) > 1:
        return [_best_run(result, by), "The best of many runs is partly lucky."]
    means = [
        f"{name_of(result, name)} is {format_mean(result.samples[name][result.arms[0]])}"
        for name in measured(result)[:2]
    ]
    runs = counted(len(result.kept), "confirming run" if comparison.is_confirmed else "run")
    return [f"Over {runs}, {listed(means)} (mean ± sd)."] * bool(means)


def _best_run(result: Analysis, by: Ranking) -> str:
    comparison = result.comparison
    row = best_rows(comparison, by)[0]
    varied = {
        c.name: brief(c.values[row]) for c in comparison.varying_parameters(with_factor=False)
    }
    names = best_runs.by_importance(result, by.outcome, [name for name in varied if varied[name]])
    where = listed([f"{name} = {varied[name]}" for name in names], 4)
    return (
        f"The best {name_of(result, by.outcome)} is {short(result.best[by.outcome].iloc[0])}, in "
        f"{run_name(comparison, row)}{f', with {where}' * bool(where)}."
    )


def verdict(result: Analysis) -> str:
    """One sentence for several answers."""
    p_holm = result.comparison.p_holm
    tests = [(effect.p, p_holm[name, arm]) for name, arm, effect in result.comparison.tested()]
    if len(tests) < 2:
        return ""
    clear, corrected = (sum(p < ALPHA for p in each) for each in zip(*tests, strict=True))
    shows = "show" if clear > 1 else "shows"
    after = f", and {corrected or 'none'} after allowing for the number of tests (Holm)"
    return (
        f"{clear or 'None'} of {len(tests)} comparisons {shows} a clear difference "
        f"(p < 0.05){after * bool(clear)}."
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
        rest = f"cannot be compared for {len(found) - MOST_NAMED} more: see effects.csv"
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
        claim = f"is {size} {_side(effect.estimate)} with {one} than {other}"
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
    parts += _conditions(result, name)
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
