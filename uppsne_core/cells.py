"""Cells: groups of a few thousand users that hold most of their members' friendships.

In a large graph a uniform sample of strangers hardly ever holds the near misses that a user must be told from.
The user's cell is full of them.
"""

import numpy as np
import scipy.sparse as sp

from uppsne_core.arrays import Floats, Ints

CELL_USERS = 2048  # within a factor of √2
DIFFUSIONS = 16
INERTIA = 0.3  # what a user's own value counts for beside a friend's


def cut_into_cells(adjacency: sp.csr_array, users: Ints, rng: np.random.Generator) -> Ints:
    """A cell's number for each of these rows of the adjacency, by halving them at the median of diffused noise."""
    cells = np.zeros(adjacency.shape[0], np.int32)
    if halvings := round(np.log2(max(len(users) / CELL_USERS, 1))):
        values = _diffused_noise(adjacency, rng)[users]
        for side, half in enumerate(np.array_split(users[np.argsort(values, kind="stable")], 2)):
            half.sort()
            inner = cut_into_cells(adjacency[half][:, half], np.arange(len(half)), rng) if halvings > 1 else 0
            cells[half] = side * (cells.max() + 1) + inner
    return cells


def _diffused_noise(adjacency: sp.csr_array, rng: np.random.Generator) -> Floats:
    """Random values, averaged over friends until each community has its own."""
    values, totals = rng.standard_normal(adjacency.shape[0], np.float32), adjacency.sum(axis=1) + INERTIA
    for _ in range(DIFFUSIONS):
        values = (adjacency @ values + INERTIA * values) / totals
    return values
