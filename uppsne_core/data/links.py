"""Links between users, by their rows."""

from typing import Any, NamedTuple

import numpy as np
import scipy.sparse as sp

from uppsne_core.arrays import Flags, Floats, Ints, blocks
from uppsne_core.data.graph import IN, OUT, Graph
from uppsne_core.errors import InputError


class Links(NamedTuple):
    """Each link once, sorted. Without direction, the source is the lower row."""

    sources: Ints
    targets: Ints
    weights: Floats | None = None
    directed: bool = False

    @classmethod
    def clean(cls, n_users: int, sources: Ints, targets: Ints, weights: Any = None, directed: bool = False) -> "Links":
        """Drop self-loops and zero weights. Of a repeated link, the greatest weight stands."""
        if not directed:
            sources, targets = np.minimum(sources, targets), np.maximum(sources, targets)
        pairs, keep = sources.astype(np.int64) * n_users + targets, sources != targets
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
        return cls((pairs // n_users).astype(np.int32), (pairs % n_users).astype(np.int32), weights, directed)

    @classmethod
    def from_adjacency(cls, adjacency: Any, weighted: bool = True, directed: bool = False) -> "Links":
        matrix = sp.coo_array(adjacency)
        if matrix.ndim != 2 or matrix.shape[0] != matrix.shape[1] or matrix.shape[0] == 0:
            raise InputError(
                f"The adjacency must be square, with a row for each user, but its shape is {matrix.shape}."
            )
        keep = matrix.data != 0
        weights = matrix.data[keep] if weighted else None
        return cls.clean(matrix.shape[0], matrix.row[keep], matrix.col[keep], weights, directed)

    @property
    def size(self) -> int:
        return len(self.sources)

    def take(self, chosen: Any) -> "Links":
        weights = None if self.weights is None else self.weights[chosen]
        return Links(self.sources[chosen], self.targets[chosen], weights, self.directed)

    def degrees(self, n_users: int) -> Ints:
        return np.bincount(self.sources, minlength=n_users) + np.bincount(self.targets, minlength=n_users)

    def codes(self) -> Ints:
        """One number for each link."""
        return self.sources.astype(np.int64) << 32 | self.targets

    def without(self, other: "Links") -> "Links":
        return self.take(~self.among(other))

    def among(self, other: "Links") -> Flags:
        theirs, found = other.codes(), np.zeros(self.size, bool)
        for block in blocks(self.size if other.size else 0, 1 << 20):
            codes = self.take(block).codes()
            found[block] = theirs[np.searchsorted(theirs, codes).clip(max=other.size - 1)] == codes
        return found

    def renumbered(self, rows: Ints) -> "Links":
        """The same links between other rows, in the same order."""
        sources, targets = rows[self.sources], rows[self.targets]
        if not self.directed:
            sources, targets = np.minimum(sources, targets), np.maximum(sources, targets)
        return self._replace(sources=sources, targets=targets)

    def graph(self, n_users: int) -> Graph:
        def arcs(values: Any) -> Any:
            return sp.csr_array((values, (self.sources, self.targets)), shape=(n_users, n_users))

        ones, none = arcs(np.ones(self.size, np.int8)), np.empty(0, np.float32)
        both = (OUT * ones + IN * ones.T).tocsr()
        both.sort_indices()
        indptr, indices = both.indptr.astype(np.int64), both.indices.astype(np.int32, copy=False)
        degrees, directions = np.diff(indptr), both.data if self.directed else np.empty(0, np.int8)
        if self.weights is None or self.size == 0:
            return Graph(indptr, indices, none, none, np.maximum(degrees, 1).astype(np.float32), directions)
        # Weights are often counts or sums of money, of which a few are thousands of times the rest.
        tamed = np.log1p(self.weights / np.median(self.weights).astype(np.float64))
        scaled = arcs(np.maximum(tamed / tamed.mean(), 1e-12).astype(np.float32))
        return Graph.weighted(scaled.maximum(scaled.T).tocsr().sorted_indices(), directions)
