"""Recognising a long table: one with a row for each step or each metric of a run."""

import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd

from analysis.errors import InputError
from analysis.goals import guess_goal
from analysis.io.cells import fold
from analysis.io.dialects import dialect_of
from analysis.io.values import label, spelling
from analysis.runs.columns import find_column, read_column, require_column
from analysis.spec import Design, OneOf, Spec
from analysis.wording import listed

_IDS = ["run_id", "run_uuid", "run_name", "trial", "trial_id", "trial_name", "run", "run_dir"]
_LOOSE_IDS = ["name", "experiment", "version", "seed", "repeat", "rep"]
_STEPS = ["epoch", "step", "global_step", "training_iteration"]
# As often a setting or a run's number, so only a repeated id makes them steps for certain.
_LOOSE_STEPS = ["iteration", "iter", "round", "timestep", "update", "episode"]
_LIKE_A_STEP = re.compile(r"(^|_)(epoch|(time)?step|iter(ation)?|round|update)s?($|_)")
_METRICS = ["metric", "metric_name", "key", "tag", "variable", "measure", "name"]
_VALUES = ["value", "metric_value", "val", "score", "result", "estimate"]
_CLOCK = re.compile(r"(^|_)(time|timestamp|runtime|date|elapsed|status|state|done)($|_)")
_DURATION = re.compile(r"(^|_)(time|timestamp|runtime|elapsed|seconds|duration)($|_)")
_NO_STEP = re.compile(r"best|warm|max|stop|per_|patience")
_SETTING = re.compile(r"(^|_)lr$|learning_rate|batch_size|drop_?out|weight_decay")
_SPLITS = {"train", "training", "val", "valid", "validation", "dev", "test"}
_FEWEST_STEPS, _MANY_ROWS = 6, 10
_EFFECT = "the p-values are far too small"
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
    if _has_a_run_in_each_row(table, design):
        return None
    for key, names in (("run", design.run or []), ("step", filter(None, [design.step]))):
        for name in names:
            require_column(table, name, f"design.{key}")
    factors = headers_of(table, [spec.compare, *spec.by, *(spec.pair_by or [])])
    controls = [name for outcome in spec.outcomes.values() for name in outcome.controls]
    declared = headers_of(table, design.parameters)
    ids = headers_of(table, design.run) if design.run else _named(table, _IDS)[:1]
    has_id = bool(design.run) or _names_runs(table, ids, spec)
    held = (
        headers_of(table, [spec.compare, *(spec.pair_by or [])])
        if has_id
        else [*factors, *headers_of(table, controls)]
    )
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
    is_key = is_repeated and ids[0].lower().endswith("id")  # a name may be that of a group
    if design.run or (is_key and not dialect_of(table.columns).has_own_keys):
        raise InputError(
            f"several rows have the same {listed(ids)}. If they are the steps of one run, name "
            f"the column that counts them as `design.step`. {NOT_LONG}"
        )
    return None


def check_for_steps(table: pd.DataFrame, spec: Spec, design: Design) -> str:
    """For steps under an unusual name: a refusal if the rows share a seed or an id, else a note."""
    if _has_a_run_in_each_row(table, design) or dialect_of(table.columns).has_own_keys:
        return ""
    arm, ids = headers_of(table, [spec.compare]), _named(table, _IDS + _LOOSE_IDS)
    files = headers_of(table, ["sweep"])
    key = _fewest(table, [*arm, *ids, *_words(table).difference(files, sort=False), *files])
    run = run_numbers(table, key)
    if set(key) <= set(arm) or (size := int(run.value_counts().median())) < _MANY_ROWS:
        return ""
    taken = [*key, *headers_of(table, spec.outcomes), *named_settings(table, spec, design)]
    for name in table.columns.difference(taken, sort=False):
        if not _could_count_steps(table, name, run, run_numbers(table, arm)):
            continue
        is_setting = _SETTING.search(fold(name)) or _bare(name).endswith(("fold", "epochs"))
        if {*key} & {*ids, *files} - {*arm} and not (is_setting or _has_drawn_settings(table, run)):
            raise InputError(
                f"each {listed(key)} has about {size:,} rows, along which `{name}` rises. If they "
                f"are the steps of one run, add `--set design.step={name}`. If each row is a run, "
                "add `--set 'design.run=[]'`."
            )
        return (
            f"Each {listed(key)} has about {size:,} rows, along which `{name}` rises. If they are "
            f"steps of one run, {_EFFECT}: write `design: {{step: {name}}}`. {NOT_LONG}"
        )
    return ""


