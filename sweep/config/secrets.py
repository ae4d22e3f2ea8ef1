"""A sweep's secrets: none in its file, and those that it names from the environment."""

import os
import re
from collections.abc import Iterable, Mapping
from typing import Any

from analysis.validation import Complaint
from sweep.config.schema import SECTIONS, SweepFile
from sweep.config.source import Source
from sweep.masking import Mask

_WHY = "The file is stored, and shown in reports."


def refuse_literals(source: Source) -> None:
    """In its values, and then in its comments."""
    mask = Mask(source.data)
    for place, _ in mask.places(source.data):
        at = tuple(key for key in place if not str(key).startswith("--"))
        name = str(at[1] if at[0] in SECTIONS and at[1:] else at[0])
        raise source.refusal(Complaint(at, _advice(name, source.data)))
    for number, line in enumerate(source.text.splitlines(), 1):
        if mask.found(line.partition("#")[2]):
            problem = f"the comment in line {number} seems to hold a secret. {_WHY} Remove it."
            raise source.refusal(Complaint((), problem))


def refuse_resolved(source: Source, all_params: Iterable[Mapping[str, Any]]) -> None:
    for place, _ in Mask(source.data).places(list(all_params)):
        problem = (
            f"its `resolve` puts a secret in the parameter `{place[0]}`, and parameters are "
            f"stored. Read it in `train`. If it is no secret, add `not_secret: [{place[0]}]`."
        )
        raise source.refusal(Complaint(("study",), problem))


def _advice(name: str, file: Mapping[str, Any]) -> str:
    variable = "MY_TOKEN" if name == "command" else re.sub(r"\W", "_", name).upper()
    flag = f", or write ${variable} in its place here" if file.get("command") else ""
    return (
        f"this seems to be a secret. {_WHY} Pass it through the environment:\n"
        f"  1. In your shell: export {variable}=…\n"
        f"  2. Add `secrets: [{variable}]`, which also sends it to a cluster.\n"
        f'  3. Have your code read os.environ["{variable}"]{flag}.\n'
        f"If it is no secret, add `not_secret: [{name}]`."
    )


def named_variables(source: Source, file: SweepFile) -> dict[str, str]:
    for name in file.secrets:
        if not os.environ.get(name):
            problem = f"{name} is not set. In your shell: export {name}=…"
            if not name.isidentifier():
                problem = "this takes the names of environment variables, as in [HF_TOKEN]."
            raise source.refusal(Complaint(("secrets",), problem))
    return {name: os.environ[name] for name in file.secrets}
