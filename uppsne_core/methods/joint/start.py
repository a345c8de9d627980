"""Where `joint` starts: all vectors close together, from where training lets the space grow."""

import numpy as np

from uppsne_core.arrays import Flags, Floats, blocks, unit_rows
from uppsne_core.data.dataset import Dataset
from uppsne_core.data.graph import Graph
from uppsne_core.methods.interface import Runner, random_model
from uppsne_core.methods.joint.means import JointModel, leaning, unit_means
from uppsne_core.methods.joint.parameters import JointParameters

RESTART_LEAN = 3.0


def start(
    data: Dataset, given: JointParameters, dimensions: int, seed: int, runner: Runner, like: JointModel | None
) -> JointModel:
    """Each user is at their profile's map, leaning towards a sketch of the graph or towards their old vector."""
    rng, phases, n_users = np.random.default_rng(seed), dimensions // 2, data.graph.n_users
    block, amplitudes = max(1, int(phases * given.block_share)), np.empty(phases, np.float32)
    amplitudes[:block] = given.block_amplitude / block**0.5
    amplitudes[block:] = ((1 - given.block_amplitude**2) / (phases - block)) ** 0.5
    model = random_model(data, given, amplitudes, block, rng, denominators=np.zeros(n_users, np.float32))
    if like:
        model.map.mu = np.float32(given.kept_mu) * like.map.mu + np.float32(0.3) * model.map.mu
        rows = like.vectors[:, 2 * block :].copy()
        _centre(rows, data.graph)
    else:
        rows = rng.standard_normal((n_users, 2 * (phases - block)), np.float32) * np.float32((2 * phases) ** -0.5)
    _diffuse(rows, data.graph, 1 if like else given.sketch_steps, runner)
    for users in blocks(n_users):
        model.vectors[users] = leaning(model, model.map(data.profiles[users]), given.sketch_weight * rows[users])
    del rows
    model.tables["latents"] = model.vectors.copy()
    return model


def restart(model: JointModel, graph: Graph, chosen: Flags, runner: Runner) -> None:
    users, latents = np.flatnonzero(chosen), model.tables["latents"]
    latents[users] = model.vectors[users]
    means = unit_means(graph.matrix()[users], latents, runner, 2 * model.block)
    latents[users] = model.vectors[users] = leaning(model, latents[users], RESTART_LEAN * means)


def _diffuse(rows: Floats, graph: Graph, steps: int, runner: Runner) -> None:
    """Average the rows over friends a few times, as FastRP does."""
    adjacency = graph.matrix()
    for _ in range(steps):
        means = unit_means(adjacency, rows, runner)
        for block in blocks(len(rows)):
            rows[block] = unit_rows(means[block] + np.float32(0.3) * rows[block])
        del means
        _centre(rows, graph)


def _centre(rows: Floats, graph: Graph) -> None:
    connected = (graph.degrees > 0).astype(np.float32)
    mean = np.einsum("i,ij->j", connected, rows) / max(connected.sum(), 1)
    for block in blocks(len(rows)):
        rows[block] = unit_rows(rows[block] - mean) * connected[block, None]
