"""Slopes and steps of the paper's `profile` model (Eq. 10), estimated from fresh walks and shared negatives.

Counts are symmetric, n(i, j) = n(j, i), so the walks from user i give the slopes of both φ_i and ν_i.
"""

from typing import NamedTuple

import numpy as np

from uppsne_core.arrays import Floats, Ints
from uppsne_core.graph import Graph
from uppsne_core.kernels.fourier import SparseRows, fourier_map, to_phases
from uppsne_core.kernels.primitives import add_scaled, dot, f32, gather, kernel, leaf, set_scaled, sigmoid
from uppsne_core.kernels.strangers import Strangers
from uppsne_core.kernels.walks import long_walks


class Recipe(NamedTuple):
    walks: int = 4
    window: int = 10
    negatives: int = 5  # K


@leaf
def add_pulls(own: Floats, table: Floats, met: Ints, slope: Floats) -> float:
    """Add the mean slope of log σ(own · other) over the users met, and return the mean of its negative."""
    loss = 0.0
    for other in met:
        miss = sigmoid(-dot(own, table[other]))
        add_scaled(slope, miss / f32(len(met)), table[other])
        loss -= np.log(max(f32(1) - miss, f32(1e-7)))
    return loss / len(met)


@kernel
def pushes(own: Floats, others: Floats, own_weights: Floats, other_weights: Floats) -> tuple[Floats, float]:
    """The weighted slope of log σ(−own · other) over all pairs, and the weighted sum of its negative."""
    scores: Floats = np.dot(own, others.T)
    loss = 0.0
    for slot in range(len(own)):
        for k in range(len(others)):
            weight, hit = own_weights[slot] * other_weights[k], sigmoid(scores[slot, k])
            scores[slot, k] = -weight * hit
            loss -= weight * np.log(max(f32(1) - hit, f32(1e-7)))
    return np.dot(scores, others), loss


@kernel
def slopes(
    graph: Graph,
    mapped: Floats,
    vectors: Floats,
    contexts: Floats,
    users: Ints,
    met: Ints,
    strangers: Ints,
    negatives: int,
) -> tuple[Floats, Floats, float]:
    """Slopes of φ and of ν for each user, per unit of the user's count n(i, ·), and the users' summed loss."""
    own_contexts = gather(contexts, users)
    each = np.full(len(users), negatives / len(strangers), f32)
    map_slopes, loss = pushes(mapped, gather(contexts, strangers), each, np.ones(len(strangers), f32))
    context_slopes, _ = pushes(
        own_contexts, gather(vectors, strangers), each / graph.strength[users], graph.strength[strangers]
    )
    for slot in range(len(users)):
        loss += add_pulls(mapped[slot], contexts, met[slot], map_slopes[slot])
        add_pulls(own_contexts[slot], vectors, met[slot], context_slopes[slot])
    return map_slopes, context_slopes, loss


@kernel
def visit(
    graph: Graph,
    profiles: SparseRows,
    mu: Floats,
    amplitudes: Floats,
    vectors: Floats,
    contexts: Floats,
    recipe: Recipe,
    users: Ints,
    strangers: Strangers,
    stream: int,
    rates: Floats,
    energy: Floats,
    new_vectors: Floats,
    new_contexts: Floats,
    phase_slopes: Floats,
) -> float:
    """Visit some users: fill the last three arrays, add to the users' `energy`, and return their summed loss."""
    met = np.empty((len(users), recipe.walks, recipe.window), np.int32)
    for slot in range(len(users)):
        long_walks(graph, users[slot], stream, met[slot])
    mapped = fourier_map(profiles, mu, amplitudes, users)
    map_slopes, context_slopes, loss = slopes(
        graph, mapped, vectors, contexts, users, met.reshape(len(users), -1), strangers.users, recipe.negatives
    )
    for slot in range(len(users)):
        user, slope = users[slot], context_slopes[slot]
        if slot < len(phase_slopes):
            to_phases(map_slopes[slot], mapped[slot], graph.strength[user], phase_slopes[slot])
        energy[user, 0] += dot(slope, slope)
        energy[user, 1] += 1
        set_scaled(new_vectors[slot], f32(1), mapped[slot])
        set_scaled(new_contexts[slot], f32(1), contexts[user])
        add_scaled(new_contexts[slot], f32(rates[slot] / np.sqrt(energy[user, 0] / energy[user, 1] + 1e-12)), slope)
    return loss
