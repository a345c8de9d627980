"""Undirected friendships as arrays."""

from typing import Any, NamedTuple

import numpy as np
import scipy.sparse as sp

from uppsne_core.arrays import Floats, Ints
from uppsne_core.errors import InputError


class Graph(NamedTuple):
    """A symmetric adjacency in CSR form, with sorted rows and no self-loops."""

    indptr: Ints
    indices: Ints
    weights: Floats  # scaled to a mean of 1; empty without weights
    cumulative: Floats  # each row's running share of its weight; empty without weights
    strength: Floats  # each user's total weight, at least 1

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
        indptr = self.indptr.astype(np.int32) if len(data) < 2**31 else self.indptr  # or scipy widens the indices
        return sp.csr_array((data, self.indices, indptr), shape=(self.n_users, self.n_users))


class Friendships(NamedTuple):
    """Each pair once, sorted, with `low < high`."""

    low: Ints
    high: Ints
    weights: Floats | None

    @classmethod
    def clean(cls, n_users: int, sources: Ints, targets: Ints, weights: Any = None) -> "Friendships":
        """Drop direction, self-loops and zero weights. Of a repeated pair, the greatest weight stands."""
        pairs = np.minimum(sources, targets).astype(np.int64) * n_users + np.maximum(sources, targets)
        keep = sources != targets
        if weights is None:
            pairs = np.sort(pairs[keep])
        else:
            weights = np.asarray(weights, np.float32)
            if len(bad := weights[~np.isfinite(weights) | (weights < 0)]):
                raise InputError(
                    f"{len(bad):,} friendship weights are negative or not finite, such as {bad[0]}. "
                    "Correct them, or run without weights."
                )
            keep &= weights > 0
            order = np.lexsort((-weights[keep], pairs[keep]))
            pairs, weights = pairs[keep][order], weights[keep][order]
        first = np.diff(pairs, prepend=-1) != 0
        pairs = pairs[first]
        if weights is not None:
            weights = weights[first] if len(pairs) and np.ptp(weights[first]) > 0 else None
        return cls((pairs // n_users).astype(np.int32), (pairs % n_users).astype(np.int32), weights)

    @classmethod
    def from_adjacency(cls, adjacency: Any, weighted: bool = True) -> "Friendships":
        matrix = sp.coo_array(adjacency)
        if matrix.ndim != 2 or matrix.shape[0] != matrix.shape[1] or matrix.shape[0] == 0:
            raise InputError(
                f"The adjacency must be square, with a row for each user, but its shape is {matrix.shape}."
            )
        keep = matrix.data != 0
        return cls.clean(matrix.shape[0], matrix.row[keep], matrix.col[keep], matrix.data[keep] if weighted else None)

    def take(self, chosen: Any) -> "Friendships":
        return Friendships(self.low[chosen], self.high[chosen], None if self.weights is None else self.weights[chosen])

    def degrees(self, n_users: int) -> Ints:
        return np.bincount(self.low, minlength=n_users) + np.bincount(self.high, minlength=n_users)

    def codes(self) -> Ints:
        """One number for each pair."""
        return self.low.astype(np.int64) << 32 | self.high

    def without(self, other: "Friendships") -> "Friendships":
        return self.take(~np.isin(self.codes(), other.codes(), assume_unique=True))

    def graph(self, n_users: int) -> Graph:
        data: Any = np.ones(len(self.low), np.int8)
        if self.weights is not None and len(self.weights):
            data = np.maximum(self.weights / self.weights.mean(dtype=np.float64), 1e-12).astype(np.float32)
        upper = sp.csr_array((data, (self.low, self.high)), shape=(n_users, n_users))
        matrix = (upper + upper.T).tocsr()
        matrix.sort_indices()
        indptr, indices, none = matrix.indptr.astype(np.int64), matrix.indices.astype(np.int32), np.empty(0, np.float32)
        degrees = np.diff(indptr)
        if data.dtype == np.int8:
            return Graph(indptr, indices, none, none, np.maximum(degrees, 1).astype(np.float32))
        running = np.concatenate([[0], np.cumsum(matrix.data, dtype=np.float64)])
        totals = np.maximum(np.diff(running[indptr]), 1e-30)
        shares = (running[1:] - np.repeat(running[indptr[:-1]], degrees)) / np.repeat(totals, degrees)
        return Graph(indptr, indices, matrix.data, shares.astype(np.float32), np.maximum(totals, 1).astype(np.float32))
