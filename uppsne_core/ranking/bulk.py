"""A list for every user. Only commands call it, since faiss runs on OpenMP, which would kill Airflow's forked tasks."""

from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from typing import Any

import faiss
import numpy as np
import scipy.sparse as sp

from uppsne_core.arrays import Floats, Ints, blocks, sample_rows
from uppsne_core.evaluation.recall import holds
from uppsne_core.ranking.features import Scene
from uppsne_core.ranking.limits import NEAREST
from uppsne_core.ranking.weights import Weights

EXACT_UP_TO = 30_000  # users in the index
CELL, PROBED = 500, 12  # beyond that: the users in a cell of the index, and the cells that a search reads
BATCH, CHUNK = 65_536, 1024


def all_lists(scene: Scene, weights: Weights, excluded: sp.csr_array, top: int) -> Iterator[tuple[slice, Ints, Floats]]:
    """Batches of users, with their lists and scores, padded with -1."""
    search = _index(scene)

    def rank(part: tuple[Ints, Ints]) -> tuple[Ints, Floats]:
        candidates = scene.candidates(part[0], near=part[1])
        return candidates.best(weights, top, holds(excluded[part[0]], candidates.users) if excluded.nnz else None)

    with ThreadPoolExecutor(faiss.omp_get_max_threads()) as pool:
        for batch in blocks(scene.graph.n_users, BATCH):
            users, near = np.arange(batch.start, batch.stop), search(scene.vectors[batch])
            parts = [(users[chunk], near[chunk]) for chunk in blocks(len(users), CHUNK)]
            lists, scores = map(np.concatenate, zip(*pool.map(rank, parts), strict=True))
            yield batch, lists, scores


def _index(scene: Scene) -> Callable[[Floats], Ints]:
    rows, width = np.flatnonzero(scene.searchable), scene.vectors.shape[1]
    cells = len(rows) // CELL if len(rows) > EXACT_UP_TO else 0
    index: Any = faiss.index_factory(width, f"IVF{cells},Flat" if cells else "Flat", faiss.METRIC_INNER_PRODUCT)
    if cells:
        index.nprobe, index.cp.niter = PROBED, 8
        index.train(scene.vectors[sample_rows(rows, 64 * cells)])
    for block in blocks(len(rows), BATCH):
        index.add(scene.vectors[rows[block]])
    numbers = np.append(rows, -1)

    def search(asking: Floats) -> Ints:
        # Searches that read the same cells follow each other, and find them in the processor's cache.
        order = np.argsort(index.quantizer.assign(asking, 1)[:, 0]) if cells else np.arange(len(asking))
        near = np.empty((len(asking), NEAREST), np.int64)
        near[order] = numbers[index.search(asking[order], NEAREST)[1]]
        return near

    return search
