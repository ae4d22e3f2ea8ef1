"""What the store keeps of the code that trials ran: its files, and its place in git."""

import json
import os
import subprocess
from contextlib import suppress
from pathlib import Path

from sweep.code.project import MAX_BYTES, Project, mirrored
from sweep.config.dependencies import is_code_or_settings, is_key_file
from sweep.masking import Mask

GIT_VARIABLE = "SWEEP_GIT"
"""How `submit` tells the head, which gets no repository."""


def secrets_in(project: Project, mask: Mask) -> set[str]:
    """Those in its copied code and configuration, which a trial may print without their names."""
    copies = mirrored(project.root, project.tree).rglob("*")
    files = (file for file in copies if is_code_or_settings(file) and not file.is_symlink())
    texts = (file.read_text(errors="replace") for file in files if file.is_file())
    return {secret for text in texts for secret in mask.found(text)}


def keep(name: str, project: Project, folder: Path, mask: Mask) -> None:
    """Put code or configuration into its version's folder, unless it is large or a key file."""
    path, given = project.path_of(name), project.frozen(name)
    is_inside = path.is_relative_to(project.folder)
    kept = folder / (path.relative_to(project.folder) if is_inside else f"elsewhere{path}")
    is_wanted = is_code_or_settings(path) and not (is_key_file(path) or path.name[0] == ".")
    with suppress(FileNotFoundError, PermissionError, IsADirectoryError):
        if is_wanted and given.stat().st_size <= MAX_BYTES:
            text = mask.content(given.read_bytes())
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
