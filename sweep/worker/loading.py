"""Importing a study or a measure, and calling it in the surroundings that it expects."""

import contextlib
import importlib
import inspect
import os
import sys
from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import dataclass, field, replace
from importlib.util import find_spec, module_from_spec, spec_from_file_location
from pathlib import Path
from types import ModuleType
from typing import Any

from analysis.validation import unknown
from sweep.capture import egg
from sweep.code.function import SENT, Function, load
from sweep.code.sources import module_files, own_package, version_of, with_imports
from sweep.config import registry
from sweep.imports import imports_from, noting_users_modules
from sweep.study import InputError, load_class
from sweep.values import digest, plain
from sweep.worker.failure import in_one_line
from sweep.worker.program import Program


@dataclass(frozen=True)
class Study:
    module: ModuleType
    train: Callable[..., Any]
    folder: Path
    """The sweep file's folder, where relative paths start."""
    beside: tuple[Path, ...]
    """The folders whose modules the study may import. A registered one has none."""
    function: Function | None = field(default=None, kw_only=True)
    """For one that no file holds, or not as this process has it."""

    def surroundings(self) -> contextlib.AbstractContextManager[None]:
        return _surroundings(self.folder, self.beside)

    def files(self) -> set[Path]:
        return self.function.files() if self.function else module_files(self.module)

    def version(self) -> str:
        of_files = version_of(self.files())
        return digest([of_files, self.function.versions])[:12] if self.function else of_files

    def class_files(self, all_params: Iterable[Mapping[str, Any]]) -> set[Path]:
        """The code of the users' classes that these trials name."""
        names = getattr(self.module, "CLASS_PARAMS", ())
        values = {str(params.get(name)) for params in all_params for name in names}
        files: set[Path] = set()
        for value in (value for value in values if ":" in value):
            load_class(value)
            where = value.rpartition(":")[0]
            is_file, path = where.endswith(".py"), Path(where).expanduser().absolute()
            files |= with_imports([path]) if is_file else module_files(sys.modules[where])
        return files

    def defines(self, hook: str) -> bool:
        function = getattr(self.module, hook, None)
        return callable(function) and function is not self.train

    def call(self, hook: str, *arguments: Any) -> Any:
        """Call a hook outside any trial, where its failure is bad input."""
        try:
            return getattr(self.module, hook)(*arguments)
        except InputError:
            raise
        except (Exception, SystemExit) as error:
            raise InputError(f"the study's `{hook}` failed: {in_one_line(error)}") from error

    def resolve(self, params: dict[str, Any]) -> dict[str, Any]:
        if not self.defines("resolve"):
            return params
        resolved = self.call("resolve", plain(params))  # a copy, for the study to change
        if not isinstance(resolved, Mapping):
            raise InputError("the study's `resolve` must return the parameters as a mapping.")
        try:
            return dict(plain(resolved))
        except TypeError as error:
            raise InputError(f"the study's `resolve` returned a bad value: {error}.") from None

    @property
    def gpu_share(self) -> float:
        return float(getattr(self.module, "GPU_SHARE", 1))

    @property
    def gpu_memory(self) -> float:
        """In GB, or 0 if it does not say."""
        return float(getattr(self.module, "GPU_MEMORY", 0))


def load_study(written: str | tuple[str, ...], folder: Path) -> Study:
    """The study that a sweep file in `folder` names, or its command as a study."""
    if not isinstance(written, str):
        return Study(ModuleType("command"), Program(written).train, folder, beside=())
    if written.startswith(SENT):
        raise InputError("this is a function of a notebook or script, which only `sweep.run` has.")
    registered = {} if ":" in written else registry.studies()  # which is slow, in every trial
    where, colon, name = registered.get(written, written).rpartition(":")
    if not colon and written.endswith(".py"):
        raise InputError(f"name the function too, as in {written}:train.")
    if not colon:
        raise InputError(
            f"{unknown('study', written, list(registered))} "
            "For your own, write file.py:function or package.module:function."
        )
    file = folder / Path(where).expanduser() if where.endswith(".py") else None
    if file and not file.is_file():
        raise InputError(f"there is no file {file}. Paths start from the sweep file's folder.")
    beside: tuple[Path, ...] = (
        (file.parent,) if file else () if written in registered else (folder,)
    )
    name_there = where
    if file and (package := own_package(whole := Path(os.path.normpath(file)))):
        # As part of that package, or else its imports would lead to an installed copy.
        name_there = ".".join(whole.relative_to(package.parent).with_suffix("").parts)
        beside, file = (*beside, package.parent), None
    try:
        with _surroundings(folder, beside):
            module = _import_file(file) if file else importlib.import_module(name_there)
    except (Exception, SystemExit) as error:
        raise InputError(
            egg.with_advice(f"`{where}` does not import: {in_one_line(error)}")
        ) from error
    return Study(module, _train_function(module, name), folder, beside)


