"""Which way an outcome is better, as far as its name tells."""

import re

from analysis.spec import Goal

_WORDS: dict[Goal, str] = {
    "minimize": "loss error err mse rmse mae perplexity ppl nll wer cer regret latency",
    "maximize": "acc accuracy score f1 auc reward return precision recall bleu rouge r2",
}


def guess_goal(name: str) -> Goal | None:
    """
    >>> [guess_goal(name) for name in ("val/loss", "Top-1 accuracy", "loss_score", "entropy")]
    ['minimize', 'maximize', None, None]
    """
    words = set(re.split(r"[\W_]+", name.casefold()))
    goals = [goal for goal, signs in _WORDS.items() if words & set(signs.split())]
    return goals[0] if len(goals) == 1 else None
