"""A sweep whose file, study and every trial's parameters fit, and how `sweep plan` lists it."""

import os
import shlex
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from analysis.errors import nearest_or_all
from analysis.validation import Complaint, unknown
from analysis.wording import listed
from sweep.code.project import repository
from sweep.config.answerable import check_answerable
from sweep.config.blocks import Params
from sweep.config.command import leaves, passes_all, placeholders
from sweep.config.config_file import ConfigFile
from sweep.config.schema import SweepFile
from sweep.config.secrets import refuse_literals, refuse_resolved
from sweep.config.source import Source
from sweep.config.space import Space
from sweep.config.trials import emptied, expand, possibilities, with_cells
from sweep.driver.executable import command_study
from sweep.imports import forget_users_modules
from sweep.masking import Mask
from sweep.screen import aligned, count
from sweep.store.plan import CELL, PlannedTrial
from sweep.study import InputError
from sweep.values import as_text, brief, strict_json
from sweep.worker.loading import Study, function_study, load_study, takes
from sweep.worker.params import ParamsType

_HOOKS = {
    "resolve": ("params",),
    "describe_data": ("params",),
    "prepare": ("all_params", "dir"),
    "measure": ("params", "trial"),
    "report": ("runs", "files"),
}


@dataclass(frozen=True)
class CheckedSweep:
    source: Source
    file: SweepFile
    study: Study
    trials: list[PlannedTrial]
    arguments: list[Any]
    """Each trial's parameters, of the type that the study asks for.

    In an adaptive sweep they are stand-ins, and more follow that cover what may be suggested.
    """
    defaults: dict[str, Any]
    params_type: ParamsType
    environment: dict[str, str]
    """From before the study was imported, since each trial imports it again."""
    class_files: set[Path]


def check_file(source: Source, is_stored: bool = False) -> SweepFile:
    """The file alone, without importing its study."""
    if {"method", "parameters"} <= source.data.keys():
        fix = f"Convert it first: sweep import {shlex.quote(source.label)} > NEW.yaml"
        raise source.refusal(Complaint((), f"this is a sweep file of W&B. {fix}"))
    source.with_nest_files("grid", "random")
    if not is_stored:
        refuse_literals(source)
    return source.parse(SweepFile)


def check(source: Source, stored: list[PlannedTrial] | None = None) -> CheckedSweep:
    """`stored` takes the place of planning anew, which `resolve` might now settle otherwise."""
    file, environment = check_file(source, stored is not None), dict(os.environ)
    forget_users_modules()
    try:
        with _scratch_mlflow(source.folder):
            if source.function:
                study = function_study(str(file.study), source.function, source.folder)
            else:
                study = (command_study if file.command else load_study)(file.target, source.folder)
        _check_hooks(study)
    except InputError as error:
        key = "command" if file.command else "study"
        raise source.refusal(Complaint((key,), str(error))) from None
    try:
        _check_placeholders(file)
        if stored is None:
            check_answerable(file)
        with study.surroundings():
            trials, all_params = _planned(file, study, stored)
            params_type = ParamsType(study.train)
            arguments = [_built(file, params_type, params) for params in all_params]
            classes = study.class_files(all_params)
        _check_config(file, source.folder, all_params)
        defaults = params_type.defaults(set.intersection(*map(set, all_params)))
        _check_comparison(file, [*defaults, *(name for params in all_params for name in params)])
        _check_length(file, [defaults | params for params in all_params])
    except Complaint as complaint:
        raise source.refusal(complaint) from None
    if stored is None and study.defines("resolve"):
        refuse_resolved(source, all_params)
    defaults = Mask(source.data)(defaults)
    return CheckedSweep(
        source, file, study, trials, arguments, defaults, params_type, environment, classes
    )


@contextmanager
def _scratch_mlflow(folder: Path) -> Iterator[None]:
    """A study that uses MLflow on import must neither make an mlflow.db nor move the sweep's."""
    before = {
        name: os.environ.get(name) for name in ("MLFLOW_TRACKING_URI", "MLFLOW_ALLOW_FILE_STORE")
    }
    with tempfile.TemporaryDirectory() as scratch:
        if not (before["MLFLOW_TRACKING_URI"] or (folder / "mlflow.db").exists()):
            os.environ.update(zip(before, (f"file://{scratch}/mlruns", "true"), strict=True))
        try:
            yield
        finally:
            for name in before:
                os.environ.pop(name, None)
            os.environ.update({name: value for name, value in before.items() if value is not None})


