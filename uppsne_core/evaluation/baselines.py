"""What people would use in place of our vectors."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np
import scipy.sparse as sp

from uppsne_core.arrays import Floats, Ints, blocks, unit_rows
from uppsne_core.data.graph import Graph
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
    adjacency = sp.csr_array(
        (np.ones(len(graph.indices), np.float32), graph.indices, graph.indptr), (graph.n_users,) * 2
    )
    worth = sp.diags_array(1 / np.log(np.maximum(graph.degrees, 2), dtype=np.float32))

    def ranker(queries: Ints) -> Callable[[slice], Any]:
        asked = sp.csr_array((adjacency[queries] @ worth).T)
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
