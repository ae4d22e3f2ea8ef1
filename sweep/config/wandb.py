"""A sweep file of Weights & Biases (W&B), translated into one of ours."""

import math
import re
import textwrap
from typing import Any

from analysis.io import yaml12
from analysis.validation import Complaint, unknown
from sweep.config.command import NO_FLAGS, placeholders
from sweep.config.distributions import Range, listed_values
from sweep.config.source import Source
from sweep.config.trials import MAX_TRIALS
from sweep.config.wandb_parameters import Notes, Parameter, mapping, parameters
from sweep.store.folder import check_name
from sweep.study import InputError

_METHODS = ["grid", "random", "bayes"]
_KEYS = "name description program command method metric parameters run_cap early_terminate".split()  # noqa: SIM905
_SAMPLES = 50


def translate(source: Source) -> tuple[str, list[str]]:
    """The text of our sweep file, and a line for each thing that is not as W&B had it."""
    notes = Notes()
    try:
        file = _file(source.data, notes)
    except Complaint as complaint:
        raise source.refusal(complaint) from None
    origin = f"Imported from W&B{', with these changes:' if notes.lines else '.'}"
    heading = [str(source.data.get("description") or ""), origin]
    comments = [line for part in heading for line in _comment(part, "")]
    comments += [line for note in notes.lines for line in _comment(note, "- ")]
    return "\n".join([*comments, yaml12.dump(file)]), notes.lines


def _file(config: dict[str, Any], notes: Notes) -> dict[str, Any]:
    if "parameters" not in config:
        raise Complaint((), "a W&B sweep file has `parameters`. Is this the right file?")
    if "method" not in config:
        raise Complaint(("method",), f"this is required. Choose from: {', '.join(_METHODS)}.")
    if (method := config["method"]) not in _METHODS:
        raise Complaint(("method",), unknown("method", str(method), _METHODS))
    notes.add_unused((), config, _KEYS)
    name, words = _name(config, notes), command(config, notes)
    every = _parameters(config["parameters"], method == "grid", notes)
    file: dict[str, Any] = {"name": name, "command": _with_whole_dicts(words, every)}
    varying, objective = [p for p in every if not p.is_constant], _objective(config, notes)
    if method == "bayes" and varying:
        if not objective:
            raise Complaint(("method",), "bayes needs `metric: {name: …, goal: …}`. Add it.")
        file["search"] = "bayes"
    file |= {"objective": objective, "pruning": _pruning(config, bool(objective), notes)}
    if method == "grid":
        space = {"grid": _grid(varying, _cap(config), notes)}
    else:
        file["samples"] = _cap(config) or _SAMPLES
        space = {"random": {p.name: p.written for p in varying}}
        if not _cap(config):
            notes.add(("run_cap",), f"without it W&B never stops. `samples` is {_SAMPLES} here.")
    file |= {"fixed": {p.name: p.written for p in every if p.is_constant}} | space
    return {key: value for key, value in file.items() if value}


def _parameters(block: Any, is_grid: bool, notes: Notes) -> list[Parameter]:
    every: dict[str, Parameter] = {}
    for parameter in parameters(block, ("parameters",), is_grid, notes):
        if every.setdefault(parameter.name, parameter) is not parameter:
            raise Complaint(parameter.path, f"`{parameter.name}` is given twice. Keep one.")
    if nested := [p.name for p in every.values() if len(p.path) > 2]:
        notes.add(("parameters",), f"nested ones get dotted names, such as `{nested[0]}`.")
    return list(every.values())


def _name(config: dict[str, Any], notes: Notes) -> str | None:
    try:
        return check_name(str(config["name"])) if config.get("name") else None
    except InputError as error:
        notes.add(("name",), f"{error} The file's name stands in.")
        return None


def _objective(config: dict[str, Any], notes: Notes) -> dict[str, str] | None:
    if config.get("metric") is None:
        return None
    metric = mapping(config["metric"], ("metric",), "{name: loss, goal: minimize}")
    notes.add_unused(("metric",), metric, ["name", "goal"])
    if not metric.get("name"):
        raise Complaint(("metric",), "this needs `name`. Add it.")
    if (goal := metric.get("goal", "minimize")) not in (goals := ["minimize", "maximize"]):
        raise Complaint(("metric", "goal"), unknown("goal", str(goal), goals))
    return {"metric": str(metric["name"]), "goal": goal}


