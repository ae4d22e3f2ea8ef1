"""W&B's `program` and `command`, as a command with our placeholders."""

import re
from typing import Any

from sweep.complaints import Complaint
from sweep.importing.remarks import Remarks
from sweep.programs.arguments import placeholders

_USUAL = ["${env}", "${interpreter}", "${program}", "${args}"]
_ARGUMENTS = {
    "${args}": "--{name=value}",
    "${args_no_boolean_flags}": "{flags}",
    "${args_no_hyphens}": "{name=value}",
    "${args_no_equals}": "--{name value}",
    "${args_append_hydra}": "+{name=value}",
    "${args_override_hydra}": "++{name=value}",
    "${args_json}": "{json}",
    "${args_json_file}": "{json_file}",
}


def command(config: dict[str, Any], remarks: Remarks) -> list[str]:
    given = config.get("command") or _USUAL
    if not isinstance(given, list) or any(isinstance(word, list | dict) for word in given):
        raise Complaint(("command",), "this should be a list of arguments, one to a line.")
    words, program = [str(word) for word in given], config.get("program")
    if not any("${program}" in word for word in words):
        if program and str(program) not in words:
            remarks.add(("program",), "`command` does not use this, so it is left out.")
    elif not program:
        program = "train.py"
        remarks.add(("program",), "there is none, so train.py stands in. Correct `command`.")
    if not _ARGUMENTS.keys() & set(words):
        remarks.add(("command",), "W&B passes this no parameters. Here they follow as flags.")
    macros = {"${interpreter}": "python", "${program}": str(program)}
    return [
        _ARGUMENTS.get(word) or _literal(word, macros, remarks)
        for word in words
        if word != "${env}"
    ]


def _literal(word: str, macros: dict[str, str], remarks: Remarks) -> str:
    for macro, meaning in macros.items():
        word = word.replace(macro, meaning)
    for macro in re.findall(r"\$\{[^}]*\}", word):
        remarks.add(("command",), f"{macro} has no equivalent, and reaches the program as it is.")
    for name in placeholders([word]):
        word = word.replace(f"{{{name}}}", f"{{{{{name}}}}}")
    return word
