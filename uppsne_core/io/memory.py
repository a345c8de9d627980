"""Memory that is free, but still counts as ours."""

import ctypes
import gc
from contextlib import suppress

import pyarrow as pa


def release_memory() -> None:
    """Hand back what Arrow's and C's allocators keep for later, since the next piece of work has other needs."""
    gc.collect(1)
    pa.default_memory_pool().release_unused()
    with suppress(AttributeError, OSError, TypeError):  # only glibc has it
        ctypes.CDLL(None).malloc_trim(0)
