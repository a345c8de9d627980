"""One step of `joint` for a chunk of users."""

from collections.abc import Sequence

import numpy as np

from uppsne_core.arrays import Floats
from uppsne_core.compiled.jit import kernel, leaf
from uppsne_core.compiled.primitives import add_scaled, dot, f32, gather, prefetch_at, set_scaled
from uppsne_core.data.graph import Graph
from uppsne_core.data.sparse import SparseRows
from uppsne_core.methods.chunks import Chunk
from uppsne_core.methods.fourier import fourier_map, to_phases
from uppsne_core.methods.joint.objective import (
    attraction,
    block_gradients,
    newcomer_goals,
    newcomer_gradients,
    repulsion,
)
from uppsne_core.methods.joint.parameters import JointParameters


@leaf
def turn(vector: Floats, gradient: Floats, length: np.float32, rate: float, squares: Floats) -> None:
    """Move along the sphere by about `rate`. `squares` holds the sum and the count of squared gradients so far."""
    add_scaled(gradient, -dot(gradient, vector) / dot(vector, vector), vector)
    squares[0] += dot(gradient, gradient)
    squares[1] += 1
    add_scaled(vector, f32(rate / np.sqrt(squares[0] / squares[1] + 1e-12)), gradient)
    set_scaled(vector, length / np.sqrt(dot(vector, vector)), vector)


@kernel
def step(
    graph: Graph,
    profiles: SparseRows,
    look_alikes: SparseRows,
    mu: Floats,
    amplitudes: Floats,
    block: int,
    vectors: Floats,
    denominators: Floats,
    record: Sequence[JointParameters],
    chunk: Chunk,
) -> tuple[Floats, Floats, Floats, Floats, float]:
    """The users' new vectors, denominators and squares, the learners' phase gradients, and the summed loss."""
    users, negatives, stream, rates, squares, learners = chunk
    given, width, squares = record[0], 2 * block, squares.copy()
    new_vectors, new_denominators = np.empty((len(users), vectors.shape[1]), f32), np.empty(len(users), f32)
    phase_gradients = np.empty((learners, mu.shape[1]), f32)
    for needed in (users, negatives.users):
        prefetch_at(denominators, needed)
        prefetch_at(graph.strength, needed)
    prefetch_at(look_alikes.indptr, users[:learners])
    own, others = gather(vectors, users), gather(vectors, negatives.users)
    mapped = fourier_map(profiles, mu, amplitudes, users)
    means = attraction(graph, vectors, users, stream, given)
    pushes, totals = repulsion(graph, own, others, denominators, users, negatives, given)

    goals = newcomer_goals(graph, look_alikes, vectors, users[:learners], means, given)
    free_gradients = newcomer_gradients(mapped, goals, others, users, negatives, given, learners)
    own_gradients = block_gradients(
        mapped[:learners], goals, others, negatives.weights, width, given.block_inverse_temperature
    )
    for slot in range(learners):
        user = users[slot]
        if graph.indptr[user] == graph.indptr[user + 1]:
            if look_alikes.indptr[user] == look_alikes.indptr[user + 1]:
                free_gradients[slot], own_gradients[slot] = 0, 0
            add_scaled(free_gradients[slot], f32(-given.crowding_weight), pushes[slot])
        weight = graph.strength[user] ** f32(given.mu_weight_power)
        to_phases(own_gradients[slot], mapped[slot, :width], f32(1), phase_gradients[slot, :block])
        to_phases(free_gradients[slot, width:], mapped[slot, width:], weight, phase_gradients[slot, block:])

    length, loss = np.sqrt(dot(amplitudes[block:], amplitudes[block:])), 0.0
    for slot in range(len(users)):
        user, gradient, vector = users[slot], means[slot], new_vectors[slot]
        set_scaled(vector, f32(1), mapped[slot])
        if graph.indptr[user] == graph.indptr[user + 1]:  # without friends a user stays at the map, and seeks nobody
            new_denominators[slot] = 0
            continue
        loss += given.inverse_temperature * (1 - dot(own[slot], gradient)) + np.log(totals[slot] / len(others))
        add_scaled(gradient, f32(-given.expansion), pushes[slot])
        distance = 1 - dot(mapped[slot, width:], own[slot, width:]) / length**2
        prior = given.profile_prior / graph.strength[user] ** f32(given.prior_power)
        add_scaled(gradient, f32(min(1, distance / given.prior_slack) * prior), mapped[slot])
        set_scaled(vector[width:], f32(1), own[slot, width:])
        turn(vector[width:], gradient[width:], length, length * rates[slot], squares[slot])
        last = denominators[user]
        new_denominators[slot] = f32(0.5) * (last + totals[slot]) if last > 0 else totals[slot]
    return new_vectors, new_denominators, squares, phase_gradients, loss
