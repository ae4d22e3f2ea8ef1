"""The first screen: the question, the answer, the forest plot, and what could change the answer."""

import itertools
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from analysis.diagnostics.parameters import ranking
from analysis.report import findings, methods, task_text
from analysis.report.attachments import Attachments
from analysis.report.blocks import Block, Caption
from analysis.report.plots.effects import forest_of
from analysis.report.tables import arm_title, name_of
from analysis.result import Analysis
from analysis.wording import Minor

# What fits beside the plot on a laptop's screen.
_MOST_SHOWN, _MOST_LETTERS = 5, 680
_FOREST = (
    "A dot is the estimated difference, and its line the 95% interval. A filled dot is a clear "
    "difference (p < 0.05)."
)
_SHARED = " The numbers are in each outcome's own units, and the axis in standard deviations."
_ARROWS = " ↑ means that higher is better, and ↓ lower."
_SCALED = " A scaled outcome's difference is that of its interquartile means over the tasks."


@dataclass(frozen=True)
class Overview:
    headline: str
    question: str
    answer: list[str]
    scope: str
    plot: list[Block]
    warnings: list[str]
    more_warnings: list[str]
    minor: list[str]
    terms: list[str]


def overview(
    result: Analysis, notes: Sequence[str], warnings: Sequence[str], attached: Attachments
) -> Overview:
    guess = [note for note in result.notes if note == result.comparison.origin.guess]
    first = [note for note in (*notes, *result.notes) if note not in guess]
    doubts = [*findings.shared_refusals(result), *warnings, *_doubts(result)]
    said = list(dict.fromkeys([*first, *doubts, *guess]))  # a guess never moves an effect
    major = [each for each in said if not isinstance(each, Minor)]
    lengths = itertools.accumulate(map(len, major[:_MOST_SHOWN]))
    shown = max(1, sum(length <= _MOST_LETTERS for length in lengths))
    plot: list[Block] = []
    if (forest := forest_of(result)) is not None:
        is_shared = len({name for name, _, _ in result.comparison.tested()}) > 1
        caption = _FOREST + _SHARED * is_shared + _SCALED * bool(task_text.scaled_outcomes(result))
        caption += _ARROWS * (is_shared and any(o.goal for o in result.spec.outcomes.values()))
        image = attached.figure("Effects", forest.wide)
        image.narrow = attached.figure("Effects", forest.narrow, ())
        plot = [image, Caption(caption)]
    terms = methods.terms(result)
    return Overview(
        headline=findings.headline(result),
        question=_question(result),
        answer=findings.in_short(result),
        scope=findings.scope(result),
        plot=plot,
        warnings=major[:shown],
        more_warnings=major[shown:],
        minor=[each for each in said if isinstance(each, Minor)],
        terms=[
            f"{word.capitalize()}: {terms[word]}"
            for word in ("arm", "draw")
            if word in terms and re.search(rf"\b{word}s?\b", " ".join(major[:shown]))
        ],
    )


def _question(result: Analysis) -> str:
    comparison, outcomes = result.comparison, result.spec.outcomes
    if len(result.arms) < 2 or comparison.favouring:
        by = ranking(comparison.searched)
        is_search = comparison.favouring or (not result.spec.compare and result.design.parameters)
        if by is None or not is_search:
            return ""
        if comparison.is_confirmed:
            return "How good are the best settings on fresh seeds?"
        if by.is_assumed:
            return f"How does {name_of(result, by.outcome)} depend on the settings?"
        return f"Which settings give the best {name_of(result, by.outcome)}?"
    when = "once each is tuned" if comparison.is_tuned else "on average"
    if comparison.is_confirmed and not comparison.is_tuned:
        when = "at the best settings"
    baseline, other, *more = (arm_title(result, arm) for arm in result.arms)
    one = f"any other {result.spec.compare}" if more else other
    if outcomes and all(outcome.goal for outcome in outcomes.values()):
        return f"Is {one} better than {baseline} {when}?"
    return f"Does {one} differ from {baseline} {when}?"


def _doubts(result: Analysis) -> Iterator[str]:
    for outcome, arm, effect in result.comparison.tested():
        checks = findings.checks(result, outcome, arm, effect)
        if doubts := [check.sentence for check in checks if check.is_doubt]:
            yield f"{name_of(result, outcome, arm)}: {' '.join(doubts)}"
