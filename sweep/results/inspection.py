"""`sweep inspect`: all that is stored of one trial."""

import shlex
from contextlib import suppress
from pathlib import Path
from typing import Any

from sweep.capture.streams import readable
from sweep.results.ranking import file_of
from sweep.results.stored import StoredSweep
from sweep.results.trial import StoredTrial, as_json
from sweep.screen import aligned, duration, printable
from sweep.store import storage
from sweep.store.best_step import PREFIX
from sweep.store.plan import find_trial
from sweep.values import as_text
from sweep.worker.node import last_output

_MOST_LINES = _MOST_FILES = 20
_LONGEST_COMMAND = 1 << 20


def inspection(stored: StoredSweep, text: str) -> dict[str, Any]:
    trial = StoredTrial(stored, find_trial(stored.plan.trials, text))
    record, files = stored.records[trial.key], stored.trial_files(trial.key)
    if files:
        log, paths = (
            files.fetch_output(),
            sorted(storage.listing(files.place).keys() - {files.folder.made.name}),
        )
    else:  # among MLflow's artifacts, it gives way to a file of the trial's own with that name
        log, paths = (copy := trial.dir) / "sweep/output.log", []
        log = log if log.exists() else copy / "output.log"
    code = stored.folder.code / record.code if stored.folder and record.code else None
    names = record.best.keys() - record.results.keys()
    derived = {name: "best_step" if name.startswith(PREFIX) else "its curve" for name in names}
    facts = as_json(trial) | {
        "sources": record.sources | derived,
        "parent": record.parent,
        "error": record.error,
        "traceback": record.traceback,
        "command": _command(log) if file_of(stored).command else None,
        "code": record.code,
        "code_dir": str(code) if code and code.is_dir() else None,
        "git": record.git,
        "versions": record.versions,
        "dir": files and files.files_place,
        "files": [f"{files.place}/{path}" for path in paths] if files else [],
        "output": _last_lines(log),
    }
    return stored.mask()(facts)


def _command(log: Path) -> str | None:
    """A program's log begins with it. A quoted argument may run over several lines."""
    with suppress(FileNotFoundError), log.open(errors="replace") as file:
        text = ""
        for line in file.readlines(_LONGEST_COMMAND):
            if not (text := text + line).startswith("$ "):
                break
            with suppress(ValueError):
                return shlex.join(shlex.split(text)[1:])
    return None


def _last_lines(log: Path) -> str:
    """As a terminal would have left them, where a progress bar redrew its line."""
    lines = readable(last_output(log).encode()).rstrip().split("\n")[-_MOST_LINES:]
    return "\n".join(line.rstrip().rpartition("\r")[2] for line in lines)


def as_page(facts: dict[str, Any]) -> str:
    git = ", ".join(f"{name} {value}" for name, value in facts["git"].items())
    heading = {
        "Trial": f"{facts['trial']} ({facts['name']})",
        "Status": facts["status"],
        "Time": facts["seconds"] and duration(facts["seconds"]),
        "Seed": str(facts["seed"]),
        "Continues": facts["parent"],
        "Device": facts["device"],
        "Command": facts["command"],
        "Code": facts["code_dir"] or facts["code"],
        "Git": git,
        "Versions": facts["versions"],
        "Folder": facts["dir"],
    }
    sources, results, files = facts["sources"], facts["results"], facts["files"]
    results = {name: results.get(name, "(a curve)") for name in (*results, *sources)}
    more = [f"and {len(files) - _MOST_FILES:,} more"] if files[_MOST_FILES:] else []
    sections = {
        "Parameters": [[name, as_text(value)] for name, value in facts["params"].items()],
        "Results": [
            [name, _number(value), f"from {sources[name]}" if name in sources else ""]
            for name, value in results.items()
        ],
        "Files": [[path] for path in files[:_MOST_FILES] + more],
        "Error": _rows("\n".join(filter(None, [facts["error"], facts["traceback"]]))),
        "Last output": _rows(facts["output"]),
    }
    parts = [aligned([[label, value] for label, value in heading.items() if value])]
    parts += [f"{title}\n{aligned(rows, '  ')}" for title, rows in sections.items() if rows]
    return "\n\n".join(parts)


def _number(value: Any) -> str:
    text = f"{value:.6g}" if isinstance(value, float) else printable(as_text(value))
    return text if len(text) <= 60 else text[:59] + "…"


def _rows(text: str) -> list[list[str]]:
    return [[line.expandtabs()] for line in text.splitlines()]
