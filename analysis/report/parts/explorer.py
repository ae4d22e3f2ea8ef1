"""Each run, in a table and a parallel-coordinates plot. templates/explorer.js draws them."""

import base64
import functools
import gzip
import json
import math
from collections.abc import Iterator
from typing import Any

import numpy as np
from plotly.offline import get_plotlyjs

from analysis.arrays import Clusters
from analysis.diagnostics.parameters import ranked_settings, ranking
from analysis.report import best_runs
from analysis.report.blocks import Explorer, Part
from analysis.report.names import run_names, shortened
from analysis.report.plots.style import COLOURS
from analysis.report.tables import measured, name_of
from analysis.result import Analysis
from analysis.runs.columns import Column, find_column, read_column, short_name

_MOST_RUNS, _MOST_COLUMNS, _MOST_BYTES = 20_000, 40, 1_500_000
_FIRST_PARAMETERS, _FIRST_AXES = 6, 9


def runs(result: Analysis) -> Iterator[Part]:
    if not len(result.runs):
        return
    comparison, rows = result.comparison, _best_first(result)[:_MOST_RUNS]
    status = comparison.origin.status
    is_kept = comparison.kept.kept | comparison.searched.kept.kept
    fates = np.where((status == "finished") & ~is_kept, "dropped", status)
    own = {"run": run_names(comparison), "status": fates}
    packed = [_packed({"name": name, "values": own[name][rows].tolist()}) for name in own]
    columns, axes = _columns(result)
    for name in columns[:_MOST_COLUMNS]:
        is_outcome = name in result.spec.outcomes
        heading = name_of(result, name) if is_outcome else short_name(result.runs, name)
        content: dict[str, Any] = {"name": shortened(heading), "isAxis": name in axes}
        content["keys"] = [name, short_name(result.runs, name)]
        packed.append(_packed(content | _cells(read_column(result.runs, name), rows)))
        if sum(map(len, packed)) > _MOST_BYTES:
            packed.pop()
    limits = {"runs": (len(rows), len(status)), "columns": (len(packed) - len(own), len(columns))}
    cuts = [f"{n:,} of {total:,} {what}" for what, (n, total) in limits.items() if n < total]
    arms = result.arms if 1 < len(result.arms) <= len(COLOURS) else ()
    colours = [arms.index(arm) if arm in arms else 0 for arm in comparison.factor.labels[rows]]
    block = Explorer(
        columns=packed,
        colours=_packed({"palette": COLOURS[: len(arms)], "places": colours}),
        legend=dict(zip(map(comparison.arm_name, arms), COLOURS, strict=False)),
        library=plotly() if is_kept.sum() > 1 and len(axes) > 1 else "",
        cut=f"This holds {' and '.join(cuts)}, to keep the page small." * bool(cuts),
    )
    yield Part("all-runs", "All runs", "Sort, filter and select them", [block], is_open=True)


def _best_first(result: Analysis) -> Clusters:
    """Confirming runs lead, and runs without a result come last."""
    confirmed = ranked_settings(result.comparison) if result.comparison.is_confirmed else []
    ranked = [row for setting in (*confirmed, *result.ranked) for row in setting.scores]
    return np.array(list(dict.fromkeys([*ranked, *range(len(result.runs))])))


def _columns(result: Analysis) -> tuple[list[str], list[str]]:
    """Those that matter most first and constant ones last, and the names of the plot's axes."""
    comparison, outcomes = result.comparison, measured(result)
    search, by = comparison.searched, ranking(comparison)
    varied = [column.name for column in search.varying_parameters(with_factor=False)]
    varied = best_runs.by_importance(result, by.outcome if by else "", varied)
    settings = [*filter(None, [result.spec.compare]), *result.spec.by, *varied[:_FIRST_PARAMETERS]]
    first = [*settings, *([by.outcome] if by else []), *outcomes]
    named: dict[int | None, str] = {}
    for name in [*first, *varied, *result.spec.keep, *comparison.origin.results]:
        named.setdefault(find_column(result.runs, name), name)
    names = [name for place, name in named.items() if place is not None]
    values = {name: set(read_column(result.runs, name).labels) - {""} for name in names}
    names.sort(key=lambda name: len(values[name]) < 2)
    axes = [name for name in names if name in first and len(values[name]) > 1]
    return names, axes[: max(_FIRST_AXES, len(settings) + 1)]


def _cells(column: Column, rows: Clusters) -> dict[str, Any]:
    labels = column.labels[rows]
    if column.categorical or column.words.any() or {"True", "False"} & set(labels):
        return {"values": [shortened(text) for text in labels]}
    return {"isNumber": True, "values": [_number(x) for x in column.numbers[rows].tolist()]}


def _number(value: float) -> float | str | None:
    if not math.isfinite(value):  # which JSON lacks
        return None if math.isnan(value) else json.dumps(value)
    return value if value.is_integer() else float(f"{value:.6g}")


def _packed(content: Any) -> str:
    return _zipped(json.dumps(content, separators=(",", ":")))


def _zipped(text: str) -> str:
    """Base64 also keeps a `</script>` in a user's text from meaning anything."""
    return base64.b64encode(gzip.compress(text.encode(), compresslevel=2, mtime=0)).decode()


@functools.cache
def plotly() -> str:
    return _zipped(get_plotlyjs())
