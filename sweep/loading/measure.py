"""The function that measures a trained trial: the study's own, or one that the user names."""

from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from sweep.loading.code_version import code_version
from sweep.loading.study import Study, load_study
from sweep.study import InputError


@dataclass(frozen=True)
class Measure:
    function: Callable[..., Any]
    version: str
    """Changes with the function's name or code."""
    home: Study
    """The module that holds it."""


def load_measure(study: Study, written: str | None, folder: Path) -> Measure:
    """`written` is as for --with, and its path starts from `folder`."""
    if written is None:
        if not study.defines("measure"):
            raise InputError(
                "the study has no `measure(params, trial)`. Add one beside its `train`, "
                "or name another function: --with file.py:measure."
            )
        return Measure(study.module.measure, f"measure@{code_version(study.module)}", study)
    if ":" not in written:
        raise InputError(f"--with {written}: name the function too, as in --with file.py:measure.")
    try:
        with study.surroundings():  # so that it can import the study's modules
            home = load_study(written, folder)
    except InputError as error:
        raise InputError(f"--with {written}: {error}") from None
    return Measure(home.train, f"{written.rpartition(':')[2]}@{code_version(home.module)}", home)
