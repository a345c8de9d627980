"""The runner that works on this machine's threads."""

from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from contextvars import ContextVar
from functools import cache
from typing import Any, Protocol, TypeVar

import scipy.linalg.cython_blas  # noqa: F401  (the kernels' BLAS, which must be loaded before its threads can be limited)
from joblib import cpu_count
from threadpoolctl import ThreadpoolController

Item = TypeVar("Item")
Result = TypeVar("Result")


class Runner(Protocol):
    """Runs independent pieces of work. Nothing that it does can change a result."""

    @property
    def workers(self) -> int: ...

    def map(self, function: Callable[[Item], Result], items: Sequence[Item]) -> list[Result]: ...


_open: ContextVar[Runner | None] = ContextVar("runner", default=None)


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
def open_runner(threads: int | None = None) -> Iterator[Runner]:
    """By default, the one that is open already, or else one on all cores.

    BLAS is held to one thread meanwhile, or its own threads would fight ours for the cores.
    """
    if threads is None and (runner := _open.get()):
        yield runner
        return
    workers = threads or cpu_count()
    with _libraries().limit(limits=1), ThreadPoolExecutor(max(workers - 1, 1)) as pool:
        token = _open.set(runner := Threads(pool, workers))
        try:
            yield runner
        finally:
            _open.reset(token)


@cache
def _libraries() -> Any:
    return ThreadpoolController().select(user_api="blas")
