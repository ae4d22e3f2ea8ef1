"""The random generators that a notebook's function takes along, which would make trials copies."""

import random
import sys
from typing import Any

# For each module: its class of generators, and its global one.
_KINDS = {
    "random": ("Random", "_inst"),
    "numpy.random.mtrand": ("RandomState", "_rand"),
    "numpy.random._generator": ("Generator", ""),
    "torch": ("Generator", "default_generator"),
}


def global_name(value: Any) -> str | None:
    """A trial has its own of each, which is seeded already."""
    for module, (_, name) in _KINDS.items():
        if name and value is getattr(sys.modules.get(module), name, _KINDS):
            return f"{module}:{name}"
    return None


def is_generator(value: Any) -> bool:
    kinds = (getattr(sys.modules.get(module), kind, ()) for module, (kind, _) in _KINDS.items())
    return any(isinstance(value, kind) for kind in kinds)


def reseed(generator: Any, seed: int) -> None:
    """From its state too, so that two which were alike stay so, and others stay apart."""
    if isinstance(generator, random.Random):
        generator.seed(f"{generator.random()} {seed}")
    elif hasattr(generator, "manual_seed"):
        state = generator.get_state().numpy().tobytes()
        generator.manual_seed(random.Random(b"%d %b" % (seed, state)).getrandbits(63))
    else:
        bits = generator._bit_generator  # noqa: SLF001 (RandomState has no other name for it)
        bits.state = type(bits)([bits.random_raw(), seed]).state
