"""An effect as a stopping rule sees it at a look, and what the rule then decides."""

from dataclasses import replace

from analysis.comparison.regression import ALPHA, Effect
from analysis.estimators.sequential import repeated_p, t_bounds
from analysis.spec import Goal, StoppingRule


def repeated(effect: Effect, rule: StoppingRule, arms: int, *, with_p: bool = True) -> Effect:
    """With the interval and p that hold over all looks and, by Bonferroni, all the `arms`."""
    if effect.note:
        return effect
    half = float(t_bounds(rule.shares, ALPHA / arms, effect.df)[-1]) * effect.se
    p = min(arms * repeated_p(effect.p, rule.shares), 1) if with_p else effect.p
    return replace(effect, ci_low=effect.estimate - half, ci_high=effect.estimate + half, p=p)


def verdict(effect: Effect, rule: StoppingRule, goal: Goal | None) -> str | None:
    """From a `repeated` interval. A difference within the margin counts as none, however clear."""
    if rule.margin and -rule.margin < effect.ci_low and effect.ci_high < rule.margin:
        return "equivalent"
    if effect.ci_low > 0 or effect.ci_high < 0:
        return "better" if (effect.estimate > 0) != (goal == "minimize") else "worse"
    return None


def decide(effects: list[Effect], arms: int, rule: StoppingRule, goal: Goal | None) -> str | None:
    """Each arm that has runs needs a verdict. The sweep's is then that of the best."""
    intervals = (repeated(effect, rule, arms, with_p=False) for effect in effects)
    if None in (verdicts := {verdict(each, rule, goal) for each in intervals} or {None}):
        return "inconclusive" if rule.shares[-1] == 1 else None
    return next(each for each in ("better", "equivalent", "worse") if each in verdicts)
