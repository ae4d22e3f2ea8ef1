"""Sobol's sequence in integers, so that no library's version can move a plan.

Any 2**k points from the start fall one in each 2**-k of every dimension. Scrambling by a random
triangular matrix and a shift (Matoušek, 1998) keeps that, and makes each point uniform.
"""

import functools
import operator
from collections.abc import Callable, Iterable

_BITS = 64
_INDEX_BITS = 32

# Joe and Kuo (2008), new-joe-kuo-6.21201: each primitive polynomial, then its first numbers.
_TABLE = """
3 1, 7 1 3, 11 1 3 1, 13 1 1 1, 19 1 1 3 3, 25 1 3 5 13, 37 1 1 5 5 17, 41 1 1 5 5 5,
47 1 1 7 11 19, 55 1 1 5 1 1, 59 1 1 1 3 11, 61 1 3 5 5 31, 67 1 3 3 9 7 49, 91 1 1 1 15 21 21,
97 1 3 1 13 27 49, 103 1 1 1 15 7 5, 109 1 3 1 15 13 25, 115 1 1 5 5 19 61, 131 1 3 7 11 23 15 103,
137 1 3 7 13 13 15 69, 143 1 1 3 13 7 35 63, 145 1 3 5 9 1 25 53, 157 1 3 1 13 9 35 107,
167 1 3 1 5 27 61 31, 171 1 1 5 11 19 41 61, 185 1 3 5 3 3 13 69, 191 1 1 7 13 1 19 1,
193 1 3 7 5 13 19 59, 203 1 1 3 9 25 29 41, 211 1 3 5 13 23 1 55, 213 1 3 7 3 13 59 17,
229 1 3 1 3 5 53 69, 239 1 1 5 5 23 33 13, 241 1 1 7 7 1 61 123, 247 1 1 7 9 13 61 49,
253 1 3 3 5 3 55 33, 285 1 3 1 15 31 13 49 245, 299 1 3 5 15 31 59 63 97,
301 1 3 1 11 11 11 77 249, 333 1 3 1 11 27 43 71 9, 351 1 1 7 15 21 11 81 45,
355 1 3 7 3 25 31 65 79, 357 1 3 1 1 19 11 3 205, 361 1 1 5 9 19 21 29 157,
369 1 3 7 11 1 33 89 185, 391 1 3 3 3 15 9 79 71, 397 1 3 7 11 15 39 119 27,
425 1 1 3 1 11 31 97 225, 451 1 1 1 3 23 43 57 177, 463 1 3 7 7 17 17 37 71,
487 1 3 1 5 27 63 123 213, 501 1 1 3 5 11 43 53 133
"""
_ROWS = [[int(number) for number in row.split()] for row in _TABLE.split(",")]
DIMENSIONS = len(_ROWS) + 1


def directions(dimension: int) -> list[int]:
    """What each bit of a point's index contributes, as a 64-bit fraction."""
    if dimension == 0:
        numbers = [1] * _INDEX_BITS
    else:
        polynomial, *numbers = _ROWS[dimension - 1]
        degree = len(numbers)
        while len(numbers) < _INDEX_BITS:
            lags = [lag for lag in range(1, degree + 1) if polynomial >> (degree - lag) & 1]
            numbers.append(numbers[-degree] ^ _xor(numbers[-lag] << lag for lag in lags))
    return [number << (_BITS - place) for place, number in enumerate(numbers, 1)]


def scrambled(dimension: int, noise: Callable[[int], int]) -> Callable[[int], int]:
    """From an index to that point's coordinate. `noise(n)` is 64 random bits."""
    # Each bit stays, and flips a random set of the less significant ones.
    columns = [(1 << bit) | noise(bit) % (1 << bit) for bit in range(_BITS)]
    mixed = [combine(columns, direction) for direction in directions(dimension)]
    shift = noise(_BITS)
    return lambda index: shift ^ combine(mixed, index)


def combine(vectors: list[int], chosen: int) -> int:
    """The sum, without carries, of the vectors at the set bits of `chosen`."""
    return _xor(vectors[bit] for bit in range(chosen.bit_length()) if chosen >> bit & 1)


def _xor(numbers: Iterable[int]) -> int:
    return functools.reduce(operator.xor, numbers, 0)
