"""Recognising a long table: one with a row for each step or each metric of a run."""

import re
from collections.abc import Iterable
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd

from analysis.errors import InputError
from analysis.io.cells import fold
from analysis.io.dialects import dialect_of
from analysis.io.values import label, spelling
from analysis.runs.columns import find_column, read_column, require_column
from analysis.runs.goals import guess_goal
from analysis.spec import Design, OneOf, Spec
from analysis.wording import listed

_IDS = ["run_id", "run_uuid", "run_name", "trial", "trial_id", "trial_name", "run", "run_dir"]
_LOOSE_IDS = ["name", "experiment", "version", "seed", "repeat", "rep"]
_STEPS = ["epoch", "step", "global_step", "training_iteration"]
# As often a setting or a run's number, so only a repeated id makes them steps for certain.
_LOOSE_STEPS = ["iteration", "iter", "round", "timestep", "update", "episode"]
_LIKE_A_STEP = re.compile(r"(^|_)(epoch|(time)?step|iter(ation)?|round|update)s?($|_)")
_METRICS = ["metric", "metric_name", "key", "tag", "variable", "measure", "name"]
_VALUES = ["value", "metric_value", "val", "score", "result"]
_CLOCK = re.compile(r"(^|_)(time|timestamp|runtime|date|elapsed|status|state|done)($|_)")
_NEVER_SCHEDULED = re.compile(r"batch_size|drop_?out|weight_decay")
_TRAINING = {"train", "training"}
_FEWEST_STEPS = 5
NOT_LONG = "If each row is a run, write `design: {run: []}`."


@dataclass(frozen=True)
class Layout:
    """Headers."""

    run: list[str]
    """Those that together tell one run from another."""
    steps: list[str]
    """Those that count steps. The first is the one that is followed."""
    metric: str | None
    value: str | None

    @property
    def within(self) -> list[str]:
        """Those that tell a run's rows apart."""
        return [*self.steps[:1], *filter(None, [self.metric])]


def find_layout(table: pd.DataFrame, spec: Spec, design: Design) -> Layout | None:
    """None if each row is a run. `table` is tidy."""
    if design.run == [] or len(table) < 2 or _is_unique(table, headers_of(table, ["trial"])):
        return None
    for key, names in (("run", design.run or []), ("step", filter(None, [design.step]))):
        for name in names:
            require_column(table, name, f"design.{key}")
    factors = headers_of(table, [spec.compare, *spec.by, *(spec.pair_by or [])])
    declared = headers_of(table, design.parameters)
    ids = headers_of(table, design.run) if design.run else _named(table, _IDS)[:1]
    if _is_unique(table, ids):
        return None
    has_id = bool(design.run) or _names_runs(table, ids, spec)
    held = headers_of(table, [spec.compare, *(spec.pair_by or [])]) if has_id else factors
    free = table.drop(columns=[*held, *declared, *ids])
    steps = headers_of(table, [design.step]) or _steps(free, run_numbers(table, ids), has_id)
    metric, value = _metric_and_value(table.drop(columns=declared), spec, has_id)
    layout = Layout(ids, steps, metric, value)
    if not design.run:
        layout = replace(layout, run=_run_columns(table, layout, spec, [*factors, *declared]))
    if _is_unique(table, layout.run):
        return None
    if steps and not (has_id or design.step or _are_logged(table, layout, spec)):
        layout = replace(layout, run=[*layout.run, *steps], steps=[])
    if layout.within:
        return _without_clashes(table, layout, spec)
    # A tool's own table gets a note instead, since overlapping downloads repeat a few runs.
    named = headers_of(table, [*spec.keep]) if not design.run else []
    is_repeated = has_id and run_numbers(table, layout.run + named).nunique() <= len(table) / 2
    if design.run or (is_repeated and not dialect_of(table.columns).has_own_keys):
        raise InputError(
            f"several rows have the same {listed(ids)}. If they are the steps of one run, name "
            f"the column that counts them as `design.step`. {NOT_LONG}"
        )
    return None


def headers_of(table: pd.DataFrame, names: Iterable[str | None]) -> list[str]:
    """Of those that the table has."""
    places = (find_column(table, name) for name in names if name)
    return [str(table.columns[at]) for at in dict.fromkeys(places) if at is not None]


def run_numbers(table: pd.DataFrame, headers: list[str]) -> "pd.Series[int]":
    """Equal for the rows that agree in `headers`, and counted in the table's order."""
    keys = [hashable(table[name]) for name in headers] or [pd.Series(0, index=table.index)]
    return table.groupby(keys, sort=False, dropna=False).ngroup()


def hashable(column: "pd.Series[Any]") -> "pd.Series[Any]":
    return column.map(label) if column.dtype == object else column


