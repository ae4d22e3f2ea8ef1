"""The trials of a sweep file: every draw in every cell of the grid."""

import math
from collections.abc import Callable, Iterator
from typing import Any

from pydantic import BaseModel

from sweep.complaints import Complaint
from sweep.planning.blocks import Params
from sweep.planning.draws import trial_seed
from sweep.planning.schema import SweepFile
from sweep.planning.space import Space
from sweep.store.plan import PlannedTrial
from sweep.values import brief, digest, plain

MAX_TRIALS = 100_000


def expand(file: SweepFile, resolve: Callable[[Params], Params] = dict) -> list[PlannedTrial]:
    """Trials in the order of their draws, so that a sweep cut short has whole pairs.

    An adaptive sweep has a trial for every draw and cell. Its random values only stand in for
    those that the search will suggest.
    """
    _check_size(file)
    space = Space(file)
    compared = [file.compared] if file.compared else []
    axes = [name for name, axis in file.grid.items() if len(axis) > 1]
    telling = list(dict.fromkeys([*compared, *axes]))
    search = [_search_identity(file)] if file.is_adaptive else []
    trials: dict[str, PlannedTrial] = {}
    for draw, given in _slots(space) if file.is_adaptive else _combinations(space):
        params, seed = resolve(given), trial_seed(file.seed, draw)
        key = digest([file.target, params, seed, file.version, *search])[:16]
        if key in trials:
            raise Complaint(
                ("grid",), "two cells are the same once the study resolves them. Remove one."
            )
        words = [f"{name}={brief(params[name])}" for name in telling if name in params]
        trials[key] = PlannedTrial(key, draw, seed, params, " ".join([*words, f"#{draw}"]))
    if not trials:
        raise Complaint(("exclude",), "this rules out every trial. Remove a rule.")
    return list(trials.values())


def _combinations(space: Space) -> Iterator[tuple[int, Params]]:
    cells = space.cells()
    for draw in range(space.file.samples if cells else 0):
        values = space.draw(draw)
        combinations = [space.params(cell, values) for cell in cells]
        if space.file.when:  # cells are one where what tells them apart does not apply
            combinations = list({digest(params): params for params in combinations}.values())
        yield from ((draw, params) for params in combinations if space.allows(params))


def _slots(space: Space) -> Iterator[tuple[int, Params]]:
    file, cells = space.file, space.cells()
    for name in file.grid:
        if searched := sorted(space.basis([name]) & file.random.keys()):
            raise Complaint(
                ("when", name),
                f"each grid cell has its own search, so `{name}` cannot depend on the searched "
                f"`{searched[0]}`. Move `{name}` to `random`, or `{searched[0]}` to `grid`.",
            )
    for draw in range(file.samples):
        yield from ((draw, space.params(cell, space.draw(draw, cell))) for cell in cells)


def _search_identity(file: SweepFile) -> str:
    """Trials that were suggested for another space or objective are not this search's."""
    rules = sorted(digest(_as_written(rule)) for rule in file.exclude)
    return digest([file.search, *map(_as_written, (file.random, file.when, file.objective)), rules])


def _as_written(value: Any) -> Any:
    """Without defaults, so that the schema can gain a key and move no trial's."""
    if isinstance(value, BaseModel):
        return value.model_dump(exclude_defaults=True)
    if isinstance(value, dict):
        return {name: _as_written(item) for name, item in value.items()}
    return plain(value)


def _check_size(file: SweepFile) -> None:
    count = file.samples * math.prod(len(axis) for axis in file.grid.values())
    if count > MAX_TRIALS:
        raise Complaint(
            (),
            f"this plans {count:,} trials, and the limit is {MAX_TRIALS:,}. "
            "Lower `samples`, or move parameters from `grid` to `random`.",
        )
