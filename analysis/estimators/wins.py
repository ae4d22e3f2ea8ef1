"""How often one arm wins, a tie counting half, with a 95% interval that holds when all are won."""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from scipy import special

from analysis.arrays import Clusters, Floats, Mask
from analysis.estimators.effect_sizes import shares_below

_Z = float(special.ndtri(0.975))


class Wins(NamedTuple):
    share: float
    low: float
    high: float
    pairs: int = 0  # none if the runs are not paired
    won: int = 0
    tied: int = 0


def paired_wins(ours: Floats, theirs: Floats) -> Wins:
    """With Wilson's interval, which is cautious where there are ties."""
    pairs, won, tied = len(ours), int((ours > theirs).sum()), int((ours == theirs).sum())
    share = (won + tied / 2) / pairs
    return Wins(share, *_wilson(share, pairs), pairs, won, tied)


def unpaired_wins(scores: Floats, ours: Mask, clusters: Clusters, strata: Sequence[Mask]) -> Wins:
    """The mean of Mann and Whitney's probability over the strata, each of which has both arms.

    The interval is Wilson's for as many pairs as would have the same variance. That is DeLong's,
    by cluster, or Newcombe's if larger, since DeLong's is 0 where the arms do not overlap.
    """
    shares, sizes, influence = [], [], np.zeros(len(scores))
    for stratum in strata:
        one, other = stratum & ours, stratum & ~ours
        beaten = shares_below(scores[one], scores[other])
        shares.append(beaten.mean())
        influence[one] = (beaten - beaten.mean()) / one.sum()
        beaten_by = 1 - shares_below(scores[other], scores[one])
        influence[other] = (beaten_by - beaten.mean()) / other.sum()
        sizes.append([len(np.unique(clusters[runs])) for runs in (one, other)])
    share, (m, n) = float(np.mean(shares)), np.transpose(sizes)
    overlap = (1 - share) / (2 - share) + share / (1 + share)
    variance = ((1 + ((m + n) / 2 - 1) * overlap) / (m * n)).sum()  # over share × (1 − share)
    if 0 < share < 1:
        delong = (np.bincount(clusters, influence) ** 2).sum()
        variance = max(variance, delong / (share * (1 - share)))
    return Wins(share, *_wilson(share, len(strata) ** 2 / variance))


def _wilson(share: float, count: float) -> tuple[float, float]:
    """
    >>> [round(end, 4) for end in _wilson(81 / 263, 263)]  # Newcombe's example
    [0.2553, 0.3662]
    """
    pull = _Z**2 / count
    margin = math.sqrt(pull * share * (1 - share) + pull**2 / 4)
    low, high = ((share + pull / 2 + each) / (1 + pull) for each in (-margin, margin))
    return (float(low) if share > 0 else 0.0), (float(high) if share < 1 else 1.0)
