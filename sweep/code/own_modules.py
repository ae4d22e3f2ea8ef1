"""What a notebook has set in the user's own modules, which a trial's import of them would lose."""

import inspect
import os
import pickle
import subprocess
import sys
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from importlib import import_module
from pathlib import Path
from tempfile import NamedTemporaryFile
from types import ModuleType
from typing import Any, NamedTuple

from sweep.imports import imports_from
from sweep.study import InputError

Hash = Callable[[Any], bytes | None]


class Place(NamedTuple):
    """A variable of a module, or an attribute of a class in it."""

    module: str
    path: tuple[str, ...]

    def set(self, value: Any) -> None:
        owner = sys.modules[self.module]
        for name in self.path[:-1]:
            owner = getattr(owner, name)
        setattr(owner, self.path[-1], value)

    def __str__(self) -> str:
        return ".".join([self.module, *self.path])


def changed(names: list[str], hash_of: Hash) -> dict[Place, Any]:
    """Each value that a new Python does not get by importing these. `hash_of` goes there too."""
    if not names:
        return {}
    with NamedTemporaryFile() as answer:
        ended = subprocess.run(
            [sys.executable, "-B", "-P", "-c", f"from {__name__} import main; main()"],
            input=pickle.dumps([sys.path, names, hash_of, answer.name]),
            capture_output=True,
            check=False,
        )
        if not (content := answer.read()):
            cause = ended.stderr.decode(errors="replace").strip().rpartition("\n")[2]
            raise InputError(f"a new process cannot import the modules that it uses: {cause}")
    fresh = pickle.loads(content)
    found = {place: v for place, v in _values(names) if hash_of(v) != fresh.get(place, b"")}
    for module in (sys.modules[place.module] for place in found):
        if _is_stale(module):
            raise InputError(
                f"{Path(str(module.__file__)).name} has been edited since it was imported. "
                "Reload it, or restart the kernel."
            )
    return found


def main() -> None:
    sys.path, names, hash_of, file = pickle.load(sys.stdin.buffer)
    with imports_from(Path.cwd()):
        for name in names:
            import_module(name)
        Path(file).write_bytes(pickle.dumps({place: hash_of(v) for place, v in _values(names)}))
    os._exit(0)  # whatever threads they have started


def _values(names: Iterable[str]) -> Iterator[tuple[Place, Any]]:
    for module in names:
        for name, value in _attributes(sys.modules[module]):
            yield Place(module, (name,)), value
            if isinstance(value, type) and (value.__module__, value.__name__) == (module, name):
                yield from ((Place(module, (name, n)), v) for n, v in _attributes(value))


def _attributes(owner: ModuleType | type) -> list[tuple[str, Any]]:
    found = vars(owner).items()
    return [(n, v) for n, v in found if inspect.isfunction(v) or not is_pythons(n)]


def is_pythons(name: str) -> bool:
    return (name.startswith("__") and name.endswith("__")) or name == "_abc_impl"


def _is_stale(module: ModuleType) -> bool:
    """Its old values would then pass for ones that were set. The import left the bytecode."""
    with suppress(OSError):
        source, cached = (Path(str(getattr(module, n, None))) for n in ("__file__", "__cached__"))
        return source.stat().st_mtime_ns > cached.stat().st_mtime_ns
    return False
