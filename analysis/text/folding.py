"""When two names are the same."""

import functools
import re
import unicodedata


@functools.lru_cache(maxsize=4096)
def fold(name: str) -> str:
    """A name without the differences that retyping it brings."""
    return re.sub(r"[\s_-]+", "_", unicodedata.normalize("NFKC", name).strip().casefold())