def _could_count_steps(
    table: pd.DataFrame, header: str, run: "pd.Series[int]", arm: "pd.Series[int]"
) -> bool:
    """It rises in each run, is no parameter or score, and does not just number the rows."""
    dialect = dialect_of(table.columns)
    if dialect.is_bookkeeping(header) or dialect.split(header)[0] == "params" or guess_goal(header):
        return False
    if not _is_numeric(table, header) or not _rises(table, header, run):
        return False
    numbers = pd.Series(read_column(table, header).numbers, table.index)
    return not (_rises(table, header, run * 0) or numbers.groupby(arm).diff().min() > 0)


def _words(table: pd.DataFrame) -> "pd.Index[str]":
    is_text = [table[n].dtype.kind == "O" and not _is_numeric(table, n) for n in table.columns]
    return table.columns[is_text]


def doubts(table: pd.DataFrame, spec: Spec, design: Design) -> Iterator[str]:
    """Signs that a table is long after all, which are too weak for a refusal."""
    if _has_a_run_in_each_row(table, design) or dialect_of(table.columns).has_own_keys:
        return
    yield from filter(None, [check_for_steps(table, spec, design)])
    outcomes, words = headers_of(table, spec.outcomes), list(_words(table))
    kinds = list(_splits(table, words, spec))
    if "value" in map(_bare, outcomes):
        chosen = headers_of(table, [spec.compare, *spec.by, *spec.keep])
        named = (n for n in _named(table, _METRICS) if n in words and n not in chosen)
        kinds += [n for n in named if 1 < hashable(table[n]).nunique() <= len(table) / 2]
    for name in kinds:
        yield (
            f"If each run has a row for each `{name}`, {_EFFECT}: choose one under "
            f"`analysis.keep`. {NOT_LONG}"
        )


def _has_a_run_in_each_row(table: pd.DataFrame, design: Design) -> bool:
    if design.run == [] or len(table) < 2 or _is_unique(table, headers_of(table, ["trial"])):
        return True
    if design.run:
        return _is_unique(table, headers_of(table, design.run))
    names = [name for name in _named(table, ["id", "name"]) if not _is_numeric(table, name)]
    return any(_is_unique(table, [name]) for name in [*_named(table, _IDS)[:1], *names])


def _splits(table: pd.DataFrame, headers: list[str], spec: Spec) -> Iterator[str]:
    """Those that tell training from validation or test data, as `split` or a folder's name."""
    chosen = headers_of(table, [spec.compare, *spec.by, *spec.keep])
    for name in (name for name in headers if name not in chosen):
        ends = {
            spelling(label(value).rpartition("/")[2]) for value in hashable(table[name]).unique()
        }
        if len(ends & _SPLITS) > 1:
            yield name


def _rises(table: pd.DataFrame, header: str, run: "pd.Series[int]") -> bool:
    changes = (
        pd.Series(read_column(table, header).numbers, table.index).groupby(run).diff().dropna()
    )
    return bool((changes >= 0).all() and (changes > 0).mean() > 0.3)


def headers_of(table: pd.DataFrame, names: Iterable[str | None]) -> list[str]:
    """Of those that the table has."""
    places = (find_column(table, name) for name in names if name)
    return [str(table.columns[at]) for at in dict.fromkeys(places) if at is not None]


def named_settings(table: pd.DataFrame, spec: Spec, design: Design) -> list[str]:
    """The columns that the user treats as set before training."""
    factors = [spec.compare, *spec.by, *(spec.pair_by or [])]
    return headers_of(table, [*factors, *design.parameters, *design.fixed])


def step_columns(table: pd.DataFrame, design: Design) -> list[str]:
    """Those that count steps by their name, the likeliest first."""
    named = [*headers_of(table, [design.step]), *_named(table, _STEPS + _LOOSE_STEPS)]
    return list(dict.fromkeys(named))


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


def is_duration(header: str) -> bool:
    return bool(_DURATION.search(_bare(header)))


def without_counters(table: pd.DataFrame, headers: list[str], design: Design) -> list[str]:
    """One counts steps, or numbers the rows from 0 or 1, which a tool's results never do."""
    steps, tool = step_columns(table, design), dialect_of(table.columns).tool

    def is_counter(header: str) -> bool:
        if header in steps or _bare(header) in ("id", "index", *_IDS):
            return True
        if tool or guess_goal(header) or len(table) < 3:
            return False
        return set(read_column(table, header).numbers - np.arange(len(table))) in ({0}, {1})

    return [header for header in headers if not is_counter(header)]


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
    is_text = is_text and run_numbers(table, ids).nunique() <= 0.75 * len(table)
    return is_text and not any(_varies(table, arm, run_numbers(table, ids)) for arm in arms)


