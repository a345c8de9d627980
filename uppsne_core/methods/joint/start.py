"""Where `joint` starts: all vectors close together, from where training lets the space grow."""

from functools import partial

import numpy as np

from uppsne_core.arrays import Flags, Floats, Table, blocks, unit_rows
from uppsne_core.compiled.threads import Runner
from uppsne_core.data.dataset import Dataset
from uppsne_core.data.graph import Graph
from uppsne_core.data.means import BLOCK, friend_means, mean_of, means_of
from uppsne_core.io.tables import new_table, table_of
from uppsne_core.methods.interface import random_model
from uppsne_core.methods.joint.leaning import JointModel, leaning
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
    width = 2 * (phases - block)

    def noise(users: slice) -> Floats:
        return rng.standard_normal((users.stop - users.start, width), np.float32) * np.float32((2 * phases) ** -0.5)

    rows = table_of((lambda users: like.vectors[users][:, 2 * block :]) if like else noise, n_users, width)
    if like:
        model.map.mu = np.float32(given.kept_mu) * like.map.mu + np.float32(0.3) * model.map.mu
        _centre(rows, data.graph, runner)
    _diffuse(rows, data.graph, 1 if like else given.sketch_steps, runner)
    model.tables["latents"] = new_table(n_users, dimensions)

    def place(users: slice) -> None:
        vectors = leaning(model, model.map(data.profiles[users]), given.sketch_weight * rows[users])
        model.vectors[users] = model.tables["latents"][users] = vectors

    runner.map(place, list(blocks(n_users, BLOCK)))
    return model


def restart(model: JointModel, graph: Graph, chosen: Flags, runner: Runner) -> None:
    users, latents = np.flatnonzero(chosen), model.tables["latents"]
    for block in blocks(len(users)):
        latents[users[block]] = model.vectors[users[block]]
    for slab, means in means_of(graph, users, latents, runner, 2 * model.block):
        model.vectors[users[slab]] = leaning(model, latents[users[slab]], RESTART_LEAN * means)
    for block in blocks(len(users)):
        latents[users[block]] = model.vectors[users[block]]


def _diffuse(rows: Table, graph: Graph, steps: int, runner: Runner) -> None:
    """Average the rows over friends a few times, as FastRP does."""

    def move(means: Table, users: slice) -> None:
        rows[users] = unit_rows(means[users] + np.float32(0.3) * rows[users])

    for _ in range(steps):
        runner.map(partial(move, friend_means(graph, rows, runner)), list(blocks(len(rows), BLOCK)))
        _centre(rows, graph, runner)


def _centre(rows: Table, graph: Graph, runner: Runner) -> None:
    connected = graph.degrees > 0
    mean = mean_of(rows, connected)

    def move(users: slice) -> None:
        rows[users] = unit_rows(rows[users] - mean) * connected[users, None]

    runner.map(move, list(blocks(len(rows), BLOCK)))
