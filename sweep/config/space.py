"""Which combinations of values a sweep file allows, and its cells and draws among them."""

import graphlib
import itertools
from collections.abc import Iterable

from analysis.validation import Complaint, KeyPath, unknown
from sweep.config.blocks import Condition, Interval, OneOf, Params, holds
from sweep.config.distributions import Range, listed
from sweep.config.draws import Draws
from sweep.config.schema import SweepFile
from sweep.values import as_text, digest

_MAX_REDRAWS = 2000


class Space:
    def __init__(self, file: SweepFile) -> None:
        self.file = file
        self.draws = Draws(file)
        _check_conditions(file)
        self.order = _in_order(file)
        """Every parameter, after those that decide whether it applies."""
        self._basis: dict[str, set[str]] = {}
        for name in self.order:
            self._basis[name] = {name} | self.basis(file.when.get(name, ()))

    def basis(self, names: Iterable[str]) -> set[str]:
        """These parameters, and all that decide whether they apply."""
        return {other for name in names for other in self._basis[name]}

    def params(self, cell: Params, values: Params) -> Params:
        """A trial's parameters: those that apply, out of its cell, its draw and `fixed`."""
        params = cell | values | self.file.fixed
        for name in self.order if self.file.when else ():
            if name in self.file.when and not holds(self.file.when[name], params):
                params.pop(name, None)
        return params

    def allows(self, params: Params) -> bool:
        return not any(holds(rule, params) for rule in self.file.exclude)

    def cells(self) -> list[Params]:
        """The grid's combinations, less those that are ruled out or alike whatever is drawn."""
        grid, cells = self.file.grid, {}
        undecided = {name for name in grid if self.basis([name]) & self.file.random.keys()}
        for combination in itertools.product(*grid.values()):
            cell = dict(zip(grid, combination, strict=True))
            if self.allows(params := self.params(cell, {})):
                cell = {name: v for name, v in cell.items() if name in params or name in undecided}
                cells[digest(cell)] = cell
        return list(cells.values())

    def draw(self, number: int, cell: Params | None = None) -> Params:
        """A value for each random parameter, redrawn until `exclude` allows them.

        Without `cell`, only the rules that are the same in every cell count.
        """
        grid, random = self.file.grid.keys(), self.file.random.keys()
        rules = [r for r in self.file.exclude if cell is not None or not self.basis(r) & grid]
        at_stake = self.basis(name for rule in rules for name in rule) & random
        values = {name: self.draws.value(name, number) for name in random}
        for attempt in range(1, _MAX_REDRAWS):
            params = self.params(cell or {}, values)
            if not any(holds(rule, params) for rule in rules):
                return values
            values |= {name: self.draws.value(name, number, attempt) for name in at_stake}
        raise Complaint(
            ("exclude",),
            "this rules out all or nearly all that `random` can give. "
            "Remove a rule, or narrow the values under `random` instead.",
        )


def _in_order(file: SweepFile) -> list[str]:
    names = sorted([*file.fixed, *file.grid, *file.random])
    needs = {name: sorted(file.when.get(name, ())) for name in names}
    try:
        return list(graphlib.TopologicalSorter(needs).static_order())
    except graphlib.CycleError as error:
        cycle = error.args[1][::-1]
        chain = ", which depends on ".join(f"`{name}`" for name in cycle[1:])
        problem = f"the conditions form a cycle: `{cycle[0]}` depends on {chain}. Remove one."
        raise Complaint(("when", cycle[0]), problem) from None


def _check_conditions(file: SweepFile) -> None:
    known = [*file.grid, *file.random, *file.fixed]
    conditions: dict[KeyPath, Condition] = {("when", name): c for name, c in file.when.items()}
    conditions |= {("exclude", number): rule for number, rule in enumerate(file.exclude)}
    for name in file.when:
        if name not in known:
            raise Complaint(("when", name), unknown("parameter", name, known))
    for path, condition in conditions.items():
        for name, test in condition.items():
            if name not in known:
                raise Complaint((*path, name), unknown("parameter", name, known))
            if problem := _never_passed(file, name, test):
                raise Complaint((*path, name), problem)


def _never_passed(file: SweepFile, name: str, test: Interval | OneOf) -> str | None:
    """A misspelt value would silently change the design. One pinned value is no sign of that."""
    form = file.grid.get(name) or file.random.get(name) or []
    if isinstance(form, Range):
        if isinstance(test, Interval):
            overlaps = test.low <= form.high and test.high >= form.low
            return None if overlaps else f"`{name}` is never in this range. Correct its ends."
        for value in test.values:
            if not (form.spacing and form.holds(value)):
                return (
                    f"`{name}` is never drawn as exactly {as_text(value)}. "
                    "Give one of its values, or a range, as in {low: 0.5}."
                )
    elif len(choices := form if isinstance(form, list) else listed(form)) > 1:
        if isinstance(test, Interval):
            is_met = any(map(test.admits, choices))
            return None if is_met else f"no value of `{name}` is in this range. Correct its ends."
        for value in test.values:
            if not OneOf(choices).admits(value):
                return unknown(f"{name} value", as_text(value), [as_text(c) for c in choices])
    return None
