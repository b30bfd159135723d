"""Calls that Pythons built for old kernels, such as conda's, lack or make slowly."""

import os


def memory_file(name: str) -> int:
    """In place of os.memfd_create."""
    import ctypes  # slow to import

    close_on_exec = 1
    descriptor: int = ctypes.CDLL(None, use_errno=True).memfd_create(name.encode(), close_on_exec)
    if descriptor < 0:
        raise OSError(code := ctypes.get_errno(), os.strerror(code))
    return descriptor


def close_all_but(*kept: int) -> None:
    """Only the open ones are named, since os.closerange may try every number in its range."""
    for descriptor in set(map(int, os.listdir("/proc/self/fd"))).difference(kept):
        os.closerange(descriptor, descriptor + 1)  # passes over the listing's own, which is closed already
