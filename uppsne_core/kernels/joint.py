"""Slopes and steps of the `joint` model, whose objective docs/method.md states.

A slope is a gradient with its sign turned and its constant factors dropped. Each user's slope only reads the other
users' vectors, so threads share no writes. The first `2 × split` numbers of a vector are its profile block.
"""

from typing import NamedTuple

import numpy as np

from uppsne_core.arrays import Floats, Ints
from uppsne_core.graph import Graph
from uppsne_core.kernels.fourier import SparseRows, fourier_map, to_phases
from uppsne_core.kernels.primitives import (
    add_scaled,
    dot,
    exp,
    f32,
    gather,
    kernel,
    leaf,
    prefetch,
    set_scaled,
    total_of,
)
from uppsne_core.kernels.strangers import Strangers, scale_score
from uppsne_core.kernels.walks import short_walks

BLOCK_STRIDE = 6  # the profile block's softmax is nearly flat, so every sixth stranger estimates it well
CENTRE_FADES_FROM = 20_000  # users with friends


class Recipe(NamedTuple):
    """The constants of the objective."""

    walks: int = 32  # for each user in each round, at most
    sharpness: float = 19.0  # τ
    friend_weight: float = 0.1  # what a friend counts for among the strangers
    asking_share: float = 0.12  # of a user's slope, from their own softmax; the rest is from other users' softmaxes
    most_repulsion: float = 8.0  # a cap on the push from those softmaxes, against their noise
    # The centre is the map of zero phases. A user of strength d is pulled there by prior / (d + easing)².
    centre_prior: float = 125.0
    centre_easing: float = 5.0
    profile_prior: float = 2.2  # the pull towards the map of the user's profile is this / d
    prior_slack: float = 0.03  # within this cosine distance of their goal the pulls fade, or sparse graphs collapse
    newcomer_sharpness: float = 20.0
    newcomer_share: float = 0.04  # the share of users without friends that training assumes
    block_sharpness: float = 1.5

    def for_users(self, count: int) -> "Recipe":
        """The more users there are, the more room they need, and the less their common centre says about each."""
        return self._replace(centre_prior=self.centre_prior / max(count / CENTRE_FADES_FROM, 1))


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
def affinities(left: Floats, right: Floats, weights: Floats, sharpness: float) -> Floats:
    """exp(τ (cosine − 1)) for every pair of rows, times the weight of the right one."""
    scores: Floats = np.dot(left, right.T)
    exponentiate(scores, weights, f32(sharpness))
    return scores


@leaf
def exponentiate(scores: Floats, weights: Floats, sharpness: np.float32) -> None:
    for slot in range(len(scores)):  # a loop over the rows themselves would not be vectorised
        for k in range(len(weights)):
            scores[slot, k] = weights[k] * exp(sharpness * (scores[slot, k] - f32(1)))


@leaf
def discount_friends(graph: Graph, user: int, strangers: Strangers, factor: np.float32, scores: Floats) -> None:
    """Scale the scores of the user's friends, and clear the user's own."""
    for friend in graph.indices[graph.indptr[user] : graph.indptr[user + 1]]:
        scale_score(strangers, friend, factor, scores)
    scale_score(strangers, user, f32(0), scores)


@kernel
def repulsion(
    graph: Graph, own: Floats, others: Floats, partition: Floats, users: Ints, strangers: Strangers, recipe: Recipe
) -> tuple[Floats, Floats]:
    """The push from strangers on each user, and each user's softmax denominator.

    Part of the push comes from the user's own softmax. The rest comes from the user's place in the strangers'
    softmaxes, whose denominators `partition` remembers from their last visits.
    """
    scores = affinities(own, others, strangers.weights, recipe.sharpness)
    count = len(strangers.users)
    pressure = np.zeros(count, f32)
    for k in range(count):
        stranger = strangers.users[k]
        if partition[stranger] > 0:
            pressure[k] = graph.strength[stranger] / partition[stranger]
    totals = np.empty(len(users), f32)
    for slot in range(len(users)):
        user, row = users[slot], scores[slot]
        discount_friends(graph, user, strangers, f32(recipe.friend_weight), row)
        total = total_of(row) + f32(1e-25)
        theirs = min(f32(1) / graph.strength[user], f32(recipe.most_repulsion) / (dot(row, pressure) + f32(1e-25)))
        mine, theirs = f32(recipe.asking_share) / total, f32(1 - recipe.asking_share) * theirs
        for k in range(count):
            row[k] *= mine + theirs * pressure[k]
        totals[slot] = total
    return np.dot(scores, others), totals


