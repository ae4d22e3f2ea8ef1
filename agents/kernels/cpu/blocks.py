"""Blocks, which kernels work on: one token of 16 datapoints, as floats [features, 16].

A block is copied out of the activations because their rows lie a multiple of 512 bytes apart,
and so compete for the same few places in the CPU's cache.
"""

import numpy as np

from agents.kernels.cpu.jit import part
from agents.kernels.cpu.lanes import LANES, Array, as_lanes


@part
def empty(rows: int, columns: int) -> Array:
    """A matrix that starts on a 64-byte boundary, as torch's tensors do.

    Numba's own start on any multiple of 32, and MKL's rounding may depend on which.
    """
    spare = np.empty(rows * columns + LANES, np.float32)
    start = -np.int64(spare.ctypes.data) // 4 % LANES
    return spare[start : start + rows * columns].reshape(rows, columns)


@part
def new_blocks(count: int, features: int) -> Array:
    return empty(count * features, LANES).reshape(count, features, LANES)


@part
def clear(matrix: Array) -> None:
    for r in range(matrix.shape[0]):
        for c in range(matrix.shape[1]):
            matrix[r, c] = 0


@part
def zeros(rows: int, columns: int) -> Array:
    matrix = empty(rows, columns)
    clear(matrix)
    return matrix


@part
def transposed(matrix: Array) -> Array:
    rows, columns = matrix.shape
    result = empty(columns, rows)
    for c in range(columns):
        for r in range(rows):
            result[c, r] = matrix[r, c]
    return result


@part
def read_block(activations: Array, index: int, block: Array) -> None:
    source, target = as_lanes(activations), as_lanes(block)
    for f in range(len(block)):
        target[f, 0] = source[f, index]


@part
def write_block(block: Array, activations: Array, index: int) -> None:
    source, target = as_lanes(block), as_lanes(activations)
    for f in range(len(block)):
        target[f, index] = source[f, 0]
