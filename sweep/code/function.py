"""A function of a notebook or script as a study: what it uses, their versions, and sending it."""

import dis
import functools
import hashlib
import inspect
import io
import os
import pickle
import pkgutil
import re
import sys
import textwrap
from collections.abc import Callable, Iterator
from contextlib import suppress
from importlib import import_module
from pathlib import Path
from types import CodeType, FunctionType, ModuleType
from typing import Any, BinaryIO, cast

import cloudpickle
import psutil

from sweep.code import generators, own_modules
from sweep.code.sources import module_files
from sweep.imports import is_the_products
from sweep.startup.sweep_files import is_installed
from sweep.study import InputError

SENT = "__main__:"
"""How the key `study` then begins."""
SET = "@set"
"""Ends the name of a setting, which is a change also when it comes or goes."""
PICKLE, TEXT = "function.pickle", "function.py"
_ATOMS = {type(None), bool, int, float, complex, str, bytes}
_CACHED = type(functools.cache(print))
# What a class says of itself, among the attributes that Python and libraries fill with addresses.
_DECLARED = ("__annotations__", "__slots__", "__pydantic_fields__")
_PRECISIONS = (  # a library, its getter and setter, and the default
    ("torch", "get_default_dtype", "set_default_dtype", "torch.float32"),
    ("torch", "get_float32_matmul_precision", "set_float32_matmul_precision", "highest"),
)


class Function:
    """It is sent by value with all that it uses, apart from what importing a module gives."""

    def __init__(self, train: Callable[..., Any], name: str) -> None:
        self.train = train
        self.versions: dict[str, str] = {}
        """Of itself, and each variable and setting that it uses. They are alike in any process."""
        self._hasher = hasher = _Hasher()
        self._modules = hasher.modules
        self._add({name: train})
        self._places: dict[own_modules.Place, Any] = {}
        self._own: list[str] = []
        while names := sorted(self._loaded() - {*self._own}):  # what was set may lead to more
            self._own += names
            self._places |= own_modules.changed(names, _hash_alone)
            self._add({f"{place}{SET}": value for place, value in self._places.items()})
        self._environment = _set_here(hasher.words.union(*map(_words_in, self.files())))
        self._add({f"${n}{SET}": value for n, value in self._environment.items()})
        self._precisions = [*_precisions()]
        self._add({f"{m}.{setter}{SET}": value for m, setter, value in self._precisions})
        hasher.seen.clear()

    @property
    def has_settings(self) -> bool:
        return any(name.endswith(SET) for name in self.versions)

    def _add(self, values: dict[str, Any]) -> None:
        (variables := self._hasher.variables).update(values)
        while unseen := sorted(variables.keys() - self.versions.keys()):
            for each in unseen:
                try:
                    self.versions[each] = self._hasher.hash(variables[each]).hex()[:12]
                except Exception as error:
                    raise InputError(
                        f"`{each.removesuffix(SET)}` cannot be sent to the trials "
                        f"({str(error).rstrip('.')}). Make or open that inside the function."
                    ) from None

    def _loaded(self) -> set[str]:
        files = {str(file) for file in self.files()}
        places = {n: getattr(m, "__dict__", {}).get("__file__") for n, m in [*sys.modules.items()]}
        return {name for name, at in places.items() if at in files and not name.endswith("main__")}

    def files(self) -> set[Path]:
        """Of the user's own modules that it uses. Trials import those."""
        loaded = filter(None, map(sys.modules.get, self._modules - {"__main__"}))
        places = ((module, getattr(module, "__file__", None)) for module in loaded)
        own = (m for m, at in places if at and not (is_installed(at) or is_the_products(Path(at))))
        return {file for module in own for file in module_files(module)}

    def text(self) -> str:
        """For reading. It lacks the variables, so it does not run."""
        imports = "\n".join(f"import {name}" for name in sorted(self._modules - {"__main__"}))
        return "\n\n".join([imports, *self._hasher.texts])

    def save(self, folder: Path) -> Path:
        with (folder / PICKLE).open("wb") as file:
            pickle.dump((self._environment, self._precisions), file)
            pickler = _Pickler(file)
            pickler.dump((self.train, self._own, self._places))
            pickler.dump([*pickler.generators])  # as references to those
        return folder / PICKLE


def _set_here(names: set[str]) -> dict[str, str]:
    """The variables of this process's own making. Those of its shell, such as a job's id, vary."""
    first = psutil.Process().environ()
    names = {name for name in names if not name.startswith(("MLFLOW_", "SWEEP_"))}  # which we set
    return {n: value for n, value in os.environ.items() if n in names and first.get(n) != value}


def _words_in(file: Path) -> list[str]:
    return re.findall(r"""["'](\w+)["']""", file.read_text(errors="replace"))


