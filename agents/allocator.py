"""Keeping freed memory in the process, from one training step to the next."""

import ctypes
import functools
import platform

_M_TRIM_THRESHOLD, _M_TOP_PAD, _M_MMAP_THRESHOLD = -1, -2, -3
_MIB = 2**20


@functools.cache
def keep_freed_memory() -> None:
    """Stop glibc from handing a step's activations back to the system, only to fault them in again.

    The peak is the same. The setting holds for the rest of the process.
    """
    if platform.libc_ver()[0] != "glibc":
        return
    mallopt = ctypes.CDLL(None).mallopt
    mallopt(_M_MMAP_THRESHOLD, 32 * _MIB)
    mallopt(_M_TRIM_THRESHOLD, 1024 * _MIB)
    # Ray runs a trial outside the main thread. There, glibc unmaps each empty 64 MiB heap unless
    # the padding is as large.
    mallopt(_M_TOP_PAD, 64 * _MIB)
