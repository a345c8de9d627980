"""Memory: what there is, and what a stage took."""

import threading
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

import psutil

from uppsne_core.errors import InputError
from uppsne_core.methods.settings import ModelSettings
from uppsne_core.pipeline.costs import needed_bytes
from uppsne_core.pipeline.figures import Size

CGROUP_LIMITS = ("/sys/fs/cgroup/memory.max", "/sys/fs/cgroup/memory/memory.limit_in_bytes")


def usable_bytes() -> int:
    """Free memory and what this process holds, within the container's limit if there is one."""
    limits = [psutil.virtual_memory().available + psutil.Process().memory_info().rss]
    for path in CGROUP_LIMITS:
        with suppress(OSError, ValueError):  # no such cgroup version, or "max"
            limits.append(int(Path(path).read_text()))
    return min(limits)


def refuse_too_large(size: Size, settings: ModelSettings) -> None:
    needed, usable = needed_bytes(size, settings), usable_bytes()
    if needed > usable:
        raise InputError(
            f"{size.users:,} users and {size.friendships:,} friendships need about {needed / 1e9:.1f} GB "
            f"of memory, and {usable / 1e9:.1f} GB is free. Nothing was written. "
            "Use a larger machine, fewer dimensions or fewer users."
        )


@contextmanager
def peak_memory() -> Iterator[list[int]]:
    """Yields a list whose one item is the greatest resident size sampled so far."""
    process, stop = psutil.Process(), threading.Event()
    peak = [process.memory_info().rss]

    def watch() -> None:
        while not stop.wait(0.05):
            peak[0] = max(peak[0], process.memory_info().rss)

    watcher = threading.Thread(target=watch, daemon=True)
    watcher.start()
    try:
        yield peak
    finally:
        stop.set()
        watcher.join()
