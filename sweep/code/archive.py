"""What the store keeps of the code that trials ran: its files, and its place in git."""

import json
import os
import re
import subprocess
from contextlib import suppress
from pathlib import Path

from sweep.code.project import MAX_BYTES, Project
from sweep.code.sources import SCRIPT

GIT_VARIABLE = "SWEEP_GIT"
"""How `submit` tells the head, which gets no repository."""

_CONFIGURATION = (".yaml", ".yml", ".json", ".toml", ".ini", ".cfg", ".conf", ".gin", ".jsonnet")
_SECRET_NAME = re.compile(r"(?i)secret|credential|password|(^|[_.-])(keys?|token)\.|\.env$|kaggle")
_SECRET_VALUE = re.compile(
    rb"""(?i:(api_?key|_key_id|secret|secret_\w*key|passwo?r?d|(?<![a-z])token)["']?\s*[:=]\s*)"""
    rb"""(["'][\w+/.@!#%-]{8,}["']|(?=[\w+/-]*\d)[\w+/-]{8,}\s*(#|$))"""
    rb"""|(?i:passwo?r?d): +(?!null|None|str\b)[\w+/@!%-]{4,}\s*(#|$)"""
    rb"""|(?i:key) *= *["'][0-9a-f]{32}|\bgh[opsu]_\w{20}|\bBearer [\w.-]{20}"""
    rb"|PRIVATE KEY-----|\bhf_[A-Za-z0-9]{30}|\bsk-[\w-]{30}|\bAKIA[A-Z0-9]{16}|://[^/\s:]+:[^/\s]+@",
    re.MULTILINE,
)


def holds_secret(path: Path, content: bytes) -> bool:
    is_named_so = path.suffix != ".py" and _SECRET_NAME.search(path.name)
    return bool(path.name.startswith(".") or is_named_so or _SECRET_VALUE.search(content))


def keep(name: str, project: Project, folder: Path) -> None:
    """Put code or configuration into its version's folder, unless it is large or holds a secret."""
    path, given = project.path_of(name), project.frozen(name)
    is_inside = path.is_relative_to(project.folder)
    kept = folder / (path.relative_to(project.folder) if is_inside else f"elsewhere{path}")
    is_code = SCRIPT.fullmatch(path.name) or path.suffix in _CONFIGURATION
    with suppress(FileNotFoundError, PermissionError):
        is_wanted = is_code and given.stat().st_size <= MAX_BYTES
        if is_wanted and not holds_secret(path, text := given.read_bytes()):
            kept.parent.mkdir(parents=True, exist_ok=True)
            kept.write_bytes(text)


def git_facts(folder: Path) -> dict[str, str]:
    """Under the names of MLflow's tags. Nothing outside a repository, or without git."""
    if sent := os.environ.get(GIT_VARIABLE):
        return dict(json.loads(sent))
    lines = _git(folder, "status", "--porcelain=v2", "--branch", "--untracked-files=no")
    heads = dict(line.split()[1:3] for line in lines if line.startswith("# "))
    if heads.get("branch.oid", "(initial)") == "(initial)":
        return {}
    is_dirty = any(not line.startswith("#") for line in lines)
    is_dirty = is_dirty or bool(_git(folder, "ls-files", "-o", "--exclude-standard", ":(glob)*.py"))
    branch = {"branch": heads["branch.head"]} if heads["branch.head"] != "(detached)" else {}
    return {"commit": heads["branch.oid"], "dirty": str(is_dirty).lower(), **branch}


def _git(folder: Path, *arguments: str) -> list[str]:
    with suppress(OSError, subprocess.SubprocessError):
        line = ["git", "--no-optional-locks", *arguments]
        done = subprocess.run(line, cwd=folder, capture_output=True, timeout=60, check=True)
        return os.fsdecode(done.stdout).splitlines()
    return []
