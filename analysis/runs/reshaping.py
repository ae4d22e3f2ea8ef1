"""A long table as a row for each run, and the curves that its other rows make."""

from collections import defaultdict
from collections.abc import Hashable, Iterator
from typing import NamedTuple

import numpy as np
import pandas as pd

from analysis.best_step import at_best_step, curve_means, curve_name, named_means
from analysis.errors import InputError, nearest_or_all
from analysis.io.tables import NOTES, with_notes
from analysis.io.values import label
from analysis.runs.columns import find_column, read_column
from analysis.runs.list_cells import listed_curves
from analysis.runs.long_tables import (
    NOT_LONG,
    Layout,
    chosen_rows,
    doubts,
    find_layout,
    hashable,
    headers_of,
    is_measured,
    run_numbers,
)
from analysis.runs.tidying import tidy
from analysis.spec import Design, Objective, Outcome, Spec, named_columns
from analysis.wording import counted, listed


class Reshaped(NamedTuple):
    runs: pd.DataFrame
    rows: list[int]
    """Each run's last row in the table that was given."""
    curves: pd.DataFrame | None = None


class _Curve(NamedTuple):
    steps: list[float]
    values: list[float]


def one_row_each(given: pd.DataFrame, spec: Spec, design: Design) -> Reshaped:
    """The table's notes say what was done, or why it may be long after all."""
    table = tidy(given).reset_index(drop=True)
    # The layout is told from the outcomes' columns, and a mean has only that of its curve.
    curves = [
        curve_name(n) for n in named_means(spec, None) if n in spec.outcomes and n not in table
    ]
    spec = spec.model_copy(update={"outcomes": dict.fromkeys(curves, Outcome()) | spec.outcomes})
    if design.step and find_column(table, design.step) is None:  # it may be a key in the lists
        lists = listed_curves(table, spec, design)
        if any(headers_of(rows, [design.step]) for rows in lists.values()):
            return _from_lists(with_notes(table, given.attrs.get(NOTES, ())), lists, spec, design)
    if (layout := find_layout(table, spec, design)) is None:
        found = list(doubts(table, spec, design))
        runs = with_notes(given, [*given.attrs.get(NOTES, ()), *found]) if found else given
        if lists := listed_curves(table, spec, design):
            return _from_lists(with_notes(table, runs.attrs.get(NOTES, ())), lists, spec, design)
        return Reshaped(runs, list(range(len(given))))
    run, chosen = run_numbers(table, layout.run), chosen_rows(table, layout, spec)
    step = read_column(table, layout.steps[0]).numbers if layout.steps else np.zeros(len(table))
    # A row without a step holds final results.
    index = pd.MultiIndex.from_arrays([run, np.nan_to_num(step, nan=np.inf)], names=["run", "step"])
    # A run that has no chosen row stays, for `keep` to drop and list.
    used = (chosen | ~chosen.groupby(run).transform("any")).to_numpy()
    rows = table.set_axis(index)[used].sort_index(kind="stable")
    last = pd.Series(table.index, index)[used].sort_index(kind="stable").groupby(level="run").last()

    varies = [
        name
        for name in rows.columns
        if hashable(rows[name]).groupby(level="run").nunique().max() > 1
    ]
    logged, so_far = _by_metric(rows, layout) if layout.metric else _by_step(rows, varies, layout)
    runs = _own_columns(rows, layout, spec, [name for name in varies if is_measured(table, name)])
    final = so_far.groupby(level="run").tail(1).droplevel("step")
    # The parameters stay before the results, which is how they are told apart.
    results = final.rename(columns=lambda name: f"metrics.{name}" if name in runs else name)
    runs = pd.concat([runs.drop(columns=layout.steps), results, runs[layout.steps]], axis="columns")
    if design.best_step and layout.steps:
        best = _best_results([so_far], design.best_step)
        runs = runs.join(best.drop(columns=runs.columns, errors="ignore"))
    if layout.steps:
        runs = _with_means(runs, logged, named_means(spec, design.objective))
    runs = _with_trials(runs.infer_objects().reset_index(drop=True), layout, spec)
    note = " ".join(_sentences(len(table), runs, layout, design, spec))
    runs = with_notes(runs, [*given.attrs.get(NOTES, ()), note])
    return Reshaped(runs, last.tolist(), _curves(logged, runs) if layout.steps else None)


