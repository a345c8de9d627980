"""A plain numpy twin of each compiled kernel, in float64, as its oracle."""

import numpy as np
from scipy.special import expit, softmax

from uppsne_core.arrays import scramble
from uppsne_core.methods.joint.objective import BLOCK_STRIDE
from uppsne_core.methods.walks import STREAM_STRIDE


def uniform(stream, counter):
    state = (stream + (counter + 1) * 0x9E3779B97F4A7C15) % 2**64
    return int(scramble(np.array([state], np.uint64))[0] >> np.uint64(11)) * 2.0**-53


def friend_at(graph, user, quantile):
    row = graph.matrix()[[user]]
    shares = np.cumsum(row.data, dtype=float) / row.data.sum(dtype=float)
    return row.indices[min(np.searchsorted(shares, quantile, side="right"), row.nnz - 1)]


def short_walks(graph, user, stream, most):
    count = most if len(graph.weights) else min(most, graph.degrees[user])
    return [
        friend_at(graph, user, (walk + uniform(stream, int(user) * STREAM_STRIDE)) / count) for walk in range(count)
    ]


def long_walks(graph, user, stream, walks, length):
    met = np.empty((walks, length), int)
    for walk, position in np.ndindex(walks, length):
        quantile = uniform(stream, int(user) * STREAM_STRIDE + walk * length + position)
        met[walk, position] = friend_at(graph, met[walk, position - 1] if position else user, quantile)
    return met


