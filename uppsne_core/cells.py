"""Cells: groups of a few thousand users that hold most of their members' friendships.

In a large graph a uniform sample of strangers hardly ever holds the near misses that a user must be told from.
The user's cell is full of them.
"""

import numpy as np

from uppsne_core.arrays import Floats, Ints
from uppsne_core.graph import Graph
from uppsne_core.kernels.primitives import f32, leaf

CELL_USERS = 2048  # within a factor of √2
DIFFUSIONS = 16
INERTIA = 0.3  # what a user's own value counts for beside a friend's


def cut_into_cells(graph: Graph, users: Ints, rng: np.random.Generator) -> Ints:
    """A cell's number for each user. Each halving lets noise diffuse within the cells, and splits at its median."""
    cells = np.zeros(graph.n_users, np.int32)
    for level in range(round(np.log2(max(len(users) / CELL_USERS, 1)))):
        values, spare = rng.standard_normal((2, graph.n_users), np.float32)
        for _ in range(DIFFUSIONS):
            diffuse(graph, cells, values, spare)
            values, spare = spare, values
        ranked = users[np.lexsort((values[users], cells[users]))]
        cells[ranked] = np.arange(len(users)) * (2 << level) // len(users)
    return cells


@leaf
def diffuse(graph: Graph, cells: Ints, values: Floats, means: Floats) -> None:
    """Average each user's value with those of their friends in the same cell."""
    for user in range(len(cells)):
        total, count = f32(INERTIA) * values[user], f32(INERTIA)
        for friend in graph.indices[graph.indptr[user] : graph.indptr[user + 1]]:
            inside = f32(cells[np.uint32(friend)] == cells[user])
            total += inside * values[np.uint32(friend)]
            count += inside
        means[user] = total / count
