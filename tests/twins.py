"""A plain numpy twin of each compiled kernel, in float64, as its oracle."""

import numpy as np
from scipy.special import expit, softmax

from uppsne_core.arrays import scramble
from uppsne_core.methods.joint.objective import BLOCK_STRIDE
from uppsne_core.methods.negatives import INNER_SHARES
from uppsne_core.methods.walks import STREAM_STRIDE


def uniform(stream, counter):
    state = (stream + (counter + 1) * 0x9E3779B97F4A7C15) % 2**64
    return int(scramble(np.array([state], np.uint64))[0] >> np.uint64(11)) * 2.0**-53


def friend_at(graph, user, quantile):
    row = graph.matrix()[[user]]
    shares = np.cumsum(row.data, dtype=float) / row.data.sum(dtype=float)
    return row.indices[min(np.searchsorted(shares, quantile, side="right"), row.nnz - 1)]


def short_walks(graph, user, stream, most):
    """The friends met, and what each counts for."""
    row, shift = graph.matrix()[[user]], uniform(stream, int(user) * STREAM_STRIDE)
    if row.nnz <= most:
        return row.indices, row.data
    return [friend_at(graph, user, (walk + shift) / most) for walk in range(most)], np.ones(most)


def attraction(graph, vectors, user, stream, given):
    met, weights = short_walks(graph, user, stream, given.walks)
    first = int(user) * STREAM_STRIDE
    quantiles = (np.arange(given.far_walks) + uniform(stream, first)) / given.far_walks
    far = [friend_at(graph, friend_at(graph, user, q), uniform(stream, first + 1 + k)) for k, q in enumerate(quantiles)]
    near = np.average(vectors[met], axis=0, weights=weights)
    return (1 - given.far_share) * near + given.far_share * vectors[far].mean(axis=0)


def long_walks(graph, user, stream, walks, length):
    met = np.empty((walks, length), int)
    for walk, position in np.ndindex(walks, length):
        quantile = uniform(stream, int(user) * STREAM_STRIDE + walk * length + position)
        met[walk, position] = friend_at(graph, met[walk, position - 1] if position else user, quantile)
    return met


def draw_negatives(order, rings, count, shift):
    users, weights, inner = [], [], []
    for (low, high), share in zip(rings, INNER_SHARES, strict=True):
        pool, left = order[low:high][~np.isin(order[low:high], inner)], count - len(users)
        if len(pool):
            size = max(int(share * left), left * len(pool) // (len(order) - len(inner)))
            users += list(pool[((np.arange(size) + shift) * len(pool) / size).astype(int)])
            weights += [len(pool) / size * count / len(order)] * size
        inner = order[low:high]
    return users, weights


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
    pressure = np.divide(
        graph.strength**given.degree_power, denominators, out=np.zeros(len(denominators)), where=denominators > 0
    )
    theirs = scores * pressure[negatives.users] / graph.strength[users, None] ** given.degree_power
    theirs *= np.minimum(1, given.most_repulsion / (theirs.sum(axis=1, keepdims=True) + 1e-30))
    mixed = given.query_share * scores / scores.sum(axis=1, keepdims=True) + (1 - given.query_share) * theirs
    return mixed @ vectors[negatives.users], scores.sum(axis=1)


def newcomer_gradients(mapped, means, others, users, negatives, given):
    scores = np.exp(given.newcomer_inverse_temperature * mapped @ others.T) * (users[:, None] != negatives.users)
    scores *= negatives.weights
    return means - scores @ others / scores.sum(axis=1, keepdims=True)


def block_gradients(mapped, means, others, weights, width, inverse_temperature):
    own, theirs = mapped[:, :width], others[::BLOCK_STRIDE, :width]
    scores = inverse_temperature * own @ theirs.T / (own[0] @ own[0]) + np.log(weights[::BLOCK_STRIDE])
    return means[:, :width] - softmax(scores, axis=1) @ theirs


def first_joint_step(data, model, given, users, negatives, stream, rate):
    """New latents, denominators and phase gradients, for users with friends whose squares are still zero."""
    graph, vectors, width = data.graph, model.tables["latents"].astype(float), 2 * model.block
    mapped = fourier_map(data.profiles[users], model.map.mu, model.map.amplitudes)
    means = np.array([attraction(graph, vectors, user, stream, given) for user in users])
    pushes, totals = repulsion(graph, vectors, model.tables["denominators"], users, negatives, given)
    strength, others = graph.strength[users, None], vectors[negatives.users]

    alike = data.look_alikes(np.ones(graph.n_users, bool)).toarray()[users]
    share = given.shared_weight / (given.shared_weight + graph.degrees[users, None])
    goals = (1 - share) * means + share * alike @ vectors / alike.sum(axis=1, keepdims=True)
    for_mu = strength**given.mu_weight_power * newcomer_gradients(mapped, goals, others, users, negatives, given)
    flat = given.block_inverse_temperature
    for_mu[:, :width] = block_gradients(mapped, goals, others, negatives.weights, width, flat)

    free = vectors[users, width:]
    length = np.linalg.norm(free, axis=1, keepdims=True)
    distance = 1 - (free * mapped[:, width:]).sum(axis=1, keepdims=True) / length**2
    priors = np.minimum(1, distance / given.prior_slack) * given.profile_prior / strength**given.prior_power * mapped
    gradients = (means - given.expansion * pushes + priors)[:, width:]
    gradients -= free * (gradients * free).sum(axis=1, keepdims=True) / length**2
    moved = free + rate * length * gradients / np.linalg.norm(gradients, axis=1, keepdims=True)
    moved *= length / np.linalg.norm(moved, axis=1, keepdims=True)
    denominators = (model.tables["denominators"][users] + totals) / 2
    return np.hstack([mapped[:, :width], moved]), denominators, to_phases(for_mu, mapped)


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


def first_profile_step(data, model, given, users, negatives, stream, rate):
    """New vectors, contexts and phase gradients, for users whose squares are still zero."""
    graph, profiles = data.graph, data.profiles
    contexts, vectors = model.tables["contexts"].astype(float), model.vectors.astype(float)
    met = np.array([long_walks(graph, user, stream, given.walks, given.window).ravel() for user in users])
    mapped, fresh = fourier_map(profiles[users], model.map.mu, model.map.amplitudes), vectors.copy()
    fresh[users] = mapped
    rest = contexts, users, met, negatives.users, given.negatives_per_pair
    (map_gradients, _), (_, gradients) = (profile_gradients(graph, table, *rest) for table in (fresh, vectors))
    moved = contexts[users] + rate * gradients / np.linalg.norm(gradients, axis=1, keepdims=True)
    return mapped, moved, graph.strength[users, None] * to_phases(map_gradients, mapped)
