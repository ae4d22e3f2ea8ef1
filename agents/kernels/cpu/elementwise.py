"""Functions of one value: the exponential, the normal distribution and dropout."""

import math

from agents.kernels.cpu.jit import inline
from agents.kernels.cpu.lanes import Lanes, absolute, floor, if_less, power_of_two, random_integers

_LOG2_E = math.log2(math.e)
_NORMAL_PEAK = 1 / math.sqrt(2 * math.pi)


@inline
def exp(x: Lanes) -> Lanes:
    """e^x for x ≤ 0. It is 0 below e^-40, which keeps products from becoming slow subnormals."""
    power = x * _LOG2_E
    whole = floor(power)
    t = power - whole
    # A least-squares fit of 2^t on [0, 1], to a relative 1e-7.
    series = ((0.00186721 * t + 0.00901663) * t + 0.05580049) * t + 0.24016414
    return if_less(x, -40, 0, ((series * t + 0.69315136) * t + 1) * power_of_two(whole))


@inline
def normal_cdf_and_density(x: Lanes) -> tuple[Lanes, Lanes]:
    """Φ(x) and φ(x), by formula 26.2.17 of Abramowitz and Stegun, to 1e-7."""
    density = _NORMAL_PEAK * exp(-0.5 * x * x)
    t = 1 / (1 + 0.2316419 * absolute(x))
    series = ((1.330274429 * t - 1.821255978) * t + 1.781477937) * t - 0.356563782
    tail = density * t * (series * t + 0.319381530)
    return if_less(x, 0, tail, 1 - tail), density


@inline
def dropout_factor(counter: int, rate: float) -> Lanes:
    """0 with probability `rate`, else 1 / (1 − rate). Each counter gives its own mask."""
    return if_less(random_integers(counter), rate * 2**16, 0, 1 / (1 - rate))
