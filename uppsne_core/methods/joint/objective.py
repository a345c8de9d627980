"""The gradients of `joint`'s log-likelihood, which docs/method.md states. Constant factors are dropped.

The first `2 × block` numbers of a vector are its profile block.
"""

import numpy as np

from uppsne_core.arrays import Floats, Ints
from uppsne_core.compiled.jit import kernel, leaf
from uppsne_core.compiled.primitives import add_rows, add_scaled, dot, exp, f32, prefetch_rows, set_scaled, total_of
from uppsne_core.data.graph import Graph
from uppsne_core.data.sparse import SparseRows
from uppsne_core.methods.joint.parameters import JointParameters
from uppsne_core.methods.negatives import Negatives, scale_score
from uppsne_core.methods.walks import short_walks, two_steps

BLOCK_STRIDE = 6  # the profile block's softmax is nearly flat, so every sixth negative estimates it well


@kernel
def attraction(graph: Graph, vectors: Floats, users: Ints, stream: int, given: JointParameters) -> Floats:
    """The mean vector of those whom each user's walks reach: their friends, and for `far_share` friends of friends."""
    prefetch_rows(graph.indptr, graph.indices, users)
    if len(graph.weights):
        prefetch_rows(graph.indptr, graph.weights, users)
        prefetch_rows(graph.indptr, graph.cumulative, users)
    slots, most = np.flatnonzero(graph.indptr[users] < graph.indptr[users + 1]), given.walks + given.far_walks
    far, starts = np.empty((len(slots), given.far_walks), np.int64), np.zeros(len(slots) + 1, np.int64)
    met, shares = np.empty(len(slots) * most, np.int32), np.empty(len(slots) * most, f32)
    means, walkers = np.zeros((len(users), vectors.shape[1]), f32), users[slots]
    two_steps(graph, walkers, stream, far)
    list_walks(graph, walkers, stream, given, far, met, shares, starts)
    add_means(vectors, met[: starts[-1]], shares, starts, slots, means)
    return means


@leaf
def list_walks(
    graph: Graph, users: Ints, stream: int, given: JointParameters, far: Ints, met: Ints, shares: Floats, starts: Ints
) -> None:
    for place in range(len(users)):
        first = starts[place]
        last = first + short_walks(graph, users[place], stream, given.walks, met[first:], shares[first:])
        set_scaled(shares[first:last], f32(1 - given.far_share) / total_of(shares[first:last]), shares[first:last])
        for walk in range(given.far_walks):
            met[last + walk], shares[last + walk] = far[place, walk], given.far_share / given.far_walks
        starts[place + 1] = last + given.far_walks


@leaf
def add_means(vectors: Floats, met: Ints, shares: Floats, starts: Ints, slots: Ints, means: Floats) -> None:
    for place in range(len(slots)):
        add_rows(means[slots[place]], shares[starts[place] : starts[place + 1]], vectors, met[starts[place] :])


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
    softmaxes, whose `denominators` are remembered from their last steps. A user without friends is pushed only as far
    as those softmaxes favour them over a typical user, as they would a blank profile in the middle of everyone.
    """
    scores = affinities(own, others, negatives.weights, given.inverse_temperature)
    count, power = len(negatives.users), f32(given.degree_power)
    pressure, typical = np.zeros(count, f32), f32(1e-25)
    for k in range(count):
        if denominators[negatives.users[k]] > 0:
            pressure[k] = graph.strength[negatives.users[k]] ** power
            typical += pressure[k] * negatives.weights[k] / count
            pressure[k] /= denominators[negatives.users[k]]
    totals = np.empty(len(users), f32)
    for slot in range(len(users)):
        user, row = users[slot], scores[slot]
        discount_friends(graph, user, negatives, f32(given.friend_weight), row)
        totals[slot], favour = total_of(row) + f32(1e-25), dot(row, pressure) + f32(1e-25)
        if graph.indptr[user] < graph.indptr[user + 1]:
            mine = f32(given.query_share) / totals[slot]
            theirs = f32((1 - given.query_share) * min(favour / graph.strength[user] ** power, given.most_repulsion))
        else:
            mine, theirs = f32(0), f32(min(max(float(favour / typical) - given.crowding_from, 0), given.most_repulsion))
        for k in range(count):
            row[k] *= mine + theirs * (pressure[k] / favour)
    return np.dot(scores, others), totals


@kernel
def newcomer_goals(
    graph: Graph, look_alikes: SparseRows, vectors: Floats, users: Ints, means: Floats, given: JointParameters
) -> Floats:
    """Whom each user's profile should find: their friends, and look-alikes who count for `shared_weight` friends."""
    goals = means[: len(users)].copy()
    for slot in range(len(users)):
        user = users[slot]
        entries = slice(look_alikes.indptr[user], look_alikes.indptr[user + 1])
        others, weights = look_alikes.indices[entries], look_alikes.data[entries]
        if len(others):
            share = given.shared_weight / (given.shared_weight + graph.indptr[user + 1] - graph.indptr[user])
            each = f32(share) / total_of(weights)
            set_scaled(goals[slot], f32(1 - share), goals[slot])
            for k in range(len(others)):
                add_scaled(goals[slot], each * weights[k], vectors[others[k]])
    return goals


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
    """Gradients of the first `learners` rows of `mapped`, as queries that must find their goals among the negatives."""
    scores = affinities(mapped[:learners], others, negatives.weights, given.newcomer_inverse_temperature)
    for slot in range(learners):
        scale_score(negatives, users[slot], f32(0), scores[slot])
        set_scaled(scores[slot], f32(1) / (total_of(scores[slot]) + f32(1e-25)), scores[slot])
    gradients: Floats = means[:learners] - np.dot(scores, others)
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
