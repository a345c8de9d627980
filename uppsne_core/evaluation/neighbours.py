"""Exact nearest-neighbour search in bounded memory, for vectors and for the baselines."""

from collections.abc import Callable
from typing import Any

import numpy as np
import scipy.sparse as sp

from uppsne_core.arrays import Flags, Floats, Ints, blocks
from uppsne_core.graph import Graph
from uppsne_core.kernels.ranking import keep_best

# Given the asking users, a ranker returns a function that scores a slice of candidates: a row for each candidate.
Ranker = Callable[[Ints], Callable[[slice], Any]]


def by_cosine(vectors: Floats) -> Ranker:
    def ranker(askers: Ints) -> Callable[[slice], Any]:
        asked = vectors[askers].T
        return lambda candidates: vectors[candidates] @ asked

    return ranker


def by_profile(profiles: sp.csr_array) -> Ranker:
    """The cosine of the encoded profiles themselves."""

    def ranker(askers: Ints) -> Callable[[slice], Any]:
        used = np.unique(profiles[askers].indices)[1:]
        asked = np.ascontiguousarray(profiles[askers][:, used].toarray().T)
        return lambda candidates: profiles[candidates][:, used] @ asked

    return ranker


def by_popularity(graph: Graph) -> Ranker:
    degrees = graph.degrees.astype(np.float32)
    return lambda askers: lambda candidates: np.repeat(degrees[candidates, None], len(askers), axis=1)


def by_mutual_friends(graph: Graph) -> Ranker:
    """Adamic–Adar: mutual friends, each counted for less the more friends they have."""
    adjacency = sp.csr_array(
        (np.ones(len(graph.indices), np.float32), graph.indices, graph.indptr), (graph.n_users,) * 2
    )
    worth = sp.diags_array(1 / np.log(np.maximum(graph.degrees, 2), dtype=np.float32))

    def ranker(askers: Ints) -> Callable[[slice], Any]:
        asked = sp.csr_array((adjacency[askers] @ worth).T)
        return lambda candidates: (adjacency[candidates] @ asked).toarray()

    return ranker


def nearest(
    ranker: Ranker, askers: Ints, n_users: int, count: int, barred: Any = None, among: Flags | None = None
) -> tuple[Ints, Floats]:
    """Each asker's best candidates and their scores, best first, padded with -1. Ties fall at random.

    `barred` is a sparse matrix, with a row for each asker, of candidates to pass over. `among` limits them all.
    """
    found = np.full((len(askers), count), -1, np.int64)
    best = np.full((len(askers), count), -np.inf)
    lots = np.random.default_rng(0).random(n_users) * 1e-9
    if among is not None:
        lots[~among] = -np.inf
    by_candidate = None if barred is None else sp.csr_array(barred.T)
    score = ranker(askers)
    for block in blocks(n_users, 2048):
        scores = np.ascontiguousarray(score(block), np.float32)
        if by_candidate is not None:
            scores[by_candidate[block].nonzero()] = -np.inf
        keep_best(scores, lots[block], block.start, best, found)
    return found, best.astype(np.float32)


def selves(askers: Ints, n_users: int) -> sp.csr_array:
    return sp.csr_array(
        (np.ones(len(askers), np.float32), (np.arange(len(askers)), askers)), shape=(len(askers), n_users)
    )


def friend_recall(ranker: Ranker, known: Graph, hidden: Graph, askers: Ints, top: int = 10) -> float:
    """Hidden friends among each asker's `top` nearest non-friends, out of as many as could be there."""
    found, _ = nearest(ranker, askers, known.n_users, top, known.matrix()[askers] + selves(askers, known.n_users))
    wanted = hidden.matrix()[np.repeat(askers, top), found.ravel()].reshape(found.shape)
    hits = ((wanted > 0) & (found >= 0)).sum(axis=1)
    return float(np.mean(hits / np.minimum(hidden.degrees[askers], top)))
