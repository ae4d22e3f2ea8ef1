"""Which combinations of values a sweep file allows, and its cells and draws among them."""

import graphlib
import itertools
from collections.abc import Iterable

from analysis.validation import Complaint, KeyPath, unknown
from sweep.config.blocks import Condition, Interval, OneOf, Params, holds
from sweep.config.distributions import Form, Per, Range, can_give, cases_of, listed_values
from sweep.config.draws import Draws, Undecided
from sweep.config.schema import SweepFile
from sweep.values import as_text, digest

_MAX_REDRAWS, _START_REDRAWS = 2000, 200


class Space:
    def __init__(self, file: SweepFile) -> None:
        self.file = file
        self.draws = Draws(file)
        self._per = {name: form for name, form in file.random.items() if isinstance(form, Per)}
        _check_conditions(file)
        _check_start(file)
        for name, form in self._per.items():
            _check_cases(file, name, form)
        self.order = _in_order(file)
        """Every parameter, after those that decide whether it applies."""
        self._basis: dict[str, set[str]] = {}
        for name in self.order:
            self._basis[name] = {name} | self.basis(_deciders(file, name))
        for number in range(len(file.start)):
            if not any(self._started(number, cell) for cell in self.cells()):
                problem = (
                    "no trial can have these values together. See `per`, `when` and `exclude`."
                )
                raise Complaint(("start", number), problem)

    def basis(self, names: Iterable[str]) -> set[str]:
        """These parameters, and all that decide whether they apply, or in which case."""
        return {other for name in names for other in self._basis[name]}

    def params(self, cell: Params, values: Params) -> Params:
        """A trial's parameters: those that apply, out of its cell, its draw and `fixed`."""
        params = cell | values | self.file.fixed
        for name in self.order if self.file.when or self._per else ():
            if not self.applies(name, params):
                params.pop(name, None)
            elif isinstance(params.get(name), Undecided):
                params[name] = params[name][self.case(name, params)]
        return params

    def applies(self, name: str, params: Params) -> bool:
        has_case = name not in self._per or self.case(name, params) is not None
        return has_case and holds(self.file.when.get(name, {}), params)

    def case(self, name: str, params: Params) -> str | None:
        """Which of its `cases_of` a random parameter is drawn from."""
        return self._per[name].case(params) if name in self._per else None

    def allows(self, params: Params) -> bool:
        return not any(holds(rule, params) for rule in self.file.exclude)

    def cells(self) -> list[Params]:
        """`grid` crossed with `cells`, less those ruled out or alike whatever is drawn."""
        file, cells = self.file, {}
        undecided = {name for name in file.axes if self.basis([name]) & file.random.keys()}
        for *combination, given in itertools.product(*file.grid.values(), file.cells or [{}]):
            cell = dict(zip(file.grid, combination, strict=True)) | given
            if self.allows(params := self.params(cell, {})):
                cell = {name: v for name, v in cell.items() if name in params or name in undecided}
                cells[digest(cell)] = cell
        return list(cells.values())

    def name_of(self, params: Params) -> str | None:
        """That of the entry of `cells` which gave them."""
        file = self.file
        rest = {name: value for name, value in params.items() if name not in file.set_by_cells}
        named = zip(file.cell_names, file.cells, strict=False)
        return next(
            (n for n, c in named if digest(self.params(rest | c, {})) == digest(params)), None
        )

    def draw(self, number: int, cell: Params | None = None) -> Params:
        """A value for each random parameter, redrawn until `exclude` allows them.

        Without `cell`, only the rules that are the same in every cell count.
        """
        if number < len(self.file.start) and (started := self._started(number, cell or {})):
            return started
        grid, random = self.file.axes.keys(), self.file.random.keys()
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

    def _started(self, number: int, cell: Params) -> Params | None:
        """A draw that holds this one of `start`, if that can run in this cell as it is written."""
        random, setting = self.file.random, self.file.start[number]
        given = {name: value for name, value in setting.items() if name in random}
        if any(digest(setting[name]) != digest(cell[name]) for name in setting.keys() & cell):
            return None
        for attempt in range(_START_REDRAWS):
            values = {name: self.draws.value(name, number, attempt) for name in random}
            for name, value in given.items():
                fits = [
                    case for case, own in cases_of(random[name]).items() if can_give(own, value)
                ]
                is_per = name in self._per
                values[name] = (
                    Undecided(values[name] | dict.fromkeys(fits, value)) if is_per else value
                )
            params = self.params(cell, values)
            if self.allows(params) and digest(params | setting) == digest(params):
                return values
        return None


