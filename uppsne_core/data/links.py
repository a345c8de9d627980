"""Links between users, by their rows."""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
import scipy.sparse as sp

from uppsne_core.arrays import Flags, Floats, Ints, blocks
from uppsne_core.compiled.jit import kernel
from uppsne_core.data.graph import IN, OUT, Graph
from uppsne_core.data.sparse import SparseRows
from uppsne_core.errors import InputError

BLOCK = 1 << 19


class Links(NamedTuple):
    """Each link once, sorted. Without direction, the source is the lower row."""

    sources: Ints
    targets: Ints
    weights: Floats | None = None
    directed: bool = False

    @classmethod
    def clean(cls, n_users: int, sources: Ints, targets: Ints, weights: Any = None, directed: bool = False) -> "Links":
        """Drop self-loops and zero weights. Of a repeated link, the greatest weight stands."""
        pairs = np.empty(len(sources), np.int64)
        for block in blocks(len(pairs), BLOCK):
            codes = cls(sources[block], targets[block], None, directed).ordered().codes()
            pairs[block] = np.where(sources[block] == targets[block], -1, codes)
        del sources, targets
        if weights is None:
            pairs.sort()
            pairs = pairs[np.searchsorted(pairs, 0) :]
        else:
            weights = np.asarray(weights, np.float32)
            if len(bad := weights[~np.isfinite(weights) | (weights < 0)]):
                raise InputError(
                    f"{len(bad):,} friendship weights are negative or not finite, such as {bad[0]}. "
                    "Correct them, or run without weights."
                )
            keep = (pairs >= 0) & (weights > 0)
            order = np.lexsort((-weights[keep], pairs[keep]))
            pairs, weights = pairs[keep][order], weights[keep][order]
        first = np.append(True, pairs[1:] != pairs[:-1])[: len(pairs)]
        halves = pairs.astype("<i8", copy=False).view("<i4").reshape(-1, 2)
        if weights is not None:
            weights = weights[first] if len(pairs) and np.ptp(weights[first]) > 0 else None
        return cls(halves[:, 1][first], halves[:, 0][first], weights, directed)

    @classmethod
    def from_adjacency(cls, adjacency: Any, weighted: bool = True, directed: bool = False) -> "Links":
        try:
            matrix = sp.coo_array(adjacency)
        except (ValueError, TypeError) as error:
            raise InputError(
                f"The graph must be a matrix of numbers, a frame of edges or a networkx graph ({error})."
            ) from None
        if matrix.ndim != 2 or matrix.shape[0] != matrix.shape[1] or matrix.shape[0] == 0:
            raise InputError(
                f"The adjacency must be square, with a row for each user, but its shape is {matrix.shape}."
            )
        keep = matrix.data != 0
        weights = matrix.data[keep] if weighted else None
        return cls.clean(matrix.shape[0], matrix.row[keep], matrix.col[keep], weights, directed)

    @classmethod
    def of(cls, graph: Graph) -> "Links":
        rows = np.repeat(np.arange(graph.n_users, dtype=np.int32), graph.degrees)
        links = cls(rows, graph.indices, graph.weights if len(graph.weights) else None, bool(len(graph.directions)))
        return links.take(graph.directions & OUT > 0 if links.directed else rows < graph.indices)

    @property
    def size(self) -> int:
        return len(self.sources)

    def take(self, chosen: Any) -> "Links":
        weights = None if self.weights is None else self.weights[chosen]
        return Links(self.sources[chosen], self.targets[chosen], weights, self.directed)

    def degrees(self, n_users: int) -> Ints:
        degrees = np.zeros(n_users, np.int64)
        for end in (self.sources, self.targets):
            np.add.at(degrees, end, 1)
        return degrees

    def codes(self) -> Ints:
        """One number for each link."""
        return self.sources.astype(np.int64) << 32 | self.targets

    def without(self, other: "Links") -> "Links":
        return self.take(~self.among(other))

    def among(self, other: "Links") -> Flags:
        """The other links must be sorted. It is quickest if these are too."""
        return _among(*self._ends(), *other._ends())

    def renumbered(self, rows: Ints) -> "Links":
        """The same links between other rows, in the same order."""
        return self._replace(sources=rows[self.sources], targets=rows[self.targets]).ordered()

    def ordered(self) -> "Links":
        if self.directed:
            return self
        return self._replace(
            sources=np.minimum(self.sources, self.targets), targets=np.maximum(self.sources, self.targets)
        )

    def where(self, condition: Callable[["Links"], Flags]) -> Flags:
        """A block at a time, so that a condition's temporary arrays stay small."""
        return np.concatenate([np.empty(0, bool), *(condition(self.take(block)) for block in blocks(self.size, BLOCK))])

    def graph(self, n_users: int, kept: Flags | None = None) -> Graph:
        """Of all the links, or of those `kept`, which are not copied."""
        none, tamed = np.empty(0, np.float32), np.empty(0, np.float32)
        kept = np.ones(self.size, bool) if kept is None else kept
        if self.weights is not None and kept.any():
            # Weights are often counts or sums of money, of which a few are thousands of times the rest.
            logs = np.log1p(self.weights / np.median(self.weights[kept]).astype(np.float64))
            tamed = np.maximum(logs / logs[kept].mean(), 1e-12).astype(np.float32)
        indptr, indices, directions, weights = _both_ways(n_users, *self._ends(), tamed, kept, self.directed)
        if len(weights):
            return Graph.weighted(SparseRows(indptr, indices, weights).matrix(n_users), directions)
        return Graph(indptr, indices, none, none, np.maximum(np.diff(indptr), 1).astype(np.float32), directions)

    def _ends(self) -> tuple[Ints, Ints]:
        """Of the one type for which kernels are compiled."""
        return np.require(self.sources, np.int32, ["C", "W"]), np.require(self.targets, np.int32, ["C", "W"])


