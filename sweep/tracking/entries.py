"""A trial's record as MLflow's parameters, metrics and tags."""

import json
import math
import sys
from typing import Any

from mlflow.entities import Metric, Param, RunTag

from sweep.store.curves import Point
from sweep.store.history import Record
from sweep.store.plan import PlannedTrial
from sweep.tracking import fields
from sweep.values import as_text


def exact_record(record: Record) -> str:
    return json.dumps({name: getattr(record, name) for name in fields.RECORD_FIELDS})


def tags(record: Record, exact: str) -> list[RunTag]:
    """`exact` is the whole record, or the name of the file that holds it."""
    values = {
        fields.RECORD_TAG: exact,
        fields.CODE_TAG: record.code,
        fields.DATA_TAG: record.data,
        fields.STATUS_TAG: record.status,
    }
    if record.error or record.has_failed_before:
        values[fields.ERROR_TAG] = record.error or ""
    for name, value in record.results.items():
        if not _is_number(value) and (value is not None or name in record.replaced):
            values[fields.key_for(name, "results.")] = as_text(value)
    return [RunTag(name, fields.storable(v)) for name, v in values.items() if v is not None]


def params(trial: PlannedTrial, record: Record) -> list[Param]:
    values = (record.defaults or {}) | trial.as_run(record).params
    return [Param(fields.key_for(name), fields.storable(as_text(v))) for name, v in values.items()]


def curve_metrics(points: list[Point]) -> list[Metric]:
    # With the journal's own times, so that MLflow stores a point sent twice only once.
    return [
        Metric(fields.key_for(name, fields.CURVE_PREFIX), value, milliseconds(time), step)
        for name, step, value, time in points
    ]


def result_metrics(record: Record) -> list[Metric]:
    return [
        Metric(
            fields.key_for(name),
            float(value) if _is_number(value) else math.nan,
            milliseconds(record.measured_at.get(name, record.updated)),
            step=0,
        )
        for name, value in record.results.items()
        # MLflow cannot delete a metric, so NaN stands for a number that was taken back.
        if _is_number(value) or name in record.replaced
    ]


def _is_number(value: Any) -> bool:
    return isinstance(value, float) or (isinstance(value, int) and abs(value) < sys.float_info.max)


def milliseconds(seconds: float) -> int:
    return round(seconds * 1000)
