"""Random values as hashes of the seed, the draw's number and the parameter's name.

No generator is shared, so adding a parameter moves no other. The arithmetic is decimal, whose
`ln` and `exp` are correctly rounded, so no platform or library version moves a value either.
"""

import functools
import hashlib
import math
from decimal import Context, Decimal, localcontext
from typing import Any

from sweep.planning.schema import Range

_WORKING = Context(prec=28)
_KEPT = Context(prec=12)


def trial_seed(seed: int, draw: int) -> int:
    # An odd multiplier is a bijection modulo 2**31, so no two draws of a sweep share a seed.
    return (_bits("seed", seed) + draw * 0x9E3779B1) % 2**31


def drawn(distribution: list[Any] | Range, seed: int, draw: int, name: str) -> Any:
    bits = _bits("value", seed, draw, name)
    if isinstance(distribution, list):
        return distribution[bits * len(distribution) >> 64]
    with localcontext(_WORKING):
        return _from_range(distribution, Decimal(bits) / 2**64)


def _from_range(span: Range, share: Decimal) -> float:
    low, high = Decimal(repr(span.low)), Decimal(repr(span.high))
    if span.integer:
        high += 1  # each integer k owns [k, k + 1), so both ends are included
    if span.log:
        value = (_ln(low) + share * (_ln(high) - _ln(low))).exp()
    else:
        value = low + share * (high - low)
    if span.integer:
        return min(max(math.floor(value), int(span.low)), int(span.high))
    return min(max(float(_KEPT.plus(value)), span.low), span.high)


@functools.lru_cache(maxsize=1024)
def _ln(bound: Decimal) -> Decimal:
    return _WORKING.ln(bound)


def _bits(*parts: int | str) -> int:
    return int(hashlib.sha256(":".join(map(str, parts)).encode()).hexdigest()[:16], 16)
