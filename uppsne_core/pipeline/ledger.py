"""What a sink was last known to hold, so that a night need not read every vector back.

It is only a cache. Each user has a fingerprint, which the sink computes from what it really holds, and a bound on how
far that vector is from the run's own. A user is read in full if the fingerprint differs or the bound is too wide.
"""

from contextlib import suppress
from functools import cache
from typing import NamedTuple

import numpy as np
from upath import UPath

from uppsne_core.arrays import Floats, Ints, Rows, blocks, row_dots, scramble, take_rows, unit_rows
from uppsne_core.errors import Damaged
from uppsne_core.io.arrays import ArrayFile, write_arrays

FORMAT, FILE = 1, "ledger.npz"
TOLERANCE = 1e-6  # between fingerprints, for the rounding of float32


@cache
def probes(dimensions: int) -> Floats:
    """Two fixed directions."""
    noise = scramble(np.arange(1, 2 * dimensions + 1, dtype=np.uint64)) / 2.0**64 - 0.5
    return unit_rows(noise.reshape(2, dimensions).astype(np.float32))


class Ledger(NamedTuple):
    prints: Floats  # 1 / (1 + the squared distance) to each probe
    slack: Floats  # the bound; infinite where nothing is known

    @classmethod
    def blank(cls, n_users: int) -> "Ledger":
        return cls(np.zeros((n_users, 2), np.float32), np.full(n_users, np.inf, np.float32))

    @classmethod
    def carried_over(cls, folder: UPath, last: Rows, vectors: Rows, last_rows: Ints) -> "Ledger":
        """From the run in that folder, whose vectors were `last`."""
        ledger = cls.blank(len(vectors))
        with suppress(Damaged):
            file = ArrayFile(folder / FILE, "ledger")
            prints, slack = file.read("prints"), file.read("slack")
            for users in blocks(len(vectors) * (file.header["format"] == FORMAT and len(slack) == len(last))):
                moved, rows = vectors[users] - take_rows(last, last_rows[users]), last_rows[users]
                ledger.prints[users] = prints[rows]
                ledger.slack[users] = np.where(rows < 0, np.inf, slack[rows] + np.sqrt(row_dots(moved, moved)))
        return ledger

    def note(self, users: Ints, held: Floats, wanted: Floats) -> None:
        for place, probe in enumerate(probes(held.shape[1])):
            self.prints[users, place] = 1 / (1 + row_dots(held - probe, held - probe))
        self.slack[users] = np.sqrt(row_dots(held - wanted, held - wanted))

    def save(self, folder: UPath) -> None:
        if np.isfinite(self.slack).any():
            write_arrays(folder / FILE, {"format": FORMAT}, self._asdict())
