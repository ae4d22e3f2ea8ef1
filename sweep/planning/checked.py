"""A sweep whose file, study and every trial's parameters have been checked against each other."""

from dataclasses import dataclass
from typing import Any

from sweep.complaints import Complaint, unknown
from sweep.loading.imports import forget_users_modules
from sweep.loading.params import ParamsType
from sweep.loading.study import Study, check_hooks, load_study
from sweep.planning.expand import expand
from sweep.planning.schema import SweepFile
from sweep.planning.source import Source
from sweep.store.plan import PlannedTrial
from sweep.study import InputError
from sweep.values import as_text


@dataclass(frozen=True)
class CheckedSweep:
    source: Source
    file: SweepFile
    study: Study
    trials: list[PlannedTrial]
    arguments: list[Any]
    """Each trial's parameters, of the type that the study asks for."""
    defaults: dict[str, Any]


def check(source: Source, stored: list[PlannedTrial] | None = None) -> CheckedSweep:
    """`stored` takes the place of planning anew, which `resolve` might now settle otherwise."""
    file = source.parse(SweepFile)
    forget_users_modules()
    try:
        study = load_study(file.target, source.folder)
        check_hooks(study)
    except InputError as error:
        raise source.refusal(Complaint(("study",), str(error))) from None
    try:
        with study.surroundings():
            trials = stored or expand(file, study.resolve)
            params_type = ParamsType(study.train)
            arguments = _arguments(file, params_type, trials)
        defaults = params_type.defaults(set.intersection(*(set(t.params) for t in trials)))
        _check_comparison(file, defaults | trials[0].params)
    except Complaint as complaint:
        raise source.refusal(complaint) from None
    return CheckedSweep(source, file, study, trials, arguments, defaults)


def _arguments(file: SweepFile, params_type: ParamsType, trials: list[PlannedTrial]) -> list[Any]:
    try:
        return [params_type.build(trial.params) for trial in trials]
    except Complaint as complaint:
        if not complaint.path:
            raise
        section = file.sections_of(str(complaint.path[0])) or ["fixed"]
        raise Complaint((section[0], *complaint.path), complaint.problem) from None


def _check_comparison(file: SweepFile, params: dict[str, Any]) -> None:
    """Catch now what would otherwise spoil the analysis after the last trial."""
    if file.analysis is None or file.analysis.compare is None:
        return
    factor, baseline = file.analysis.compare.removeprefix("params."), file.analysis.baseline
    if factor not in params:
        raise Complaint(("analysis", "compare"), unknown("parameter", factor, list(params)))
    levels = file.grid.get(factor) or file.random.get(factor)
    if baseline is not None and isinstance(levels, list) and len(levels) > 1:
        names = [as_text(level) for level in levels]
        if baseline not in levels and as_text(baseline) not in names:
            problem = unknown(f"{factor} value", as_text(baseline), names)
            raise Complaint(("analysis", "baseline"), problem)
