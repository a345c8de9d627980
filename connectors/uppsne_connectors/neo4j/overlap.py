"""Several transactions at once, so that the server's cores and ours do not wait for each other."""

from collections import deque
from collections.abc import Callable, Generator, Iterable
from concurrent.futures import Future, ThreadPoolExecutor
from typing import TypeVar

Item = TypeVar("Item")
Result = TypeVar("Result")

READERS = 3  # few enough to leave a server's other cores to its application


def in_order(
    work: Callable[[Item], Result], items: Iterable[Item], at_once: int, abandon: Callable[[], None] = lambda: None
) -> Generator[Result, None, None]:
    """Items are taken only as results are. If those stop being taken, `abandon` should cut short what has begun."""
    pending, pool = deque[Future[Result]](), ThreadPoolExecutor(at_once)
    try:
        for item in items:
            pending.append(pool.submit(work, item))
            if len(pending) > at_once:
                yield pending.popleft().result()
        while pending:
            yield pending.popleft().result()
    except BaseException:
        if pending:
            abandon()
        raise
    finally:
        pool.shutdown(cancel_futures=True)