def is_measured(table: pd.DataFrame, header: str) -> bool:
    is_own = dialect_of(table.columns).is_bookkeeping(header) or _CLOCK.search(_bare(header))
    is_count = _bare(header) in ("id", "index", *_STEPS, *_LOOSE_STEPS)
    return not (is_own or is_count) and _is_numeric(table, header)


def chosen_rows(table: pd.DataFrame, layout: Layout, spec: Spec) -> "pd.Series[bool]":
    """Those at the steps, and of the metrics, that `keep` asks for."""
    chosen = np.ones(len(table), dtype=bool)
    for name, wanted in spec.keep.items():
        if {*headers_of(table, [name])} & {*layout.steps, layout.metric}:
            column = read_column(table, name)
            if isinstance(wanted, OneOf):
                words = {spelling(label(value)) for value in wanted.one_of}
                chosen &= np.array([spelling(each) in words for each in column.labels])
            else:
                chosen &= (wanted[0] <= column.numbers) & (column.numbers <= wanted[1])
    return pd.Series(chosen, index=table.index).astype(bool)


def _bare(header: str) -> str:
    """`trainer/global_step` and `_step` are steps too."""
    return fold(re.sub(r"(?<=[a-z])(?=[A-Z])", "_", re.split(r"[/.]", header)[-1])).strip("_")


def _named(table: pd.DataFrame, names: list[str]) -> list[str]:
    """In the order of `names`, and without those that are marked as parameters."""
    dialect = dialect_of(table.columns)
    headers = [header for header in table.columns if dialect.split(header)[0] != "params"]
    return [header for name in names for header in headers if _bare(header) == name]


def _is_unique(table: pd.DataFrame, headers: list[str]) -> bool:
    return bool(headers) and run_numbers(table, headers).is_unique


def _is_numeric(table: pd.DataFrame, header: str) -> bool:
    """A few words, such as `diverged`, leave it so."""
    if (column := table[header]).dtype.kind != "O":
        return column.dtype.kind in "iuf"
    numbers = pd.to_numeric(hashable(column), errors="coerce")
    return bool(numbers.count() > column.count() / 2)


def _names_runs(table: pd.DataFrame, ids: list[str], spec: Spec) -> bool:
    """Runs that are called 0, 1, 2, or alike in each arm, may be so for each setting too."""
    arms = headers_of(table, [spec.compare])
    is_text = any(table[name].dtype.kind == "O" for name in ids)
    return is_text and not any(_varies(table, arm, run_numbers(table, ids)) for arm in arms)


def _varies(table: pd.DataFrame, header: str, run: "pd.Series[int]") -> bool:
    return bool(hashable(table[header]).groupby(run).nunique().max() > 1)


def _steps(table: pd.DataFrame, run: "pd.Series[int]", has_id: bool) -> list[str]:
    others = [name for name in table.columns if has_id and _LIKE_A_STEP.search(_bare(name))]
    for names in (_named(table, _STEPS + _LOOSE_STEPS), others):
        if found := [n for n in names if _is_numeric(table, n) and _varies(table, n, run)]:
            return found
    return []


def _metric_and_value(
    table: pd.DataFrame, spec: Spec, has_id: bool
) -> tuple[str | None, str | None]:
    """`metric` may also be a setting, such as cosine or euclidean, beside its `score`."""
    values = [name for name in _named(table, _VALUES) if _is_numeric(table, name)]
    asked = set(map(fold, spec.outcomes))
    for header in _named(table, _METRICS) if values else ():
        if header in headers_of(table, [spec.compare]) or _is_numeric(table, header):
            continue
        names = [label(name) for name in hashable(table[header]).dropna().unique()]
        is_value = _bare(values[0]).endswith("value")
        is_known = (is_value or "metric" in _bare(header)) and any(map(guess_goal, names))
        if is_known or asked & set(map(fold, names)) or (has_id and is_value):
            return header, values[0]
    return None, None


def _run_columns(table: pd.DataFrame, layout: Layout, spec: Spec, given: list[str]) -> list[str]:
    """The id and the like, and if they do not tell the runs apart, the settings too."""
    along = [*layout.steps, *filter(None, [layout.metric, layout.value])]
    known = dict.fromkeys([*layout.run, *given, *_named(table, _LOOSE_IDS)])
    by_id = run_numbers(table, layout.run)
    # A setting may stand in a run's first row alone.
    run = [n for n in known if n not in along and (n in layout.run or _varies(table, n, by_id))]
    if not layout.within or (layout.run and _is_unique(table, [*run, *layout.within])):
        return _fewest(table, run)
    # Every value of a setting shows at the step that most runs have. A result takes new ones.
    axis = hashable(table[layout.within[0]])
    fullest = (axis == axis.mode().iloc[0]).fillna(False)
    outcomes = headers_of(table, spec.outcomes)
    for name in table.columns.difference([*run, *along, *outcomes], sort=False):
        column = hashable(table[name])
        is_result = _CLOCK.search(_bare(name)) or (guess_goal(name) and column.dtype.kind == "f")
        if not is_result and column.notna().any() and column.isin(column[fullest]).all():
            run.append(name)
    return _fewest(table, run)