def _varies(table: pd.DataFrame, header: str, run: "pd.Series[int]") -> bool:
    return bool(hashable(table[header]).groupby(run).nunique().max() > 1)


def _steps(table: pd.DataFrame, run: "pd.Series[int]", has_id: bool) -> list[str]:
    others = [
        name
        for name in table.columns
        if has_id and _LIKE_A_STEP.search(_bare(name)) and not _NO_STEP.search(_bare(name))
    ]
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
        if not 1 < len(names) <= len(table) / 2:
            continue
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
    if not layout.within:
        return _fewest(table, run)
    # Every value of a setting shows at the step that most runs have. A result takes new ones.
    axis = hashable(table[layout.within[0]])
    fullest = (axis == axis.mode().iloc[0]).fillna(False)
    outcomes = headers_of(table, spec.outcomes)
    for name in table.columns.difference([*run, *along, *outcomes], sort=False):
        if not _clashes(table, [*run, *layout.steps, *layout.within], layout, spec).any():
            break  # What else changes, such as a learning rate, does so within a run.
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
    is_log = sizes.median() >= _MANY_ROWS and _rises(table, name, run)
    in_order = table.loc[ladders.index]
    is_run_table = dialect_of(table.columns).has_own_keys and len(layout.run) < 2
    if not (is_crossed or climbs or is_log) or is_run_table or _has_drawn_settings(in_order, run):
        return False
    if _bare(name) in _STEPS and (
        (is_even and sizes.median() >= _FEWEST_STEPS) or (is_log and len(layout.run) > 1)
    ):
        return True
    if _bare(name) in _LOOSE_STEPS and not (
        sizes.median() >= _MANY_ROWS and _follow_on(in_order, run, spec)
    ):
        return False  # It numbers repeats, or the trials of a search.
    raise InputError(
        f"`{name}` could count the steps of a run, or each row could be a run of its own. If it "
        f"counts steps, write `design: {{step: {name}}}`. {NOT_LONG}"
    )


def _has_drawn_settings(table: pd.DataFrame, run: "pd.Series[int]") -> bool:
    """A schedule seldom turns, but drawn values do so all the time."""
    for name in filter(lambda name: _SETTING.search(fold(name)), table.columns):
        values = pd.Series(read_column(table, name).numbers, table.index)
        ways = values.groupby(run).diff().apply(np.sign)
        if (ways.groupby(run).diff().abs() > 0).mean() > 0.25:
            return True
    return False


def _follow_on(table: pd.DataFrame, run: "pd.Series[int]", spec: Spec) -> bool:
    """Whether a result resembles the one before it, as on a curve and unlike in a search."""
    measured = [name for name in table.columns if is_measured(table, name)]
    for name in headers_of(table, spec.outcomes) or measured:
        values = pd.Series(read_column(table, name).numbers, table.index)
        ranks = values.groupby(run).rank(pct=True)
        # Independent ranks are a third apart on average.
        if ranks.groupby(run).diff().abs().mean() < 0.2:
            return True
    return False


def _without_clashes(table: pd.DataFrame, layout: Layout, spec: Spec) -> Layout:
    """Following the coarsest count of steps at which no run has two values of one result."""
    for name in _splits(table, layout.run, spec):
        raise InputError(
            f"`{name}` tells a run's rows for training, validation or test apart. Choose one "
            f"under `analysis.keep`, as in `{name}: [val]`, or delete the others."
        )
    for step in layout.steps or [""]:
        tried = replace(layout, steps=sorted(layout.steps, key=lambda name: name != step))
        key = [*tried.run, *tried.within]
        if not (clashes := _clashes(table, key, layout, spec)).any():
            return tried
    places = run_numbers(table, key)
    rows = table[places == clashes.idxmax()]
    place = [f"{name} = {label(rows[name].iloc[0])}" for name in key]
    raise InputError(
        f"this table seems to have a row for each {listed(tried.within)} of a run, but "
        f"{len(rows):,} rows have {listed(place)}. List the columns that tell runs apart under "
        f"`design.run`, or delete the rows that a restarted run repeats. {NOT_LONG}"
    )


def _clashes(table: pd.DataFrame, key: list[str], layout: Layout, spec: Spec) -> "pd.Series[bool]":
    """For each value of `key`, whether some result has two values there."""
    others = table.columns.difference([*key, *layout.steps])
    measured = [layout.value] if layout.value else [h for h in others if is_measured(table, h)]
    # A learning rate is often logged at every step, in a table whose results come once an epoch.
    values = table[headers_of(table[measured], spec.outcomes) or measured].apply(hashable)
    return (values.groupby(run_numbers(table, key)).nunique() > 1).any(axis="columns")
