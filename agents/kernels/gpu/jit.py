"""How kernels are compiled and launched."""

from collections.abc import Callable
from typing import Any, ParamSpec, TypeVar, cast

import triton
import triton.language as tl

P = ParamSpec("P")
R = TypeVar("R")

BLOCK = tl.constexpr(16)
"""The datapoints of one program. `tl.dot` takes no fewer, and more would leave the card idle."""


def kernel(function: Callable[..., None]) -> Any:
    """Compile a function that `launch` starts, once for all values of its integers."""
    sizes = [name for name, kind in function.__annotations__.items() if kind is int]
    return triton.jit(function, do_not_specialize=sizes)


def part(function: Callable[P, R]) -> Callable[P, R]:
    """Compile a function into the kernels that call it."""
    return cast(Callable[P, R], triton.jit(function))


def blocks(batch: int) -> int:
    return -(-batch // int(BLOCK.value))


def launch(kernel: Any, batch: int, tokens: int, *arguments: Any) -> None:
    """Start a program for each block of each token. `batch` is the kernel's last argument."""
    # Triton's default for fused multiply-adds is changing, and it warns of that.
    kernel[blocks(batch), tokens](*arguments, batch, num_stages=1, enable_fp_fusion=True)