def _fewest(table: pd.DataFrame, headers: list[str]) -> list[str]:
    """Without those that tell no more runs apart than the ones before them."""
    needed: list[str] = []
    count = 0
    for name in headers:
        if (more := int(run_numbers(table, [*needed, name]).max())) > count:
            needed, count = [*needed, name], more
    return needed


def _are_logged(table: pd.DataFrame, layout: Layout, spec: Spec) -> bool:
    """Whether a table without ids holds steps. `epoch` may be a setting, or where a run stopped."""
    name, run = layout.steps[0], run_numbers(table, layout.run)
    rows = pd.DataFrame({"run": run, "step": read_column(table, name).numbers}).dropna()
    if _bare(name) == "step" and (rows["step"] % 1).any():
        return False  # It is a step's size.
    ladders = rows.drop_duplicates().sort_values("step")
    sizes = ladders.groupby("run")["step"].transform("size")
    gaps = ladders.groupby("run")["step"].diff()
    is_even = (gaps == gaps.groupby(ladders["run"]).transform("median")).mean() > 0.6
    counts = rows["step"].value_counts().sort_index()
    is_shared = counts.iloc[1:2].sum() == counts.iloc[0] and counts.is_monotonic_decreasing
    rises = rows["step"].diff()
    climbs = ((rises > 0) & (rises == rises.shift())).mean() >= 0.5
    start_alike = (rows.groupby("run")["step"].min() == counts.index[0]).mean() > 0.9
    is_crossed = is_shared and start_alike and counts.iloc[0] > 1 and (sizes > 1).mean() > 0.5
    if not (is_crossed or climbs) or any(
        _varies(table, each, run) for each in table.columns if _NEVER_SCHEDULED.search(fold(each))
    ):
        return False
    if _bare(name) in _STEPS and is_even and sizes.median() >= _FEWEST_STEPS:
        return True
    if _bare(name) in _LOOSE_STEPS and not _follow_on(table.loc[ladders.index], run, spec):
        return False  # It numbers the trials of a search.
    raise InputError(
        f"`{name}` could count the steps of a run, or each row could be a run of its own. If it "
        f"counts steps, write `design: {{step: {name}}}`. {NOT_LONG}"
    )


def _follow_on(table: pd.DataFrame, run: "pd.Series[int]", spec: Spec) -> bool:
    """Whether a result resembles the one before it, as on a curve and unlike in a search."""
    arm = run_numbers(table, headers_of(table, [spec.compare]))
    measured = [name for name in table.columns if is_measured(table, name)]
    for name in headers_of(table, spec.outcomes) or measured:
        values = pd.Series(read_column(table, name).numbers, table.index)
        ranks = values.groupby(arm).rank(pct=True)
        # Independent ranks are a third apart on average.
        if ranks.groupby(run).diff().abs().mean() < 0.2:
            return True
    return False


def _without_clashes(table: pd.DataFrame, layout: Layout, spec: Spec) -> Layout:
    """Following the coarsest count of steps at which no run has two values of one result."""
    for name in set(layout.run) - set(headers_of(table, [spec.compare, *spec.by, *spec.keep])):
        if _TRAINING & {spelling(label(value)) for value in hashable(table[name]).unique()}:
            raise InputError(
                f"each run has rows for training and for other values of `{name}`. Choose one "
                f"under `analysis.keep`, as in `{name}: [val]`."
            )
    others = table.columns.difference([*layout.run, *layout.steps])
    measured = [layout.value] if layout.value else [h for h in others if is_measured(table, h)]
    # A learning rate is often logged at every step, in a table whose results come once an epoch.
    measured = headers_of(table[measured], spec.outcomes) or measured
    values = table[measured].apply(hashable)
    for step in layout.steps or [""]:
        tried = replace(layout, steps=sorted(layout.steps, key=lambda name: name != step))
        places = run_numbers(table, [*tried.run, *tried.within])
        clashes = (values.groupby(places).nunique() > 1).any(axis="columns")
        if not clashes.any():
            return tried
    rows = table[places == clashes.idxmax()]
    place = [f"{name} = {label(rows[name].iloc[0])}" for name in [*tried.run, *tried.within]]
    raise InputError(
        f"this table seems to have a row for each {listed(tried.within)} of a run, but "
        f"{len(rows):,} rows have {listed(place)}. List the columns that tell runs apart under "
        f"`design.run`, or delete the rows that a restarted run repeats. {NOT_LONG}"
    )
