"""The adjacency that training walks on."""

from typing import NamedTuple

import numpy as np
import scipy.sparse as sp

from uppsne_core.arrays import Floats, Hashes, Ints
from uppsne_core.data.sparse import SparseRows, row_hashes

OUT, IN = 1, 2  # bits that say which way a link goes, as seen from the user whose row it is in


class Graph(NamedTuple):
    """A symmetric adjacency in CSR form, with sorted rows and no self-loops."""

    indptr: Ints
    indices: Ints
    weights: Floats  # log(1 + weight / median), scaled to a mean of 1; empty without weights
    cumulative: Floats  # each row's running share of its weight; empty without weights
    strength: Floats  # each user's total weight, at least 1
    directions: Ints  # OUT, IN or both, for each entry; empty where links have no direction

    @property
    def n_users(self) -> int:
        return len(self.indptr) - 1

    @property
    def n_friendships(self) -> int:
        return len(self.indices) // 2

    @property
    def degrees(self) -> Ints:
        return np.diff(self.indptr)

    def hashes(self) -> Hashes:
        """One number for each user's set of friends."""
        return row_hashes(self.indptr, lambda span: self.indices[span].astype(np.uint64) + np.uint64(1))

    def matrix(self) -> sp.csr_array:
        data = self.weights if len(self.weights) else np.ones(len(self.indices), np.float32)
        return SparseRows(self.indptr, self.indices, data).matrix(self.n_users)

    def outgoing(self) -> sp.csr_array:
        """A 1 for each user whom a user links to."""
        matrix = SparseRows(self.indptr, self.indices, np.ones(len(self.indices), np.float32)).matrix(self.n_users)
        if len(self.directions):
            matrix = matrix.copy()
            matrix.data[:] = self.directions & OUT
            matrix.eliminate_zeros()
        return matrix

    @classmethod
    def weighted(cls, matrix: sp.csr_array, directions: Ints) -> "Graph":
        """From a symmetric matrix with sorted rows."""
        indptr, degrees = matrix.indptr.astype(np.int64), np.diff(matrix.indptr)
        running = np.concatenate([[0], np.cumsum(matrix.data, dtype=np.float64)])
        totals = np.maximum(np.diff(running[indptr]), 1e-30)
        shares = (running[1:] - np.repeat(running[indptr[:-1]], degrees)) / np.repeat(totals, degrees)
        floats = (array.astype(np.float32) for array in (matrix.data, shares, np.maximum(totals, 1)))
        return cls(indptr, matrix.indices.astype(np.int32), next(floats), next(floats), next(floats), directions)
