"""The adjacency that training walks on."""

from typing import NamedTuple

import numpy as np
import scipy.sparse as sp

from uppsne_core.arrays import Floats, Ints
from uppsne_core.data.sparse import SparseRows

OUT, IN = 1, 2  # bits that say which way a link goes, as seen from the user whose row it is in


class Graph(NamedTuple):
    """A symmetric adjacency in CSR form, with sorted rows and no self-loops."""

    indptr: Ints
    indices: Ints
    weights: Floats  # scaled to a mean of 1; empty without weights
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

    def matrix(self) -> sp.csr_array:
        data = self.weights if len(self.weights) else np.ones(len(self.indices), np.float32)
        return SparseRows(self.indptr, self.indices, data).matrix(self.n_users)