def _precisions() -> Iterator[tuple[str, str, Any]]:
    for library, getter, setter, default in _PRECISIONS:
        with suppress(KeyError, RuntimeError):  # torch raises if its two interfaces were mixed
            if str(value := getattr(sys.modules[library], getter)()) != default:
                yield library, setter, value


def _hash_alone(value: Any) -> bytes | None:
    with suppress(Exception):  # a lock, say, which each import makes anew
        return _Hasher().hash(value)
    return None


class _Hasher:
    """It notes what it comes across. A function's hash leaves out the `variables` that it uses."""

    def __init__(self) -> None:
        self.modules: set[str] = set()
        self.words: set[str] = set()
        self.texts: list[str] = []
        self.variables: dict[str, Any] = {}
        self.seen: dict[int, tuple[Any, bytes]] = {}
        self._pickler = _Pickler(io.BytesIO())

    def hash(self, value: Any) -> bytes:
        """A pickle would not do: it has file names, line numbers, addresses and a set's order."""
        if type(value) in _ATOMS:
            return hashlib.sha256(repr(value).encode(errors="surrogatepass")).digest()
        if isinstance(value, pickle.PickleBuffer | bytearray):
            return hashlib.sha256(pickle.PickleBuffer(value).raw()).digest()
        if id(value) not in self.seen:
            self.seen[id(value)] = value, b""  # for one that holds itself
            parts = [type(value).__name__, *self._parts(value)]
            is_flat = _ATOMS.issuperset(map(type, parts))
            content = repr(parts).encode() if is_flat else b"".join(map(self.hash, parts))
            self.seen[id(value)] = value, hashlib.sha256(content).digest()
        return self.seen[id(value)][1]

    def _parts(self, value: Any) -> list[Any]:
        kind = type(value)
        if kind in (list, tuple):
            return [*value]
        if kind is dict:
            return [*value, *value.values()]
        if isinstance(value, set | frozenset):
            return sorted(map(self.hash, value))
        if isinstance(value, ModuleType):
            self.modules.add(value.__name__)
            return [value.__name__]
        if isinstance(value, CodeType):
            steps = dis.get_instructions(value)
            self.modules |= {s.argval for s in steps if s.opname == "IMPORT_NAME" and s.argval}
            self.words |= {each for each in value.co_consts if isinstance(each, str)}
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
            self.modules.add(value.__module__ or "builtins")
            return [value.__qualname__, value.__module__]
        if isinstance(value, type):
            own = {
                name: part
                for name, part in vars(value).items()
                if name in _DECLARED or inspect.isfunction(part) or not own_modules.is_pythons(name)
            }
            return [value.__name__, value.__bases__, own]
        with suppress(OSError):
            if value.__name__.isidentifier():
                self.texts.append(textwrap.dedent(inspect.getsource(value.__code__)))
        attributes, slots = reduced[2]
        home = value.__globals__.get("__name__")
        for name, used in slots["__globals__"].items():
            name = name if home == "__main__" else f"{home}.{name}"
            while self.variables.setdefault(name, used) is not used:
                name += "'"
        defaults = value.__defaults__, value.__kwdefaults__, value.__annotations__
        return [value.__code__, *defaults, value.__closure__, attributes]


class _Pickler(cloudpickle.Pickler):  # type: ignore[misc]
    def __init__(self, file: BinaryIO) -> None:
        super().__init__(file, pickle.HIGHEST_PROTOCOL)
        self.generators: list[Any] = []

    def reducer_override(self, value: Any) -> Any:
        if name := generators.global_name(value):  # as behind `from random import gauss`
            return pkgutil.resolve_name, (name,)
        if generators.is_generator(value):
            self.generators.append(value)
        # cloudpickle would send only the name of a function under `functools.cache`.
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
    size: int | None = settings["maxsize"]
    return functools.lru_cache(size, bool(settings["typed"]))(function)


def load(folder: Path, seed: int) -> Callable[..., Any]:
    """In a trial. Its helpers join `__main__`, where a process pool or `torch.save` looks."""
    with (folder / PICKLE).open("rb") as file:
        environment, precisions = pickle.load(file)
        os.environ.update(environment | dict(os.environ))  # a cluster's node lacks them
        for library, setter, value in precisions:
            getattr(import_module(library), setter)(value)
        unpickler = pickle.Unpickler(file)
        train, modules, places = unpickler.load()
        for generator in unpickler.load():
            generators.reseed(generator, seed)
    for name in modules if places else ():  # first, as in the notebook
        import_module(name)
    for place, value in places.items():
        place.set(value)
    vars(sys.modules["__main__"]).update(getattr(train, "__globals__", {}))
    return cast("Callable[..., Any]", train)
