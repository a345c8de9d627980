"""Each user's look-alikes: those whose profiles are nearest by tf-idf, found in time linear in the values."""

import numpy as np
import scipy.sparse as sp

from uppsne_core.arrays import Flags, Floats, Ints, unit_rows
from uppsne_core.compiled.jit import kernel
from uppsne_core.compiled.primitives import f32, uniform
from uppsne_core.data.sparse import SparseRows, insert_sorted

NEAREST = 10
SHORTLIST = 40  # who are scored exactly
HOLDERS = 64  # looked at for each value of a user, on average
LEAST_HOLDERS = 1024  # for all of a user's values together


def tf_idf(values: sp.csr_array) -> sp.csr_array:
    """Unit rows in which rare values count for more."""
    rarity = 1 + np.log((1 + values.shape[0]) / (1 + np.bincount(values.indices, minlength=values.shape[1])))
    weighted = sp.csr_array(
        (values.data * rarity.astype(np.float32)[values.indices], values.indices, values.indptr), values.shape
    )
    weighted.data /= np.sqrt(weighted.power(2).sum(axis=1), dtype=np.float32).clip(1e-20).repeat(np.diff(values.indptr))
    return weighted


def look_alikes(values: sp.csr_array, chosen: Flags) -> sp.csr_array:
    """A row for each user. A chosen one's holds a weight for their nearest, and for those whose nearest they are."""
    users = np.flatnonzero(chosen & (np.diff(values.indptr) > 0))
    if len(users) == 0:
        return sp.csr_array(sp.diags_array(np.zeros(len(chosen), np.float32)))
    weighted, counts = tf_idf(values), np.zeros(len(chosen) + 1, np.int64)
    found, cosines = _nearest(SparseRows.of(weighted), SparseRows.of(sp.csr_array(weighted.T)), users)
    counts[users + 1] = (cosines > 0).sum(axis=1)
    shares = unit_rows(cosines)[cosines > 0] ** 2
    nearest = sp.csr_array((shares, found[cosines > 0], np.cumsum(counts)), shape=(len(chosen), len(chosen)))
    return sp.csr_array(sp.diags_array(chosen, dtype=np.float32) @ (nearest + nearest.T))


@kernel
def _nearest(values: SparseRows, holders: SparseRows, users: Ints) -> tuple[Ints, Floats]:
    """Add up scores over the holders of a user's values, rarest first. Of a common value, only some are looked at."""
    n_users, counts = len(values.indptr) - 1, np.diff(holders.indptr)
    found, cosines = np.zeros((len(users), NEAREST), np.int32), np.zeros((len(users), NEAREST), f32)
    scores, met, own = np.zeros(n_users, f32), np.empty(n_users, np.int32), np.zeros(len(counts), f32)
    shortlist, rough = np.zeros(SHORTLIST, np.int32), np.zeros(SHORTLIST, f32)
    for slot, user in enumerate(users):
        columns = values.indices[values.indptr[user] : values.indptr[user + 1]]
        own[columns] = values.data[values.indptr[user] : values.indptr[user + 1]]
        budget, n_met = max(HOLDERS * len(columns), LEAST_HOLDERS), 0
        for place, column in enumerate(columns[np.argsort(counts[columns], kind="mergesort")]):
            taken = min(counts[column], 2 * budget // (len(columns) - place + 1))
            budget -= taken
            first = holders.indptr[column] + int(uniform(0, user) * (counts[column] - taken + 1))
            for entry in range(first, first + taken):
                other, score = holders.indices[entry], own[column] * holders.data[entry]
                if score > 0 and other != user:
                    if scores[other] == 0:
                        met[n_met] = other
                        n_met += 1
                    scores[other] += score
        rough[:] = 0
        for other in met[:n_met]:
            if scores[other] > rough[-1]:
                insert_sorted(shortlist, rough, other, scores[other])
            scores[other] = 0
        for other in shortlist[: min(n_met, SHORTLIST)]:
            cosine = f32(0)
            for entry in range(values.indptr[other], values.indptr[other + 1]):
                cosine += own[values.indices[entry]] * values.data[entry]
            if cosine > cosines[slot, -1]:
                insert_sorted(found[slot], cosines[slot], other, cosine)
        own[columns] = 0
    return found, cosines
