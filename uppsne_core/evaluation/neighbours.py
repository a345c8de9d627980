"""Exact nearest-neighbour search in bounded memory."""

from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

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


class Wish(NamedTuple):
    most: int
    barred: Any = None  # a sparse matrix, with a row for each query, of candidates to pass over
    among: Flags | None = None  # limits them all


def nearest(
    ranker: Ranker, queries: Ints, n_users: int, count: int, barred: Any = None, among: Flags | None = None
) -> tuple[Ints, Floats]:
    """Each query's best candidates and their scores, best first, padded with -1. Ties fall at random."""
    return nearest_for_each(ranker, queries, n_users, [Wish(count, barred, among)])[0]


def nearest_for_each(ranker: Ranker, queries: Ints, n_users: int, wishes: list[Wish]) -> list[tuple[Ints, Floats]]:
    """The same for several wishes, which share the scoring. Barring changes the scores, so only the last may bar."""
    drawn, score = np.random.default_rng(0).random(n_users) * 1e-9, ranker(queries)
    lots = [drawn if wish.among is None else np.where(wish.among, drawn, -np.inf) for wish in wishes]
    barred = [
        SparseRows.of(sp.csr_array((n_users, 1) if wish.barred is None else wish.barred.T, dtype=np.float32))
        for wish in wishes
    ]

    def search(spans: list[slice]) -> Sequence[tuple[Ints, Any]]:
        shapes = [(len(queries), wish.most) for wish in wishes]
        lists = [(np.full(shape, -1, np.int64), np.full(shape, -np.inf)) for shape in shapes]
        for block in spans:
            if isinstance(scores := score(block), sp.csr_array):
                keep: Callable[..., None]
                keep, scores = keep_best_of_few, SparseRows.of(scores.astype(np.float32))
            else:
                keep, scores = keep_best, np.ascontiguousarray(scores, np.float32)
            for number, (found, best) in enumerate(lists):
                keep(scores, barred[number], lots[number], block.start, best, found)
        return lists

    with open_runner() as runner:
        spans = list(blocks(n_users, BLOCK))
        parts = runner.map(search, [spans[part :: runner.workers] for part in range(min(runner.workers, len(spans)))])
    return [_merged(lists) for lists in zip(*parts, strict=True)]


def _merged(lists: Sequence[tuple[Ints, Any]]) -> tuple[Ints, Floats]:
    found, best = map(np.hstack, zip(*lists, strict=True))
    order = np.argsort(-best, axis=1, kind="stable")[:, : lists[0][0].shape[1]]
    return np.take_along_axis(found, order, 1), np.take_along_axis(best, order, 1).astype(np.float32)
