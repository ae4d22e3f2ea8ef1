"""How a sweep is spelt in MLflow's fields, which hold less than a study may use."""

import json
import math
import posixpath
import re
import sys
import time
from collections.abc import Container, Iterable
from typing import Any

from mlflow.entities import Metric, Param, RunTag

from sweep.store.best_step import PREFIX, STEP
from sweep.store.curves import Point
from sweep.store.plan import PlannedTrial
from sweep.store.state import Record, Status
from sweep.tracking import location
from sweep.tracking.private import GIT_PREFIX, takes_colons
from sweep.values import as_text, digest

TRIAL_TAG = "sweep.trial"
STATUS_TAG = "sweep.status"
"""As in the run table, since MLflow's own status has no `pruned`."""
DRAW_TAG, SEED_TAG = "sweep.draw", "sweep.seed"
STAGE_TAG, PARENT_TAG = "sweep.stage", "sweep.parent"
CODE_TAG, DATA_TAG = "sweep.code", "sweep.data"
ERROR_TAG = "sweep.error"
JOURNAL_TAG = "sweep.journal"
OWNER_TAG = "sweep.owner"
"""On the companion experiment: the store whose runs the sweep's experiment holds."""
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
RARE_FIELDS = (
    *(
        "edited",
        "stale",
        "device",
        "sources",
        "best",
        "best_step",
        "parent",
        "looks",
        "warnings",
        "reading",
    ),
)
"""In the record only where they are not empty."""
RECORD_FILE = "sweep-record.json"
SYNCED_TAG = "sweep.synced"
"""Names the state of the journal that a run is a whole copy of."""
POINTS_TAG = "sweep.points"
"""The number of the first point that the run lacks."""
IN_PLAN_TAG = "sweep.in_plan"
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
        and (":" not in key or takes_colons(location.tracking_uri()))
    ):
        return key
    likeness = re.sub(r"[^\w\- ]", "_", name)[:200]
    return f"{prefix}{likeness}-{digest(name)[:6]}"


def format_in(tag: str) -> int | None:
    return int(tag) if tag.isdecimal() else None


def storable(text: str) -> str:
    return text.encode(errors="backslashreplace").decode().replace("\0", "\\0")[:MAX_VALUE]


def exact_record(record: Record) -> str:
    names = (*RECORD_FIELDS, *(name for name in RARE_FIELDS if getattr(record, name)))
    exact = {name: getattr(record, name) for name in names}
    if record.first_started != record.last_started:  # the run's own times then span the pauses
        exact["seconds"] = round(record.seconds, 3)
    return json.dumps(exact)


def tags(trial: PlannedTrial, record: Record) -> list[RunTag]:
    values = {
        RECORD_TAG: exact if len(exact := exact_record(record)) <= MAX_VALUE else RECORD_FILE,
        CODE_TAG: record.code,
        DATA_TAG: record.data,
        STATUS_TAG: record.status,
        STAGE_TAG: trial.stage,
        PARENT_TAG: record.parent,
        **{GIT_PREFIX + name: value for name, value in record.git.items()},
    }
    if record.error or record.has_failed_before:
        values[ERROR_TAG] = record.error or ""
    for name, value in record.results.items():
        if not _is_number(value) and (value is not None or name in record.replaced):
            values[key_for(name, "results.")] = as_text(value)
    return [RunTag(name, storable(v)) for name, v in values.items() if v is not None]


def params(trial: PlannedTrial, record: Record, conditional: Container[str]) -> list[Param]:
    values = record.logged_params | trial.as_run(record).with_defaults(record.defaults, conditional)
    return [Param(key_for(n), storable(as_text(v))) for n, v in (values | trial.named).items()]


def curve_metrics(points: list[Point]) -> list[Metric]:
    # With the journal's own times, so that MLflow stores a point sent twice only once.
    return [
        Metric(key_for(name, CURVE_PREFIX), value, milliseconds(at), step)
        for name, step, value, at in points
    ]


def result_metrics(record: Record) -> list[Metric]:
    return [
        Metric(
            key_for(name),
            float(value) if _is_number(value) else math.nan,
            milliseconds(record.measured_at.get(name, record.updated)),
            step=0,
        )
        for name, value in record.results.items()
        # MLflow cannot delete a metric, so NaN stands for a number that was taken back.
        if _is_number(value) or name in record.replaced
    ]


def best_metrics(record: Record, curves: Iterable[str], held: set[str]) -> list[Metric]:
    """With NaN for each of the `held` keys that only an earlier `best_step` gave a value.

    They carry the present time, since MLflow shows the latest value of a metric.
    """
    if record.status != "finished":
        return []
    now = milliseconds(time.time())
    names = {STEP, *(PREFIX + name for name in curves), *record.best}
    values = {key_for(name): record.best.get(name) for name in names - record.results.keys()}
    return [
        Metric(key, math.nan if value is None else float(value), now, step=0)
        for key, value in values.items()
        if value is not None or key in held
    ]


def _is_number(value: Any) -> bool:
    return isinstance(value, float) or (isinstance(value, int) and abs(value) < sys.float_info.max)


def milliseconds(seconds: float) -> int:
    return round(seconds * 1000)
