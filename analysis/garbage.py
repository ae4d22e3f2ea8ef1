"""Keeping Python's garbage collector out of the way."""

import contextlib
import gc
from collections.abc import Iterator


@contextlib.contextmanager
def new_objects_only() -> Iterator[None]:
    """Otherwise each full collection walks every imported module, and drawing causes many."""
    if gc.get_freeze_count():  # The caller has its own arrangement.
        yield
        return
    gc.freeze()
    try:
        yield
    finally:
        gc.unfreeze()
