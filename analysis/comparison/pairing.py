"""Which runs belong together because they share a draw."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd

from analysis.arrays import Clusters, Labels, Mask
from analysis.ranking import folds_among, is_seed
from analysis.runs.columns import Column, find_column, find_columns, read_column, short_name
from analysis.spec import Design, Spec


@dataclass(frozen=True, eq=False)
class Pairing:
    columns: list[str]  # whose values the runs of a group share
    groups: Clusters
    is_paired: bool
    """Whether groups hold several arms. If not, each is one arm's draw, run across a grid."""
    inflation: float = 1.0
    """Nadeau and Bengio's factor on the variance, if the groups are folds of the same data."""


def find_pairing(
    runs: pd.DataFrame, spec: Spec, design: Design, factor: Column, planned: Mask
) -> Pairing | None:
    """None if the runs are independent."""
    names = spec.pair_by
    if names is None:
        names = _by_design(runs, spec, design, factor, planned)
    if not names:
        return None
    columns = [read_column(runs, name) for name in names]
    groups = group_numbers([column.labels for column in columns])
    # A run that does not say which pair it is in stands alone. An empty parameter is a setting.
    keys = columns if spec.pair_by is not None else columns[:1]
    is_lone = np.any([(column.labels == "") & ~column.nulls for column in keys], axis=0)
    groups = np.where(is_lone, len(groups) + np.arange(len(groups)), groups)
    count = len(np.unique(groups[planned]))
    if count == planned.sum():
        return None
    cells = group_numbers([groups.astype(object), factor.labels])
    is_paired = len(np.unique(cells[planned])) > count
    return Pairing(names, groups, is_paired, _inflation(runs, spec, design, names, planned))


def _inflation(
    runs: pd.DataFrame, spec: Spec, design: Design, names: list[str], planned: Mask
) -> float:
    folds, tasks = (find_columns(runs, n) for n in (folds_among(design.average_over), spec.by))
    k = _combinations(runs, [name for name in names if find_column(runs, name) in folds], planned)
    n = _combinations(
        runs, [name for name in names if find_column(runs, name) not in tasks], planned
    )
    return 1 + n / (k - 1) if k > 1 else 1


def _combinations(runs: pd.DataFrame, names: Sequence[str], among: Mask) -> int:
    return len(set(zip(*(read_column(runs, name).labels[among] for name in names), strict=True)))


def group_numbers(columns: Sequence[Labels]) -> Clusters:
    """Equal for rows that agree in every column, and counted from 0 in order of appearance."""
    numbers: dict[tuple[object, ...], int] = {}
    rows = zip(*columns, strict=True)
    return np.array([numbers.setdefault(row, len(numbers)) for row in rows], dtype=np.intp)


def _draw_columns(runs: pd.DataFrame) -> list[str]:
    """Those that tell draws apart. Pooled sweeps share a draw if its seed is the same."""
    if "draw" not in runs:
        return []
    return ["draw", "seed" if "seed" in runs else "sweep"] if "sweep" in runs else ["draw"]


def draw_numbers(runs: pd.DataFrame) -> Clusters | None:
    """Equal for the runs of one draw. None if the table has no draws."""
    names = _draw_columns(runs)
    return group_numbers([read_column(runs, name).labels for name in names]) if names else None


def telling_apart(
    runs: pd.DataFrame, names: Sequence[str], keys: Sequence[Labels], among: Mask
) -> list[str]:
    """Those of `names` that it takes, beside `keys`, to tell the runs `among` apart.

    They are tried in order. A result tells any runs apart, so one with many values comes last.
    """
    groups, needed = group_numbers([key[among] for key in keys]), set[str]()
    if len(set(groups)) == len(groups):
        return []
    columns = {name: read_column(runs, name).labels[among] for name in names}
    for name in sorted(columns, key=lambda name: len(set(columns[name])) > len(groups) / 2):
        if (finer := group_numbers([groups.astype(object), columns[name]])).max() > groups.max():
            groups, needed = finer, needed | {name}
    return [name for name in names if name in needed]


def grid_of(runs: pd.DataFrame, among: Mask) -> list[str]:
    """The grid of a sweep's own table: the columns that tell a draw's runs apart."""
    keys = [read_column(runs, name).labels for name in _draw_columns(runs)]
    return telling_apart(runs, _other_columns(runs), keys, among)


def _other_columns(runs: pd.DataFrame) -> list[str]:
    return [str(name) for name in runs.columns if name not in ("trial", "seed", "status")]


def tuned_for_of(runs: pd.DataFrame, spec: Spec, repeats: list[str], confirming: Mask) -> list[str]:
    """The cell columns of a table with no design. Each arm has the same values of one."""
    known = [*filter(None, [spec.compare]), *spec.by]
    if not _draw_columns(runs):
        return known
    arm = read_column(runs, spec.compare or "").labels[confirming]
    others = _other_columns(runs)

    def is_shared(name: str) -> bool:
        values = read_column(runs, name).labels[confirming]
        return len({frozenset(values[arm == each]) for each in set(arm)}) == 1

    for names in (list(filter(is_shared, others)), others):
        keys = [read_column(runs, name).labels for name in [*_draw_columns(runs), *repeats, *known]]
        known += telling_apart(runs, names, keys, confirming)
    return known


def _by_design(
    runs: pd.DataFrame, spec: Spec, design: Design, factor: Column, planned: Mask
) -> list[str]:
    # An adaptive search gives each cell its own parameters, so a draw's number means nothing.
    if spec.compare is None or design.adaptive:
        return []
    # Folds share their data. So a seed's folds count as one, and only failing that does each fold.
    draws, folds = _draw_columns(runs), folds_among(design.average_over)
    seeds = [*draws, *filter(is_seed, design.average_over)] if draws else []
    if _combinations(runs, folds, planned) > 1 >= _combinations(runs, seeds, planned):
        return [*spec.by, *folds]
    if not (draws and (design.grid or folds)):
        return []
    compared, by = find_column(runs, spec.compare), find_columns(runs, spec.by)
    taken = {compared, *find_columns(runs, folds)}
    others = [name for name in design.grid if find_column(runs, name) not in taken]
    if compared not in find_columns(runs, design.grid):
        # The runs of a draw share its arm. A plain grid is one draw, with nothing to cluster by.
        return draws if runs["draw"][planned].nunique() > 1 else []
    # A column that follows from the arm, as listed settings can, would leave no pairs.
    needed: list[str] = []
    fewest_first = sorted(others, key=lambda name: len(set(read_column(runs, name).labels)))
    for names in ([name for name in others if find_column(runs, name) in by], fewest_first):
        keys = [factor.labels, *(read_column(runs, name).labels for name in needed)]
        needed += telling_apart(runs, names, keys, planned)
    return [*draws, *(short_name(runs, name) for name in others if name in needed)]
