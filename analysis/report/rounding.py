"""Numbers as text, with as many digits as their uncertainty supports."""

import math
from collections.abc import Callable, Sequence

import numpy as np
from numpy.typing import ArrayLike

from analysis.estimators.effect_sizes import mean_and_sd
from analysis.wording import short


def rounded(value: float, spread: float) -> str:
    """`value` to the second significant digit of `spread`, or "" when it is not finite.

    >>> rounded(14.237, 3.71), rounded(0.48123, 0.18), rounded(3.14159e-9, 2e-11)
    ('14.2', '0.48', '3.142e-09')
    """
    if not math.isfinite(value):
        return ""
    if not 0 < spread < math.inf:
        return short(value + 0.0)
    last = _exponent(float(f"{spread:.1e}")) - 1
    if (last >= -6 or abs(value) >= 0.01) and max(abs(value), spread) < 1e7:
        return f"{value:z.{max(-last, 0)}f}"
    return f"{value:.{min(max(_exponent(value) - last, 0), 15)}e}" if value else "0"


def alike(means: Sequence[float], sds: Sequence[float]) -> Callable[[float], str]:
    """One format for a column: to two digits of its median sd, or else to three of its means.

    >>> alike([0.5, 12], [0.031, 0.05])(12), alike([1e-9], [2e-11])(1e-9)
    ('12.000', '1.00e-09')
    """
    size = max(map(abs, means))
    spread = float(np.median([sd for sd in sds if sd > 0] or [size / 10 or 1]))
    # A diverged arm's sd must not round the other arms' scores away.
    smallest = min(filter(None, np.fmax(np.abs(means), sds)), default=spread)
    spread = min(spread, max(smallest, spread / 1e3))
    decimals = max(1 - _exponent(float(f"{spread:.1e}")), 0) if spread < math.inf else 0
    is_plain = size < 1e7 and (decimals <= 6 or size >= 0.01)
    return lambda value: f"{value:z.{min(decimals, 6)}f}" if is_plain else f"{value:.2e}"


def format_mean(values: ArrayLike, decimals: int | None = None) -> str:
    """Mean ± sd as the report writes it, to two significant digits of the sd or to `decimals`.

    Values that are missing or infinite are left out, as is an sd that `decimals` rounds to 0.

    >>> format_mean([5, 7, None]), format_mean([5, 7], 2), format_mean([5, 5.01], 1)
    ('6.0 ± 1.4', '6.00 ± 1.41', '5.0')
    """
    numbers = np.asarray(values, dtype=np.float64)
    mean, sd = mean_and_sd(numbers[np.isfinite(numbers)])
    if decimals is None:
        return " ± ".join(filter(None, [rounded(mean, sd), rounded(sd, sd)]))
    shown = [mean, sd] if round(sd, decimals) > 0 else [mean]
    return " ± ".join(f"{number:z.{decimals}f}" for number in shown if not math.isnan(number))


def p_value(p: float) -> str:
    """Three decimals, and more where rounding would hide the side of 0.05 that it is on."""
    if math.isnan(p):
        return ""
    if p < 0.001:
        return "<0.001"
    return f"{math.floor(p * 1e4) / 1e4:.4f}" if 0.0495 <= p < 0.05 else f"{p:.3f}"


def p_phrase(p: float) -> str:
    return "p < 0.001" if p < 0.001 else f"p = {p_value(p)}"


def _exponent(value: float) -> int:
    return int(f"{value:.15e}".partition("e")[2])
