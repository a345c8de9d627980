"""The adjacency that training walks on."""

from typing import Any, NamedTuple

import numpy as np
import scipy.sparse as sp

from uppsne_core.arrays import Floats, Hashes, Ints
from uppsne_core.compiled.jit import kernel
from uppsne_core.data.sparse import SparseRows, induced, row_hashes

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

    def pattern(self) -> sp.csr_array:
        """A byte for each entry, which holds its direction."""
        ways: Any = self.directions if len(self.directions) else np.full(len(self.indices), OUT, np.int8)
        return SparseRows(self.indptr, self.indices, ways).matrix(self.n_users)

    def outgoing(self, users: Ints | None = None) -> sp.csr_array:
        """A 1 for each user whom a user links to."""
        ways = self.pattern().copy() if users is None else self.pattern()[users]
        ways.data &= OUT
        ways.eliminate_zeros()
        matrix: sp.csr_array = ways.astype(np.float32)
        return matrix

    def links_going(self, way: int) -> Ints:
        """Each user's links that go this way, which without direction is all of them."""
        return _count(self, way) if len(self.directions) else self.degrees

    def among(self, users: Ints) -> "Graph":
        """The links between these sorted users, who keep their strength."""
        indptr, indices, entries = induced(
            self.indptr, self.indices, users, bool(len(self.weights) or len(self.directions))
        )
        directions = self.directions[entries] if len(self.directions) else self.directions
        graph = Graph(indptr, indices, self.weights, self.cumulative, self.strength, directions)
        if len(self.weights):
            graph = Graph.weighted(SparseRows(indptr, indices, self.weights[entries]).matrix(len(users)), directions)
        return graph._replace(strength=self.strength[users])

    @classmethod
    def weighted(cls, matrix: sp.csr_array, directions: Ints) -> "Graph":
        """From a symmetric matrix with sorted rows."""
        indptr, degrees = matrix.indptr.astype(np.int64), np.diff(matrix.indptr)
        running = np.concatenate([[0], np.cumsum(matrix.data, dtype=np.float64)])
        totals = np.maximum(np.diff(running[indptr]), 1e-30)
        shares = (running[1:] - np.repeat(running[indptr[:-1]], degrees)) / np.repeat(totals, degrees)
        floats = (array.astype(np.float32) for array in (matrix.data, shares, np.maximum(totals, 1)))
        return cls(indptr, matrix.indices.astype(np.int32), next(floats), next(floats), next(floats), directions)


@kernel
def _count(graph: Graph, way: int) -> Ints:
    counts = np.zeros(len(graph.indptr) - 1, np.int64)
    for user in range(len(counts)):
        for direction in graph.directions[graph.indptr[user] : graph.indptr[user + 1]]:
            counts[user] += direction & way > 0
    return counts
