"""The tiles that a program works on, and what all kernels do with them."""

import triton.language as tl

from agents.kernels.gpu.jit import BLOCK, part

WIDTH = tl.constexpr(32)


@part
def datapoints() -> tl.tensor:
    """This program's, [BLOCK]. The last block may reach past the batch."""
    return tl.program_id(0) * BLOCK + tl.arange(0, BLOCK)


@part
def tile(row: tl.tensor, rows: int, column: tl.tensor, columns: int) -> tuple[tl.tensor, tl.tensor]:
    """The offsets of some rows and columns of a matrix, and which of them are inside it."""
    row, column = row[:, None], column[None, :]
    return row * columns + column, (row < rows) & (column < columns)


@part
def own_tile(batch: int) -> tuple[tl.tensor, tl.tensor]:
    """This program's [WIDTH, BLOCK] of an activation, [WIDTH, tokens, batch]."""
    tokens = tl.num_programs(1)
    row = tl.arange(0, WIDTH) * tokens + tl.program_id(1)
    return tile(row, tokens * WIDTH, datapoints(), batch)


@part
def own_row(partials: tl.tensor, size: int) -> tl.tensor:
    """This program's row of `partials`, [programs, size]."""
    return partials + (tl.program_id(1) * tl.num_programs(0) + tl.program_id(0)).to(tl.int64) * size


@part
def dot(a: tl.tensor, b: tl.tensor) -> tl.tensor:
    return tl.dot(a, b, input_precision="ieee")  # The default rounds to TF32.


@part
def dropout_factor(seed: tl.tensor, counter: tl.tensor, rate: float) -> tl.tensor:
    """0 with probability `rate`, else 1 / (1 − rate). The same seed and counter give the same."""
    return tl.where(tl.rand(tl.load(seed), counter) < rate, 0.0, 1 / (1 - rate))
