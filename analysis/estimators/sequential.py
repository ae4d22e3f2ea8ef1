"""Tests that stay valid when the data are looked at more than once."""

import functools
import math
from collections.abc import Sequence

import numpy as np
import scipy
from scipy import special

from analysis.arrays import Floats

_NODES, _WEIGHTS = np.polynomial.legendre.leggauss(96)
_LARGEST_Z = 38  # whose tail is the smallest that a float holds


class _Paths:
    """The Brownian paths that have crossed no bound so far, as masses at places."""

    def __init__(self, drift: float = 0.0) -> None:
        self._places, self._masses, self._share, self._drift = np.zeros(1), np.ones(1), 0.0, drift

    def crossing(self, share: float, bound: float) -> float:
        """The chance of first crossing ± `bound` at a look after `share` of the data."""
        (means, sd), edge = self._step(share), bound * math.sqrt(share)
        tails = special.ndtr((-edge - means) / sd) + special.ndtr((means - edge) / sd)
        return float(self._masses @ tails)

    def look(self, share: float, bound: float) -> None:
        (means, sd), edge = self._step(share), bound * math.sqrt(share)
        self._places, self._share = edge * _NODES, share
        densities = np.exp(-0.5 * ((self._places[:, None] - means) / sd) ** 2)
        self._masses = densities @ self._masses * edge * _WEIGHTS / (sd * math.sqrt(2 * math.pi))

    def _step(self, share: float) -> tuple[Floats, float]:
        gain = share - self._share
        return self._places + self._drift * gain, math.sqrt(gain)


@functools.lru_cache(maxsize=256)
def z_bounds(shares: tuple[float, ...], alpha: float) -> list[float]:
    """Two-sided, by Lan and DeMets's spending function of the O'Brien–Fleming kind.

    >>> [round(bound, 3) for bound in z_bounds((0.5, 1.0), 0.05)]
    [2.963, 1.969]
    """
    paths, bounds, before = _Paths(), [], 0.0
    for share in shares:
        spent = 4 * float(special.ndtr(special.ndtri(alpha / 4) / math.sqrt(share)))

        def excess(bound: float, share: float = share, due: float = spent - before) -> float:
            return paths.crossing(share, bound) - due

        is_within = excess(_LARGEST_Z) < 0
        bounds.append(scipy.optimize.brentq(excess, 0, _LARGEST_Z) if is_within else _LARGEST_Z)
        paths.look(share, bounds[-1])
        before = spent
    return bounds


def t_bounds(shares: Sequence[float], alpha: float, df: float | Floats) -> Floats:
    """With the tails of `z_bounds`."""
    return np.asarray(-special.stdtrit(df, special.ndtr(-np.array(z_bounds((*shares,), alpha)))))


def repeated_p(p: float, shares: Sequence[float]) -> float:
    """The least alpha at which the usual `p` crosses the bound of the last of these looks."""
    least, most, z = 1e-12, 0.999, -special.ndtri(max(p, 1e-300) / 2)

    def gap(log_alpha: float) -> float:
        return float(z_bounds((*shares,), math.exp(log_alpha))[-1] - z)

    if gap(math.log(most)) >= 0:
        return 1.0
    if gap(math.log(least)) <= 0:
        return least
    return math.exp(scipy.optimize.brentq(gap, math.log(least), math.log(most), xtol=1e-6))


def stopping_chances(shares: Sequence[float], bounds: Sequence[float], drift: float) -> Floats:
    """Of first crossing at each look, for an effect of `drift` standard errors on all the data."""
    paths, chances = _Paths(drift), []
    for share, bound in zip(shares, bounds, strict=True):
        chances.append(paths.crossing(share, bound))
        paths.look(share, bound)
    return np.array(chances)


def anytime_bound(n: int, df: float, g: float, alpha: float) -> float:
    """In standard errors, for an interval that holds at every n (Lindon et al., 2022).

    >>> round(2.32245 - anytime_bound(100, 92, 11.58, 0.05) * 0.21566, 4)
    1.6531
    """
    r = g / (g + n)
    q = (r * alpha**2) ** (1 / (df + 1))
    return math.sqrt(df * (1 - q) / (q - r)) if q > r else math.inf


@functools.cache
def narrowest_g(n: int, alpha: float) -> float:
    """The `g` that makes `anytime_bound` least at this n. It must not depend on the data."""
    candidates = n * np.geomspace(1e-9, 1, 2000)
    return float(min(candidates, key=lambda g: anytime_bound(n, n - 1, g, alpha)))
