"""A function of a notebook or script as a study: what it uses, their versions, and sending it."""

import dis
import functools
import hashlib
import inspect
import io
import pickle
import sys
import textwrap
from collections.abc import Callable, Iterator
from contextlib import suppress
from pathlib import Path
from types import CodeType, FunctionType, ModuleType
from typing import Any

import cloudpickle

from sweep.code.sources import module_files
from sweep.imports import is_the_products
from sweep.startup.sweep_files import is_installed
from sweep.study import InputError

SENT = "__main__:"
"""How the key `study` then begins."""
PICKLE, TEXT = "function.pickle", "function.py"
_ATOMS = {type(None), bool, int, float, complex, str, bytes}
_CACHED = type(functools.cache(print))
# What a class says of itself, among the attributes that Python and libraries fill with addresses.
_DECLARED = ("__annotations__", "__slots__", "__pydantic_fields__")


class Function:
    """It is sent by value with all that it uses, apart from what a module holds."""

    def __init__(self, train: Callable[..., Any], name: str) -> None:
        self.train = train
        self.versions: dict[str, str] = {}
        """Of itself and of each variable that it uses. They are alike in every process."""
        self._modules: set[str] = set()
        self._texts: list[str] = []
        self._pickler = _Pickler(io.BytesIO(), pickle.HIGHEST_PROTOCOL)
        self._seen: dict[int, tuple[Any, bytes]] = {}
        self._variables = {name: train}
        while unseen := sorted(self._variables.keys() - self.versions.keys()):
            for each in unseen:
                try:
                    self.versions[each] = self._hash(self._variables[each]).hex()[:12]
                except Exception as error:
                    raise InputError(
                        f"`{each}` cannot be sent to the trials ({str(error).rstrip('.')}). "
                        "Make or open that inside the function."
                    ) from None
        self._seen.clear()

    def files(self) -> set[Path]:
        """Of the user's own modules that it uses. Trials import those."""
        loaded = filter(None, map(sys.modules.get, self._modules - {"__main__"}))
        places = ((module, getattr(module, "__file__", None)) for module in loaded)
        own = (m for m, at in places if at and not (is_installed(at) or is_the_products(Path(at))))
        return {file for module in own for file in module_files(module)}

    def text(self) -> str:
        """For reading. It lacks the variables, so it does not run."""
        imports = "\n".join(f"import {name}" for name in sorted(self._modules - {"__main__"}))
        return "\n\n".join([imports, *self._texts])

    def save(self, folder: Path) -> Path:
        with (folder / PICKLE).open("wb") as file:
            _Pickler(file, pickle.HIGHEST_PROTOCOL).dump(self.train)
        return folder / PICKLE

    def _hash(self, value: Any) -> bytes:
        """A pickle would not do: it has file names, line numbers, addresses and a set's order."""
        if type(value) in _ATOMS:
            return hashlib.sha256(repr(value).encode(errors="surrogatepass")).digest()
        if isinstance(value, pickle.PickleBuffer | bytearray):
            return hashlib.sha256(pickle.PickleBuffer(value).raw()).digest()
        if id(value) not in self._seen:
            self._seen[id(value)] = value, b""  # for one that holds itself
            parts = [type(value).__name__, *self._parts(value)]
            is_flat = _ATOMS.issuperset(map(type, parts))
            content = repr(parts).encode() if is_flat else b"".join(map(self._hash, parts))
            self._seen[id(value)] = value, hashlib.sha256(content).digest()
        return self._seen[id(value)][1]

    def _parts(self, value: Any) -> list[Any]:
        kind = type(value)
        if kind in (list, tuple):
            return [*value]
        if kind is dict:
            return [*value, *value.values()]
        if isinstance(value, set | frozenset):
            return sorted(map(self._hash, value))
        if isinstance(value, ModuleType):
            self._modules.add(value.__name__)
            return [value.__name__]
        if isinstance(value, CodeType):
            steps = dis.get_instructions(value)
            self._modules |= {s.argval for s in steps if s.opname == "IMPORT_NAME" and s.argval}
            names = value.co_names, value.co_varnames, value.co_argcount, value.co_exceptiontable
            return [value.co_code, value.co_consts, *names]
        if isinstance(value, FunctionType | type):
            return self._definition(value)
        if isinstance(value, io.IOBase) and kind not in (io.BytesIO, io.StringIO):
            raise TypeError("it is or holds an open file")
        if kind.__module__ == "torch.storage":  # whose pickle has its address
            flat = sys.modules["torch"].ByteTensor().set_(value._untyped_storage.cpu())  # noqa: SLF001
            return [str(value.dtype), flat.numpy()]
        if kind.__module__.startswith("numba.") and hasattr(value, "py_func"):  # and this a UUID
            return [value.py_func, value.targetoptions]
        reduced = self._pickler.reduce(value)
        if isinstance(reduced, str):
            return [reduced]
        return [[*part] if isinstance(part, Iterator) else part for part in reduced]

    def _definition(self, value: Any) -> list[Any]:
        reduced = self._pickler.reducer_override(value)
        if reduced is NotImplemented or (
            isinstance(value, type) and value.__module__ == "builtins"
        ):
            self._modules.add(value.__module__ or "builtins")
            return [value.__qualname__, value.__module__]
        if isinstance(value, type):
            own = {
                name: part
                for name, part in vars(value).items()
                if name in _DECLARED or inspect.isfunction(part) or not _is_pythons(name)
            }
            return [value.__name__, value.__bases__, own]
        with suppress(OSError):
            if value.__name__.isidentifier():
                self._texts.append(textwrap.dedent(inspect.getsource(value.__code__)))
        attributes, slots = reduced[2]
        home = value.__globals__.get("__name__")
        for name, used in slots["__globals__"].items():
            name = name if home == "__main__" else f"{home}.{name}"
            while self._variables.setdefault(name, used) is not used:
                name += "'"
        defaults = value.__defaults__, value.__kwdefaults__, value.__annotations__
        return [value.__code__, *defaults, value.__closure__, attributes]


def _is_pythons(name: str) -> bool:
    return (name.startswith("__") and name.endswith("__")) or name == "_abc_impl"


class _Pickler(cloudpickle.Pickler):  # type: ignore[misc]
    def reducer_override(self, value: Any) -> Any:
        """cloudpickle would send only the name of a function under `functools.cache`."""
        if type(value) is _CACHED and value.__module__ == "__main__":
            return _cached, (value.__wrapped__, value.cache_parameters())
        return super().reducer_override(value)

    def reduce(self, value: Any) -> Any:
        """As pickle itself chooses."""
        if (reduced := self.reducer_override(value)) is not NotImplemented:
            return reduced
        reducer = self.dispatch_table.get(type(value))
        return reducer(value) if reducer else value.__reduce_ex__(pickle.HIGHEST_PROTOCOL)


def _cached(function: Callable[..., Any], settings: dict[str, Any]) -> Callable[..., Any]:
    return functools.lru_cache(settings["maxsize"], settings["typed"])(function)


def load(folder: Path) -> Callable[..., Any]:
    """In a trial. Its helpers join `__main__`, where a process pool or `torch.save` looks."""
    with (folder / PICKLE).open("rb") as file:
        train: Callable[..., Any] = pickle.load(file)
    vars(sys.modules["__main__"]).update(getattr(train, "__globals__", {}))
    return train
