"""The trials of a sweep file: every draw in every cell of the grid, and their keys."""

import itertools
import math
from collections.abc import Callable, Iterable, Iterator
from dataclasses import replace
from typing import Any

from pydantic import BaseModel

from analysis.validation import Complaint
from sweep.config.blocks import Params
from sweep.config.distributions import Form, Per, listed_values, quantile
from sweep.config.draws import Undecided, trial_seed
from sweep.config.schema import SweepFile
from sweep.config.space import Space
from sweep.store.plan import CELL, PlannedTrial
from sweep.values import as_text, brief, digest, plain

MAX_TRIALS = 100_000


def expand(file: SweepFile, resolve: Callable[[Params], Params] = dict) -> list[PlannedTrial]:
    """Trials in the order of their draws, so that a sweep cut short has whole pairs.

    An adaptive sweep has a trial for every draw and cell. Its random values only stand in for
    those that the search will suggest.
    """
    _check_size(file)
    space = Space(file)
    telling = file.columns_for(filter(None, [file.compared, *file.varied_axes]))
    stage = "search" if file.confirm else None
    trials: dict[str, PlannedTrial] = {}
    for draw, given, search in _slots(space) if file.is_adaptive else _combinations(space):
        params, seed = resolve(given), trial_seed(file.seed, draw)
        if (key := trial_key(file, params, seed, *search)) in trials:
            raise Complaint(
                ("grid",), "two cells are the same once the study resolves them. Remove one."
            )
        cell = space.name_of(given)
        name = label(telling, params if cell is None else params | {CELL: cell}, draw)
        trials[key] = PlannedTrial(key, draw, seed, params, name, stage, cell=cell)
    if not trials:
        raise Complaint(("exclude",), "this rules out every trial. Remove a rule.")
    return list(trials.values())


def trial_key(file: SweepFile, params: Params, seed: int, *search: str) -> str:
    return digest([file.target, params, seed, file.version, *search, *filter(None, [file.config])])[
        :16
    ]


def key_with(file: SweepFile, params: Params, seed: int) -> str:
    """That of a trial with these parameters, which in an adaptive sweep are `expand`'s."""
    cell = {name: value for name, value in params.items() if name not in file.random}
    return trial_key(
        file, params, seed, *([_search_identity(file, cell)] if file.is_adaptive else [])
    )


def label(names: Iterable[str], params: Params, draw: int, *stage: str) -> str:
    words = [f"{name}={brief(params[name])}" for name in names if name in params]
    return " ".join([*words, *stage, f"#{draw}"])


def _combinations(space: Space) -> Iterator[tuple[int, Params, list[str]]]:
    cells = space.cells()
    for draw in range(space.file.samples if cells else 0):
        values = space.draw(draw)
        is_given = draw < len(space.file.start)
        combinations = [space.params(c, space.draw(draw, c) if is_given else values) for c in cells]
        if space.file.when:  # cells are one where what tells them apart does not apply
            combinations = list({digest(params): params for params in combinations}.values())
        yield from ((draw, params, []) for params in combinations if space.allows(params))


def _slots(space: Space) -> Iterator[tuple[int, Params, list[str]]]:
    file, cells = space.file, space.cells()
    for name in file.axes:
        if searched := sorted(space.basis([name]) & file.random.keys()):
            raise Complaint(
                ("when", name),
                f"each grid cell has its own search, so `{name}` cannot depend on the searched "
                f"`{searched[0]}`. Move `{name}` to `random`, or `{searched[0]}` to `grid`.",
            )
    searches = [(cell, _search_identity(file, cell | file.fixed)) for cell in cells]
    for draw, (cell, search) in itertools.product(range(file.samples), searches):
        yield draw, space.params(cell, space.draw(draw, cell)), [search]


def _search_identity(file: SweepFile, cell: Params) -> str:
    """Trials that were suggested for another space or objective are not this search's.

    Another cell's case is no part of the space, so widening one arm's range keeps the others.
    """
    random = {
        name: form.cases.get(form.case(cell) or "")
        if isinstance(form, Per) and form.per in cell
        else form
        for name, form in file.random.items()
    }
    rules = sorted(digest(_as_written(rule)) for rule in file.exclude)
    return digest([file.search, *map(_as_written, (random, file.when, file.objective)), rules])


def _as_written(value: Any) -> Any:
    """Without defaults, so that the schema can gain a key and move no trial's."""
    if isinstance(value, Per):
        return [value.per, _as_written(value.cases)]
    if isinstance(value, BaseModel):
        return value.model_dump(exclude_defaults=True)
    if isinstance(value, dict):
        return {name: _as_written(item) for name, item in value.items()}
    return plain(value)


def _check_size(file: SweepFile) -> None:
    count = file.samples * math.prod(map(len, [*file.grid.values(), file.cells or [{}]]))
    if file.confirm:
        arms = [file.values_of(name) or [None] for name in (*file.group_names, *file.roles.folds)]
        count += file.confirm.samples * min(math.prod(map(len, arms)), count)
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
    known = {n for n in (*file.axes, *file.fixed) if not space.basis([n]) & file.random.keys()}
    return [replace(t, params={n: v for n, v in t.params.items() if n in known}) for t in trials]


def possibilities(space: Space) -> list[Params]:
    """Parameters that cover what may be suggested, for the study to check and to prepare for.

    They hold every combination of listed values in every cell, or where those are too many, every
    listed value. A range has some drawn value.
    """
    cells = space.cells()
    lists = {name: each for name, form in space.file.random.items() if (each := _choices(form))}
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


def _choices(form: Form | Per) -> list[Any]:
    if not isinstance(form, Per):
        return listed_values(form)
    lists = {case: listed_values(own) or [quantile(own, 0)] for case, own in form.cases.items()}
    places = range(max(map(len, lists.values()), default=0))
    return [Undecided({case: own[at % len(own)] for case, own in lists.items()}) for at in places]


def group_of(file: SweepFile, params: Params) -> str:
    """A name such as `arch=OC` for the trials that compete, which is empty if all do."""
    return " ".join(f"{n}={as_text(params[n])}" for n in file.group_names if n in params)


def values_in(params: Params, names: Iterable[str]) -> str:
    """Equal for parameters that agree in `names`."""
    return digest(found) if (found := {n: params[n] for n in names if n in params}) else ""
