"""Which files a study or a command is made of, as far as reading them can tell."""

import ast
import hashlib
import os
import re
import sys
from collections.abc import Iterable, Iterator
from pathlib import Path
from types import ModuleType

from sweep.startup.sitecustomize import CONFIGURATION, starts_programs
from sweep.store.snapshot import MAX_BYTES
from sweep.worker.shell import is_shell_script

SCRIPT = re.compile(r"[^-][^=\s]*\.(py|sh|bash|r|jl|js|lua|pl|rb)", re.IGNORECASE)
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


def named_files(texts: Iterable[str], folders: list[Path], found: set[Path]) -> Iterator[Path]:
    """The programs, scripts and configuration that `texts` name, and that those name in turn."""
    words = {word for text in texts for word in re.findall(r"[\w.~/+-]{1,1000}", text)}
    words |= {word[1:] for word in words if word.startswith("/")}  # as in $HERE/step.sh
    for word in sorted(words):
        for folder in folders:
            path = Path(os.path.realpath(folder / os.path.expanduser(word)))  # noqa: PTH111
            if path not in found and _is_code(path, folders[0]):
                found.add(path)
                yield path
                yield from named_files(texts_of(path), [folders[0], path.parent], found)


def texts_of(file: Path) -> list[str]:
    """Where a file may name others. Those that Python opens itself are noticed as it does."""
    if file.stat().st_size > MAX_BYTES or file.suffix in CONFIGURATION:
        return []
    if is_shell_script(file) or (file.suffix != ".py" and SCRIPT.fullmatch(file.name)):
        return [re.sub(r"(?m)^\s*#.*", "", os.fsdecode(file.read_bytes()))]
    nodes = _nodes(file) if starts_programs(file) else []
    return [n.value for n in nodes if isinstance(n, ast.Constant) and isinstance(n.value, str)]


def _is_code(path: Path, folder: Path) -> bool:
    if not os.path.isfile(path):  # noqa: PTH113 (pathlib raises for a name that is too long)
        return False
    if path.suffix in CONFIGURATION:
        return path.stat().st_size <= 16 * MAX_BYTES
    is_program = not path.suffix and os.access(path, os.X_OK) and path.is_relative_to(folder)
    return bool(is_program or SCRIPT.fullmatch(path.name)) and os.access(path, os.R_OK)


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
