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
from analysis.diagnostics.parameters import ranking
from analysis.io.values import label
from analysis.ranking import folds_among
from analysis.report import best_runs, task_text
from analysis.report.names import pair_name, run_name
from analysis.report.rounding import format_mean, p_phrase, rounded
from analysis.report.tables import anytime, measured, name_of, rows_of
from analysis.result import Analysis
from analysis.wording import MOST_NAMED, counted, listed

_MOST_SCALED = 2

Tested = tuple[str, str, Effect]
"""An outcome, an arm and its effect."""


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


def unscaled(result: Analysis) -> list[Tested]:
    """Those that answer for their outcome. Over several tasks, a raw effect may not."""
    return [each for each in result.comparison.tested() if each[0] not in result.unpooled]


def checks(result: Analysis, outcome: str, arm: str, effect: Effect) -> Iterator[Check]:
    """What stands behind a clear difference, and whatever speaks against any conclusion."""
    if outcome in result.unpooled:
        return
    if effect.p < ALPHA and (adjusted := result.comparison.p_holm[outcome, arm]) >= ALPHA:
        doubt = f"With this many comparisons, it could be chance (Holm's {p_phrase(adjusted)})."
        yield Check(doubt, is_doubt=True)
    if outcome != result.comparison.stopped_on and not effect.is_widened:  # a p of its own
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
            "Their uncertainty covers seeds, given those settings and this data, and not the luck "
            "of the search."
        )
    if len(result.arms) < 2 or comparison.favouring:
        return ""
    is_search = result.search is not None and bool(result.search.parameters)
    folds = ", ".join(folds_among(result.design.average_over))
    pairing, covers = comparison.pairing, ""
    if folds and pairing and pairing.inflation == 1:
        covers = " The uncertainty covers seeds, on these folds."
        covers += f" To cover the choice of folds instead, add `pair_by: [{folds}]`."
    tuned = " For that, see the tuning curves, or add `confirm` to the sweep file." * is_search
    return (
        "This report answers which is better on average over all the settings that were run, not "
        f"which is better once each is tuned.{tuned}{covers}"
    )


def warnings(result: Analysis, curves: pd.DataFrame | None) -> list[str]:
    return [
        *ended_early(result.comparison, curves),
        *result.warnings,
        *task_text.scale_notes(result),
        *still_improving(result.search, curves),
    ]


def in_short(result: Analysis) -> list[str]:
    """The answer in a few sentences."""
    if len(result.arms) < 2 or result.comparison.favouring:
        return _without_comparison(result)
    if not any(result.comparison.tested()):
        return ["Nothing could be compared."]
    scaled, tested, first = list(result.unpooled), unscaled(result), []
    if scaled and (not tested or scaled[0] == next(iter(result.spec.outcomes))):
        first = task_text.sentences(result, scaled.pop(0))
    rest = [task_text.briefly(result, name) for name in scaled[:_MOST_SCALED]]
    if more := len(scaled[_MOST_SCALED:]):
        rest.append(f"The findings have {counted(more, 'more scaled outcome')}.")
    return [
        *first,
        *(_in_own_units(result, tested) if tested else []),
        *rest,
        *_rare_collapses(result),
    ]


def _in_own_units(result: Analysis, tested: list[Tested]) -> list[str]:
    if len(result.arms) == 2 >= len(tested):
        found, featured = [_difference(result, *each) for each in tested], tested
    else:
        found, featured = _of_many(result, tested)
    widened = [each for each in tested if each[2].is_widened][:1]
    losses = dict.fromkeys(_losses(result, *each) for each in (*featured, *widened))
    if len(result.spec.outcomes) == 1:
        found += map(task_text.wins, result.across.values())
    return [*found, *filter(None, losses)]