def _deciders(file: SweepFile, name: str) -> list[str]:
    form = file.random.get(name)
    return sorted([*file.when.get(name, ()), *([form.per] if isinstance(form, Per) else [])])


def _in_order(file: SweepFile) -> list[str]:
    needs = {n: _deciders(file, n) for n in sorted([*file.fixed, *file.axes, *file.random])}
    try:
        return list(graphlib.TopologicalSorter(needs).static_order())
    except graphlib.CycleError as error:
        cycle = error.args[1][::-1]
        chain = ", which depends on ".join(f"`{name}`" for name in cycle[1:])
        problem = f"the conditions form a cycle: `{cycle[0]}` depends on {chain}. Remove one."
        block = "when" if cycle[0] in file.when else "random"
        raise Complaint((block, cycle[0]), problem) from None


def _check_cases(file: SweepFile, name: str, form: Per) -> None:
    """Spare cases are let be, since `--set` may have taken their values out."""
    if not file.sections_of(form.per):
        problem = unknown("parameter", form.per, [*file.axes, *file.random, *file.fixed])
        raise Complaint(("random", name, "per"), problem)
    if not (values := file.values_of(form.per)):
        problem = f"`{form.per}` is drawn from a range, which has no cases. List its values."
        raise Complaint(("random", name, "per"), problem)
    test = file.when.get(name, {}).get(form.per)
    for value in values:
        runs = not any(holds(rule, {form.per: value}) for rule in file.exclude)
        if runs and (not test or test.admits(value)) and as_text(value) not in form.cases:
            raise Complaint(
                ("random", name, "cases"),
                f"there is no case for the {form.per} `{as_text(value)}`. Add one, or leave "
                f"`{name}` out there with `when`.",
            )


def _check_conditions(file: SweepFile) -> None:
    known = [*file.axes, *file.random, *file.fixed]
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
    forms = cases_of(file.random.get(name) or file.axes.get(name, [])).values()
    choices = file.values_of(name)
    if len(choices) == 1:
        return None
    if isinstance(test, Interval):
        if any(_overlaps(form, test) for form in forms):
            return None
        if choices:
            return f"no value of `{name}` is in this range. Correct its ends."
        return f"`{name}` is never in this range. Correct its ends."
    for value in test.values:
        if any(can_give(form, value) for form in forms if not _is_real(form)):
            continue
        if choices:
            return unknown(f"{name} value", as_text(value), [as_text(c) for c in choices])
        return (
            f"`{name}` is never drawn as exactly {as_text(value)}. "
            "Give one of its values, or a range, as in {low: 0.5}."
        )
    return None


def _is_real(form: Form) -> bool:
    return isinstance(form, Range) and not form.spacing


def _overlaps(form: Form, test: Interval) -> bool:
    if isinstance(form, Range):
        return test.low <= form.high and test.high >= form.low
    return any(map(test.admits, listed_values(form)))


def _check_start(file: SweepFile) -> None:
    if file.start and not file.random:
        raise Complaint(("start",), "these are values for `random`, which is empty. Use `cells`.")
    if len(file.start) > file.samples:
        problem = f"its {len(file.start)} settings count towards `samples`. Raise that."
        raise Complaint(("start",), problem)
    for number, setting in enumerate(file.start):
        for name, value in setting.items():
            if not file.sections_of(name):
                problem = unknown("parameter", name, [*file.random, *file.axes, *file.fixed])
                raise Complaint(("start", number, name), problem)
            forms = cases_of(file.random.get(name) or file.values_of(name)).values()
            if not any(can_give(form, value) for form in forms):
                problem = f"{as_text(value)} is outside what `{file.sections_of(name)[0]}` gives"
                raise Complaint(("start", number, name), f"{problem} `{name}`. Change one of them.")
            if name in file.roles.repeats:
                problem = f"a setting runs with every `{name}`. Leave that out."
                raise Complaint(("start", number, name), problem)
