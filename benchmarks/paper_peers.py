"""The methods that the paper compares with, each after its own paper. They suit small graphs only.

No well-kept library offers LINE, TADW or LANE. node2vec's walks are ours, and its skip-gram is gensim's.
"""

import numpy as np
import scipy.linalg
import scipy.sparse as sp
from sklearn.utils.extmath import randomized_svd

from benchmarks.peers import skip_gram
from uppsne_core.arrays import Floats, Ints, unit_rows
from uppsne_core.compiled.jit import kernel
from uppsne_core.compiled.primitives import add_scaled, dot, f32, sigmoid
from uppsne_core.data.graph import Graph

DIMENSIONS = 128


def line(graph: Graph, order: int, samples: int = 6_000_000, negatives: int = 5) -> Floats:
    """Tang et al. (WWW 2015): skip-gram on sampled edges. In the first order, a vector is its own context."""
    rng, sources = np.random.default_rng(0), np.repeat(np.arange(graph.n_users), graph.degrees)
    vectors = (rng.random((graph.n_users, DIMENSIONS), np.float32) - 0.5) / DIMENSIONS
    edges, noise = rng.integers(len(sources), size=samples), graph.degrees**0.75
    table = rng.choice(graph.n_users, 1 << 20, p=noise / noise.sum()).astype(np.int32)
    others = np.column_stack([graph.indices[edges], table[rng.integers(1 << 20, size=(samples, negatives))]])
    _descend(vectors, vectors if order == 1 else np.zeros_like(vectors), sources[edges], others)
    return unit_rows(vectors)


@kernel
def _descend(vectors: Floats, contexts: Floats, sources: Ints, others: Ints) -> None:
    change = np.empty(vectors.shape[1], f32)
    for sample in range(len(sources)):
        own, rate = vectors[sources[sample]], f32(0.025 * (1 - sample / len(sources)))
        change[:] = 0
        for place in range(others.shape[1]):
            context = contexts[others[sample, place]]
            step = rate * (f32(place == 0) - sigmoid(dot(own, context)))
            add_scaled(change, step, context)
            add_scaled(context, step, own)
        add_scaled(own, f32(1), change)


def node2vec(graph: Graph, p: float = 1, q: float = 0.5) -> Floats:
    """Grover and Leskovec (KDD 2016): DeepWalk's budget, on second-order walks that are drawn by rejection."""
    rng, degrees, linked = np.random.default_rng(0), graph.degrees, graph.matrix().toarray() > 0
    steps = [rng.permutation(np.tile(np.flatnonzero(degrees), 10))] * 2
    for _ in range(39):
        (before, here), following, waiting = steps[-2:], steps[-1].copy(), np.arange(len(steps[-1]))
        while len(waiting):
            drawn = graph.indices[graph.indptr[here[waiting]] + rng.integers(degrees[here[waiting]])]
            odds = np.where(drawn == before[waiting], 1 / p, np.where(linked[before[waiting], drawn], 1, 1 / q))
            following[waiting] = drawn
            waiting = waiting[rng.random(len(waiting)) * max(1, 1 / p, 1 / q) >= odds]
        steps.append(following)
    return unit_rows(skip_gram(steps[1:], graph.n_users)[0])


def tadw(graph: Graph, features: sp.csr_matrix, penalty: float = 0.2, iterations: int = 10) -> Floats:
    """Yang et al. (IJCAI 2015): (A + A²) / 2 ≈ Wᵀ H T by alternating ridge regressions, and the vector is [W; H T]."""
    steps = graph.matrix().toarray() / graph.strength[:, None]
    target, rank = (steps + steps @ steps) / 2, DIMENSIONS // 2
    left, strengths, _ = randomized_svd(features, min(200, features.shape[1] - 1), random_state=0)
    text = unit_rows((left * strengths).T.astype(np.float32))
    text_values, text_axes = np.linalg.eigh(text @ text.T)
    h = np.random.default_rng(0).standard_normal((rank, len(text)), np.float32)
    for _ in range(iterations):
        mapped = h @ text
        w = np.linalg.solve(mapped @ mapped.T + penalty / 2 * np.eye(rank, dtype=np.float32), mapped @ target.T)
        values, axes = np.linalg.eigh(w @ w.T)
        rotated = axes.T @ w @ target @ text.T @ text_axes
        h = axes @ (rotated / (np.outer(values, text_values) + penalty / 2)) @ text_axes.T
    return unit_rows(np.hstack([unit_rows(w.T), unit_rows((h @ text).T)]))


def lane(graph: Graph, features: sp.csr_matrix, weight: float = 1, iterations: int = 3) -> Floats:
    """Huang, Li and Hu (WSDM 2017), without labels: spectral embeddings of both affinities, drawn together."""

    def affinity(rows: Floats) -> Floats:
        cosines = unit_rows(rows) @ unit_rows(rows).T
        scales = np.maximum(cosines.sum(axis=1), 1e-9) ** -0.5
        normalised: Floats = cosines * scales * scales[:, None]
        return normalised

    def leading(matrix: Floats) -> Floats:
        largest = len(matrix) - DIMENSIONS, len(matrix) - 1
        vectors: Floats = scipy.linalg.eigh(matrix, subset_by_index=largest)[1].astype(f32)
        return vectors

    network, attributes = affinity(graph.matrix().toarray()), affinity(features.toarray())
    joint = of_attributes = np.zeros((graph.n_users, DIMENSIONS), np.float32)
    for _ in range(iterations):
        of_network = leading(network + weight * of_attributes @ of_attributes.T + joint @ joint.T)
        of_attributes = leading(weight * (attributes + of_network @ of_network.T) + joint @ joint.T)
        joint = np.linalg.svd(np.hstack([of_network, of_attributes]), full_matrices=False)[0][:, :DIMENSIONS].astype(
            f32
        )
    return unit_rows(joint)
