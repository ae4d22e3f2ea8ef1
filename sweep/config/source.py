"""The text of a sweep file with its overrides, able to say where each key came from."""

import os
import sys
from collections.abc import Callable, Iterable, Mapping
from pathlib import Path
from typing import Any, Self, TypeVar

from pydantic import BaseModel, ValidationError

import analysis
from analysis.best_step import MEANS
from analysis.io import yaml12
from analysis.spec import Objective
from analysis.validation import Complaint, KeyPath, first_complaint, unknown
from sweep.config import registry
from sweep.config.json_text import NotJson, nest_grid, read_json
from sweep.config.schema import AnalysisFile
from sweep.store.plan import Plan
from sweep.study import InputError
from sweep.values import plain

Model = TypeVar("Model", bound=BaseModel)
GIVEN = "the sweep"
"""The label of one that Python gave as a dict."""


class Source:
    def __init__(self, text: str, label: str, folder: Path) -> None:
        self.label = label
        self.folder = folder
        self.function: Callable[..., Any] | None = None
        """The study, if Python gave it as one."""
        self._written = text
        self._yaml: yaml12.Document | None = None
        try:
            value = read_json(text, label)
        except NotJson:
            self._yaml = yaml12.Document(text, label)
            value = self._yaml.value
        self._overridden: list[KeyPath] = []
        self._nest_files: dict[str, Path] = {}
        if not isinstance(value, dict):
            raise InputError(
                f"{label}: a sweep file is a mapping of `key: value` lines, and this is not. "
                "`sweep show demo` prints one to start from."
            )
        self.data: dict[str, Any] = value

    @classmethod
    def given(cls, keys: Mapping[str, Any]) -> Self:
        """A sweep file as a dict, whose `study` may be a function."""
        source, name = cls("{}", GIVEN, Path.cwd()), "sweep"
        if callable(study := keys.get("study")):
            own = getattr(getattr(study, "func", study), "__name__", type(study).__name__)
            name, module = own if own.isidentifier() else name, getattr(study, "__module__", "")
            if module == "__main__" or getattr(sys.modules.get(module), own, None) is not study:
                module = "__main__"
            source.function = study
            keys = {**keys, "study": f"{module}:{name}"}
        for key, value in {"name": name, **keys}.items():
            source.data[str(key)] = _as_stored(value, f"{GIVEN}: {key}")
        return source

    @classmethod
    def find(cls, sweep: str | Path) -> Self:
        """A file, or else the bundled sweep of that name."""
        path = Path(sweep).expanduser()
        if path.exists() and not path.is_dir():
            return cls.read(path)
        bundled = registry.bundled_sweeps()
        if str(sweep) in bundled:
            return cls(bundled[str(sweep)].read_text(encoding="utf-8"), str(sweep), Path.cwd())
        nearby = [str(file) for file in path.parent.glob("*.y*ml")]
        raise InputError(unknown("file or bundled sweep", str(sweep), [*bundled, *nearby]))

    @classmethod
    def read(cls, path: Path) -> Self:
        text, suffix = _read(path), path.suffix.lower()
        if suffix == ".py":
            raise InputError(
                f"{path}: this is code, not a sweep file. Name a YAML file that holds "
                f"`study: {path.name}:train`, or `command: python {path.name}`."
            )
        if suffix == ".json":  # JSON is read as such under any name, but this may be nothing else
            read_json(text, str(path))
        return cls(text, str(path), path.absolute().parent)

    @property
    def text(self) -> str:
        """As YAML. That is the file as written, unless something was overridden or read in."""
        is_as_written = self._yaml and not (self._overridden or self._nest_files)
        return self._written if is_as_written else yaml12.dump(self.data)

    @property
    def unquoted(self) -> dict[str, int]:
        """Each value that the file leaves as text without quoting it, with its line."""
        return self._yaml.unquoted if self._yaml else {}

    def with_nest_files(self, *keys: str) -> Self:
        """Take in the files that `keys` name, so that a stored sweep never needs them again."""
        for key in keys:
            if not isinstance(name := self.data.get(key), str):
                continue
            path = self.folder / Path(name).expanduser()
            if not os.path.isfile(path):  # noqa: PTH113 (pathlib raises for a name that is too long)
                problem = f"there is no file {path}. Paths start from the sweep file's folder."
                raise self.refusal(Complaint((key,), problem))
            self.data[key], self._nest_files[key] = nest_grid(_read(path), str(path)), path
        return self

    def override(self, overrides: Mapping[str, Any]) -> Self:
        """Set each dotted path to its value."""
        for dotted, value in overrides.items():
            if dotted.startswith(("grid.", "random.")):
                self.with_nest_files(dotted.partition(".")[0])
            block, rest = self.data, dotted
            path: list[str] = []
            while rest not in block and "." in rest:  # a name may itself hold dots
                key = next((k for k in block if rest.startswith(k + ".")), rest.split(".")[0])
                path.append(key)
                if block.get(key) is None:
                    block[key] = {}
                elif path == ["analysis", "outcomes"]:
                    block[key] = _with_room_for_settings(block[key])
                block, rest = block[key], rest[len(key) + 1 :]
                if not isinstance(block, dict):
                    parent = ".".join(path)
                    raise InputError(f"--set {dotted}: `{parent}` has no keys. Set it as a whole.")
            block[rest] = _as_stored(value, f"--set {dotted}")
            self._overridden.append((*path, rest))
        return self

    def parse(self, schema: type[Model]) -> Model:
        try:
            return schema.model_validate({"name": Path(self.label).stem} | self.data)
        except ValidationError as error:
            raise self.refusal(first_complaint(error, schema)) from None
        except Complaint as complaint:
            raise self.refusal(complaint) from None

    def refusal(self, complaint: Complaint) -> InputError:
        """The complaint with the file, line and key that it is about."""
        path = complaint.path
        if not path:
            return InputError(f"{self.label}: {complaint.problem}")
        if any(path[: len(own)] == own[: len(path)] for own in self._overridden):
            where = f"{self.label}, with --set"
        elif path[0] in self._nest_files and path[1:]:
            where, path = str(self._nest_files[str(path[0])]), path[1:]
        elif self._yaml and (line := self._yaml.line(path)):
            where = f"{self.label}, line {line}"
        else:
            where = self.label
        return InputError(f"{where}: {'.'.join(map(str, path))}: {complaint.problem}")


