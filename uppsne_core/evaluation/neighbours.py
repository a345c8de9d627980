"""Exact nearest-neighbour search in bounded memory."""

from collections.abc import Callable
from typing import Any

import numpy as np
import scipy.sparse as sp

from uppsne_core.arrays import Flags, Floats, Ints, Rows, blocks
from uppsne_core.compiled.threads import open_runner
from uppsne_core.data.sparse import SparseRows
from uppsne_core.evaluation.best import keep_best, keep_best_of_few

# Given the query users, a ranker returns a function that scores a slice of candidates: a row for each candidate.
# In a sparse answer, a candidate without an entry is not offered.
Ranker = Callable[[Ints], Callable[[slice], Any]]

BLOCK = 1024


def by_cosine(vectors: Rows, asking: Floats | None = None) -> Ranker:
    """`asking` has a row for each query, in place of their own vector."""

    def ranker(queries: Ints) -> Callable[[slice], Any]:
        asked = (vectors[queries] if asking is None else asking).T
        return lambda candidates: vectors[candidates] @ asked

    return ranker


def nearest(
    ranker: Ranker, queries: Ints, n_users: int, count: int, barred: Any = None, among: Flags | None = None
) -> tuple[Ints, Floats]:
    """Each query's best candidates and their scores, best first, padded with -1. Ties fall at random.

    `barred` is a sparse matrix, with a row for each query, of candidates to pass over. `among` limits them all.
    """
    lots = np.random.default_rng(0).random(n_users) * 1e-9
    if among is not None:
        lots[~among] = -np.inf
    by_candidate = SparseRows.of(sp.csr_array((n_users, 1) if barred is None else barred.T, dtype=np.float32))
    score = ranker(queries)

    def search(spans: list[slice]) -> tuple[Ints, Any]:
        found, best = np.full((len(queries), count), -1, np.int64), np.full((len(queries), count), -np.inf)
        for block in spans:
            if isinstance(scores := score(block), sp.csr_array):
                keep_best_of_few(SparseRows.of(scores.astype(np.float32)), by_candidate, lots, block.start, best, found)
            else:
                keep_best(np.ascontiguousarray(scores, np.float32), by_candidate, lots, block.start, best, found)
        return found, best

    with open_runner() as runner:
        spans = list(blocks(n_users, BLOCK))
        parts = runner.map(search, [spans[part :: runner.workers] for part in range(min(runner.workers, len(spans)))])
    found, best = map(np.hstack, zip(*parts, strict=True))
    order = np.argsort(-best, axis=1, kind="stable")[:, :count]
    return np.take_along_axis(found, order, 1), np.take_along_axis(best, order, 1).astype(np.float32)
