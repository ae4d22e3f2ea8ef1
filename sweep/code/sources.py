"""Which files a study or a command is made of, as far as reading them can tell."""

import ast
import hashlib
import sys
from collections.abc import Iterable
from pathlib import Path
from types import ModuleType

_OWN_PACKAGE = "."


def module_files(module: ModuleType) -> set[Path]:
    """A study's whole package, or its file and what that imports from its folder."""
    top = sys.modules.get(module.__name__.partition(".")[0], module)
    if hasattr(top, "__path__"):
        return {file for folder in top.__path__ for file in Path(folder).rglob("*.py")}
    return with_imports([Path(module.__file__)] if module.__file__ else [])


def with_imports(scripts: Iterable[Path]) -> set[Path]:
    """Each file, and what it imports from its own folder."""
    files: set[Path] = set()
    for script in scripts:
        _collect(script, script.parent, files)
    return files


def version_of(files: Iterable[Path]) -> str:
    """Stored trials are compared with this, so it must not change for the same files."""
    fingerprint = hashlib.sha256()
    for file in sorted(files):
        fingerprint.update(file.read_bytes().replace(b"\r\n", b"\n"))
    return fingerprint.hexdigest()[:12]


def own_package(file: Path) -> Path | None:
    """The top folder of the package that holds `file`, if the file imports from that package."""
    top = file
    while (top.parent / "__init__.py").is_file():
        top = top.parent
    imported = {name.partition(".")[0] or name for name in imported_names(file)}
    return top if top != file and imported & {top.name, _OWN_PACKAGE} else None


def imported_names(file: Path) -> set[str]:
    """Anywhere in the file. What follows `from … import` may be no module."""
    nodes = _nodes(file)
    names = {alias.name for node in nodes if isinstance(node, ast.Import) for alias in node.names}
    for node in nodes:
        if isinstance(node, ast.ImportFrom):
            names |= {_OWN_PACKAGE} if node.level else set()
            if node.module:
                names |= {node.module, *(f"{node.module}.{alias.name}" for alias in node.names)}
    return names


def _collect(file: Path, folder: Path, files: set[Path]) -> None:
    if file in files or not file.is_file():
        return
    files.add(file)
    for name in imported_names(file) - {_OWN_PACKAGE}:
        top = folder / name.partition(".")[0]
        # A folder without __init__.py may only share a library's name, as `wandb` does.
        package = top.rglob("*.py") if (top / "__init__.py").is_file() else ()
        for neighbour in [folder / f"{name.replace('.', '/')}.py", *package]:
            _collect(neighbour, folder, files)


def _nodes(file: Path) -> list[ast.AST]:
    try:
        return list(ast.walk(ast.parse(file.read_bytes()))) if file.suffix in (".py", "") else []
    except (SyntaxError, ValueError):
        return []