def _as_stored(value: Any, place: str) -> Any:
    """By way of YAML, so that the stored file is sure to read back."""
    try:
        return yaml12.Document(yaml12.dump(plain(value)), place).value
    except TypeError as error:
        raise InputError(f"{place}: {error}.") from None


def derived_in(plan: Plan) -> tuple[Objective | None, list[str]]:
    """Its `best_step`, and the tail/… and area/… results that it names."""
    if not any(word in plan.sweep_file for word in ("best_step", *MEANS)):
        return None, []
    file = analysis_file_of(plan)
    return file.best_step, file.curve_means


def analysis_file_of(plan: Plan) -> AnalysisFile:
    return Source(plan.sweep_file, plan.name, plan.start).parse(AnalysisFile)


def _read(path: Path) -> str:
    try:
        with path.open("rb") as file:
            content = file.read(yaml12.MAX_BYTES + 1)
    except OSError as error:
        raise InputError(f"{path}: {error.strerror}. Check the path.") from None
    if len(content) > yaml12.MAX_BYTES:
        raise InputError(f"{path}: a sweep file may be at most 1 MB. Is this the right file?")
    return analysis.decode(content, str(path))


def parse_overrides(assignments: Iterable[str]) -> dict[str, Any]:
    """The values of `--set path=value`, read as YAML."""
    overrides = {}
    for assignment in assignments:
        path, equals, text = assignment.partition("=")
        if not equals or not all(path.strip().split(".")):
            raise InputError(f"--set {assignment}: write path=value, as in --set samples=8.")
        overrides[path.strip()] = yaml12.Document(text, f"--set {path}").value
    return overrides


def _with_room_for_settings(outcomes: Any) -> Any:
    """`loss` and `[loss]` are short for `{loss: {}}`."""
    names = [outcomes] if isinstance(outcomes, str) else outcomes
    if isinstance(names, list) and all(isinstance(name, str) for name in names):
        return {name: {} for name in names}
    return outcomes