def _from_lists(
    table: pd.DataFrame, lists: dict[str, pd.DataFrame], spec: Spec, design: Design
) -> Reshaped:
    """Each column of lists is read as a long table of its own, since their lengths may differ."""
    runs, logged, parts = table.drop(columns=list(lists)), [], []
    for rows in lists.values():
        *names, step = rows.columns
        layout = Layout([], [step], None, None)
        rows = rows[chosen_rows(rows, layout, spec)]
        points, so_far = _by_step(rows, names, layout)
        final = so_far.groupby(level="run").tail(1).droplevel("step")
        runs = runs.join(final.infer_objects())
        if step not in table or table[step].dtype.kind == "O":
            runs[step] = rows[step].groupby(level="run").max()
        runs = _with_means(runs, points, named_means(spec, design.objective))
        logged.append(points)
        parts.append(so_far)
    if design.best_step:
        best = _best_results(parts, design.best_step)
        runs = runs.join(best.drop(columns=runs.columns, errors="ignore"))
    if find_column(runs, "trial") is None:
        runs.insert(0, "trial", [f"row {row + 1}" for row in runs.index])
    names = [name for part in parts for name in part.columns]
    note = (
        f"The lists in {listed(list(lists))} were read as curves, whose last values are the "
        f"results: {listed(names)}. If a list is a setting, name it under `design.parameters`."
    )
    runs = with_notes(runs, [*table.attrs.get(NOTES, ()), note])
    return Reshaped(runs, list(table.index), _curves(pd.concat(logged, axis="columns"), runs))


def _by_step(
    rows: pd.DataFrame, varies: list[str], layout: Layout
) -> tuple[pd.DataFrame, pd.DataFrame]:
    """Each curve at each run's steps: as it was logged, and with its latest value in the gaps."""
    names = [name for name in varies if name not in layout.steps and is_measured(rows, name)]
    logged = rows[names].groupby(level=["run", "step"]).last()
    # Where a result is logged at every step, a run that ends without it has diverged.
    is_sparse = (logged.isna() & logged.groupby(level="run").bfill().notna()).any()
    is_sparse |= logged.groupby(level="run").tail(1).isna().all()
    return logged, logged.assign(**_carried(logged.loc[:, is_sparse]))


def _carried(logged: pd.DataFrame) -> pd.DataFrame:
    """With each value in the gap after it, unless the curve has clearly broken off."""
    row = pd.Series(range(len(logged)), logged.index)
    logged_at = logged.notna().mul(row, axis="index").where(logged.notna())
    latest = logged_at.groupby(level="run").ffill()
    longest = (
        (logged_at - latest.groupby(level="run").shift()).groupby(level="run").transform("max")
    )
    return logged.groupby(level="run").ffill().mask(latest.rsub(row, axis="index") > 2 * longest)


def _by_metric(rows: pd.DataFrame, layout: Layout) -> tuple[pd.DataFrame, pd.DataFrame]:
    """As `_by_step`. A row with no value says that the run diverged."""
    names = pd.Series(read_column(rows, str(layout.metric)).labels, rows.index, name="name")
    values = rows[layout.value].groupby(["run", "step", names]).last()
    order = [name for name in names.unique() if name]
    logged = values.unstack()[order]
    is_lost = values.isna().astype(float).unstack()[order].groupby(level="run").ffill() == 1
    return logged, logged.groupby(level="run").ffill().mask(is_lost)


def _own_columns(
    rows: pd.DataFrame, layout: Layout, spec: Spec, changing: list[str]
) -> pd.DataFrame:
    """Each run's last value of what is no curve."""
    pair = [name for name in (layout.metric, layout.value) if name]
    asked = headers_of(rows, [name for _, name in named_columns(spec)])
    if layout.value in asked and layout.metric not in headers_of(rows, spec.keep):
        names = [label(name) for name in hashable(rows[layout.metric]).dropna().unique()]
        if len(names) > 1:
            raise InputError(
                f"`{layout.value}` holds several metrics, one in each row of a run. Name "
                f"{listed(names)} under `analysis.outcomes` in its place. {NOT_LONG}"
            )
    dropped = {*changing, *pair} - {*layout.steps, *(set(pair) & set(asked))}
    return rows.drop(columns=list(dropped)).groupby(level="run").last()


def _numbers(table: pd.DataFrame) -> pd.DataFrame:
    columns = {
        name: read_column(table, name).numbers if column.dtype.kind == "O" else column
        for name, column in table.items()
        if isinstance(name, str)
    }
    return pd.DataFrame(columns, index=table.index).astype(float)


