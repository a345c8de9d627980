"""Random walks, drawn when needed and never stored."""

from uppsne_core.arrays import Ints
from uppsne_core.compiled.jit import leaf
from uppsne_core.compiled.primitives import uniform
from uppsne_core.data.graph import Graph

STREAM_STRIDE = 1 << 20  # random numbers set aside for each user in each round


@leaf
def friend_at(graph: Graph, user: int, quantile: float) -> int:
    """The friend at a quantile of the user's friendship weights."""
    start, stop = graph.indptr[user], graph.indptr[user + 1]
    if len(graph.cumulative) == 0:
        offset = int(quantile * (stop - start))
    else:
        offset, past = 0, stop - start
        while offset < past:
            middle = (offset + past) // 2
            offset, past = (middle + 1, past) if graph.cumulative[start + middle] <= quantile else (offset, middle)
    friend: int = graph.indices[start + min(offset, stop - start - 1)]
    return friend


@leaf
def short_walks(graph: Graph, user: int, stream: int, most: int, met: Ints) -> int:
    """Fill `met` with the ends of one-step walks, spread evenly over the user's friends, and return their number.

    Without weights, one walk to each friend is exact, so no more than that are taken.
    """
    count = most if len(graph.cumulative) else min(most, graph.indptr[user + 1] - graph.indptr[user])
    shift = uniform(stream, user * STREAM_STRIDE)
    for walk in range(count):
        met[walk] = friend_at(graph, user, (walk + shift) / count)
    return count


@leaf
def long_walks(graph: Graph, user: int, stream: int, met: Ints) -> None:
    """Fill each row of `met` with a walk from the user, who is left out."""
    walks, length = met.shape
    for walk in range(walks):
        here = user
        for position in range(length):
            here = friend_at(graph, here, uniform(stream, user * STREAM_STRIDE + walk * length + position))
            met[walk, position] = here
