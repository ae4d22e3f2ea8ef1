"""Several tables of runs as one, with one design, whichever tools wrote them."""

import re
import statistics
from collections import Counter, defaultdict
from collections.abc import Hashable, Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from analysis.errors import InputError
from analysis.io.cells import fold
from analysis.io.dialects import ANYONES, SWEEPLAB, TOOL, VERSIONS, Role, dialect_of
from analysis.io.tables import NOTES, with_notes
from analysis.io.values import label
from analysis.runs.columns import find_column, read_column, short_name
from analysis.runs.long_tables import check_for_steps
from analysis.runs.origin import Origin, read_origin
from analysis.runs.reshaping import one_row_each
from analysis.runs.stages import STAGE, stage_column
from analysis.runs.statuses import UNKNOWN
from analysis.runs.tidying import tidy
from analysis.spec import Design, Spec
from analysis.validation import checked

_HASH = re.compile(r"[0-9a-f_]{8,}")
_OWN = ("sweep", "trial", "status")


class Part(NamedTuple):
    table: pd.DataFrame  # tidy
    origin: Origin


class Pool(NamedTuple):
    runs: pd.DataFrame
    parts: dict[str, Part]


def pool(
    tables: Mapping[str, pd.DataFrame],
    spec: Spec | Mapping[str, Any] | None = None,
    design: Design | Mapping[str, Any] | None = None,
) -> pd.DataFrame:
    """The runs of all `tables`, with each one's name in the column `sweep`.

    A run that is in several tables counts once, unless `spec` compares `sweep`. The index counts
    the rows of all tables in turn, so it has a gap where such a run was left out. A long
    table is reshaped first, as `design` says.

    >>> first = pd.DataFrame({"lr": [0.1], "loss": [2.0]})
    >>> second = pd.DataFrame({"LR": [0.2], "metrics.loss": [1.0]})
    >>> pool({"a": first, "b": second})
      sweep trial    status   lr  results.loss
    0     a   a/1  finished  0.1           2.0
    1     b   b/1  finished  0.2           1.0
    """
    spec, design = checked(Spec, spec or {}, "analysis"), checked(Design, design or {}, "design")
    wide = {name: one_row_each(table, spec, design).runs for name, table in tables.items()}
    notes = [f"{name}: {note}" for name, runs in wide.items() for note in runs.attrs.get(NOTES, ())]
    return with_notes(pooled(wide, spec, design).runs, notes)


def pooled(tables: Mapping[str, pd.DataFrame], spec: Spec, design: Design | None = None) -> Pool:
    """As `pool`, with what each table said of its runs before it lost its tool's headers."""
    if not tables:
        raise InputError("there is no table to pool. Give a mapping of names to DataFrames.")
    parts = {str(name): _part(table, spec) for name, table in tables.items()}
    _check_as_one_file(parts, spec, design or Design())
    headers = _common_headers([part.table for part in parts.values()])
    pieces, identities = [], []
    for (name, (table, origin)), renamed in zip(parts.items(), headers, strict=True):
        keys = _keys(table)
        own = {
            "sweep": name,
            "trial": keys,
            "status": [status.removeprefix(UNKNOWN) for status in origin.status],
        }
        if not origin.is_run_table and (tool := dialect_of(table.columns).tool):
            own[TOOL] = tool
        rest = table.iloc[:, list(renamed)].set_axis(list(renamed.values()), axis="columns")
        pieces.append(pd.concat([pd.DataFrame(own, dtype="str"), rest], axis="columns"))
        identities += _identities(table, keys)
    runs = pd.concat(pieces, ignore_index=True)
    if spec.compare != "sweep":
        runs = runs.drop(index=_repeats(runs, identities, spec))
    # Curves and files go by `trial`.
    is_shared = runs.groupby("trial")["sweep"].transform("nunique") > 1
    trials = runs["trial"].mask(is_shared, runs["sweep"] + "/" + runs["trial"])
    return Pool(runs.assign(trial=trials), parts)


