"""The gradients of `joint`'s log-likelihood, which docs/method.md states. Constant factors are dropped.

The first `2 × block` numbers of a vector are its profile block.
"""

import numpy as np

from uppsne_core.arrays import Floats, Ints
from uppsne_core.compiled.jit import kernel, leaf
from uppsne_core.compiled.primitives import add_scaled, dot, exp, f32, prefetch, set_scaled, total_of
from uppsne_core.data.graph import Graph
from uppsne_core.methods.joint.parameters import JointParameters
from uppsne_core.methods.negatives import Negatives, scale_score
from uppsne_core.methods.walks import short_walks

BLOCK_STRIDE = 6  # the profile block's softmax is nearly flat, so every sixth negative estimates it well


@leaf
def add_means(vectors: Floats, met: Ints, starts: Ints, means: Floats) -> None:
    for slot in range(len(means)):
        share = f32(1) / f32(starts[slot + 1] - starts[slot])
        for k in range(starts[slot], starts[slot + 1]):
            prefetch(vectors[met[min(k + 6, len(met) - 1)]])
            add_scaled(means[slot], share, vectors[met[k]])


@kernel
def attraction(graph: Graph, vectors: Floats, users: Ints, stream: int, walks: int) -> Floats:
    """The mean vector of the friends whom each user's walks reach."""
    met = np.empty(len(users) * walks, np.int32)
    starts = np.zeros(len(users) + 1, np.int64)
    for user in users:
        prefetch(graph.indices[graph.indptr[user] : graph.indptr[user + 1]][:64])
    for slot in range(len(users)):
        starts[slot + 1] = starts[slot] + short_walks(graph, users[slot], stream, walks, met[starts[slot] :])
    means = np.zeros((len(users), vectors.shape[1]), f32)
    add_means(vectors, met[: starts[-1]], starts, means)
    return means


@kernel
def affinities(left: Floats, right: Floats, weights: Floats, inverse_temperature: float) -> Floats:
    """exp(τ (cosine − 1)) for every pair of rows, times the weight of the right one."""
    scores: Floats = np.dot(left, right.T)
    exponentiate(scores, weights, f32(inverse_temperature))
    return scores


@leaf
def exponentiate(scores: Floats, weights: Floats, inverse_temperature: np.float32) -> None:
    for slot in range(len(scores)):  # a loop over the rows themselves would not be vectorised
        for k in range(len(weights)):
            scores[slot, k] = weights[k] * exp(inverse_temperature * (scores[slot, k] - f32(1)))


@leaf
def discount_friends(graph: Graph, user: int, negatives: Negatives, factor: np.float32, scores: Floats) -> None:
    """Scale the scores of the user's friends, and clear the user's own."""
    for friend in graph.indices[graph.indptr[user] : graph.indptr[user + 1]]:
        scale_score(negatives, friend, factor, scores)
    scale_score(negatives, user, f32(0), scores)


@kernel
def repulsion(
    graph: Graph,
    own: Floats,
    others: Floats,
    denominators: Floats,
    users: Ints,
    negatives: Negatives,
    given: JointParameters,
) -> tuple[Floats, Floats]:
    """The push from negatives on each user, and each user's softmax denominator.

    Part of the push comes from the user's own softmax. The rest comes from the user's place in the negatives'
    softmaxes, whose denominators `denominators` remembers from their last steps.
    """
    scores = affinities(own, others, negatives.weights, given.inverse_temperature)
    count = len(negatives.users)
    pressure = np.zeros(count, f32)
    for k in range(count):
        negative = negatives.users[k]
        if denominators[negative] > 0:
            pressure[k] = graph.strength[negative] / denominators[negative]
    totals = np.empty(len(users), f32)
    for slot in range(len(users)):
        user, row = users[slot], scores[slot]
        discount_friends(graph, user, negatives, f32(given.friend_weight), row)
        total = total_of(row) + f32(1e-25)
        theirs = min(f32(1) / graph.strength[user], f32(given.most_repulsion) / (dot(row, pressure) + f32(1e-25)))
        mine, theirs = f32(given.query_share) / total, f32(1 - given.query_share) * theirs
        for k in range(count):
            row[k] *= mine + theirs * pressure[k]
        totals[slot] = total
    return np.dot(scores, others), totals


@kernel
def newcomer_gradients(
    mapped: Floats,
    means: Floats,
    others: Floats,
    users: Ints,
    negatives: Negatives,
    given: JointParameters,
    learners: int,
) -> Floats:
    """Gradients of the first `learners` rows of `mapped`, as queries that must find their friends.

    They compete with negatives and with the other rows of `mapped`, which stand for the partition's friendless users.
    """
    share = given.newcomer_share * negatives.partition_share * len(others) / len(mapped)
    scores = affinities(mapped[:learners], others, negatives.weights, given.newcomer_inverse_temperature)
    crowd = affinities(mapped[:learners], mapped, np.full(len(mapped), share, f32), given.newcomer_inverse_temperature)
    for slot in range(learners):
        scale_score(negatives, users[slot], f32(0), scores[slot])
        crowd[slot, slot] = 0
        scale = f32(1) / (total_of(scores[slot]) + total_of(crowd[slot]) + f32(1e-25))
        set_scaled(scores[slot], scale, scores[slot])
        set_scaled(crowd[slot], f32(2) * scale, crowd[slot])  # each pair pushes from both ends
    gradients: Floats = means[:learners] - np.dot(scores, others) - np.dot(crowd, mapped)
    return gradients


@kernel
def block_gradients(
    mapped: Floats, means: Floats, others: Floats, weights: Floats, width: int, inverse_temperature: float
) -> Floats:
    """Gradients of the profile block, which is trained on its own to resemble the friends' blocks."""
    own, theirs = mapped[:, :width].copy(), others[::BLOCK_STRIDE, :width].copy()
    scores = affinities(own / dot(own[0], own[0]), theirs, weights[::BLOCK_STRIDE].copy(), inverse_temperature)
    for row in scores:
        set_scaled(row, f32(1) / total_of(row), row)
    gradients: Floats = means[:, :width] - np.dot(scores, theirs)
    return gradients