def _check_hooks(study: Study) -> None:
    """A helper that only shares a hook's name would otherwise fail after training."""
    for hook, arguments in _HOOKS.items():
        if study.defines(hook) and not takes(getattr(study.module, hook), arguments):
            raise InputError(
                f"a study's `{hook}` is called as {hook}({', '.join(arguments)}), and this one "
                "cannot be. Change its arguments, or give it another name."
            )
    share = getattr(study.module, "GPU_SHARE", 1)
    if type(share) not in (int, float) or share < 0 or (share > 1 and share % 1):
        raise InputError("GPU_SHARE must be a whole number of GPUs, or a fraction of one.")
    if type(memory := getattr(study.module, "GPU_MEMORY", 0)) not in (int, float) or memory < 0:
        raise InputError("GPU_MEMORY must be a number: the GB that a trial takes of a card.")


def _check_placeholders(file: SweepFile) -> None:
    """Otherwise one that `when` leaves out of some trials would be called unknown."""
    if conditional := sorted(placeholders(file.command or []) & file.when.keys()):
        raise Complaint(
            ("command",),
            f"`when` leaves `{conditional[0]}` out of some trials, so it cannot be a placeholder. "
            "Take it out of the command, and it is added as a flag where it applies.",
        )


def _check_config(file: SweepFile, folder: Path, all_params: list[Params]) -> None:
    if not (file.config and file.command):
        return
    path, named = folder / file.config, placeholders(file.command)
    if Path(file.config).is_absolute() or not path.parent.resolve().is_relative_to(
        repository(folder.resolve())
    ):
        raise Complaint(
            ("config",), "each trial needs its own copy, so give a path within the project."
        )
    try:
        config = ConfigFile(path, file.config)
        for params in (all_params[0], *(each for each in all_params if None in each.values()))[:20]:
            config.with_values(leaves(params))
    except InputError as error:
        raise Complaint(("config",), str(error)) from None
    for name in dict.fromkeys(name for params in all_params for name in leaves(params)):
        is_named = any(f"{name}.".startswith(f"{each}.") for each in named)
        if not (name in config.names or is_named or passes_all(file.command)):
            section = (file.sections_of(name) or ["fixed"])[0]
            fix = nearest_or_all(name, config.names)
            raise Complaint((section, name), f"{file.config} has no `{name}`.{fix}")


def _planned(
    file: SweepFile, study: Study, stored: list[PlannedTrial] | None
) -> tuple[list[PlannedTrial], list[Params]]:
    if not file.is_adaptive:
        trials = stored or expand(file, study.resolve)
        return trials, [trial.params for trial in trials]
    space = Space(file)
    trials = stored or emptied(space, expand(file, study.resolve))
    settled = {} if stored is None else _settled(file, stored)
    given = [space.params(c, space.draw(t.draw, c)) for t, c in with_cells(space, trials)]
    return trials, [study.resolve(p | settled) for p in given + possibilities(space)]


def _settled(file: SweepFile, trials: list[PlannedTrial]) -> Params:
    """The fixed parameters that `resolve` made the same for all of a stored plan."""
    first = trials[0].params
    names = [name for name in first if name in file.fixed and name not in file.when]
    return {n: first[n] for n in names if all(t.params.get(n) == first[n] for t in trials)}


def _built(file: SweepFile, params_type: ParamsType, params: Params) -> Any:
    try:
        return params_type.build(params)
    except Complaint as complaint:
        if not complaint.path or (file.command and complaint.path == ("command",)):
            raise
        name = str(complaint.path[0])
        if name in file.when and name not in params:
            problem = f"the study needs `{name}` in every trial. Give it a default there."
            raise Complaint(("when", name), problem) from None
        section = file.sections_of(name) or ["fixed"]
        if section == ["cells"]:
            fits = (at for at, cell in enumerate(file.cells) if cell.get(name) == params.get(name))
            raise Complaint(
                ("cells", file.cell_key(next(fits, 0)), *complaint.path), complaint.problem
            ) from None
        raise Complaint((section[0], *complaint.path), complaint.problem) from None


