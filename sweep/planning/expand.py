"""The trials of a sweep file: every draw in every cell of the grid."""

import itertools
import math
from collections.abc import Callable
from typing import Any

from sweep.complaints import Complaint
from sweep.planning.draws import drawn, trial_seed
from sweep.planning.schema import SweepFile
from sweep.store.plan import PlannedTrial
from sweep.values import brief, digest

MAX_TRIALS = 100_000

Params = dict[str, Any]


def expand(file: SweepFile, resolve: Callable[[Params], Params] = dict) -> list[PlannedTrial]:
    """Trials in the order of their draws, so that a sweep cut short has whole pairs."""
    _check_shape(file)
    compared = [file.analysis.compare] if file.analysis and file.analysis.compare else []
    telling = list(dict.fromkeys([*compared, *file.grid]))
    trials: dict[str, PlannedTrial] = {}
    for draw in range(file.samples):
        seed = trial_seed(file.seed, draw)
        values = {name: drawn(form, file.seed, draw, name) for name, form in file.random.items()}
        for cell in itertools.product(*file.grid.values()):
            params = resolve(dict(zip(file.grid, cell, strict=True)) | values | file.fixed)
            key = digest([file.target, params, seed, file.version])[:16]
            if key in trials:
                raise Complaint(
                    ("grid",), "two cells are the same once the study resolves them. Remove one."
                )
            words = [f"{name}={brief(params[name])}" for name in telling if name in params]
            trials[key] = PlannedTrial(key, draw, seed, params, " ".join([*words, f"#{draw}"]))
    return list(trials.values())


def _check_shape(file: SweepFile) -> None:
    for name in (*file.grid, *file.random):
        first, *others = file.sections_of(name)
        if others:
            raise Complaint(
                (others[0], name),
                f"`{name}` is given twice, under `{first}` and `{others[0]}`. Keep one.",
            )
    count = file.samples * math.prod(len(axis) for axis in file.grid.values())
    if count > MAX_TRIALS:
        raise Complaint(
            (),
            f"this plans {count:,} trials, and the limit is {MAX_TRIALS:,}. "
            "Lower `samples`, or move parameters from `grid` to `random`.",
        )