@kernel
def _among(sources: Ints, targets: Ints, their_sources: Ints, their_targets: Ints) -> Flags:
    found, at, size = np.zeros(len(sources), np.bool_), 0, len(their_sources)
    for link in range(len(sources)):
        pair = sources[link], targets[link]
        if at == size or (their_sources[at], their_targets[at]) != pair:
            at, past = 0, size
            while at < past:
                middle = (at + past) // 2
                at, past = (middle + 1, past) if (their_sources[middle], their_targets[middle]) < pair else (at, middle)
        found[link] = at < size and (their_sources[at], their_targets[at]) == pair
        at += found[link]
    return found


@kernel
def _both_ways(
    n_users: int, sources: Ints, targets: Ints, weights: Floats, kept: Flags, directed: bool
) -> tuple[Ints, Ints, Ints, Floats]:
    """Sorted rows in which a link and its reverse are one entry, with the greater weight."""
    indptr = np.zeros(n_users + 1, np.int64)
    for link in range(len(sources)):
        indptr[sources[link] + 1] += kept[link]
        indptr[targets[link] + 1] += kept[link]
    indptr = np.cumsum(indptr)
    indices, ways = np.empty(indptr[-1], np.int32), np.empty(indptr[-1] * directed, np.int8)
    values, ends = np.empty(2 * len(weights), np.float32), indptr[:-1].copy()
    for link in range(len(sources)):
        if not kept[link]:
            continue
        for user, other, way in ((sources[link], targets[link], OUT), (targets[link], sources[link], IN)):
            indices[ends[user]] = other
            if directed:
                ways[ends[user]] = way
            if len(weights):
                values[ends[user]] = weights[link]
            ends[user] += 1
    count = 0
    for user in range(n_users):
        first, last, indptr[user] = indptr[user], ends[user], count
        if (indices[first + 1 : last] < indices[first : max(last - 1, first)]).any():
            order = np.argsort(indices[first:last], kind="mergesort") + first
            indices[first:last] = indices[order]
            if directed:
                ways[first:last] = ways[order]
            if len(weights):
                values[first:last] = values[order]
        for entry in range(first, last):
            repeated = count > indptr[user] and indices[count - 1] == indices[entry]
            count -= repeated
            indices[count] = indices[entry]
            if directed:
                ways[count] = ways[entry] | ways[count] * repeated
            if len(weights):
                values[count] = max(values[entry], values[count] * repeated)
            count += 1
    indptr[-1] = count
    return indptr, indices[:count], ways[:count], values[:count]