def _best_results(parts: list[pd.DataFrame], rule: Objective) -> pd.DataFrame:
    """A row for each run. The curves in one of `parts` share their steps."""
    names = [name for part in parts for name in part.columns]
    if not (followed := headers_of(pd.DataFrame(columns=names), [rule.metric])):
        hint = nearest_or_all(rule.metric, names) if names else ""
        raise InputError(f"best_step.metric: the table has no curve `{rule.metric}`.{hint}")
    curves: dict[Hashable, dict[str, _Curve]] = defaultdict(dict)
    for part in parts:
        part = part.drop(np.inf, level="step", errors="ignore")
        part = part.assign(**_numbers(part.filter(followed)))
        steps = part.index.get_level_values("step").tolist()
        columns = {str(name): column.tolist() for name, column in part.items()}
        for run, places in part.groupby(level="run").indices.items():
            own = slice(places[0], places[-1] + 1)
            curves[run] |= {name: _Curve(steps[own], each[own]) for name, each in columns.items()}
    rule = rule.model_copy(update={"metric": followed[0]})
    return pd.DataFrame([at_best_step(each, rule) for each in curves.values()], list(curves))


def _with_means(runs: pd.DataFrame, logged: pd.DataFrame, names: list[str]) -> pd.DataFrame:
    """A run whose curve has broken off has no final value, and so no mean either."""
    for name in names:
        if name not in runs and (found := headers_of(logged, [curve_name(name)])):
            points = _numbers(logged[found])[found[0]].drop(np.inf, level="step", errors="ignore")
            means = {}
            for run, own in points.dropna().groupby(level="run"):
                curve = _Curve(own.index.get_level_values("step").tolist(), own.tolist())
                means[run] = curve_means({curve_name(name): curve}, [name])[name]
            has_end = read_column(runs, found[0]).labels != ""
            runs = runs.assign(**{name: pd.Series(means, runs.index, float).where(has_end)})
    return runs


def _with_trials(runs: pd.DataFrame, layout: Layout, spec: Spec) -> pd.DataFrame:
    """Curves go by `trial`. One that repeats is replaced, unless the spec needs it."""
    if len(set(read_column(runs, "trial").labels) - {""}) == len(runs):
        return runs
    if "trial" in headers_of(runs, [name for _, name in named_columns(spec)]):
        return runs
    names = [
        " ".join(v if isinstance(v, str) else f"{n}={label(v)}" for n, v in run.items()) or "1"
        for run in (runs[layout.run].to_dict("records") or [{}])
    ]
    trials = pd.Series(names, name="trial", dtype="str")
    return pd.concat([trials, runs.drop(columns="trial", errors="ignore")], axis="columns")


def _curves(logged: pd.DataFrame, runs: pd.DataFrame) -> pd.DataFrame | None:
    trials = read_column(runs, "trial").labels
    if find_column(runs, "trial") is None or len(set(trials)) < len(runs) or logged.empty:
        return None
    values = _numbers(logged).rename_axis(columns="name").stack()
    points = pd.Series(values, name="value").dropna().reset_index()
    points = points.assign(trial=trials[points["run"]])[["trial", "name", "step", "value"]]
    return points[points["step"] < np.inf]


def _sentences(
    rows: int, runs: pd.DataFrame, layout: Layout, design: Design, spec: Spec
) -> Iterator[str]:
    told = f", told apart by {listed(layout.run)}" if layout.run else ""
    yield (
        f"The table has a row for each {listed(layout.within)}, so its {rows:,} rows were read as "
        f"{counted(len(runs), 'run')}{told}."
    )
    if not design.run:
        yield "If that is wrong, list the columns that name a run under `design.run`."
    if layout.steps:
        name, ends = layout.steps[0], read_column(runs, layout.steps[0]).numbers
        low, high = label(np.fmin.reduce(ends)), label(np.fmax.reduce(ends))
        span = low if low == high else f"from {low} to {high}"
        if rule := design.best_step:
            end = "lowest" if rule.goal == "minimize" else "highest"
            yield (
                f"The best/… results are from each run's {name} with the {end} {rule.metric}, and "
                f"the others from its last ({span})."
            )
        else:
            yield f"Results are from each run's last {name} ({span}). `best_step` picks another."
        for arm in headers_of(runs, [spec.compare]):
            usual = pd.Series(ends).groupby(read_column(runs, arm).labels).median()
            if usual.max() > 1.2 * usual.min():
                yield (
                    f"Runs with {usual.idxmax()} usually end at {label(usual.max())}, and those "
                    f"with {usual.idxmin()} at {label(usual.min())}, which may explain an effect."
                )
