"""Exact nearest-neighbour search in bounded memory, for vectors and for the baselines."""

from collections.abc import Callable
from typing import Any

import numpy as np
import scipy.sparse as sp

from uppsne_core.arrays import Flags, Floats, Ints, Rows, blocks
from uppsne_core.data.graph import Graph
from uppsne_core.evaluation.ranking import keep_best

# Given the query users, a ranker returns a function that scores a slice of candidates: a row for each candidate.
Ranker = Callable[[Ints], Callable[[slice], Any]]


def by_cosine(vectors: Rows) -> Ranker:
    def ranker(queries: Ints) -> Callable[[slice], Any]:
        asked = vectors[queries].T
        return lambda candidates: vectors[candidates] @ asked

    return ranker


def by_profile(profiles: sp.csr_array) -> Ranker:
    """The cosine of the encoded profiles themselves."""

    def ranker(queries: Ints) -> Callable[[slice], Any]:
        used = np.unique(profiles[queries].indices)[1:]
        asked = np.ascontiguousarray(profiles[queries][:, used].toarray().T)
        return lambda candidates: profiles[candidates][:, used] @ asked

    return ranker


def by_popularity(graph: Graph) -> Ranker:
    degrees = graph.degrees.astype(np.float32)
    return lambda queries: lambda candidates: np.repeat(degrees[candidates, None], len(queries), axis=1)


def by_mutual_friends(graph: Graph) -> Ranker:
    """Adamic–Adar: mutual friends, each counted for less the more friends they have."""
    adjacency = sp.csr_array(
        (np.ones(len(graph.indices), np.float32), graph.indices, graph.indptr), (graph.n_users,) * 2
    )
    worth = sp.diags_array(1 / np.log(np.maximum(graph.degrees, 2), dtype=np.float32))

    def ranker(queries: Ints) -> Callable[[slice], Any]:
        asked = sp.csr_array((adjacency[queries] @ worth).T)
        return lambda candidates: (adjacency[candidates] @ asked).toarray()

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


def selves(queries: Ints, n_users: int) -> sp.csr_array:
    return sp.csr_array(
        (np.ones(len(queries), np.float32), (np.arange(len(queries)), queries)), shape=(len(queries), n_users)
    )


def friend_recall(ranker: Ranker, known: Graph, hidden: Graph, queries: Ints, top: int = 10) -> float:
    """Hidden friends among each query's `top` nearest non-friends, out of as many as could be there."""
    found, _ = nearest(ranker, queries, known.n_users, top, known.matrix()[queries] + selves(queries, known.n_users))
    wanted = hidden.matrix()[np.repeat(queries, top), found.ravel()].reshape(found.shape)
    hits = ((wanted > 0) & (found >= 0)).sum(axis=1)
    return float(np.mean(hits / np.minimum(hidden.degrees[queries], top)))
