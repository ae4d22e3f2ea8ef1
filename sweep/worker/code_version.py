"""A fingerprint of a study's source, which changes when the study is edited."""

import ast
import hashlib
import sys
from collections.abc import Iterable
from pathlib import Path
from types import ModuleType


def code_version(module: ModuleType) -> str:
    """Covers a study's whole package, or its file and what that imports from its folder."""
    top = sys.modules.get(module.__name__.partition(".")[0], module)
    if hasattr(top, "__path__"):
        return _hash({file for folder in top.__path__ for file in Path(folder).rglob("*.py")})
    return files_version([Path(module.__file__)] if module.__file__ else [])


def files_version(scripts: Iterable[Path]) -> str:
    """Covers each file, and what it imports from its own folder."""
    files: set[Path] = set()
    for script in scripts:
        _collect(script, script.parent, files)
    return _hash(files)


def _hash(files: set[Path]) -> str:
    fingerprint = hashlib.sha256()
    for file in sorted(files):
        fingerprint.update(file.read_bytes().replace(b"\r\n", b"\n"))
    return fingerprint.hexdigest()[:12]


def _collect(file: Path, folder: Path, files: set[Path]) -> None:
    if file in files or not file.is_file():
        return
    files.add(file)
    for name in _imported_names(file) if file.suffix in (".py", "") else ():
        top = folder / name.partition(".")[0]
        # A folder without __init__.py may only share a library's name, as `wandb` does.
        package = top.rglob("*.py") if (top / "__init__.py").is_file() else ()
        for neighbour in [folder / f"{name.replace('.', '/')}.py", *package]:
            _collect(neighbour, folder, files)


def _imported_names(file: Path) -> set[str]:
    try:
        nodes = list(ast.walk(ast.parse(file.read_bytes())))
    except (SyntaxError, ValueError):
        return set()
    names = [alias.name for node in nodes if isinstance(node, ast.Import) for alias in node.names]
    for node in nodes:
        if isinstance(node, ast.ImportFrom) and node.module:
            names += [node.module, *(f"{node.module}.{alias.name}" for alias in node.names)]
    return set(names)
