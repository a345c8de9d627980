"""How long work reports on itself."""

import logging
import time
from contextvars import ContextVar
from typing import Protocol

log = logging.getLogger("uppsne")
running: ContextVar[str] = ContextVar("run", default="-")  # the id of the last run that was begun or gone on with
SKIPPED = (
    "Attribute %r was skipped for %d users, whose list is not finite or of the usual length, "
    "or whose point is not in the usual coordinate system."
)


class Progress(Protocol):
    def __call__(self, task: str, done: int, total: int | None) -> None: ...


def quiet(task: str, done: int, total: int | None) -> None:
    """Report nothing."""


class LoggedProgress:
    """Log each task's progress and time left, at most once in `interval` seconds."""

    def __init__(self, interval: float = 10) -> None:
        self._interval = interval
        self._firsts: dict[str, tuple[float, int]] = {}
        self._logged, self._last = 0.0, ("", 0)

    def __call__(self, task: str, done: int, total: int | None) -> None:
        now, is_new = time.monotonic(), task not in self._firsts
        if is_new or self._firsts[task][1] == 0:  # the first step also holds the setting up, which says nothing of pace
            self._firsts[task] = now, done
        began, done_then = self._firsts[task]
        if (task, done) == self._last or (not is_new and done != total and now - self._logged < self._interval):
            return
        self._logged, self._last = now, (task, done)
        if total and total > done > done_then:
            left = (now - began) * (total - done) / (done - done_then)
            log.info("%s: %s of %s, about %.0f s left", task, f"{done:,}", f"{total:,}", left)
        else:
            log.info("%s: %s%s", task, f"{done:,}", f" of {total:,}" if total else "")
