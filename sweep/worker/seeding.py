"""Seeding the global generators of `random`, NumPy and torch, for a trial and for `prepare`."""

import random
import sys
from importlib.machinery import ModuleSpec, PathFinder
from types import ModuleType
from typing import Any

_SEEDED_BY = {"numpy.random": "seed", "torch": "manual_seed"}


def seed_libraries(seed: int) -> None:
    random.seed(seed)
    for name in _SEEDED_BY.keys() & sys.modules.keys():
        getattr(sys.modules[name], _SEEDED_BY[name])(seed)


class Seeder:
    """Seeds them now, and each that is first imported later as soon as it is."""

    def __init__(self, seed: int) -> None:
        self._seed = seed

    def __enter__(self) -> None:
        seed_libraries(self._seed)
        sys.meta_path.insert(0, self)

    def __exit__(self, *_: object) -> None:
        sys.meta_path.remove(self)

    def find_spec(self, name: str, path: Any, target: object = None) -> ModuleSpec | None:
        spec = PathFinder.find_spec(name, path) if name in _SEEDED_BY else None
        if spec and spec.loader:
            loader: Any = spec.loader
            execute = loader.exec_module

            def execute_and_seed(module: ModuleType) -> None:
                execute(module)
                getattr(module, _SEEDED_BY[name])(self._seed)

            loader.exec_module = execute_and_seed
        return spec
