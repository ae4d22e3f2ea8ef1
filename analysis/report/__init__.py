"""What an analysis found, for the terminal and as one HTML file that works offline."""

import contextlib
import gc
from collections.abc import Iterator

_OBJECTS_BETWEEN = 200_000


@contextlib.contextmanager
def collecting_rarely() -> Iterator[None]:
    """Figures make objects so fast that the usual pace walks every imported module many times."""
    usual = gc.get_threshold()
    gc.set_threshold(_OBJECTS_BETWEEN, *usual[1:])
    try:
        yield
    finally:
        gc.set_threshold(*usual)
