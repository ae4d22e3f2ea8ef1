"""How kernels are compiled and cached."""

import hashlib
from collections.abc import Callable
from pathlib import Path
from typing import Any, ParamSpec, TypeVar, cast

import numba

P = ParamSpec("P")
R = TypeVar("R")

# Python's error model would check every division.
_OPTIONS: dict[str, Any] = {"error_model": "numpy", "no_cfunc_wrapper": True}
# Leaving out the wrappers that Python would call shortens compiling.
_INNER = {**_OPTIONS, "no_cpython_wrapper": True}
_SOURCES = b"".join(path.read_bytes() for path in sorted(Path(__file__).parents[1].rglob("*.py")))


def kernel(function: Callable[P, R]) -> Callable[P, R]:
    """Compile a function that Python calls, and keep the result on disk."""
    # Numba's cache watches only the function's own file, and names its entry after the function.
    function.__qualname__ += "_" + hashlib.sha256(_SOURCES).hexdigest()[:8]
    try:
        compiled = numba.njit(cache=True, **_OPTIONS)(function)
    except RuntimeError:  # There is no folder that Numba may write to.
        compiled = numba.njit(**_OPTIONS)(function)
    return cast(Callable[P, R], compiled)


def part(function: Callable[P, R]) -> Callable[P, R]:
    """Compile a function that only kernels call."""
    return cast(Callable[P, R], numba.njit(**_INNER)(function))


def inline(function: Callable[P, R]) -> Callable[P, R]:
    """Compile a function into the inner loop that calls it."""
    return cast(Callable[P, R], numba.njit(forceinline=True, **_INNER)(function))