def _pruning(config: dict[str, Any], has_objective: bool, notes: Notes) -> Any:
    path = ("early_terminate",)
    if config.get("early_terminate") is None:
        return None
    given = mapping(config["early_terminate"], path, "{type: hyperband, min_iter: 3}")
    if not has_objective:
        notes.add(path, "this needs a `metric`, and is left out.")
        return None
    counts = {key: n for key, n in given.items() if type(n) is int and n > (key == "eta")}
    rule: dict[str, Any] = {"method": "halving", "factor": counts.get("eta", 3)}
    used = ["min_iter"]
    if "min_iter" in counts:
        rule["warmup"] = counts["min_iter"]
    elif {"max_iter", "s"} <= counts.keys():
        used = ["max_iter", "s"]
        rule["warmup"] = max(counts["max_iter"] // rule["factor"] ** min(counts["s"], 64), 1)
    notes.add(path, "Hyperband counts a metric's points, and `pruning.warmup` the logged steps.")
    notes.add_unused(path, given, ["type", *counts.keys() & {"eta", *used}])
    return rule


def _cap(config: dict[str, Any]) -> int | None:
    cap = config.get("run_cap")
    if cap is not None and (isinstance(cap, bool) or cap not in range(1, MAX_TRIALS + 1)):
        raise Complaint(("run_cap",), f"this should be a whole number from 1 to {MAX_TRIALS:,}.")
    return cap and int(cap)


def _grid(varying: list[Parameter], cap: int | None, notes: Notes) -> dict[str, list[Any]]:
    grid = {parameter.name: _axis(parameter, notes) for parameter in varying}
    cells = math.prod(map(len, grid.values()))
    if cap:
        notes.add(("run_cap",), f"a grid takes no cap, so all {cells:,} cells run.")
    if cells > MAX_TRIALS:
        notes.add(("parameters",), f"a plan may have {MAX_TRIALS:,} trials. Narrow the grid.")
    return grid


def _axis(parameter: Parameter, notes: Notes) -> list[Any]:
    values = parameter.written
    if "weights" in values and isinstance(values, dict):
        notes.add(parameter.path, "a grid runs every value, so `probabilities` is left out.")
        values = values["values"]
    elif isinstance(values, dict):
        values = Range.model_validate(values).every_value()
        if values is None:
            problem = "a grid cannot run all of this range. List `values`, or use `method: random`."
            raise Complaint(parameter.path, problem)
    if len(distinct := listed_values(values)) < len(values):
        notes.add(parameter.path, "a repeated value runs once. To repeat runs, set `samples`.")
    return distinct


def _comment(text: str, bullet: str) -> list[str]:
    printable = "".join(letter if letter.isprintable() else " " for letter in text)
    indents = {"initial_indent": f"# {bullet}", "subsequent_indent": "# " + " " * len(bullet)}
    return textwrap.wrap(printable, 100, **indents)  # type: ignore[arg-type]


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


def command(config: dict[str, Any], notes: Notes) -> list[str]:
    given = config.get("command") or _USUAL
    if not isinstance(given, list) or any(isinstance(word, list | dict) for word in given):
        raise Complaint(("command",), "this should be a list of arguments, one to a line.")
    words, program = [str(word) for word in given], config.get("program")
    if not any("${program}" in word for word in words):
        if program and str(program) not in words:
            notes.add(("program",), "`command` does not use this, so it is left out.")
    elif not program:
        program = "train.py"
        notes.add(("program",), "there is none, so train.py stands in. Correct `command`.")
    no_flags = [] if _ARGUMENTS.keys() & set(words) else [NO_FLAGS]
    macros = {"${interpreter}": "python", "${program}": str(program)}
    return [
        _ARGUMENTS.get(word) or _literal(word, macros, notes) for word in words if word != "${env}"
    ] + no_flags


def _with_whole_dicts(words: list[str], every: list[Parameter]) -> list[str]:
    """W&B's agent passes a dict as one flag."""

    def is_dict(each: Parameter) -> bool:
        values = [each.written] if each.is_constant else each.written
        values = values.get("values", []) if isinstance(values, dict) else values
        return len(each.path) > 2 or any(isinstance(value, dict) for value in values)

    tops = dict.fromkeys(str(each.path[1]) for each in every if is_dict(each))
    whole = [f"--{top}={{{top}}}" for top in tops]
    forms = ("--{name=value}", "--{name value}", "{flags}")
    return [part for word in words for part in (*whole * (word in forms), word)]


def _literal(word: str, macros: dict[str, str], notes: Notes) -> str:
    for macro, meaning in macros.items():
        word = word.replace(macro, meaning)
    for macro in re.findall(r"\$\{[^}]*\}", word):
        notes.add(("command",), f"{macro} has no equivalent, and reaches the program as it is.")
    for name in placeholders([word]):
        word = word.replace(f"{{{name}}}", f"{{{{{name}}}}}")
    return word
