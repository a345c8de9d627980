"""Sparse matrices as plain arrays."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
import scipy.sparse as sp

from uppsne_core.arrays import Floats, Hashes, Ints, blocks, scramble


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
