"""The trials of a sweep file: every draw in every cell of the grid, and their keys."""

import itertools
import math
from collections.abc import Callable, Iterable, Iterator
from dataclasses import replace
from typing import Any

from pydantic import BaseModel

from analysis.validation import Complaint
from sweep.config.blocks import Params
from sweep.config.distributions import Range, listed
from sweep.config.draws import trial_seed
from sweep.config.schema import SweepFile
from sweep.config.space import Space
from sweep.store.plan import PlannedTrial
from sweep.values import as_text, brief, digest, plain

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


_MAX_COMBINATIONS = 2000


def with_cells(
    space: Space, trials: Iterable[PlannedTrial]
) -> Iterator[tuple[PlannedTrial, Params]]:
    return zip(trials, itertools.cycle(space.cells()))


def emptied(space: Space, trials: list[PlannedTrial]) -> list[PlannedTrial]:
    """Each trial with only the parameters that no suggestion decides."""
    file = space.file
    known = {n for n in (*file.grid, *file.fixed) if not space.basis([n]) & file.random.keys()}
    return [replace(t, params={n: v for n, v in t.params.items() if n in known}) for t in trials]


def possibilities(space: Space) -> list[Params]:
    """Parameters that cover what may be suggested, for the study to check and to prepare for.

    They hold every combination of listed values in every cell, or where those are too many, every
    listed value. A range has some drawn value.
    """
    cells = space.cells()
    lists = {
        n: listed(form) for n, form in space.file.random.items() if not isinstance(form, Range)
    }
    if len(cells) * math.prod(map(len, lists.values())) <= _MAX_COMBINATIONS:
        choices = [dict(zip(lists, c, strict=True)) for c in itertools.product(*lists.values())]
    else:
        choices = [{name: value} for name, values in lists.items() for value in values]
    found: list[Params] = []
    for cell, (number, chosen) in itertools.product(cells, enumerate(choices)):
        # A rule may forbid these choices only with some values of a range.
        draws = (space.draw(number + attempt, cell) | chosen for attempt in range(20))
        allowed = filter(space.allows, (space.params(cell, values) for values in draws))
        found += itertools.islice(allowed, 1)
    return found


def group_of(file: SweepFile, params: Params) -> str:
    """A name such as `arch=OC`, which is empty if all trials compete.

    Arms never compete. Nor do grid cells, unless the grid is all that is searched.
    """
    axes = [name for name, axis in file.grid.items() if len(axis) > 1] if file.random else []
    names = dict.fromkeys([*([file.compared] if file.compared else []), *axes])
    return " ".join(f"{name}={as_text(params[name])}" for name in names if name in params)
