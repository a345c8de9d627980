"""Sparse matrices as plain arrays."""

from typing import NamedTuple

import numpy as np
import scipy.sparse as sp

from uppsne_core.arrays import Floats, Ints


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
