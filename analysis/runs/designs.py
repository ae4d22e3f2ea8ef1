"""How the runs of several tables were made, taken together."""

import statistics
from collections.abc import Sequence

import pandas as pd

from analysis.runs.dialects import VERSIONS
from analysis.runs.names import find_column, short_name
from analysis.runs.pooling import Pool
from analysis.runs.values import label
from analysis.spec import Design, Spec


def pooled_design(
    pool: Pool, designs: Sequence[Design], fixed: Sequence[str], spec: Spec
) -> Design:
    """`designs` are the parts'. `fixed` names what any of them held fixed, which may now vary."""
    runs, parameters, seconds, sizes = pool.runs, [], [], []
    added = 0
    for (table, origin), design in zip(pool.parts.values(), designs, strict=True):
        parameters += design.parameters or [short_name(table, name) for name in origin.parameters]
        added += len(table) - (design.extended_from or len(table))
        if mean := design.seconds_per_run or origin.seconds_per_run:
            seconds.append(mean)
            sizes.append(len(table))
    grid = _headers(runs, [name for design in designs for name in design.grid])
    return Design(
        parameters=_headers(runs, [*parameters, *fixed]),
        grid=list(dict.fromkeys([*grid, *_crossed_by_pooling(runs, spec)])),
        adaptive=any(design.adaptive for design in designs),
        pruning=any(design.pruning for design in designs),
        objective=next((design.objective for design in designs if design.objective), None),
        versions=[name for name in VERSIONS if name in runs],
        seconds_per_run=statistics.fmean(seconds, sizes) if any(sizes) else None,
        extended_from=len(runs) - added if 0 < added < len(runs) else None,
    )


def _crossed_by_pooling(runs: pd.DataFrame, spec: Spec) -> list[str]:
    """Sweeps with one seed share their draws, so a sweep for each arm is a grid of the arms."""
    place = find_column(runs, spec.compare) if spec.compare else None
    if place is None or not {"draw", "seed"} <= set(runs.columns):
        return []
    arms = runs.iloc[:, place].map(label)
    is_fixed = (arms.groupby(runs["sweep"]).nunique() == 1).all()
    is_shared = (arms.groupby([runs["draw"], runs["seed"]]).nunique() > 1).any()
    return [str(runs.columns[place])] if is_fixed and is_shared else []


def _headers(runs: pd.DataFrame, parameters: Sequence[str]) -> list[str]:
    prefixed = (name if name.startswith("params.") else f"params.{name}" for name in parameters)
    places = [place for name in prefixed if (place := find_column(runs, name)) is not None]
    return [str(runs.columns[place]) for place in dict.fromkeys(places)]