def _of_many(result: Analysis, tested: list[Tested]) -> tuple[list[str], list[Tested]]:
    """The sentences, and the comparison that they single out."""
    clear = [each for each in tested if each[2].p < ALPHA]
    planned = [each for each in tested if each[0] == result.comparison.stopped_on]
    if not (clear or planned):
        small = "Differences that are too small to detect may still exist."
        return [_count(result, tested), small], []
    # The question is whether any is better, so a gain goes before a loss.
    gains = [each for each in clear if _direction(result, each[0], each[2]) == "better"]
    name, *_ = first = max(planned or gains or clear, key=lambda e: abs(e[2].estimate / e[2].se))
    if len(result.arms) == 2:
        if planned:
            return [_difference(result, *first), _count(result, tested)], [first]
        which = f"The clearest{' gain' * bool(gains)}: " * (len(clear) > 1)
        return [_count(result, tested), which + _difference(result, *first)], [first]
    goal = result.spec.outcomes[name].goal
    sign, rivals = -1 if goal == "minimize" else 1, [each for each in tested if each[0] == name]
    worst = result.comparison.worst_cases[name].get(goal or "maximize")
    leads_by = {arm: sign * (worst.leading(arm) if worst else e).estimate for _, arm, e in rivals}
    best = max(rivals, key=lambda each: leads_by[each[1]])
    leader = result.comparison.arm_name(best[1] if leads_by[best[1]] > 0 else result.arms[0])
    leads = f"{leader} has the {'best' if goal else 'highest'} mean {name_of(result, name)}"
    leads += ", once lost runs are scored as the worst" * bool(worst)
    return [f"{leads}.", _difference(result, *best), _count(result, tested)], [best]


def _losses(result: Analysis, name: str, arm: str, effect: Effect) -> str:
    comparison, pair = result.comparison, (arm, result.arms[0])
    lost = [int((comparison.factor.labels[comparison.lost[name]] == each).sum()) for each in pair]
    if not any(lost):
        return ""
    counts = [
        f"{count:,} of {count + len(result.samples[name][each]):,} with {comparison.arm_name(each)}"
        for count, each in zip(lost, pair, strict=True)
    ]
    outside = (
        ", are outside `keep`" * (comparison.kept.filtered & comparison.lost[name]).any().item()
    )
    told = f"Some runs failed{outside} or have no {name_of(result, name)}: {listed(counts)}."
    if effect.is_widened:
        return f"{told} Scored as the worst, they undo the finding, so the interval covers that."
    return told + " They do not account for the difference." * (effect.p < ALPHA)


def _rare_collapses(result: Analysis) -> Iterator[str]:
    """A test of means cannot see what has not happened yet, and stopping early hides more."""
    rule, name = result.comparison.design.stop, result.comparison.stopped_on
    if rule and rule.reason and name and rule.shares[-1] < 1:
        runs = min(filter(None, map(len, result.samples[name].values())), default=1)
        yield (
            f"With only {counted(runs, 'run')} in an arm, collapses in up to "
            f"{1 - ALPHA ** (1 / runs):.0%} of runs cannot be excluded."
        )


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
    kind = "repeated " * (name == comparison.stopped_on)
    span = f"{low} {_side(ends[0])} to {high} {_side(ends[1])}"
    rule = comparison.design.stop if name == comparison.stopped_on else None
    if rule and interim_effects.verdict(effect, rule.margin, None) == "equivalent":
        return (
            f"{one} and {other} are equivalent in {outcome}, within ± {label(rule.margin)}: with "
            f"{one} it is from {span} ({kind}95% interval)."
        )
    given = "".join(f", {each}" for each in _conditions(result, name))
    if effect.p >= ALPHA:
        return (
            f"No clear difference in {outcome}: with {one} it could be from {span} than with "
            f"{other}{given} ({kind}95% interval)."
        )
    size, side = rounded(abs(effect.estimate), effect.se), _side(effect.estimate)
    interval = (
        f"{kind}95% interval {' to '.join((low, high) if effect.estimate > 0 else (high, low))}"
    )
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


