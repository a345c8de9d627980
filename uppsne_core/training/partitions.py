"""Partitions: groups of a few thousand users that hold most of their members' friendships.

In a large graph a uniform sample of negatives hardly ever holds the near misses that a user must be told from.
The user's partition is full of them.
"""

import numpy as np
import scipy.sparse as sp

from uppsne_core.arrays import Floats, Ints

DIFFUSIONS = 16
INERTIA = 0.3  # what a user's own value counts for beside a friend's


def partition(adjacency: sp.csr_array, users: Ints, size: int, rng: np.random.Generator) -> Ints:
    """A partition's number for each row of the adjacency, by halving these users at the median of diffused noise."""
    numbers = np.zeros(adjacency.shape[0], np.int32)
    if size and (halvings := round(np.log2(max(len(users) / size, 1)))):
        values = _diffused_noise(adjacency, rng)[users]
        for side, half in enumerate(np.array_split(users[np.argsort(values, kind="stable")], 2)):
            half.sort()
            inner = partition(adjacency[half][:, half], np.arange(len(half)), size, rng) if halvings > 1 else 0
            numbers[half] = side * (numbers.max() + 1) + inner
    return numbers


def _diffused_noise(adjacency: sp.csr_array, rng: np.random.Generator) -> Floats:
    """Random values, averaged over friends until each community has its own."""
    values, totals = rng.standard_normal(adjacency.shape[0], np.float32), adjacency.sum(axis=1) + INERTIA
    for _ in range(DIFFUSIONS):
        values = (adjacency @ values + INERTIA * values) / totals
    return values
