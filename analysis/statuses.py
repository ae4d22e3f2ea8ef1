"""Whether each run finished, from the words that its tool has for that."""

import numpy as np
import pandas as pd

from analysis.columns import Labels
from analysis.delimited import fold
from analysis.dialects import dialect_of
from analysis.values import label

ENDED = ("finished", "failed", "pruned")

_WORDS = {
    # Tune's TERMINATED is an ordinary end.
    "finished": "finished complete completed done ok success succeeded successful terminated",
    "failed": "failed fail failure error errored crashed killed cancelled canceled timeout",
    "pruned": "pruned",
    "running": "running",
    "pending": "pending waiting scheduled queued paused preempted",
}
_STATUS = {word: status for status, words in _WORDS.items() for word in words.split()}


def run_statuses(runs: pd.DataFrame) -> Labels:
    """All have finished, if the table has no status or uses that name for something else.

    >>> run_statuses(pd.DataFrame({"state": ["COMPLETE", "FAIL", "lost"]})).tolist()
    ['finished', 'failed', 'status is lost']
    """
    headers = [fold(str(header)) for header in runs.columns]
    for name in dialect_of(runs.columns).status:
        if name not in headers:
            continue
        # An enum prints as TrialState.FAIL.
        cells = [fold(label(cell)).rstrip(".") for cell in runs.iloc[:, headers.index(name)]]
        words = [cell.removeprefix("trialstate.") for cell in cells]
        known = sum(word in _STATUS for word in words)
        # Of American states, OK is one.
        if known > (sum(map(bool, words)) / 2 if name == "state" else 0):
            reasons = [_STATUS.get(word, f"status is {word or 'missing'}") for word in words]
            return np.array(reasons, dtype=object)
    return np.full(len(runs), "finished", dtype=object)