@kernel
def newcomer_slopes(
    mapped: Floats, means: Floats, others: Floats, users: Ints, strangers: Strangers, recipe: Recipe, learners: int
) -> Floats:
    """Slopes of the first `learners` rows of `mapped`, as queries that must find their friends.

    They compete with strangers and with the other rows of `mapped`, which stand for the cell's friendless users.
    """
    share = recipe.newcomer_share * strangers.cell_share * len(others) / len(mapped)
    scores = affinities(mapped[:learners], others, strangers.weights, recipe.newcomer_sharpness)
    crowd = affinities(mapped[:learners], mapped, np.full(len(mapped), share, f32), recipe.newcomer_sharpness)
    for slot in range(learners):
        scale_score(strangers, users[slot], f32(0), scores[slot])
        crowd[slot, slot] = 0
        scale = f32(1) / (total_of(scores[slot]) + total_of(crowd[slot]) + f32(1e-25))
        set_scaled(scores[slot], scale, scores[slot])
        set_scaled(crowd[slot], f32(2) * scale, crowd[slot])  # each pair pushes from both ends
    slopes: Floats = means[:learners] - np.dot(scores, others) - np.dot(crowd, mapped)
    return slopes


@kernel
def block_slopes(
    mapped: Floats, means: Floats, others: Floats, weights: Floats, width: int, sharpness: float
) -> Floats:
    """Slopes of the profile block, which is trained on its own to resemble the friends' blocks."""
    own, theirs = mapped[:, :width].copy(), others[::BLOCK_STRIDE, :width].copy()
    scores = affinities(own / dot(own[0], own[0]), theirs, weights[::BLOCK_STRIDE].copy(), sharpness)
    for row in scores:
        set_scaled(row, f32(1) / total_of(row), row)
    slopes: Floats = means[:, :width] - np.dot(scores, theirs)
    return slopes


@leaf
def turn(vector: Floats, slope: Floats, length: np.float32, rate: float, energy: Floats) -> None:
    """Move along the sphere by about `rate`. `energy` holds the sum and the count of squared slopes so far."""
    add_scaled(slope, -dot(slope, vector) / dot(vector, vector), vector)
    energy[0] += dot(slope, slope)
    energy[1] += 1
    add_scaled(vector, f32(rate / np.sqrt(energy[0] / energy[1] + 1e-12)), slope)
    set_scaled(vector, length / np.sqrt(dot(vector, vector)), vector)


@kernel
def visit(
    graph: Graph,
    profiles: SparseRows,
    mu: Floats,
    amplitudes: Floats,
    split: int,
    vectors: Floats,
    partition: Floats,
    recipe: Recipe,
    users: Ints,
    strangers: Strangers,
    stream: int,
    rates: Floats,
    energy: Floats,
    new_vectors: Floats,
    new_partition: Floats,
    phase_slopes: Floats,
) -> float:
    """Visit some users: fill the last three arrays, add to the users' `energy`, and return their summed loss."""
    width, learners = 2 * split, len(phase_slopes)
    own, others = gather(vectors, users), gather(vectors, strangers.users)
    mapped = fourier_map(profiles, mu, amplitudes, users)
    means = attraction(graph, vectors, users, stream, recipe.walks)
    pushes, totals = repulsion(graph, own, others, partition, users, strangers, recipe)

    free_slopes = newcomer_slopes(mapped, means, others, users, strangers, recipe, learners)
    own_slopes = block_slopes(
        mapped[:learners], means[:learners], others, strangers.weights, width, recipe.block_sharpness
    )
    for slot in range(learners):
        weight = np.sqrt(graph.strength[users[slot]])
        to_phases(own_slopes[slot], mapped[slot, :width], f32(1), phase_slopes[slot, :split])
        to_phases(free_slopes[slot, width:], mapped[slot, width:], weight, phase_slopes[slot, split:])

    centre, prior = np.zeros(vectors.shape[1], f32), np.empty(vectors.shape[1], f32)
    centre[::2] = amplitudes
    length = np.sqrt(dot(amplitudes[split:], amplitudes[split:]))
    loss = 0.0
    for slot in range(len(users)):
        user, slope, vector = users[slot], means[slot], new_vectors[slot]
        loss += recipe.sharpness * (1 - dot(own[slot], slope)) + np.log(totals[slot] / len(others))
        strength = graph.strength[user]
        add_scaled(slope, f32(-1), pushes[slot])
        set_scaled(prior, f32(recipe.centre_prior / (strength + recipe.centre_easing) ** 2), centre)
        add_scaled(prior, f32(recipe.profile_prior / strength), mapped[slot])
        goal = prior[width:]
        distance = 1 - dot(goal, own[slot, width:]) / (length * np.sqrt(dot(goal, goal)) + 1e-20)
        add_scaled(slope, f32(min(1, distance / recipe.prior_slack)), prior)
        set_scaled(vector, f32(1), own[slot])
        set_scaled(vector[:width], f32(1), mapped[slot, :width])
        turn(vector[width:], slope[width:], length, rates[slot], energy[user])
        new_partition[slot] = f32(0.5) * (partition[user] + totals[slot]) if partition[user] > 0 else totals[slot]
    return loss
