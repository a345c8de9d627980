"""Exact nearest-neighbour search in bounded memory."""

from collections.abc import Callable
from typing import Any

import numpy as np
import scipy.sparse as sp

from uppsne_core.arrays import Flags, Floats, Ints, Rows, blocks
from uppsne_core.evaluation.best import keep_best

# Given the query users, a ranker returns a function that scores a slice of candidates: a row for each candidate.
Ranker = Callable[[Ints], Callable[[slice], Any]]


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
    found = np.full((len(queries), count), -1, np.int64)
    best = np.full((len(queries), count), -np.inf)
    lots = np.random.default_rng(0).random(n_users) * 1e-9
    if among is not None:
        lots[~among] = -np.inf
    by_candidate = None if barred is None else sp.csr_array(barred.T)
    score = ranker(queries)
    for block in blocks(n_users, 2048):
        scores = np.ascontiguousarray(score(block), np.float32)
        if by_candidate is not None:
            scores[by_candidate[block].nonzero()] = -np.inf
        keep_best(scores, lots[block], block.start, best, found)
    return found, best.astype(np.float32)
