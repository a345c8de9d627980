"""Memory: what there is, and what a stage took."""

import threading
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

import psutil

from uppsne_core.errors import InputError
from uppsne_core.pipeline.figures import Size

CGROUPS, MEMBERSHIP = Path("/sys/fs/cgroup"), Path("/proc/self/cgroup")
ADDRESS_SLACK = 1e9  # the address space that threads, allocators and mapped files take without using it


def usable_bytes() -> int:
    """Free memory and what this process holds, within every limit that applies to it."""
    own = psutil.Process().memory_info()
    limits = [psutil.virtual_memory().available + own.rss, *_cgroup_limits(own.rss)]
    for name, used in (("RLIMIT_AS", own.vms), ("RLIMIT_DATA", getattr(own, "data", 0))):  # `ulimit -v` and `-d`
        if hasattr(psutil, name) and (limit := psutil.Process().rlimit(getattr(psutil, name))[0]) >= 0:
            limits.append(limit - used + own.rss - int(ADDRESS_SLACK))
    return max(min(limits), 0)


def _cgroup_limits(own: int) -> Iterator[int]:
    """The limit of this process's cgroup and of each above it, less what other processes hold there."""
    lines = MEMBERSHIP.read_text().splitlines() if MEMBERSHIP.exists() else []
    for _, controllers, path in (line.split(":", 2) for line in lines):
        if controllers and "memory" not in controllers.split(","):
            continue
        limit, held = ("memory.limit_in_bytes", "total_rss") if controllers else ("memory.max", "anon")
        for group in (leaf := Path(path.lstrip("/")), *leaf.parents):
            with suppress(OSError, ValueError, KeyError):  # not mounted here, or "max"
                folder = CGROUPS / controllers / group
                used = dict(map(str.split, (folder / "memory.stat").read_text().splitlines()))[held]
                yield int((folder / limit).read_text()) - max(int(used) - own, 0)


def refuse_too_large(size: Size, needed: int) -> None:
    usable = usable_bytes()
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
