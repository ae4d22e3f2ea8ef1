"""Whether each run finished, from the words that its tool has for that."""

from collections.abc import Iterator

import numpy as np
import pandas as pd

from analysis.arrays import Labels
from analysis.io.cells import fold
from analysis.io.dialects import dialect_of
from analysis.io.values import label, spelling
from analysis.wording import listed

ENDED = ("finished", "failed", "pruned")
UNKNOWN = "status is "
"""Comes before a word that no tool is known to use, to give the reason for a drop."""

_WORDS = {
    # Tune's TERMINATED is an ordinary end.
    "finished": "finished complete completed done ok success succeeded successful terminated "
    "passed",
    "failed": "failed fail failure error errored crashed killed cancelled canceled timeout "
    "diverged oom",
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
    dialect, headers = dialect_of(runs.columns), [fold(str(header)) for header in runs.columns]
    found = (_statuses(runs, headers, name) for name in dialect.status)
    statuses = next((each for each in found if each is not None), None)
    if statuses is None:
        return np.full(len(runs), "finished", dtype=object)
    # Optuna's callback leaves a pruned trial FINISHED in MLflow, and tags it with its state.
    for tag in ("tags.state", "state") if dialect.tool == "MLflow" else ():
        if (tagged := _statuses(runs, headers, tag)) is not None:
            statuses = np.where(np.isin(tagged, ["pruned", "failed"]), tagged, statuses)
    return statuses


def unread_status(runs: pd.DataFrame) -> Iterator[str]:
    """A note if the runs differ in a `status`, such as an exit code, that has no known word."""
    headers = [fold(str(header)) for header in runs.columns]
    if "status" in headers and _statuses(runs, headers, "status") is None:
        values = sorted(set(map(label, runs.iloc[:, headers.index("status")])) - {""})
        if len(values) > 1:
            yield (
                f"Every run counts as finished, although `status` is {listed(values)}. To choose, "
                "add `status: {one_of: [...]}` under `analysis.keep`."
            )


def unknown_words(statuses: Labels) -> list[str]:
    words = {each.removeprefix(UNKNOWN) for each in statuses if each.startswith(UNKNOWN)}
    return [f"`{word}`" for word in sorted(words - {"missing"})]


def _statuses(runs: pd.DataFrame, headers: list[str], name: str) -> Labels | None:
    if name not in headers:
        return None
    words = [spelling(label(cell)).rstrip(".") for cell in runs.iloc[:, headers.index(name)]]
    words = [word.removeprefix("trialstate.") for word in words]  # as an enum prints
    known = sum(word in _STATUS for word in words)
    dialect = dialect_of(headers)
    is_certain = name == "status" or (dialect.tool and name in dialect.status)
    is_certain = is_certain or any(_STATUS.get(word) == "failed" for word in words)
    # Of American states, OK is one.
    if known <= (0 if is_certain else sum(map(bool, words)) / 2):
        return None
    return np.array([_STATUS.get(w, UNKNOWN + (w or "missing")) for w in words], dtype=object)
