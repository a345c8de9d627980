"""What the ranker knows of each candidate. A test holds these features and `people-you-may-know.cypher` together."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from uppsne_core.arrays import Flags, Floats, Ints, Rows
from uppsne_core.compiled.jit import kernel
from uppsne_core.compiled.primitives import dot, f32, prefetch
from uppsne_core.data.graph import Graph
from uppsne_core.evaluation.neighbours import by_cosine, nearest
from uppsne_core.ranking.candidates import Degrees, find_candidates
from uppsne_core.ranking.limits import NEAREST
from uppsne_core.ranking.weights import Weights


@dataclass
class Candidates:
    """Each array has a row for each query."""

    users: Ints  # padded with -1
    cosines: Floats
    sums: Floats
    returned: Floats
    friends: Ints  # how many the query has
    degrees: Degrees

    def features(self) -> Iterator[Floats]:
        """In the order of `weights.PARTS`."""
        mutual, allocation, onward, guided, back = np.moveaxis(self.sums, 2, 0)
        cosine, closeness, shared = self.cosines, np.sqrt(allocation), np.log1p(mutual)
        fame, alone = np.log1p(self.degrees.followers[self.users]), self.degrees.links[self.users] == 0
        yield from (cosine, cosine * cosine, cosine * alone)
        yield from (shared, np.sign(mutual), closeness, closeness * cosine, shared * fame, np.log1p(onward))
        yield from (np.sqrt(guided), np.sqrt(guided) * fame)
        yield from (fame, fame * fame, fame * cosine, np.log1p(self.degrees.follows[self.users]), alone * f32(1))
        yield from (back, back * self.returned[:, None], back * cosine, back * fame)

    def shares(self) -> Floats:
        """What each of the three sets of weights counts for."""
        shares: Floats = np.stack(
            [self.friends > 0, (self.friends > 0) / np.sqrt(1 + self.friends), self.friends == 0], 1
        )
        return shares.astype(np.float32)

    def best(self, weights: Weights, top: int, barred: Flags | None = None) -> tuple[Ints, Floats]:
        """The lists and their scores, best first, padded with -1."""
        own = self.shares() @ np.array(weights.table, np.float32)
        scores = np.where((self.users < 0) if barred is None else (self.users < 0) | barred, -f32("inf"), f32(0))
        for weight, feature in zip(own.T, self.features(), strict=True):
            scores += weight[:, None] * feature
        order = np.argsort(-scores, axis=1)[:, :top]
        scores = np.take_along_axis(scores, order, 1)
        return np.where(np.isfinite(scores), np.take_along_axis(self.users, order, 1), -1), scores


@dataclass
class Scene:
    """A graph and its vectors, as the database holds them."""

    graph: Graph
    vectors: Rows  # zero for a user who has none
    searchable: Flags

    @cached_property
    def degrees(self) -> Degrees:
        return Degrees.of(self.graph)

    @cached_property
    def popular(self) -> Ints:
        return self.degrees.popular()

    def candidates(self, queries: Ints, profiles: Floats | None = None, near: Ints | None = None) -> Candidates:
        """With the maps of their `profiles`, the queries ask as newcomers. `near` saves an exact search."""
        asking = self.vectors[queries] if profiles is None else profiles
        if near is None:
            near, _ = nearest(
                by_cosine(self.vectors, asking), queries, len(self.vectors), NEAREST, among=self.searchable
            )
        near, alone = (
            np.where(np.any(asking, axis=1, keepdims=True), near, -1),
            np.full(len(queries), profiles is not None),
        )
        queries = queries.astype(np.int64)
        users, sums, returned = find_candidates(self.graph, self.degrees.links, queries, alone, near, self.popular)
        friends = np.where(alone, 0, self.graph.indptr[queries + 1] - self.graph.indptr[queries])
        return Candidates(users, self._cosines(asking, users.clip(0)), sums, returned, friends, self.degrees)

    def _cosines(self, asking: Floats, users: Ints) -> Floats:
        if isinstance(self.vectors, np.ndarray):
            return _dots(asking, self.vectors, users)
        rows, places = np.unique(users, return_inverse=True)
        return _dots(asking, self.vectors[rows], places.astype(np.int32).reshape(users.shape))


@kernel
def _dots(asking: Floats, vectors: Floats, users: Ints) -> Floats:
    dots = np.empty(users.shape, f32)
    for row in range(len(users)):
        for place in range(users.shape[1]):
            prefetch(vectors[users[row, min(place + 6, users.shape[1] - 1)]])
            dots[row, place] = dot(asking[row], vectors[users[row, place]])
    return dots
