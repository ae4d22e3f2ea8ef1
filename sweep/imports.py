"""Letting a user's `analysis.py` or `agents.py` live beside the product's packages.

Python has one module for each top-level name. So the product's code runs within `product_imports`
and a study's within `imports_from(its folder)`, and each sees its own.
"""

import functools
import sys
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager
from importlib import invalidate_caches, metadata
from importlib.machinery import ModuleSpec, PathFinder
from importlib.util import find_spec
from pathlib import Path
from types import ModuleType

PRODUCT = Path(__file__).resolve().parents[1]
_set_aside: dict[tuple[Path, str], dict[str, ModuleType]] = {}
_users_modules: set[str] = set()


@functools.cache
def packages() -> frozenset[str]:
    """`analysis`, and the top-level packages that hold registered studies."""
    studies = metadata.entry_points(group="sweep.studies")
    return frozenset({"analysis", *(entry.module.partition(".")[0] for entry in studies)})


@functools.cache
def own_packages() -> frozenset[str]:
    """Those of sweeplab itself."""
    entries = metadata.distribution("sweeplab").entry_points
    return frozenset({"analysis", *(entry.module.partition(".")[0] for entry in entries)})


def is_the_products(path: Path) -> bool:
    return any(path.is_relative_to(PRODUCT / name) for name in own_packages())


def product_imports() -> AbstractContextManager[None]:
    return imports_from(PRODUCT)


@contextmanager
def imports_from(folder: Path) -> Iterator[None]:
    """Take from `folder` each of the product's top-level names that it has a module for."""
    folder = folder.resolve()
    own = _Finder(folder, packages())
    contested = [name for name in own.names if _usual_home(name) not in (None, folder)]
    others = {name: _unload(name) for name in contested}
    for name in contested:
        sys.modules.update(_set_aside.pop((folder, name), {}))
    sys.meta_path.insert(0, own)
    try:
        yield
    finally:
        sys.meta_path.remove(own)
        for name in contested:
            _set_aside[folder, name] = _unload(name)
            sys.modules.update(others[name])


@contextmanager
def noting_users_modules(folder: Path) -> Iterator[None]:
    before = set(sys.modules)
    try:
        yield
    finally:
        for name in set(sys.modules) - before - packages():
            spec = getattr(sys.modules.get(name), "__spec__", None)
            if "." not in name and _home(spec) == folder.resolve():
                _users_modules.add(name)


def forget_users_modules() -> None:
    """So that a second run in one process, as in a notebook, sees edits as its workers will."""
    while _users_modules:
        _unload(_users_modules.pop())
    for folder, name in list(_set_aside):
        if folder != PRODUCT:
            del _set_aside[folder, name]
    invalidate_caches()


class _Finder:
    def __init__(self, folder: Path, names: frozenset[str]) -> None:
        self._folder = folder
        self.names = {n for n in names if _home(PathFinder.find_spec(n, [str(folder)]))}

    def find_spec(self, name: str, path: object, target: object = None) -> ModuleSpec | None:
        return PathFinder.find_spec(name, [str(self._folder)]) if name in self.names else None


def _usual_home(name: str) -> Path | None:
    """Where `import name` would lead right now, with the root standing for a bare folder."""
    spec = find_spec(name)
    return None if spec is None else _home(spec) or Path("/")


def _home(spec: ModuleSpec | None) -> Path | None:
    if spec is None or spec.origin is None or not spec.has_location:
        return None
    return Path(spec.origin).resolve().parents[1 if spec.submodule_search_locations else 0]


def _unload(name: str) -> dict[str, ModuleType]:
    loaded = [module for module in list(sys.modules) if module.partition(".")[0] == name]
    return {module: sys.modules.pop(module) for module in loaded}
