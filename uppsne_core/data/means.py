"""Averages over friends, of a table that need not fit in memory."""

from collections.abc import Iterator
from functools import partial

import numpy as np

from uppsne_core.arrays import Flags, Floats, Ints, Rows, Table, blocks
from uppsne_core.compiled.jit import leaf
from uppsne_core.compiled.primitives import add_scaled, dot, f32, prefetch, set_scaled
from uppsne_core.compiled.threads import Runner
from uppsne_core.data.graph import Graph
from uppsne_core.io.tables import new_table

BLOCK = 2048  # users, whose rows fit a core's cache
SLABS, LEAST_SLAB = 8, 65_536  # a table in a file is read once for each slab of users


def friend_means(graph: Graph, table: Rows, runner: Runner, first: int = 0, way: int = 0) -> Table:
    """For each user, the direction of their friends' mean, in the table's columns from `first` on.

    With a `way`, only links of exactly that direction count.
    """
    means = new_table(graph.n_users, table.shape[1] - first)
    for slab, found in means_of(graph, np.arange(graph.n_users), table, runner, first, way):
        means[slab] = found
    return means


def means_of(
    graph: Graph, users: Ints, table: Rows, runner: Runner, first: int = 0, way: int = 0
) -> Iterator[tuple[slice, Floats]]:
    """The same for some users, a slab of them at a time. Each slab takes the place of the last."""
    size = max(len(table) // SLABS + 1, LEAST_SLAB)
    read, slab_size = (len(table), LEAST_SLAB) if isinstance(table, np.ndarray) else (size // 4, size)
    room = np.empty((min(slab_size, len(users)), table.shape[1] - first), np.float32)

    def add(cursors: Ints, own: Ints, rows: Floats, low: int, block: slice) -> None:
        _add(graph, own[block], cursors[block], rows, low, first, way, room[block], low + len(rows) == len(table))

    for slab in blocks(len(users), slab_size):
        cursors, room[:] = graph.indptr[users[slab]], 0
        for span in blocks(len(table), read):
            runner.map(partial(add, cursors, users[slab], table[span], span.start), list(blocks(len(cursors), BLOCK)))
        yield slab, room[: len(cursors)]


def mean_of(table: Rows, chosen: Flags) -> Floats:
    sums = [chosen[users].astype(np.float32) @ table[users] for users in blocks(len(table), BLOCK)]
    return np.array(np.sum(sums, axis=0, dtype=np.float64) / max(chosen.sum(), 1), np.float32)


@leaf
def _add(
    graph: Graph, users: Ints, cursors: Ints, rows: Floats, low: int, first: int, way: int, sums: Floats, last: bool
) -> None:
    """Add the friends who are among these rows, which begin at `low`. After the `last` rows, scale to length 1."""
    for slot in range(len(users)):
        entry, end = cursors[slot], graph.indptr[users[slot] + 1]
        while entry < end and graph.indices[entry] < low + len(rows):
            ahead = graph.indices[min(entry + 4, len(graph.indices) - 1)] - low
            if ahead >= 0 and ahead < len(rows):
                prefetch(rows[ahead])
            if way == 0 or (len(graph.directions) and graph.directions[entry] == way):
                weight = graph.weights[entry] if len(graph.weights) else f32(1)
                add_scaled(sums[slot], weight, rows[graph.indices[entry] - low][first:])
            entry += 1
        cursors[slot] = entry
        if last:
            set_scaled(sums[slot], f32(1) / max(np.sqrt(dot(sums[slot], sums[slot])), f32(1e-20)), sums[slot])
