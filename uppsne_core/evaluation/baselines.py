"""What people would use in place of our vectors."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np
import scipy.sparse as sp

from uppsne_core.arrays import Floats, Ints, blocks, unit_rows
from uppsne_core.data.graph import Graph
from uppsne_core.data.sparse import SparseRows
from uppsne_core.evaluation.neighbours import Ranker, by_cosine


def by_profile(profiles: sp.csr_array) -> Ranker:
    """The cosine of the encoded profiles themselves."""

    def ranker(queries: Ints) -> Callable[[slice], Any]:
        used = np.unique(profiles[queries].indices)[1:]
        asked = np.ascontiguousarray(profiles[queries][:, used].toarray().T)
        return lambda candidates: profiles[candidates][:, used] @ asked

    return ranker


def by_popularity(graph: Graph) -> Ranker:
    degrees = graph.outgoing().sum(axis=0)
    return lambda queries: lambda candidates: np.repeat(degrees[candidates, None], len(queries), axis=1)


def by_mutual_friends(graph: Graph) -> Ranker:
    """Adamic–Adar: mutual friends, each counted for less the more friends they have."""
    return _by_paths(graph, np.reciprocal(np.log(np.maximum(graph.degrees, 2), dtype=np.float32)))


def by_resource_allocation(graph: Graph) -> Ranker:
    return _by_paths(graph, np.reciprocal(np.maximum(graph.degrees, 1), dtype=np.float32))


def by_following_back(graph: Graph) -> Ranker:
    """Followers first, and otherwise by resource allocation."""
    allocation = by_resource_allocation(graph)

    def ranker(queries: Ints) -> Callable[[slice], Any]:
        linked, rest = sp.csr_array(graph.matrix()[queries].T > 0), allocation(queries)
        return lambda candidates: 1000 * linked[candidates].toarray() + rest(candidates)

    return ranker


def _by_paths(graph: Graph, worth: Floats) -> Ranker:
    adjacency = SparseRows(graph.indptr, graph.indices, np.ones(len(graph.indices), np.float32)).matrix(graph.n_users)

    def ranker(queries: Ints) -> Callable[[slice], Any]:
        asked = sp.csr_array((adjacency[queries] @ sp.diags_array(worth)).T)
        return lambda candidates: (adjacency[candidates] @ asked).toarray()

    return ranker


def by_fastrp(graph: Graph, dimensions: int) -> Iterator[Ranker]:
    """FastRP with the iteration weights [1, 1], and then with GDS's default [0, 1, 1]. Use each before the next."""
    rng, adjacency = np.random.default_rng(0), graph.matrix()
    signs = np.array([-1, 0, 0, 0, 0, 1], np.float32)
    last, layer = (np.empty((graph.n_users, dimensions), np.float32) for _ in range(2))
    for block in blocks(graph.n_users):
        layer[block] = signs[rng.integers(6, size=layer[block].shape, dtype=np.int8)]
    for hops in (1, 2, 3):
        last, layer = layer, last
        for block in blocks(graph.n_users):
            layer[block] = unit_rows(adjacency[block] @ last)
        if hops > 1:
            yield by_cosine(UnitSum(last, layer))


@dataclass(frozen=True)
class UnitSum:
    """Rows that are worked out when asked for, which saves a third table."""

    left: Floats
    right: Floats

    @property
    def shape(self) -> tuple[int, ...]:
        return self.left.shape

    def __len__(self) -> int:
        return len(self.left)

    def __getitem__(self, rows: slice | Ints) -> Floats:
        return unit_rows(self.left[rows] + self.right[rows])
