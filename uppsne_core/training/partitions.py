"""Partitions: groups of a few thousand users that hold most of their members' friendships.

In a large graph a uniform sample of negatives hardly ever holds the near misses that a user must be told from.
The user's partition is full of them.
"""

from collections.abc import Callable, Iterator

import numpy as np
import scipy.sparse as sp

from uppsne_core.arrays import Floats, Ints

REGION = 4  # partitions' worth of users, in which the next nearest misses lie
PER_REGION = 16  # numbers
LARGEST = 2  # times the size that was asked for
LEAST_SIDE = 0.3  # of a cut
DIFFUSIONS = 16
INERTIA = 0.3  # what a user's own value counts for beside a friend's


def partition(adjacency: sp.csr_array, users: Ints, size: int, rng: np.random.Generator) -> Ints:
    """A partition's number for each row of the adjacency. Those of one region have the same number // PER_REGION."""
    numbers = np.zeros(adjacency.shape[0], np.int32)
    for region, (members, among) in enumerate(_pieces(adjacency, users, REGION * size, rng)):
        for number, (inner, _) in enumerate(_pieces(among(), np.arange(len(members)), size, rng)):
            numbers[members[inner]] = region * PER_REGION + number % PER_REGION
    return numbers


def neighbourhood(adjacency: sp.csr_array, users: Ints, size: int, rng: np.random.Generator) -> Ints:
    """That many of these users, who hold most of each other's friendships."""
    while len(users) > size:
        values = _diffused_noise(adjacency[users][:, users], rng)
        users = np.sort(users[np.argsort(values, kind="stable")[: max(size, len(users) // 2)]])
    return users


def _pieces(
    adjacency: sp.csr_array, users: Ints, size: int, rng: np.random.Generator
) -> Iterator[tuple[Ints, Callable[[], sp.csr_array]]]:
    """Cut these users in two again and again. Each piece comes with a way to its own adjacency."""
    if not size or len(users) <= LARGEST * size:
        yield users, lambda: adjacency[users][:, users]
        return
    own = adjacency[users][:, users]
    for half in _bisect(own, rng):
        yield from ((users[inner], among) for inner, among in _pieces(own, half, size, rng))


def _bisect(adjacency: sp.csr_array, rng: np.random.Generator) -> list[Ints]:
    """Sort the users by diffused noise, and cut near the middle where the fewest friendships cross."""
    order = np.argsort(_diffused_noise(adjacency, rng), kind="stable")
    ranks = np.empty(len(order), np.int32)
    ranks[order] = np.arange(len(order))
    onwards = np.sign(ranks[adjacency.indices] - ranks.repeat(np.diff(adjacency.indptr))).astype(np.float32)
    opened = sp.csr_array((onwards, adjacency.indices, adjacency.indptr), adjacency.shape).sum(axis=1)
    sizes = np.arange(round(LEAST_SIDE * len(order)), round((1 - LEAST_SIDE) * len(order)))
    crossing = (np.cumsum(opened[order], dtype=np.float64)[sizes - 1] + 1) / (sizes * (len(order) - sizes))
    return [np.sort(half) for half in np.split(order, [sizes[np.argmin(crossing)]])]


def _diffused_noise(adjacency: sp.csr_array, rng: np.random.Generator) -> Floats:
    """Random values, averaged over friends until each community has its own."""
    values, totals = rng.standard_normal(adjacency.shape[0], np.float32), adjacency.sum(axis=1) + INERTIA
    for _ in range(DIFFUSIONS):
        values = (adjacency @ values + INERTIA * values) / totals
    return values
