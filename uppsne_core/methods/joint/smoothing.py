"""Averaging over friends, with which training starts and ends."""

from typing import Any

import numpy as np

from uppsne_core.arrays import Floats, Ints, blocks, unit_rows
from uppsne_core.data.graph import Graph
from uppsne_core.methods.interface import Runner
from uppsne_core.methods.model import Model


def smooth(model: Model[Any], graph: Graph, weights: Floats, runner: Runner) -> None:
    """Lean each user towards the unit mean of their friends, by the user's weight."""
    users = np.flatnonzero(weights)
    means = friend_means(graph, users, model.vectors, runner)
    for block in blocks(len(users)):
        lean(model, users[block], weights[users[block], None] * unit_rows(means[block, 2 * model.block :]))


def lean(model: Model[Any], users: slice | Ints, towards: Floats) -> None:
    """Add to the free part of these users' vectors, which keeps its length."""
    width, length = 2 * model.block, np.linalg.norm(model.map.amplitudes[model.block :])
    model.vectors[users, width:] = length * unit_rows(model.vectors[users, width:] + towards)


def sketch(graph: Graph, width: int, steps: int, rng: np.random.Generator, runner: Runner) -> Floats:
    """Random rows averaged over friends a few times, as in FastRP."""
    everyone, connected = np.arange(graph.n_users), (graph.degrees > 0).astype(np.float32)
    rows = rng.standard_normal((graph.n_users, width), np.float32) * np.float32(width**-0.5)
    for _ in range(steps):
        means = friend_means(graph, everyone, rows, runner)
        for block in blocks(len(rows)):
            rows[block] = unit_rows(means[block] + np.float32(0.1) * rows[block])
        del means
        mean = np.einsum("i,ij->j", connected, rows) / max(connected.sum(), 1)
        for block in blocks(len(rows)):
            rows[block] = unit_rows(rows[block] - mean) * connected[block, None]
    return rows


def friend_means(graph: Graph, users: Ints, table: Floats, runner: Runner) -> Floats:
    adjacency, means = graph.matrix(), np.empty((len(users), table.shape[1]), np.float32)

    def fill(block: slice) -> None:
        means[block] = adjacency[users[block]] @ table / graph.strength[users[block], None]

    runner.map(fill, list(blocks(len(users), 2048)))
    return means
