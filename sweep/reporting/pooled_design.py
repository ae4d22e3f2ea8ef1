"""How the runs of several subjects were made, taken together."""

import statistics
from collections.abc import Sequence

import pandas as pd

from analysis import Design, Spec
from analysis.runs.names import find_column, short_name
from analysis.runs.origin import read_origin
from analysis.runs.tidying import tidy
from analysis.runs.values import label
from sweep.provenance import CODE, DATA
from sweep.reporting.subject import Subject

VERSIONS = {"run.code": CODE, "run.data": DATA}


def pooled_design(subjects: Sequence[Subject], runs: pd.DataFrame, spec: Spec) -> Design:
    designs = [subject.design for subject in subjects]
    parameters, seconds, sizes = [], [], []
    for subject, design in zip(subjects, designs, strict=True):
        table = tidy(subject.runs)
        origin = read_origin(table, list(spec.outcomes))
        parameters += design.parameters or [short_name(table, name) for name in origin.parameters]
        if mean := design.seconds_per_run or origin.seconds_per_run:
            seconds.append(mean)
            sizes.append(len(table))
    # What each sweep held fixed varies among them all.
    parameters += [name for subject in subjects for name in subject.source.data.get("fixed") or {}]
    before = sum(subject.design.extended_from or len(subject.runs) for subject in subjects)
    before -= sum(len(subject.runs) for subject in subjects) - len(runs)
    grid = _headers(runs, [name for design in designs for name in design.grid])
    return Design(
        parameters=_headers(runs, parameters),
        grid=list(dict.fromkeys([*grid, *_crossed_by_pooling(runs, spec)])),
        adaptive=any(design.adaptive for design in designs),
        pruning=any(design.pruning for design in designs),
        objective=next((design.objective for design in designs if design.objective), None),
        versions=[name for name in VERSIONS if name in runs],
        seconds_per_run=statistics.fmean(seconds, sizes) if seconds else None,
        extended_from=before if 0 < before < len(runs) else None,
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