def draw_negatives(order, low, high, count, shift):
    own, rest = order[low:high], np.append(order[high:], order[:low])
    near = max(count // 2, count * len(own) // len(order))
    strata = [(pool, size) for pool, size in [(own, near), (rest, count - near)] if size]
    users = [pool[((np.arange(size) + shift) * len(pool) / size).astype(int)] for pool, size in strata]
    weights = [np.full(size, len(pool) / size * count / len(order)) for pool, size in strata]
    return np.concatenate(users), np.concatenate(weights)


def fourier_map(profiles, mu, amplitudes):
    phases = profiles @ mu.astype(float)
    return np.stack([amplitudes * np.cos(phases), amplitudes * np.sin(phases)], axis=2).reshape(len(phases), -1)


def to_phases(gradients, mapped):
    return gradients[:, 1::2] * mapped[:, 0::2] - gradients[:, 0::2] * mapped[:, 1::2]


def step_mu(profiles, phase_gradients, rates, mu, squares, block):
    mu, squares, gradients = mu.astype(float), squares.astype(float), profiles.T @ phase_gradients
    for part, phases in enumerate([slice(0, block), slice(block, None)]):
        if gradients[:, phases].size:
            squares[:, part] += (gradients[:, phases] ** 2).mean(axis=1)
            mu[:, phases] += rates[part] * gradients[:, phases] / np.sqrt(squares[:, [part]] + 1e-16)
    return mu, squares


def affinities(graph, vectors, users, negatives, given):
    are_friends = graph.matrix().toarray()[np.ix_(users, negatives.users)] > 0
    scores = negatives.weights * np.exp(given.inverse_temperature * (vectors[users] @ vectors[negatives.users].T - 1))
    return scores * np.where(are_friends, given.friend_weight, 1) * (users[:, None] != negatives.users)


def repulsion(graph, vectors, denominators, users, negatives, given):
    scores = affinities(graph, vectors, users, negatives, given)
    pressure = np.divide(graph.strength, denominators, out=np.zeros(len(denominators)), where=denominators > 0)
    theirs = scores * pressure[negatives.users] / graph.strength[users, None]
    theirs *= np.minimum(1, given.most_repulsion / (theirs.sum(axis=1, keepdims=True) + 1e-30))
    mixed = given.query_share * scores / scores.sum(axis=1, keepdims=True) + (1 - given.query_share) * theirs
    return mixed @ vectors[negatives.users], scores.sum(axis=1)


def newcomer_gradients(mapped, means, others, users, negatives, given):
    scores = np.exp(given.newcomer_inverse_temperature * mapped @ others.T) * (users[:, None] != negatives.users)
    scores *= negatives.weights
    crowd = np.exp(given.newcomer_inverse_temperature * mapped @ mapped.T) * (1 - np.eye(len(mapped)))
    crowd *= given.newcomer_share * negatives.partition_share * len(others) / len(mapped)
    return means - (scores @ others + 2 * crowd @ mapped) / (scores.sum(axis=1) + crowd.sum(axis=1))[:, None]


def block_gradients(mapped, means, others, weights, width, inverse_temperature):
    own, theirs = mapped[:, :width], others[::BLOCK_STRIDE, :width]
    scores = inverse_temperature * own @ theirs.T / (own[0] @ own[0]) + np.log(weights[::BLOCK_STRIDE])
    return means[:, :width] - softmax(scores, axis=1) @ theirs


def first_joint_step(graph, profiles, model, given, users, negatives, stream, rate):
    """New vectors, denominators and phase gradients, for users whose squares is still zero."""
    vectors, width = model.vectors.astype(float), 2 * model.block
    mapped = fourier_map(profiles[users], model.map.mu, model.map.amplitudes)
    means = np.array([vectors[short_walks(graph, user, stream, given.walks)].mean(axis=0) for user in users])
    pushes, totals = repulsion(graph, vectors, model.tables["denominators"], users, negatives, given)
    strength, others = graph.strength[users, None], vectors[negatives.users]

    map_gradients = np.sqrt(strength) * newcomer_gradients(mapped, means, others, users, negatives, given)
    map_gradients[:, :width] = block_gradients(
        mapped, means, others, negatives.weights, width, given.block_inverse_temperature
    )

    centre = np.stack([model.map.amplitudes, 0 * model.map.amplitudes], axis=1).ravel()
    priors = given.centre_prior / (strength + given.centre_easing) ** 2 * centre
    priors += given.profile_prior / strength * mapped
    free, goal = vectors[users, width:], priors[:, width:]
    length = np.linalg.norm(free, axis=1, keepdims=True)
    distance = 1 - (free * goal).sum(axis=1, keepdims=True) / length / np.linalg.norm(goal, axis=1, keepdims=True)
    gradients = (means - pushes + np.minimum(1, distance / given.prior_slack) * priors)[:, width:]
    gradients -= free * (gradients * free).sum(axis=1, keepdims=True) / length**2
    moved = free + rate * gradients / np.linalg.norm(gradients, axis=1, keepdims=True)
    moved *= length / np.linalg.norm(moved, axis=1, keepdims=True)
    return (
        np.hstack([mapped[:, :width], moved]),
        (model.tables["denominators"][users] + totals) / 2,
        to_phases(map_gradients, mapped),
    )


def profile_gradients(graph, vectors, contexts, users, met, negatives, per_pair):
    def gradients(own, table, weights):
        pulls = expit(-np.einsum("id,ikd->ik", own, table[met]))[:, :, None] * table[met]
        return (
            pulls.mean(axis=1)
            - per_pair / len(negatives) * (weights * expit(own @ table[negatives].T)) @ table[negatives]
        )

    ratios = graph.strength[negatives] / graph.strength[users, None]
    return gradients(vectors[users], contexts, 1), gradients(contexts[users], vectors, ratios)


def nearest(scores, count):
    return np.argsort(-scores, axis=1, kind="stable")[:, :count]


def first_profile_step(graph, profiles, model, given, users, negatives, stream, rate):
    """New vectors, contexts and phase gradients, for users whose squares are still zero."""
    contexts, vectors = model.tables["contexts"].astype(float), model.vectors.astype(float)
    met = np.array([long_walks(graph, user, stream, given.walks, given.window).ravel() for user in users])
    mapped, fresh = fourier_map(profiles[users], model.map.mu, model.map.amplitudes), vectors.copy()
    fresh[users] = mapped
    rest = contexts, users, met, negatives.users, given.negatives_per_pair
    (map_gradients, _), (_, gradients) = (profile_gradients(graph, table, *rest) for table in (fresh, vectors))
    moved = contexts[users] + rate * gradients / np.linalg.norm(gradients, axis=1, keepdims=True)
    return mapped, moved, graph.strength[users, None] * to_phases(map_gradients, mapped)
