"""The runner that works on this machine's threads."""

from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from typing import Any

import scipy.linalg.cython_blas  # noqa: F401  (the kernels' BLAS, which must be loaded before its threads can be limited)
from joblib import cpu_count
from threadpoolctl import threadpool_limits

from uppsne_core.methods.interface import Item, Result, Runner
from uppsne_core.methods.settings import ModelSettings


class Threads:
    def __init__(self, pool: ThreadPoolExecutor, workers: int) -> None:
        self._pool, self.workers = pool, workers

    def map(self, function: Callable[[Item], Result], items: Sequence[Item]) -> list[Result]:
        """The calling thread works too, which saves waking it."""
        numbers, results = iter(range(len(items))), list[Any](items)

        def work() -> None:
            for number in numbers:
                results[number] = function(items[number])

        helpers = [self._pool.submit(work) for _ in range(min(self.workers, len(items)) - 1)]
        work()
        for helper in helpers:
            helper.result()
        return results


@contextmanager
def open_runner(settings: ModelSettings) -> Iterator[Runner]:
    """BLAS is held to one thread meanwhile, or its own threads would fight ours for the cores."""
    workers = settings.threads or cpu_count()
    with threadpool_limits(1), ThreadPoolExecutor(max(workers - 1, 1)) as pool:
        yield Threads(pool, workers)
