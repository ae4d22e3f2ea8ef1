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


def verdict(effect: Effect, margin: float | None, goal: Goal | None) -> str | None:
    """A difference within the margin counts as none, however clear."""
    if margin and -margin < effect.ci_low and effect.ci_high < margin:
        return "equivalent"
    if effect.ci_low > 0 or effect.ci_high < 0:
        return "better" if (effect.estimate > 0) != (goal == "minimize") else "worse"
    return None


def decide(effects: list[Effect], rule: StoppingRule, goal: Goal | None) -> str | None:
    """From `repeated` effects. Each needs a verdict, and the sweep's is then that of the best."""
    if None in (verdicts := {verdict(each, rule.margin, goal) for each in effects} or {None}):
        return "inconclusive" if rule.shares[-1] == 1 else None
    return next(each for each in ("better", "equivalent", "worse") if each in verdicts)
