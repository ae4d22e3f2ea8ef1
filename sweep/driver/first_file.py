"""The story of one `sweep init`: a sweep file from a script's own options, without training."""

import json
import os
import re
import shlex
import subprocess
import tempfile
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import Any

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


def first_file(script: Path, config: str | None) -> str:
    if script.suffix != ".py" or not script.is_file():
        raise InputError(f"{script} is no Python script. Name one, as in: sweep init train.py")
    files = with_imports([script])
    imported = {part for file in files for name in imported_names(file) for part in name.split(".")}
    options = _options(script) if imported & {*_PARSERS, *_BUILT_ON_ONE} else []
    words = ["python", str(script), *["{name=value}"] * ("hydra" in imported)]
    named = (
        text
        for file in files
        for text in re.findall(r"""["']([^"'\n]+)["']""", file.read_text(errors="replace"))
    )
    defaults = (each[2] for each in options if isinstance(each[2], str))
    config = config or next(filter(_is_config, defaults if options else named), None)
    lines = []
    if config:
        flag = next(
            (o[0][0] for o in options if o[2] == config or re.search("conf|cfg", o[1])), None
        )
        words += [f"{flag}={config}"] * bool(flag)
        values = ConfigFile(Path(config), config).defaults()
        lines = [
            f'  {n}: "{{seed}}"' if _is_seed(n) else f"  # {n}: {v}" for n, v in values.items()
        ]
    elif "hydra" in imported:
        lines = [
            f'  {o[1]}: "{{seed}}"' if _is_seed(o[1]) else _line(o[1], *o[2:]) for o in options
        ]
    else:
        words += [f"{each[0][-1]}={{seed}}" for each in options if _is_seed(each[1])][:1]
        lines = list(_lines([each for each in options if not _is_seed(each[1])]))
    start = {"command": " ".join(w if "{" in w else shlex.quote(w) for w in words)} | (
        {"config": config} if config else {}
    )
    fixed = ["fixed:  # uncomment a line to set it", *lines] * bool(lines)
    return "\n".join([yaml12.dump(start, flow=False), *fixed, _END])


def _is_config(name: str) -> bool:
    is_result = re.search("(?i)metric|result|score|log|out|data|vocab", Path(name).stem)
    return name.lower().endswith(SUFFIXES) and not is_result and os.path.isfile(name)  # noqa: PTH113


def _is_seed(name: str) -> bool:
    return name.rpartition(".")[2] in ("seed", "random_seed", "manual_seed")


def _lines(options: list[list[Any]]) -> Iterator[str]:
    seen = set()
    for flags, dest, default, switches, choices, is_required in options:
        long = next((flag for flag in flags if flag.startswith("--")), None)
        if long and dest not in seen and default != "==SUPPRESS==":
            seen.add(dest)
            default = default == switches[long] if switches else default
            yield _line(long[2:], default, switches, choices, is_required)


def _line(name: str, default: Any, _: Any, choices: list[Any] | None, is_required: bool) -> str:
    value = json.dumps(choices[0] if is_required and choices else default, ensure_ascii=False)
    if is_required and not choices:
        return f"  {name}: FILL_IN  # the script requires this"
    return (
        f"  {'' if is_required else '# '}{name}: {value}"
        + f"  # one of {json.dumps(choices)}" * bool(choices)
    )


def _options(script: Path) -> list[list[Any]]:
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
                return list(content[0])
    raise InputError(f"{script} did not tell its options. {said}")
