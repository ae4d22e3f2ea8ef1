"""An effect as a stopping rule sees it at a look, and what the rule then decides."""

from collections.abc import Collection
from dataclasses import replace

from analysis.comparison.regression import ALPHA, Effect
from analysis.estimators.sequential import t_bounds
from analysis.spec import Goal, StoppingRule


def repeated(effect: Effect, rule: StoppingRule, tests: int) -> Effect:
    """With the interval that holds over all looks and, by Bonferroni, all of `tests` arms."""
    if effect.note:
        return effect
    half = float(t_bounds(rule.shares, ALPHA / tests, effect.df)[-1]) * effect.se
    return replace(effect, ci_low=effect.estimate - half, ci_high=effect.estimate + half)


def verdict(effect: Effect, rule: StoppingRule, goal: Goal) -> str | None:
    """From a `repeated` interval. A difference within the margin counts as none, however clear."""
    if rule.margin and -rule.margin < effect.ci_low and effect.ci_high < rule.margin:
        return "equivalent"
    if effect.ci_low > 0 or effect.ci_high < 0:
        return "better" if (effect.estimate > 0) == (goal == "maximize") else "worse"
    return None


def decide(effects: Collection[Effect], rule: StoppingRule, goal: Goal) -> str | None:
    """Every arm needs a verdict. The sweep's is then that of the best."""
    verdicts = {verdict(repeated(effect, rule, len(effects)), rule, goal) for effect in effects}
    if None in verdicts:
        return "inconclusive" if rule.shares[-1] == 1 else None
    return next(each for each in ("better", "equivalent", "worse") if each in verdicts)
