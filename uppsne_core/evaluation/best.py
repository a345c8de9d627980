"""Running lists of the best candidates: each query's sorted `best` scores, and whom they are `found` for.

A block of scores has a row for each candidate from `first` on. `lots` break ties, and `barred` has a row of queries for
each candidate.
"""

import numpy as np
import numpy.typing as npt

from uppsne_core.arrays import Floats, Ints
from uppsne_core.compiled.jit import strict_kernel
from uppsne_core.data.sparse import SparseRows, insert_sorted

Numbers = npt.NDArray[np.float64]


@strict_kernel
def keep_best(scores: Floats, barred: SparseRows, lots: Numbers, first: int, best: Numbers, found: Ints) -> None:
    floors = best[:, -1].copy()
    for row in range(len(scores)):
        candidate, wanted = first + row, 0
        for query in barred.indices[barred.indptr[candidate] : barred.indptr[candidate + 1]]:
            scores[row, query] = -np.inf
        for query in range(len(floors)):  # which is vectorised, and rules out most candidates
            wanted += scores[row, query] + lots[candidate] > floors[query]
        query = 0
        while wanted:
            score = scores[row, query] + lots[candidate]
            if score > floors[query]:
                insert_sorted(found[query], best[query], candidate, score)
                floors[query] = best[query, -1]
                wanted -= 1
            query += 1


@strict_kernel
def keep_best_of_few(
    scores: SparseRows, barred: SparseRows, lots: Numbers, first: int, best: Numbers, found: Ints
) -> None:
    for row in range(len(scores.indptr) - 1):
        candidate = first + row
        for entry in range(scores.indptr[row], scores.indptr[row + 1]):
            query, score = scores.indices[entry], scores.data[entry] + lots[candidate]
            if (
                score > best[query, -1]
                and query not in barred.indices[barred.indptr[candidate] : barred.indptr[candidate + 1]]
            ):
                insert_sorted(found[query], best[query], candidate, score)
