"""What people would use in place of our vectors."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np
import scipy.sparse as sp

from uppsne_core.arrays import Floats, Ints, Rows, blocks, unit_rows
from uppsne_core.compiled.threads import open_runner
from uppsne_core.data.graph import IN, Graph
from uppsne_core.data.means import means_of
from uppsne_core.evaluation.neighbours import Ranker, by_cosine
from uppsne_core.io.tables import new_table

LONGEST_LIST = 101


def by_profile(profiles: sp.csr_array) -> Ranker:
    """The cosine of the encoded profiles themselves."""

    def ranker(queries: Ints) -> Callable[[slice], Any]:
        used = np.unique(profiles[queries].indices)[1:]
        asked = np.ascontiguousarray(profiles[queries][:, used].toarray().T)
        return lambda candidates: profiles[candidates][:, used] @ asked

    return ranker


def by_popularity(graph: Graph) -> Ranker:
    followers = graph.links_going(IN).astype(np.float32)

    def ranker(queries: Ints) -> Callable[[slice], Any]:
        enough = min(graph.n_users, int(graph.degrees[queries].max(initial=0)) + LONGEST_LIST)
        stars = sp.csr_array((followers * (followers >= np.partition(followers, -enough)[-enough]))[:, None])
        everyone = sp.csr_array(np.ones((1, len(queries)), np.float32))
        return lambda candidates: stars[candidates] @ everyone

    return ranker


def by_mutual_friends(graph: Graph) -> Ranker:
    """Adamic–Adar: mutual friends, each counted for less the more friends they have."""
    return _by_paths(graph, np.reciprocal(np.log(np.maximum(graph.degrees, 2), dtype=np.float32)))


def by_resource_allocation(graph: Graph) -> Ranker:
    return _by_paths(graph, np.reciprocal(np.maximum(graph.degrees, 1), dtype=np.float32))


def by_following_back(graph: Graph) -> Ranker:
    """Followers first, and otherwise by resource allocation."""
    allocation = by_resource_allocation(graph)

    def ranker(queries: Ints) -> Callable[[slice], Any]:
        linked, rest = sp.csr_array(graph.pattern()[queries].T > 0, dtype=np.float32), allocation(queries)
        return lambda candidates: 1000 * linked[candidates] + rest(candidates)

    return ranker


def _by_paths(graph: Graph, worth: Floats) -> Ranker:
    adjacency = graph._replace(directions=graph.directions[:0]).pattern()

    def ranker(queries: Ints) -> Callable[[slice], Any]:
        asked = sp.csr_array((adjacency[queries] @ sp.diags_array(worth)).T)
        return lambda candidates: adjacency[candidates] @ asked

    return ranker


def by_fastrp(graph: Graph, dimensions: int) -> Iterator[Ranker]:
    """FastRP with the iteration weights [1, 1], and then with GDS's default [0, 1, 1]. Use each before the next.

    Its layers are rounded to bytes, which reach four standard deviations, since moving them is most of the cost.
    """
    rng, signs = np.random.default_rng(0), np.array([-1, 0, 0, 0, 0, 1], np.int8)
    shape, scale = (graph.n_users, dimensions), np.float32(32 * dimensions**0.5)
    layer = new_table(*shape, dtype=np.int8)
    for users in blocks(graph.n_users):
        layer[users] = signs.take(rng.integers(6, size=(users.stop - users.start, dimensions), dtype=np.int8))
    for hops in (1, 2, 3):
        last, layer = layer, new_table(*shape, dtype=np.int8)
        with open_runner() as runner:
            for users, means in means_of(graph, np.arange(graph.n_users), last, runner):
                means *= scale
                layer[users] = np.rint(means.clip(-127, 127, out=means), out=means)
        if hops > 1:
            yield by_cosine(UnitSum(last, layer))


@dataclass(frozen=True)
class UnitSum:
    """Rows that are worked out when asked for, which saves a third table."""

    left: Rows
    right: Rows

    @property
    def shape(self) -> tuple[int, ...]:
        return self.left.shape

    def __len__(self) -> int:
        return len(self.left)

    def __getitem__(self, rows: slice | Ints) -> Floats:
        return unit_rows(np.add(self.left[rows], self.right[rows], dtype=np.float32))