def _count(result: Analysis, tested: list[Tested]) -> str:
    comparison = result.comparison
    baseline, one, *more = map(comparison.arm_name, result.arms)
    clear = [(name, arm, effect) for name, arm, effect in tested if effect.p < ALPHA]
    share = f"{len(clear) or 'none'} of {len(tested)}"
    sentence = f"{one} clearly differs from {baseline} in {share} outcomes"
    if more:
        shows = "show" if len(clear) > 1 else "shows"
        sentence = f"{share.capitalize()} comparisons with {baseline} {shows} a clear difference"
    ways = Counter(_direction(result, name, effect) for name, _, effect in clear)
    if clear and not more and ways.keys() <= {"better", "worse"}:
        way, other = sorted(["better", "worse"], key=lambda each: -ways[each])
        sentence = (
            f"{one} does {way} than {baseline} on {ways[way]} of {len(tested)} outcomes, and "
            f"{other} on {ways[other] or 'none'}"
        )
    elif len(clear) > 1:
        counts = [
            f"{count if len(ways) > 1 else 'all'} {way}" for way, count in sorted(ways.items())
        ]
        sentence += f" ({listed(counts)})"
    if (left := sum(comparison.p_holm[name, arm] < ALPHA for name, arm, _ in clear)) < len(clear):
        sentence += f". After allowing for the number of tests, {left or 'none'} of these"
        sentence += " remain" + "s" * (left < 2)
    return f"{sentence}."


def _without_comparison(result: Analysis) -> list[str]:
    comparison, by = result.comparison, ranking(result.comparison)
    is_ranked = by and by.goal and (comparison.favouring or not by.is_assumed)
    if is_ranked and not comparison.is_confirmed and len(result.ranked) > 1:
        return [*best_runs.winners(result), "The best of many is partly lucky."]
    if len(result.arms) > 1:
        return ["Nothing could be compared."]
    means = [
        f"{name_of(result, name)} is {format_mean(result.samples[name][result.arms[0]])}"
        for name in measured(result)[:2]
    ]
    runs = counted(len(result.kept), "confirming run" if comparison.is_confirmed else "run")
    return [f"Over {runs}, {listed(means)} (mean ± sd)."] * bool(means)


def verdict(result: Analysis) -> str:
    """One sentence for several answers."""
    p_holm = result.comparison.p_holm
    tests = [(effect.p, p_holm[name, arm]) for name, arm, effect in unscaled(result)]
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
    found, scaled = [], result.unpooled
    for name in result.spec.outcomes:
        if name in scaled:
            claim = "is compared on " + ("scaled scores" if name in result.across else "each task")
            evidence = task_text.sentences(result, name)
            found.append(Answer(name_of(result, name), claim, " ".join(evidence)))
        for arm, effect in result.comparison.effects[name].items():
            if not (effect.note or name in scaled):
                found.append(_answer(result, name, arm, effect))
        found += [replace(r, outcome=name_of(result, name)) for r in _refusals(result, name)]
    return found


def _refusals(result: Analysis, outcome: str) -> list[Answer]:
    """Why an outcome's cells are empty, once for each reason."""
    if not len(result.kept) or result.comparison.favouring:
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
    if (rule := result.comparison.design.stop) and rule.taken and name != stopped_on:
        parts.append("not adjusted for stopping")
    if ends := anytime(result, name, effect):
        parts.append(f"anytime-valid interval {' to '.join(ends)}")
    parts += _conditions(result, name)
    evidence = (f"{name}: " if outcome.label else "") + ", ".join(parts) + "."
    evidence = " ".join(
        filter(None, [evidence, _losses(result, name, arm, effect), win_rate(result, name, arm)])
    )
    found = tuple(checks(result, name, arm, effect))
    return Answer(name_of(result, name), claim, evidence, clear, found)


def win_rate(result: Analysis, name: str, arm: str) -> str:
    found = wins(result.comparison, name, arm)
    if found is None or result.comparison.effects[name][arm].is_widened:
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
