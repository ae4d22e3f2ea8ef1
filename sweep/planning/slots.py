"""The trials of an adaptive sweep, whose searched values are not known in advance."""

import itertools
import math
from collections.abc import Iterator
from dataclasses import replace

from sweep.planning.blocks import Params
from sweep.planning.distributions import Range, listed
from sweep.planning.space import Space
from sweep.store.plan import PlannedTrial

_MAX_COMBINATIONS = 2000


def with_cells(space: Space, trials: list[PlannedTrial]) -> Iterator[tuple[PlannedTrial, Params]]:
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