def _part(table: pd.DataFrame, spec: Spec) -> Part:
    table = tidy(table).reset_index(drop=True)
    return Part(table, read_origin(table, list(spec.outcomes)))


def _check_as_one_file(parts: Mapping[str, Part], spec: Spec, design: Design) -> None:
    """A file with a single run's steps looks like one of many runs, until it is beside others."""
    plain = [
        table.assign(sweep=name)
        for name, (table, _) in parts.items()
        if dialect_of(table.columns) is ANYONES and find_column(table, "trial") is None
    ]
    for headers in dict.fromkeys(frozenset(table.columns) for table in plain):
        if len(alike := [table for table in plain if set(table.columns) == headers]) > 1:
            check_for_steps(pd.concat(alike, ignore_index=True), spec, design)


def _keys(table: pd.DataFrame) -> list[str]:
    place = find_column(table, "trial")
    return list(map(label, range(1, len(table) + 1) if place is None else table.iloc[:, place]))


def _identities(table: pd.DataFrame, keys: list[str]) -> list[Hashable]:
    """Equal for two rows that are one trial. None where that cannot be told."""
    if find_column(table, "trial") is None:
        return [None] * len(table)
    # Someone's own table can have a tool's headers, and number its runs from 1.
    if dialect_of(table.columns).has_own_keys and all(map(_HASH.fullmatch, keys)):
        # A trial's key says nothing of the code that ran it.
        table = table[[name for name in VERSIONS if name in table]]
    rows = table.to_numpy(dtype=object)
    return [(key, *map(label, row)) for key, row in zip(keys, rows, strict=True)]


def _repeats(runs: pd.DataFrame, identities: Sequence[Hashable], spec: Spec) -> list[int]:
    """The rows that add nothing to another table's: a trial with other outcomes is another run."""
    sweeps, finished = runs["sweep"].tolist(), (runs["status"] == "finished").to_numpy()
    columns = [read_column(runs, name).numbers for name in spec.outcomes]
    outcomes = np.array(columns).reshape(len(columns), len(runs)).T
    known = ~np.isnan(outcomes) & finished[:, None]
    copies: dict[Hashable, list[int]] = defaultdict(list)
    repeats = []
    for row in np.lexsort((-known.sum(axis=1), ~finished)).tolist():  # the fullest copy first
        own = outcomes[row, known[row]]
        if any(
            sweeps[kept] != sweeps[row] and np.allclose(own, outcomes[kept, known[row]], 1e-9, 0)
            for kept in copies[identities[row]]
        ):
            repeats.append(row)
        elif identities[row]:
            copies[identities[row]].append(row)
    return repeats


def _common_headers(tables: list[pd.DataFrame]) -> list[dict[int, str]]:
    """For each table, the header that the column at each place has among all of them."""
    is_staged = any(stage_column(table) is not None for table in tables)
    columns = [_roles_and_names(table, is_staged) for table in tables]
    roles: dict[str, set[Role | None]] = defaultdict(set)
    for role, name in (column for each in columns for column in each.values()):
        roles[fold(name)] |= {role} - {None}
    spellings: dict[tuple[Role | None, str], str] = {}
    renamed = []
    for table, each in zip(tables, columns, strict=True):
        is_run_table = dialect_of(table.columns) is SWEEPLAB
        uses = Counter(fold(name) for _, name in each.values())
        headers = {}
        for place, (role, name) in each.items():
            known, is_alone = roles[fold(name)], uses[fold(name)] == 1
            # Without a prefix, it is the column that has one elsewhere.
            is_own = (is_run_table and name in ("draw", "seed")) or (is_staged and name == STAGE)
            if not role and is_alone and not is_own:
                role = next(iter(known)) if len(known) == 1 else None
            first = spellings.setdefault((role, fold(name)), name)
            headers[place] = (f"{role}." if role else "") + (first if is_alone else name)
        renamed.append(headers)
    return renamed


