"""A plain numpy twin of each compiled kernel, in float64, as its oracle."""

import numpy as np
from scipy.special import expit, softmax

from uppsne_core.arrays import scramble
from uppsne_core.kernels.joint import BLOCK_STRIDE
from uppsne_core.kernels.walks import STREAM_STRIDE


def uniform(stream, counter):
    state = (stream + (counter + 1) * 0x9E3779B97F4A7C15) % 2**64
    return int(scramble(np.array([state], np.uint64))[0] >> np.uint64(11)) * 2.0**-53


def step(graph, user, quantile):
    row = graph.matrix()[[user]]
    shares = np.cumsum(row.data, dtype=float) / row.data.sum(dtype=float)
    return row.indices[min(np.searchsorted(shares, quantile, side="right"), row.nnz - 1)]


def short_walks(graph, user, stream, most):
    count = most if len(graph.weights) else min(most, graph.degrees[user])
    return [step(graph, user, (walk + uniform(stream, int(user) * STREAM_STRIDE)) / count) for walk in range(count)]


def long_walks(graph, user, stream, walks, length):
    met = np.empty((walks, length), int)
    for walk, position in np.ndindex(walks, length):
        quantile = uniform(stream, int(user) * STREAM_STRIDE + walk * length + position)
        met[walk, position] = step(graph, met[walk, position - 1] if position else user, quantile)
    return met


def draw_strangers(order, low, high, count, shift):
    cell, rest = order[low:high], np.append(order[high:], order[:low])
    near = max(count // 2, count * len(cell) // len(order))
    strata = [(pool, size) for pool, size in [(cell, near), (rest, count - near)] if size]
    users = [pool[((np.arange(size) + shift) * len(pool) / size).astype(int)] for pool, size in strata]
    weights = [np.full(size, len(pool) / size * count / len(order)) for pool, size in strata]
    return np.concatenate(users), np.concatenate(weights)


def fourier_map(profiles, mu, amplitudes):
    phases = profiles @ mu.astype(float)
    return np.stack([amplitudes * np.cos(phases), amplitudes * np.sin(phases)], axis=2).reshape(len(phases), -1)


def to_phases(slopes, mapped):
    return slopes[:, 1::2] * mapped[:, 0::2] - slopes[:, 0::2] * mapped[:, 1::2]


def step_mu(profiles, phase_slopes, rates, mu, energy, split):
    mu, energy, slopes = mu.astype(float), energy.astype(float), profiles.T @ phase_slopes
    for part, phases in enumerate([slice(0, split), slice(split, None)]):
        if slopes[:, phases].size:
            energy[:, part] += (slopes[:, phases] ** 2).mean(axis=1)
            mu[:, phases] += rates[part] * slopes[:, phases] / np.sqrt(energy[:, [part]] + 1e-16)
    return mu, energy


def affinities(graph, vectors, users, strangers, recipe):
    are_friends = graph.matrix().toarray()[np.ix_(users, strangers.users)] > 0
    scores = strangers.weights * np.exp(recipe.sharpness * (vectors[users] @ vectors[strangers.users].T - 1))
    return scores * np.where(are_friends, recipe.friend_weight, 1) * (users[:, None] != strangers.users)


def repulsion(graph, vectors, partition, users, strangers, recipe):
    scores = affinities(graph, vectors, users, strangers, recipe)
    pressure = np.divide(graph.strength, partition, out=np.zeros(len(partition)), where=partition > 0)
    theirs = scores * pressure[strangers.users] / graph.strength[users, None]
    theirs *= np.minimum(1, recipe.most_repulsion / (theirs.sum(axis=1, keepdims=True) + 1e-30))
    mixed = recipe.asking_share * scores / scores.sum(axis=1, keepdims=True) + (1 - recipe.asking_share) * theirs
    return mixed @ vectors[strangers.users], scores.sum(axis=1)


def newcomer_slopes(mapped, means, others, users, strangers, recipe):
    scores = np.exp(recipe.newcomer_sharpness * mapped @ others.T) * (users[:, None] != strangers.users)
    scores *= strangers.weights
    crowd = np.exp(recipe.newcomer_sharpness * mapped @ mapped.T) * (1 - np.eye(len(mapped)))
    crowd *= recipe.newcomer_share * strangers.cell_share * len(others) / len(mapped)
    return means - (scores @ others + 2 * crowd @ mapped) / (scores.sum(axis=1) + crowd.sum(axis=1))[:, None]


def block_slopes(mapped, means, others, weights, width, sharpness):
    own, theirs = mapped[:, :width], others[::BLOCK_STRIDE, :width]
    scores = sharpness * own @ theirs.T / (own[0] @ own[0]) + np.log(weights[::BLOCK_STRIDE])
    return means[:, :width] - softmax(scores, axis=1) @ theirs


def first_joint_visit(graph, profiles, model, recipe, users, strangers, stream, rate):
    """New vectors, denominators and phase slopes, for users whose energy is still zero."""
    vectors, width = model.vectors.astype(float), 2 * model.split
    mapped = fourier_map(profiles[users], model.mu, model.amplitudes)
    means = np.array([vectors[short_walks(graph, user, stream, recipe.walks)].mean(axis=0) for user in users])
    pushes, totals = repulsion(graph, vectors, model.memory, users, strangers, recipe)
    strength, others = graph.strength[users, None], vectors[strangers.users]

    map_slopes = np.sqrt(strength) * newcomer_slopes(mapped, means, others, users, strangers, recipe)
    map_slopes[:, :width] = block_slopes(mapped, means, others, strangers.weights, width, recipe.block_sharpness)

    centre = np.stack([model.amplitudes, 0 * model.amplitudes], axis=1).ravel()
    priors = recipe.centre_prior / (strength + recipe.centre_easing) ** 2 * centre
    priors += recipe.profile_prior / strength * mapped
    free, goal = vectors[users, width:], priors[:, width:]
    length = np.linalg.norm(free, axis=1, keepdims=True)
    distance = 1 - (free * goal).sum(axis=1, keepdims=True) / length / np.linalg.norm(goal, axis=1, keepdims=True)
    slopes = (means - pushes + np.minimum(1, distance / recipe.prior_slack) * priors)[:, width:]
    slopes -= free * (slopes * free).sum(axis=1, keepdims=True) / length**2
    moved = free + rate * slopes / np.linalg.norm(slopes, axis=1, keepdims=True)
    moved *= length / np.linalg.norm(moved, axis=1, keepdims=True)
    return np.hstack([mapped[:, :width], moved]), (model.memory[users] + totals) / 2, to_phases(map_slopes, mapped)


def profile_slopes(graph, vectors, contexts, users, met, strangers, negatives):
    def slopes(own, table, weights):
        pulls = expit(-np.einsum("id,ikd->ik", own, table[met]))[:, :, None] * table[met]
        return (
            pulls.mean(axis=1)
            - negatives / len(strangers) * (weights * expit(own @ table[strangers].T)) @ table[strangers]
        )

    ratios = graph.strength[strangers] / graph.strength[users, None]
    return slopes(vectors[users], contexts, 1), slopes(contexts[users], vectors, ratios)


def nearest(scores, count):
    return np.argsort(-scores, axis=1, kind="stable")[:, :count]
