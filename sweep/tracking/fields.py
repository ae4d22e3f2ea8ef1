"""How a sweep is spelt in MLflow's fields, which hold less than a study may use."""

import posixpath
import re

from sweep.store.history import Status
from sweep.values import digest

TRIAL_TAG = "sweep.trial"
STATUS_TAG = "sweep.status"
"""As in the run table, since MLflow's own status has no `pruned`."""
DRAW_TAG, SEED_TAG = "sweep.draw", "sweep.seed"
CODE_TAG, DATA_TAG = "sweep.code", "sweep.data"
ERROR_TAG = "sweep.error"
JOURNAL_TAG = "sweep.journal"
REVISION_TAG = "sweep.revision"
"""Of the trial's curves, once they have been replaced."""
RECORD_TAG = "sweep.record"
"""A trial's RECORD_FIELDS as JSON, or a pointer to RECORD_FILE if that is long."""
RECORD_FIELDS = (
    "status",
    "params",
    "results",
    "defaults",
    "code",
    "data",
    "versions",
    "is_mixed",
    "measured_by",
)
RECORD_FILE = "sweep-record.json"
SYNCED_TAG = "sweep.synced"
"""Names the state of the journal that a run is a whole copy of."""
PLAN_TAG = "sweep.plan"
FORMAT_TAG = "sweep.format"
"""On the run that holds the plan, for all that MLflow has of the sweep. Without it: 1."""
PLAN_FILE = "plan.json"
CURVE_PREFIX = "curve/"
MAX_VALUE = 5000

RUN_STATUS: dict[Status, str] = {
    "pending": "KILLED",
    "running": "RUNNING",
    "finished": "FINISHED",
    "failed": "FAILED",
    "pruned": "KILLED",
}


def key_for(name: str, prefix: str = "") -> str:
    """`name` if MLflow takes it, or else a likeness that no other name has."""
    key = prefix + name
    if (
        re.fullmatch(r"[\w.\-: /]{1,250}", key)
        and posixpath.normpath(key) == key != "."
        and not key.startswith(("/", ".."))
        and not name.startswith(CURVE_PREFIX)
    ):
        return key
    likeness = re.sub(r"[^\w\- ]", "_", name)[:200]
    return f"{prefix}{likeness}-{digest(name)[:6]}"


def format_in(tag: str) -> int | None:
    return int(tag) if tag.isdecimal() else None


def storable(text: str) -> str:
    return text.encode(errors="backslashreplace").decode().replace("\0", "\\0")[:MAX_VALUE]
