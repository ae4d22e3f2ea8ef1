"""Which runs belong together because they share a draw."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd

from analysis.arrays import Clusters, Labels, Mask
from analysis.runs.columns import Column, find_column, read_column, short_name
from analysis.spec import Design, Spec


@dataclass(frozen=True, eq=False)
class Pairing:
    columns: list[str]  # whose values the runs of a group share
    groups: Clusters
    is_paired: bool
    """Whether groups hold several arms. If not, each is one arm's draw, run across a grid."""


def find_pairing(
    runs: pd.DataFrame, spec: Spec, design: Design, factor: Column, planned: Mask
) -> Pairing | None:
    """None if the runs are independent."""
    names = spec.pair_by if spec.pair_by is not None else _by_design(runs, spec, design)
    if not names:
        return None
    columns = [read_column(runs, name) for name in names]
    groups = _group_numbers([column.labels for column in columns])
    # A run that does not say which pair it is in stands alone. An empty parameter is a setting.
    keys = columns if spec.pair_by is not None else columns[:1]
    is_lone = np.any([(column.labels == "") & ~column.nulls for column in keys], axis=0)
    groups = np.where(is_lone, len(groups) + np.arange(len(groups)), groups)
    count = len(np.unique(groups[planned]))
    if count == planned.sum():
        return None
    cells = _group_numbers([groups.astype(object), factor.labels])
    return Pairing(names, groups, is_paired=len(np.unique(cells[planned])) > count)


def _group_numbers(columns: Sequence[Labels]) -> Clusters:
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
    return _group_numbers([read_column(runs, name).labels for name in names]) if names else None


def grid_of(runs: pd.DataFrame) -> list[str]:
    """The grid of a sweep's own table: the first columns that tell a draw's runs apart."""
    keys = [read_column(runs, name).labels for name in _draw_columns(runs)]
    grid: list[str] = []
    cells = len(np.unique(_group_numbers(keys)))
    others = [str(name) for name in runs.columns if name not in ("trial", "seed", "status")]
    columns = {name: read_column(runs, name).labels for name in others if cells < len(runs)}
    # A result tells any runs apart, so it comes last even where someone has moved it to the front.
    for name in sorted(columns, key=lambda name: len(set(columns[name])) > len(runs) / 2):
        if cells == len(runs):
            break
        if (finer := len(np.unique(_group_numbers([*keys, columns[name]])))) > cells:
            keys, grid, cells = [*keys, columns[name]], [*grid, name], finer
    return grid


def _by_design(runs: pd.DataFrame, spec: Spec, design: Design) -> list[str]:
    # An adaptive search gives each cell its own parameters, so a draw's number means nothing.
    if spec.compare is None or design.adaptive or not design.grid or not _draw_columns(runs):
        return []
    compared = find_column(runs, spec.compare)
    others = [name for name in design.grid if find_column(runs, name) != compared]
    if len(others) < len(design.grid):
        return [*_draw_columns(runs), *(short_name(runs, name) for name in others)]
    # The runs of a draw share its arm. A plain grid is one draw, and leaves nothing to cluster by.
    return _draw_columns(runs) if runs["draw"].nunique() > 1 else []