def function_study(written: str, train: Callable[..., Any], folder: Path) -> Study:
    """It has no hooks, since a notebook's `report` or `prepare` may be meant for anything."""
    if not written.startswith(SENT):  # but a module's has, and is sent only for its settings
        study, function = load_study(written, folder), Function(train, written)
        return replace(study, function=function) if function.has_settings else study
    _check_arguments(train, name := written.removeprefix(SENT))
    return Study(ModuleType(name), train, folder, (folder,), function=Function(train, name))


def sent_study(written: str, sent: Path, folder: Path, seed: int) -> Study:
    """The same in a trial."""
    with _surroundings(folder, (folder,)):
        study = Study(ModuleType("function"), load(sent, seed), folder, (folder,))
    return study if written.startswith(SENT) else load_study(written, folder)


def takes(function: Callable[..., Any], arguments: tuple[str, ...]) -> bool:
    try:
        inspect.signature(function).bind(*arguments)
    except (TypeError, ValueError):
        return False
    return True


def _train_function(module: ModuleType, name: str) -> Callable[..., Any]:
    train: Callable[..., Any] | None = getattr(module, name, None)
    if not callable(train):
        functions = [name for name, _ in inspect.getmembers(module, inspect.isfunction)]
        raise InputError(unknown("function", name, functions))
    _check_arguments(train, name)
    return train


def _check_arguments(train: Callable[..., Any], name: str) -> None:
    if not takes(train, ("params", "trial")):
        raise InputError(f"`{name}` must take two arguments: def {name}(params, trial).")


@contextlib.contextmanager
def _surroundings(folder: Path, beside: tuple[Path, ...]) -> Iterator[None]:
    with contextlib.ExitStack() as stack:
        if data := os.environ.get("SWEEP_DATA"):  # it must mean the same from the other folder
            stack.callback(os.environ.update, SWEEP_DATA=data)
            os.environ["SWEEP_DATA"] = str(Path(data).expanduser().absolute())
        stack.enter_context(contextlib.chdir(folder))
        stack.enter_context(contextlib.redirect_stdout(sys.stderr))  # stdout is for results
        for each in beside:
            stack.enter_context(imports_from(each))
            stack.enter_context(noting_users_modules(each))
            sys.path.insert(0, str(each))
            stack.callback(sys.path.remove, str(each))
        yield


def _import_file(file: Path) -> ModuleType:
    # Under its own name where that is free, so that processes which it spawns can import it too.
    holder = find_spec(file.stem) if file.stem.isidentifier() else None
    is_free = holder is not None and holder.origin == str(file)
    name = file.stem if is_free else f"_study_{file.stem.replace('.', '_')}"
    spec = spec_from_file_location(name, file)
    assert spec is not None
    module = sys.modules[name] = module_from_spec(spec)
    # From source, since cached bytecode misses an edit made within a second of the last.
    exec(compile(file.read_bytes(), file, "exec"), vars(module))
    return module


@dataclass(frozen=True)
class Measure:
    function: Callable[..., Any]
    name: str
    home: Study
    """The module that holds it."""

    def version(self) -> str:
        return f"{self.name}@{self.home.version()}"


def load_measure(study: Study, written: str | None, folder: Path) -> Measure:
    """`written` is as for --with, and its path starts from `folder`."""
    if written is None:
        if not study.defines("measure"):
            raise InputError(
                "the study has no `measure(params, trial)`. Add one beside its `train`, "
                "or name another function: --with file.py:measure."
            )
        return Measure(study.module.measure, "measure", study)
    if ":" not in written:
        raise InputError(f"--with {written}: name the function too, as in --with file.py:measure.")
    try:
        with study.surroundings():  # so that it can import the study's modules
            home = load_study(written, folder)
    except InputError as error:
        raise InputError(f"--with {written}: {error}") from None
    return Measure(home.train, written.rpartition(":")[2], home)
