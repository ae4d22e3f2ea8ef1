"""Whether a command can start: its program, its script and its module."""

import functools
import itertools
import os
import re
import shutil
import subprocess
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from types import ModuleType
from typing import Any

from analysis.errors import did_you_mean
from analysis.validation import Complaint
from sweep.capture import egg
from sweep.code.sources import with_imports
from sweep.config.command import Provided, command_line
from sweep.config.dependencies import SCRIPT
from sweep.worker.environment import search_path
from sweep.worker.loading import Study
from sweep.worker.program import Program

_PYTHON = re.compile(r"python[\d.]*")
# Another program's first operand may be a file that it is going to write.
_INTERPRETER = re.compile(r"python[\d.]*|torchrun|(ba|z)?sh|Rscript|julia|node|lua|perl|ruby")
_ASSIGNMENT = re.compile(r"\w+=.*")
_FROM_FOLDER = "Paths start from the sweep file's folder."
# Importing a package can take seconds. PathFinder only looks.
_FIND_MODULE = """
import importlib.machinery, importlib.util, sys
top, *below = sys.argv[1].split(".")
spec = importlib.util.find_spec(top)
for name in below:
    places = list(spec and spec.submodule_search_locations or [])
    spec = importlib.machinery.PathFinder.find_spec(name, places)
sys.exit(0 if spec else 44)
"""
_NOT_FOUND = 44


@dataclass(frozen=True)
class _Command(Study):
    command: tuple[str, ...]
    checker: "Checker"

    def files(self) -> set[Path]:
        return with_imports(source_files(self.command, self.folder))

    def resolve(self, params: dict[str, Any]) -> dict[str, Any]:
        self.checker.check(command_line(self.command, params, Provided(0, Path(), "cpu", 1)))
        return params


def command_study(command: Sequence[str], folder: Path) -> Study:
    """For planning: it complains of a trial that could not start."""
    program = Program(tuple(command))
    return _Command(ModuleType("command"), program.train, folder, (), program.command, Checker())


class Checker:
    """Looks from the current folder. It remembers what it found, as a plan asks for every trial."""

    def __init__(self) -> None:
        # A relative entry means from where the user is, and that is about to change.
        entries = filter(None, os.environ.get("PYTHONPATH", "").split(os.pathsep))
        self._imports = os.pathsep.join(str(Path(entry).absolute()) for entry in entries)
        self._problem = functools.cache(self._look)

    def check(self, line: Sequence[str]) -> None:
        operand = next((argument for argument in line[1:] if not argument.startswith("-")), "")
        is_script = _INTERPRETER.fullmatch(Path(line[0]).name) and SCRIPT.fullmatch(operand)
        if any("\0" in argument for argument in line):
            raise Complaint(("command",), "no argument can hold a null character. Remove it.")
        if problem := self._problem(line[0], operand if is_script else None, _module(line)):
            raise Complaint(("command",), problem)

    def _look(self, program: str, script: str | None, module: str | None) -> str | None:
        if not (found := shutil.which(program, path=search_path(os.environ))):
            return _missing_program(program)
        if problem := _bad_first_line(found):
            return f"`{program}` cannot be started: {problem}"
        if module:
            return self._missing_module(found, module)
        return _missing_file(script) if script and not _is_file(script) else None

    def _missing_module(self, python: str, module: str) -> str | None:
        environment = os.environ | {"PYTHONPATH": self._imports}
        line = [python, "-c", _FIND_MODULE, module]
        with suppress(OSError):  # the first trial will say why it does not start
            looked = subprocess.run(line, env=environment, input=b"", capture_output=True)
            if looked.returncode == _NOT_FOUND:
                problem = f"No module named {module} for {python}. Check the name, or install it."
                return egg.with_advice(problem)
        return None


def source_files(command: Sequence[str], folder: Path) -> list[Path]:
    """The scripts that the command names, and the program or module if it is in `folder`."""
    names = [argument for argument in command[1:] if SCRIPT.fullmatch(argument)]
    if "/" in command[0] and not _PYTHON.fullmatch(Path(command[0]).name):
        names.append(command[0])
    files = [folder / name for name in names]
    if module := _module(command):
        top = module.partition(".")[0]
        files += [folder / f"{top}.py", *(folder / top).rglob("*.py")]
    return list(filter(_is_file, files))


def _module(line: Sequence[str]) -> str | None:
    """What follows Python's own -m, as opposed to a script's."""
    if _PYTHON.fullmatch(Path(line[0]).name):
        for argument, following in itertools.pairwise(line[1:]):
            if argument == "-m":
                return following
            if not argument.startswith("-"):
                break
    return None


def _missing_program(program: str) -> str:
    if not _is_file(program):
        if _ASSIGNMENT.fullmatch(program):
            return f"there is no shell to set `{program}`. Put `env` before it."
        if program in ("cd", "source", "export"):
            return f"there is no shell to run `{program}`. Put the steps in a script, and run that."
        if " " in program:
            return f"there is no program `{program}`. Make each argument its own item of the list."
        if "/" in program or SCRIPT.fullmatch(program):
            return _missing_file(program)
        return f"there is no program `{program}` on the PATH. Install it, or give its path."
    if program.endswith(".py"):
        return f"`{program}` cannot be run by itself. Put `python` before it."
    if "/" not in program:
        return f"`{program}` is not on the PATH. For the file in this folder, write ./{program}."
    return f"`{program}` is not executable. Run `chmod +x` on it, or name its interpreter first."


def _bad_first_line(program: str) -> str | None:
    """The system would only say of such a script that it has a bad format, or is not there."""
    with suppress(OSError), Path(program).open("rb") as file:
        first = file.readline(256)
        if not first.startswith(b"#!"):
            is_script = SCRIPT.fullmatch(Path(program).name)
            return "it has no #! line. Add one, or name its interpreter." if is_script else None
        if first.endswith(b"\r\n"):
            return "it has Windows line endings. Save it with LF."
        for interpreter in os.fsdecode(first[2:]).split()[:1]:
            if not _is_file(interpreter):
                return f"its #! line names {interpreter}, which is not there. Correct that line."
    return None


def _missing_file(name: str) -> str:
    path, beside = Path(name).absolute(), []
    with suppress(OSError):
        beside = [file.name for file in path.parent.iterdir()]
    return f"there is no file {path}.{did_you_mean(path.name, beside)} {_FROM_FOLDER}"


def _is_file(path: str | Path) -> bool:
    # Unlike Path.is_file, this is also false for a name that is too long or not permitted.
    return os.path.isfile(path)  # noqa: PTH113
