"""Settings for a process that is ours alone: a command, or an Airflow task. Call it before the numeric imports."""

import atexit
import gc
import os


def settle_in() -> None:
    # Arrow's own allocator keeps all the address space that it ever had, which counts under `ulimit`.
    os.environ.setdefault("ARROW_DEFAULT_MEMORY_POOL", "system")
    # Imports, and pages of users, make millions of objects and no cycles. At the usual rate, collecting them is slow.
    gc.set_threshold(200_000)
    atexit.register(gc.freeze)
