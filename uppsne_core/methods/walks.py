"""Random walks, drawn when needed and never stored."""

import numpy as np

from uppsne_core.arrays import Floats, Ints
from uppsne_core.compiled.jit import leaf
from uppsne_core.compiled.primitives import prefetch_at, uniform
from uppsne_core.data.graph import Graph

STREAM_STRIDE = 1 << 20  # random numbers set aside for each user in each round
SEARCH_FROM = 256  # friends, from which a search for each walk is quicker than one pass over their weights


@leaf
def entry_at(graph: Graph, user: int, quantile: float) -> int:
    """Where in the graph the friend is who stands at a quantile of the user's friendship weights."""
    start, stop = graph.indptr[user], graph.indptr[user + 1]
    if len(graph.cumulative) == 0:
        offset = int(quantile * (stop - start))
    else:
        offset, left = 0, stop - start
        while left > 1:  # a binary search without a branch, which could not be predicted
            half = left >> 1
            offset += half * (graph.cumulative[np.uint64(start + offset + half - 1)] <= quantile)
            left -= half
    entry: int = start + min(offset, stop - start - 1)
    return entry


@leaf
def friend_at(graph: Graph, user: int, quantile: float) -> int:
    friend: int = graph.indices[entry_at(graph, user, quantile)]
    return friend


@leaf
def short_walks(graph: Graph, user: int, stream: int, most: int, met: Ints, weights: Floats) -> int:
    """Fill `met` with the ends of one-step walks and `weights` with what each counts for, and return their number.

    A user with few friends meets each once. Otherwise the walks are spread evenly over the friendships' weights.
    """
    start, degree = graph.indptr[user], graph.indptr[user + 1] - graph.indptr[user]
    count: int = min(most, degree)
    shift = uniform(stream, user * STREAM_STRIDE)
    if degree <= most:
        for walk in range(count):
            met[walk] = graph.indices[start + walk]
            weights[walk] = graph.weights[start + walk] if len(graph.weights) else 1
    elif len(graph.cumulative) and degree < SEARCH_FROM:
        met[:count], offset = 0, 0
        for later in range(1, degree):  # mark the first walk that gets as far as each friend
            first = int(np.ceil(graph.cumulative[start + later - 1] * count - shift))
            if first < count:
                met[first] = later
        for walk in range(count):
            offset = max(offset, met[walk])
            met[walk], weights[walk] = graph.indices[start + offset], 1
    else:
        for walk in range(count):
            met[walk], weights[walk] = friend_at(graph, user, (walk + shift) / count), 1
    return count


@leaf
def two_steps(graph: Graph, users: Ints, stream: int, met: Ints) -> None:
    """Fill a row of `met` for each user with the ends of two-step walks, whose first steps are spread evenly.

    All walks take each step together, so that their cache misses overlap. `met` holds 64 bits, for entries on the way.
    """
    walks = met.shape[1]
    for slot in range(len(users)):
        shift = uniform(stream, users[slot] * STREAM_STRIDE)
        for walk in range(walks):
            met[slot, walk] = friend_at(graph, users[slot], (walk + shift) / walks)
        prefetch_at(graph.indptr, met[slot])
    for slot in range(len(users)):
        for walk in range(walks):
            met[slot, walk] = entry_at(graph, met[slot, walk], uniform(stream, users[slot] * STREAM_STRIDE + 1 + walk))
        prefetch_at(graph.indices, met[slot])
    for slot in range(len(users)):
        for walk in range(walks):
            met[slot, walk] = graph.indices[met[slot, walk]]


@leaf
def long_walks(graph: Graph, user: int, stream: int, met: Ints) -> None:
    """Fill each row of `met` with a walk from the user, who is left out."""
    walks, length = met.shape
    for walk in range(walks):
        here = user
        for position in range(length):
            here = friend_at(graph, here, uniform(stream, user * STREAM_STRIDE + walk * length + position))
            met[walk, position] = here