def _check_comparison(file: SweepFile, parameters: list[str]) -> None:
    """Catch now what would otherwise spoil the analysis after the last trial."""
    if file.cell_names and CELL in parameters:
        problem = f"their names are the column `{CELL}`, which is a parameter too."
        raise Complaint(("cells",), f"{problem} List the settings without names.")
    if file.analysis is None or (factor := file.compared) is None:
        return
    if factor not in parameters and not (factor == CELL and file.cell_names):
        known = list(dict.fromkeys(parameters))
        raise Complaint(("analysis", "compare"), unknown("parameter", factor, known))
    levels, baseline = file.values_of(factor), file.analysis.baseline
    if baseline is not None and len(levels) > 1:
        names = [as_text(level) for level in levels]
        if baseline not in levels and as_text(baseline) not in names:
            problem = unknown(f"{factor} value", as_text(baseline), names)
            raise Complaint(("analysis", "baseline"), problem)


def _check_length(file: SweepFile, all_params: list[Params]) -> None:
    if (name := file.extend_on) is None:
        return
    if name in file.random:
        problem = f"`{name}` is drawn, so it cannot be raised. Move it to `fixed` or `grid`."
    elif not (values := [params[name] for params in all_params if name in params]):
        problem = unknown("parameter", name, list(all_params[0]))
    elif others := [value for value in values if type(value) not in (int, float)]:
        problem = f"a length is a number, and `{name}` is {brief(others[0])}. Name another."
    else:
        return
    raise Complaint(("extend_on",), problem)


def plan_as_json(trials: list[PlannedTrial]) -> str:
    return strict_json(
        [{"trial": t.key, "draw": t.draw, "seed": t.seed, "params": t.params} for t in trials]
    )


def plan_as_text(sweep: CheckedSweep) -> str:
    """What all trials share, then a row for each with what varies."""
    file, trials = sweep.file, sweep.trials
    varying = list(dict.fromkeys([*file.varied_axes, *file.random, *file.when]))
    shared = {name: value for name, value in trials[0].params.items() if name not in varying}
    defaults = {name: value for name, value in sweep.defaults.items() if name not in file.when}
    lines = [
        f"{title}: {', '.join(f'{name}={brief(value)}' for name, value in values.items())}"
        for title, values in (("fixed", shared), ("defaults", defaults))
        if values
    ]
    rows = [["trial", "draw", "seed", *varying]]
    for trial in trials:
        values = [_shown(file, trial.params, name) for name in varying]
        rows.append([trial.key, str(trial.draw), str(trial.seed), *values])
    lines.append(aligned(rows))
    if file.confirm:
        lines.append(what_is_confirmed(file))
    if file.stop:
        draws = ", ".join(map(str, file.stop.draws((file.confirm or file).samples)))
        lines.append(f"It looks at {file.stop.outcome} after {draws} draws, and may stop there.")
    return "\n".join(lines)


def _shown(file: SweepFile, params: Params, name: str) -> str:
    if name in params:
        return brief(params[name])
    return "?" if file.is_adaptive and _may_apply(file, params, name) else "-"


def _may_apply(file: SweepFile, params: Params, name: str) -> bool:
    return all(
        test.admits(params[other]) if other in params else _may_apply(file, params, other)
        for other, test in file.when.get(name, {}).items()
    )


def what_is_confirmed(file: SweepFile) -> str:
    assert file.confirm
    best = listed(file.tuned) if file.tuned else "setting"
    each = f" for each {listed(file.columns_for(file.group_names))}" if file.group_names else ""
    seeds = count(file.confirm.samples, "fresh seed")
    folds = listed(file.roles.folds)
    text = f"The best {best}{each} will then run on {seeds}{folds and f', with every {folds}'}."
    hint = " To have a winner for each data set, name its parameter under `analysis.by`."
    return text + hint * (len(file.tuned) > 1 and not file.random and not file.by)