def _roles_and_names(table: pd.DataFrame, is_staged: bool) -> dict[int, tuple[Role | None, str]]:
    """Each column's role and name, but for the key and the status, which `pool` writes anew."""
    dialect, key = dialect_of(table.columns), find_column(table, "trial")
    stage = stage_column(table)
    columns: dict[int, tuple[Role | None, str]] = {}
    for place, header in enumerate(map(str, table.columns)):
        if place == key or (dialect.tool and fold(header) in dialect.status):
            continue
        column = ("tags", header) if fold(header) in _OWN else dialect.split(header)
        if is_staged and (place == stage or fold(header) == STAGE):
            column = (None, STAGE) if place == stage else ("params", header)
        columns[place] = (None, header) if column in columns.values() else column
    return columns


def pooled_design(
    pool: Pool, designs: Sequence[Design], fixed: Sequence[str], spec: Spec
) -> Design:
    """`designs` are the parts'. `fixed` names what any of them held fixed, which may now vary."""
    runs, parameters, seconds, sizes = pool.runs, [], [], []
    added = 0
    for (table, origin), design in zip(pool.parts.values(), designs, strict=True):
        # A guess would pass for knowledge here. Without any, the pooled table is guessed at anew.
        marked = [] if origin.guess else origin.parameters
        parameters += design.parameters or [short_name(table, name) for name in marked]
        added += len(table) - (design.extended_from or len(table))
        if mean := design.seconds_per_run or origin.seconds_per_run:
            seconds.append(mean)
            sizes.append(len(table))
    grid = _headers(runs, [name for design in designs for name in design.grid])
    arm = _arm_of_each_sweep(runs, spec)
    tuned_for = _headers(runs, [name for design in designs for name in design.tuned_for])
    if arm and stage_column(runs) is not None:
        tuned_for.append(arm)
    if arm and _share_draws(runs, arm):
        grid.append(arm)
    return Design(
        parameters=_headers(runs, [*parameters, *fixed]),
        fixed=_headers(runs, [name for design in designs for name in design.fixed]),
        grid=list(dict.fromkeys(grid)),
        # Where the spaces differ, the values that were tried stand in for them.
        space=designs[0].space if all(d.space == designs[0].space for d in designs) else [],
        tuned_for=list(dict.fromkeys(tuned_for)),
        sobol=any(design.sobol for design in designs),
        adaptive=any(design.adaptive for design in designs) or None,
        tune=_headers(runs, [name for design in designs for name in design.tune]),
        average_over=_headers(runs, [name for design in designs for name in design.average_over]),
        extend_on=next((design.extend_on for design in designs if design.extend_on), None),
        pruning=any(design.pruning for design in designs),
        objective=next((design.objective for design in designs if design.objective), None),
        versions=[name for name in VERSIONS if name in runs],
        seconds_per_run=statistics.fmean(seconds, sizes) if any(sizes) else None,
        extended_from=len(runs) - added if 0 < added < len(runs) else None,
    )


def _arm_of_each_sweep(runs: pd.DataFrame, spec: Spec) -> str | None:
    """The compared factor's header, if no sweep has more than one arm."""
    if (place := find_column(runs, spec.compare) if spec.compare else None) is None:
        return None
    arms = runs.iloc[:, place].map(label).groupby(runs["sweep"]).nunique()
    return str(runs.columns[place]) if (arms == 1).all() else None


def _share_draws(runs: pd.DataFrame, arm: str) -> bool:
    """Sweeps with one seed do, so a sweep for each arm is a grid of the arms."""
    if not {"draw", "seed"} <= set(runs.columns):
        return False
    return bool((runs[arm].map(label).groupby([runs["draw"], runs["seed"]]).nunique() > 1).any())


def _headers(runs: pd.DataFrame, parameters: Sequence[str]) -> list[str]:
    prefixed = (name if name.startswith("params.") else f"params.{name}" for name in parameters)
    places = [place for name in prefixed if (place := find_column(runs, name)) is not None]
    return [str(runs.columns[place]) for place in dict.fromkeys(places)]
