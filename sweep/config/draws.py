"""Random values as hashes of the seed, the draw's number and the parameter's name.

No generator is shared, so adding a parameter moves no other. Under `search: sobol` the hashes
scramble a sequence instead, whose dimensions go to the parameters in the order of their names.
"""

import functools
import hashlib
from typing import Any

from analysis.validation import Complaint
from sweep.config import sobol
from sweep.config.distributions import Per, quantile
from sweep.config.schema import SweepFile


def trial_seed(seed: int, draw: int) -> int:
    # An odd multiplier is a bijection modulo 2**31, so no two draws of a sweep share a seed.
    return (bits("seed", seed) + draw * 0x9E3779B1) % 2**31


class Undecided(dict[str, Any]):
    """What a draw gives a `per` parameter in each case."""


class Draws:
    def __init__(self, file: SweepFile) -> None:
        self._file = file
        spread = sorted(file.random) if file.search == "sobol" else []
        if len(spread) > sobol.DIMENSIONS:
            problem = f"sobol spreads at most {sobol.DIMENSIONS} parameters. Use `search: random`."
            raise Complaint(("search",), problem)
        self._sequences = {
            name: sobol.scrambled(dimension, functools.partial(bits, "sobol", file.seed, name))
            for dimension, name in enumerate(spread)
        }

    def value(self, name: str, draw: int, attempt: int = 0) -> Any:
        """Each further `attempt` gives a random value to take the place of one that was refused."""
        if attempt:
            share = bits("again", self._file.seed, draw, attempt, name)
        elif name in self._sequences:
            share = self._sequences[name](draw)
        else:
            share = bits("value", self._file.seed, draw, name)
        if isinstance(form := self._file.random[name], Per):
            return Undecided({case: quantile(own, share) for case, own in form.cases.items()})
        return quantile(form, share)


def bits(*parts: int | str) -> int:
    """64 random bits."""
    return int(hashlib.sha256(":".join(map(str, parts)).encode()).hexdigest()[:16], 16)
