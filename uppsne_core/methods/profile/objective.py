"""The gradients of the paper's log-likelihood (Eq. 10), estimated from fresh walks and shared negatives.

Counts are symmetric, n(i, j) = n(j, i), so the walks from user i give the gradients of both φ_i and ν_i.
"""

import numpy as np

from uppsne_core.arrays import Floats, Ints
from uppsne_core.compiled.jit import kernel, leaf
from uppsne_core.compiled.primitives import add_scaled, dot, f32, gather, sigmoid
from uppsne_core.data.graph import Graph


@leaf
def add_pulls(own: Floats, table: Floats, met: Ints, gradient: Floats) -> float:
    """Add the mean gradient of log σ(own · other) over the users met, and return the mean of its negative."""
    loss = 0.0
    for other in met:
        miss = sigmoid(-dot(own, table[other]))
        add_scaled(gradient, miss / f32(len(met)), table[other])
        loss -= np.log(max(f32(1) - miss, f32(1e-7)))
    return loss / len(met)


@kernel
def pushes(own: Floats, others: Floats, own_weights: Floats, other_weights: Floats) -> tuple[Floats, float]:
    """The weighted gradient of log σ(−own · other) over all pairs, and the weighted sum of its negative."""
    scores: Floats = np.dot(own, others.T)
    loss = 0.0
    for slot in range(len(own)):
        for k in range(len(others)):
            weight, hit = own_weights[slot] * other_weights[k], sigmoid(scores[slot, k])
            scores[slot, k] = -weight * hit
            loss -= weight * np.log(max(f32(1) - hit, f32(1e-7)))
    return np.dot(scores, others), loss


@kernel
def gradients(
    graph: Graph,
    mapped: Floats,
    vectors: Floats,
    contexts: Floats,
    users: Ints,
    met: Ints,
    negatives: Ints,
    per_pair: int,
) -> tuple[Floats, Floats, float]:
    """Gradients of φ and of ν for each user, per unit of the user's count n(i, ·), and the users' summed loss."""
    own_contexts = gather(contexts, users)
    each = np.full(len(users), per_pair / len(negatives), f32)
    map_gradients, loss = pushes(mapped, gather(contexts, negatives), each, np.ones(len(negatives), f32))
    context_gradients, _ = pushes(
        own_contexts, gather(vectors, negatives), each / graph.strength[users], graph.strength[negatives]
    )
    for slot in range(len(users)):
        loss += add_pulls(mapped[slot], contexts, met[slot], map_gradients[slot])
        add_pulls(own_contexts[slot], vectors, met[slot], context_gradients[slot])
    return map_gradients, context_gradients, loss
