"""How many hidden friends a ranker puts near the top."""

from typing import NamedTuple

import numpy as np
import numpy.typing as npt
import scipy.sparse as sp

from uppsne_core.arrays import Flags, Ints, sample_rows
from uppsne_core.data.graph import OUT, Graph
from uppsne_core.evaluation.neighbours import Ranker, nearest

Scores = npt.NDArray[np.float64]  # one for each query
TOP = 10


class Task(NamedTuple):
    """Users who should find their hidden friends. The matrices have a row for each of them."""

    queries: Ints
    barred: sp.csr_array  # themselves, and those whom they already link to
    wanted: sp.csr_array

    @classmethod
    def of(cls, known: Graph | None, hidden: Graph, queries: Ints) -> "Task":
        barred = sp.eye_array(hidden.n_users, dtype=np.float32, format="csr")[queries]
        return cls(queries, barred if known is None else barred + known.outgoing(queries), hidden.outgoing(queries))

    def hits(self, ranker: Ranker, top: int = TOP) -> Flags:
        """Whether each place in each query's list holds a hidden friend."""
        return holds(self.wanted, nearest(ranker, self.queries, self.wanted.shape[1], top, self.barred)[0])

    def recalls_in(self, lists: Ints) -> Scores:
        return self.share(holds(self.wanted, lists).sum(axis=1))

    def recalls(self, ranker: Ranker) -> Scores:
        """Hidden friends among each query's top ten, out of as many as could be there."""
        return self.share(self.hits(ranker).sum(axis=1))

    def recall(self, ranker: Ranker) -> float:
        return float(self.recalls(ranker).mean())

    def share(self, found: Scores) -> Scores:
        shares: Scores = found / np.diff(self.wanted.indptr).clip(1, TOP)
        return shares


def holds(matrix: sp.csr_array, lists: Ints) -> Flags:
    """Whether each row of the matrix holds each user in that row's list, which is padded with -1."""
    if lists.size == 0:
        return lists >= 0
    entries = matrix[np.repeat(np.arange(len(lists)), lists.shape[1]), lists.ravel()].reshape(lists.shape)
    held: Flags = (entries > 0) & (lists >= 0)
    return held


def seekers(hidden: Graph, among: Flags, most: int) -> Ints:
    """Some of these users, of those who have a hidden friend to find."""
    return sample_rows(np.flatnonzero(among & (hidden.links_going(OUT) > 0)), most)


def standard_error(scores: Scores) -> float:
    return float(scores.std(ddof=1) / len(scores) ** 0.5) if len(scores) > 1 else 1.0
