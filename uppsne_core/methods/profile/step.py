"""One step of the streaming solver of `profile` for a chunk of users."""

from collections.abc import Sequence

import numpy as np

from uppsne_core.arrays import Floats
from uppsne_core.compiled.jit import kernel
from uppsne_core.compiled.primitives import add_scaled, dot, f32, gather
from uppsne_core.data.graph import Graph
from uppsne_core.data.sparse import SparseRows
from uppsne_core.methods.chunks import Chunk
from uppsne_core.methods.fourier import fourier_map, to_phases
from uppsne_core.methods.profile.objective import gradients
from uppsne_core.methods.profile.parameters import ProfileParameters
from uppsne_core.methods.walks import long_walks


@kernel
def step(
    graph: Graph,
    profiles: SparseRows,
    mu: Floats,
    amplitudes: Floats,
    vectors: Floats,
    contexts: Floats,
    record: Sequence[ProfileParameters],
    chunk: Chunk,
) -> tuple[Floats, Floats, Floats, Floats, float]:
    """The users' new vectors, contexts and squares, the learners' phase gradients, and the summed loss."""
    users, negatives, stream, rates, squares, learners = chunk
    given, new_contexts, squares = record[0], gather(contexts, users), squares.copy()
    phase_gradients = np.empty((learners, mu.shape[1]), f32)
    met = np.empty((len(users), given.walks, given.window), np.int32)
    for slot in range(len(users)):
        long_walks(graph, users[slot], stream, met[slot])
    mapped = fourier_map(profiles, mu, amplitudes, users)
    map_gradients, context_gradients, loss = gradients(
        graph, mapped, vectors, contexts, users, met.reshape(len(users), -1), negatives.users, given.negatives_per_pair
    )
    for slot in range(len(users)):
        user, gradient = users[slot], context_gradients[slot]
        if slot < learners:
            to_phases(map_gradients[slot], mapped[slot], graph.strength[user], phase_gradients[slot])
        squares[slot, 0] += dot(gradient, gradient)
        squares[slot, 1] += 1
        add_scaled(
            new_contexts[slot], f32(rates[slot] / np.sqrt(squares[slot, 0] / squares[slot, 1] + 1e-12)), gradient
        )
    return mapped, new_contexts, squares, phase_gradients, loss
