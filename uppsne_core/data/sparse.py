"""Sparse matrices as plain arrays."""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
import scipy.sparse as sp

from uppsne_core.arrays import Floats, Hashes, Ints, blocks, scramble
from uppsne_core.compiled.jit import kernel, strict_kernel

Pattern = tuple[Ints, Ints]  # a CSR matrix without values


class SparseRows(NamedTuple):
    """A CSR matrix as kernels take it, and as files hold it."""

    indptr: Ints
    indices: Ints
    data: Floats

    @classmethod
    def of(cls, matrix: sp.csr_array) -> "SparseRows":
        return cls(matrix.indptr.astype(np.int64, copy=False), matrix.indices.astype(np.int32, copy=False), matrix.data)

    def matrix(self, width: int) -> sp.csr_array:
        indptr = self.indptr.astype(np.int32) if len(self.data) < 2**31 else self.indptr  # or scipy widens the indices
        return sp.csr_array((self.data, self.indices, indptr), shape=(len(self.indptr) - 1, width))


def row_hashes(indptr: Ints, entries: Callable[[slice], Hashes]) -> Hashes:
    """One number for each row, whatever the order of its entries."""
    hashes = np.empty(len(indptr) - 1, np.uint64)
    for block in blocks(len(hashes)):
        bounds = indptr[block.start : block.stop + 1]
        running = np.pad(np.cumsum(scramble(entries(slice(bounds[0], bounds[-1])))), (1, 0))
        hashes[block] = np.diff(running[bounds - bounds[0]])
    return hashes


@kernel
def induced(indptr: Ints, indices: Ints, users: Ints, with_entries: bool) -> tuple[Ints, Ints, Ints]:
    """The rows and columns of these users, in their order, and perhaps where each entry was."""
    places, bounds = np.full(len(indptr) - 1, -1, np.int32), np.zeros(len(users) + 1, np.int64)
    most = 1
    for place, user in enumerate(users):
        places[user] = place
        most += indptr[user + 1] - indptr[user]
    kept, entries, count = np.empty(most, np.int32), np.empty(most * with_entries, np.int64), 0
    for place, user in enumerate(users):
        for entry in range(indptr[user], indptr[user + 1]):
            kept[count] = places[indices[entry]]
            if with_entries:
                entries[count] = entry
            count += kept[count] >= 0
        bounds[place + 1] = count
    return bounds, kept[:count], entries[:count]


@strict_kernel
def insert_sorted(users: Ints, scores: Any, user: int, score: Any) -> None:
    """Into a list that is sorted best first, whose last entry drops out."""
    place = len(scores) - 1
    while place > 0 and scores[place - 1] < score:
        users[place], scores[place] = users[place - 1], scores[place - 1]
        place -= 1
    users[place], scores[place] = user, score
