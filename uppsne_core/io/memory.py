"""Memory that is free, but still counts as ours."""

import ctypes
import gc
import mmap
from contextlib import suppress
from weakref import WeakSet

import pyarrow as pa

MAPPED = WeakSet[mmap.mmap]()  # files that are only read, whose pages come back when they are touched


def release_memory() -> None:
    """Hand back mapped pages, and what the allocators keep for later, since the next piece of work has other needs."""
    gc.collect(1)
    for mapping in list(MAPPED):
        mapping.madvise(mmap.MADV_DONTNEED)
    pa.default_memory_pool().release_unused()
    with suppress(AttributeError, OSError, TypeError):  # only glibc has it
        ctypes.CDLL(None).malloc_trim(0)
