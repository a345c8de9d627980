"""Writes to the application's nodes, in transactions that stay out of its way.

A batch holds its users' locks, so it is small, and is ended at once if it waits for another. Its users are then written
one at a time, and a transaction that holds no other user's lock may wait.
"""

import time
from concurrent.futures import CancelledError
from typing import Any

import numpy as np

from uppsne_connectors.neo4j.database import Batcher
from uppsne_connectors.neo4j.faults import Blocked
from uppsne_connectors.neo4j.record import Claim

# A deadlock needs two users of one of the application's transactions in one batch, so a batch is a hundredth of all.
SHARE, SMALLEST, LARGEST = 0.01, 25, 500
WAIT_SECONDS = 90.0  # for locked users in all, after which each gets a second and is left to the next run
MOST_LOCKED = 100


class Writer:
    def __init__(self, claim: Claim, users: int, per_second: float | None = None) -> None:
        self._claim, self.per_second, self._patience = claim, per_second, WAIT_SECONDS
        size = min(np.clip(SHARE * users, SMALLEST, LARGEST), max(per_second or LARGEST, 1))
        self._batches, self._abandoned, self.locked = Batcher(int(size)), False, 0

    def abandon(self) -> None:
        """Send no more, or under a low rate limit Ctrl-C would wait minutes for the batches that have begun."""
        self._abandoned = True

    def write(self, query: str, fixed: dict[str, Any], **columns: np.ndarray) -> int:
        """Send the columns in batches, no faster than the limit, and add up the counts returned."""
        order = np.random.default_rng(0).permutation(len(next(iter(columns.values()))))  # near keys are often related

        def send(rows: np.ndarray, patience: float | None = None) -> int:
            if self._abandoned:
                raise CancelledError
            parameters = fixed | {name: _packable(column[rows]) for name, column in columns.items()}
            count: int = self._claim.write_once(query, parameters, patience)
            return count

        def send_alone(rows: np.ndarray) -> int:
            began = time.monotonic()
            try:
                return send(rows, max(self._patience, 1))
            except Blocked:
                self.locked += 1
                if self.locked > MOST_LOCKED:
                    raise
                return 0
            finally:
                self._patience -= max(time.monotonic() - began - 1, 0)

        def send_paced(batch: slice) -> int:
            began, rows = time.monotonic(), order[batch]
            try:
                count = send(rows)
            except Blocked:
                count = sum(map(send_alone, rows[:, None]))
            if self.per_second:
                time.sleep(max(0, began + len(rows) / self.per_second - time.monotonic()))
            return count

        return sum(self._batches.run(len(order), send_paced))


def _packable(column: np.ndarray) -> Any:
    return column if column.ndim == 2 else column.tolist()
