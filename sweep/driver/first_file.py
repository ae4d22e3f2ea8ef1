"""The story of one `sweep init`: a sweep file from a script's own options, without training."""

import json
import os
import re
import shlex
import subprocess
import tempfile
from contextlib import suppress
from pathlib import Path
from typing import Any, NamedTuple

from analysis.io import yaml12
from sweep.capture.collector import Capture
from sweep.capture.streams import readable
from sweep.code.sources import imported_names, with_imports
from sweep.config.config_file import SUFFIXES, ConfigFile
from sweep.startup.sitecustomize import STARTUP
from sweep.startup.sweep_capture import FOLDER, RECORDS
from sweep.study import InputError
from sweep.worker.environment import search_path

_PARSERS = {"argparse", "click", "typer", "absl", "tyro", "jsonargparse", "configargparse", "hydra"}
_BUILT_ON_ONE = ("HfArgumentParser", "LightningCLI")
_PATIENCE_SECONDS = 120
_CONFIG_OPTION = re.compile(r"(?i)(config|conf|cfg)(_?(file|path))?")
_CONFIG_FILE = re.compile(r"(?i)(config|conf|cfg|h?params|settings)s?")
_END = """
# Move what should vary to a grid or a range:
# grid:
#   NAME: [a, b]
# random:
#   NAME: {low: 1e-4, high: 1e-1, log: true}
# samples: 10

# Name a result that the script prints or logs:
# objective: {metric: loss, goal: minimize}
"""


class _Option(NamedTuple):
    flag: str
    """Empty for a positional argument, and for a key of Hydra's."""
    dest: str
    default: Any
    choices: list[Any] | None
    is_required: bool


def first_file(script: Path, config: str | None) -> str:
    if script.suffix != ".py" or not script.is_file():
        raise InputError(f"{script} is no Python script. Name one, as in: sweep init train.py")
    files = with_imports([script])
    imported = {part for file in files for name in imported_names(file) for part in name.split(".")}
    options = _options(script) if imported & {*_PARSERS, *_BUILT_ON_ONE} else []
    options = list({each.dest: each for each in options[::-1]}.values())[::-1]
    words, notes, lines = ["python", str(script)], [], []
    if "hydra" in imported:
        words.append("{name=value}")
        lines = [_seed(each.dest) or _line(each.dest, each) for each in options]
        options = []
    own = next((each for each in options if _CONFIG_OPTION.fullmatch(each.dest)), None)
    if not config and own:
        config = own.default if _is_config(own.default) else None
    elif not config and "hydra" not in imported:
        texts = (file.read_text(errors="replace") for file in files)
        named = (name for text in texts for name in re.findall(r"""["']([^"'\n]+)["']""", text))
        config = next((n for n in named if _is_config(n) and _is_called_config(n)), None)
    values = ConfigFile(Path(config), config).defaults() if config else {}
    lines += [_seed(name) or f"  # {name}: {value}" for name, value in values.items()]
    own = own or next((each for each in options if each.default == config), None)
    for each in options:
        is_flag = each.flag.startswith("--") and not config
        if config and each is own:
            words.append(f"{each.flag}={config}" if each.flag else config)
        elif each.flag and _seed(each.dest):
            words += [f"{each.flag}={{seed}}"] * (each.dest not in values)
        elif each.is_required and not is_flag:
            words += [*filter(None, [each.flag]), "FILL_IN"]
            what = f"one of {json.dumps(each.choices)}" if each.choices else f"`{each.dest}`"
            notes.append(f"# The script requires {what} in the place of FILL_IN.")
        elif each.flag and each.default != "==SUPPRESS==" and each.dest not in values:
            note = f"# To set `{each.dest}`, add {each.flag}={{{each.dest}}} to the command."
            lines += [_line(each.flag[2:], each)] * is_flag
            notes += [note] * (not is_flag)
    start = {"command": " ".join(w if "{" in w else shlex.quote(w) for w in words)} | (
        {"config": config} if config else {}
    )
    fixed = ["fixed:  # uncomment a line to set it", *lines] * bool(lines)
    return "\n".join([yaml12.dump(start, flow=False), *notes, *fixed, _END])


def _is_config(name: Any) -> bool:
    return isinstance(name, str) and name.lower().endswith(SUFFIXES) and os.path.isfile(name)  # noqa: PTH113


def _is_called_config(name: str) -> bool:
    """Itself, or a folder that holds it."""
    return any(map(_CONFIG_FILE.fullmatch, Path(name).with_suffix("").parts))


def _seed(name: str) -> str:
    """Its line, if it is one."""
    is_seed = name.rpartition(".")[2] in ("seed", "random_seed", "manual_seed")
    return f'  {name}: "{{seed}}"' * is_seed


def _line(name: str, option: _Option) -> str:
    _, _, default, choices, is_required = option
    value = json.dumps(choices[0] if is_required and choices else default, ensure_ascii=False)
    if is_required and not choices:
        return f"  {name}: FILL_IN  # the script requires this"
    return (
        f"  {'' if is_required else '# '}{name}: {value}"
        + f"  # one of {json.dumps(choices)}" * bool(choices)
    )


def _options(script: Path) -> list[_Option]:
    """The script runs until it parses its arguments, where a hook describes them and ends it."""
    with tempfile.TemporaryDirectory() as folder:
        facts = {
            "only_options": True,
            "params": {},
            "given": {},
            "flags": {},
            "patterns": {},
            "names": [],
        }
        Capture(Path(folder), {}).begin(facts | {"tracker": "", "registry": None}, is_program=True)
        paths = os.pathsep.join(filter(None, [STARTUP, os.environ.get("PYTHONPATH")]))
        own = {
            FOLDER: folder,
            "PYTHONPATH": paths,
            "PATH": search_path(os.environ),
            "WANDB_MODE": "disabled",
        }
        said = f"It had not parsed its arguments after {_PATIENCE_SECONDS} s."
        with suppress(subprocess.TimeoutExpired):
            done = subprocess.run(
                ["python", str(script)],
                env=os.environ | own,
                input=b"",
                capture_output=True,
                timeout=_PATIENCE_SECONDS,
            )
            said = readable(done.stderr).strip().rpartition("\n")[2] or "It parsed no arguments."
        for kind, *content in map(json.loads, Path(folder, RECORDS).read_bytes().splitlines()):
            if kind == "options":
                return [_Option(*each) for each in content[0]]
    raise InputError(f"{script} did not tell its options. {said}")
