"""Fitting the weights: a softmax over each user's candidates, with the weights so far as its prior."""

from collections.abc import Iterable

import numpy as np
import numpy.typing as npt
import scipy.sparse as sp
from scipy.special import logsumexp

from uppsne_core.arrays import Flags, Floats
from uppsne_core.evaluation.recall import TOP, holds
from uppsne_core.ranking.features import Candidates
from uppsne_core.ranking.weights import Weights

Numbers = npt.NDArray[np.float64]
Lesson = tuple[Candidates, sp.csr_array]  # with a row of hidden friends for each query

GROUPS = slice(0, 2), slice(2, 3)  # the rows of the table for users with friends, and for newcomers
FEWEST_QUERIES = 20  # in a group, who have a hidden friend among their candidates
PRIOR = 0.3  # the least precision of each weight
MEMORY = 4000  # queries; a night with that many halves what the earlier ones count for
MOST_STEPS = 20


def fitted(before: Weights, lessons: Iterable[Lesson]) -> Weights:
    """A group with too few queries keeps its weights."""
    weights, parts = before.model_copy(deep=True), [_examples(*lesson) for lesson in lessons]
    if not parts:
        return weights
    features, shares, targets, valid = map(np.concatenate, zip(*parts, strict=True))
    for group, rows in enumerate(GROUPS):
        if (count := int((inside := shares[:, rows.start] > 0).sum())) < FEWEST_QUERIES:
            continue
        start, kept = np.ravel(before.table[rows]), MEMORY / (MEMORY + count)
        earlier = kept * np.array(before.precisions[group] or np.zeros((len(start),) * 2))
        design = np.concatenate([features[inside] * share[:, None, None] for share in shares[inside, rows].T], axis=2)
        best, hessian = _newton(design, targets[inside], valid[inside], start, earlier + PRIOR * np.eye(len(start)))
        weights.table[rows] = best.reshape(-1, features.shape[2]).round(5).tolist()
        weights.precisions[group] = (earlier + hessian).tolist()
        weights.queries[group] = kept * before.queries[group] + count
    return weights


def _examples(candidates: Candidates, wanted: sp.csr_array) -> tuple[Floats, Floats, Floats, Flags]:
    """Each hidden friend counts as in the recall, and no user for more than 1."""
    hits = holds(wanted, candidates.users)
    targets = hits / np.maximum(hits.sum(axis=1), np.diff(wanted.indptr).clip(1, TOP))[:, None]
    useful = hits.any(axis=1)
    features = np.stack([feature[useful] for feature in candidates.features()], axis=2)
    return features, candidates.shares()[useful], targets[useful], (candidates.users >= 0)[useful]


def _newton(
    design: Floats, targets: Floats, valid: Flags, start: Numbers, precision: Numbers
) -> tuple[Numbers, Numbers]:
    """The weights of least loss, and the Hessian of the data's part of it."""
    totals, flat = targets.sum(axis=1, keepdims=True), design.reshape(-1, len(start))

    def loss_at(weights: Numbers) -> tuple[float, Floats]:
        scores = np.where(valid, (flat @ weights.astype(np.float32)).reshape(valid.shape), np.float32(-1e9))
        logs = scores - logsumexp(scores, axis=1, keepdims=True)
        return float((weights - start) @ precision @ (weights - start) / 2 - (targets * logs).sum()), np.exp(logs)

    weights, (loss, chances) = start, loss_at(start)
    for _ in range(MOST_STEPS):
        centred = design - chances[:, None, :] @ design
        centred *= np.sqrt(totals * chances, dtype=np.float32)[:, :, None]
        hessian = (centred.reshape(flat.shape).T @ centred.reshape(flat.shape)).astype(np.float64)
        gradient = (totals * chances - targets).astype(np.float32).ravel() @ flat + precision @ (weights - start)
        step = np.linalg.solve(hessian + precision, gradient)
        while gradient @ step > 0.1 and (tried := loss_at(weights - step))[0] >= loss:
            step /= 2
        if not gradient @ step > 0.1:
            break
        weights, (loss, chances) = weights - step, tried
    return weights, hessian
