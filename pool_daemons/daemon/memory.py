"""Requests to the C library's allocator."""

import ctypes
import functools

M_TRIM_THRESHOLD, M_MMAP_THRESHOLD = -1, -3
SPARE_BYTES = 8 << 20


@functools.cache
def keep_buffers() -> None:
    """Otherwise each chunk of a file stream gets fresh pages, and faulting them in costs more than all the copying."""
    for option in (M_TRIM_THRESHOLD, M_MMAP_THRESHOLD):
        ctypes.CDLL(None).mallopt(option, SPARE_BYTES)


def give_back() -> None:
    """Returns to the system what a burst of work has left free, spare buffers included."""
    ctypes.CDLL(None).malloc_trim(0)
