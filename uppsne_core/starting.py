"""Where training starts: from nothing, or from last night's model."""

from concurrent.futures import ThreadPoolExecutor
from typing import NamedTuple

import numpy as np
import scipy.sparse as sp
from joblib import cpu_count

from uppsne_core.arrays import Flags, Floats, Ints, blocks, scramble, unit_rows
from uppsne_core.graph import Graph
from uppsne_core.model import Model
from uppsne_core.profiles.encoder import ProfileEncoder
from uppsne_core.settings import ModelSettings

BLOCK_AMPLITUDE = 0.22  # the length of the profile block within a unit vector
PHASES_PER_BLOCK_PHASE = 10
MU_SCALE = 0.14
SKETCH_STEPS = 3
SKETCH_WEIGHT = 0.3
FIRST_ENERGY = np.array([3e-3, 0], np.float32)  # slows the block's rows of rare values, which would only fit noise
PROFILE_DEBT = 0.15  # what a changed profile counts for, where all-new friends count for 1
RESTART_DEBT = 0.6  # with this much change, the old vector is a worse start than the new friends


class Data(NamedTuple):
    """What a model is trained on."""

    graph: Graph
    encoder: ProfileEncoder
    profiles: sp.csr_array


def fresh_model(data: Data, settings: ModelSettings) -> Model:
    """A random μ, and vectors that start at the profile's map. In `joint` they lean towards a sketch of the graph."""
    rng = np.random.default_rng(settings.seed)
    phases, n_users = settings.dimensions // 2, data.graph.n_users
    amplitudes = np.full(phases, phases**-0.5, np.float32)
    split = max(1, phases // PHASES_PER_BLOCK_PHASE) if settings.kind == "joint" else 0
    if split:
        amplitudes[:split] = BLOCK_AMPLITUDE / split**0.5
        amplitudes[split:] = ((1 - BLOCK_AMPLITUDE**2) / (phases - split)) ** 0.5
    mu = rng.standard_normal((data.profiles.shape[1], phases), np.float32) * np.float32(MU_SCALE)
    memory = np.zeros(n_users if split else (n_users, settings.dimensions), np.float32)
    sketch = _sketch(data.graph, 2 * (phases - split), rng, settings.threads) if split else None
    unset, debt = np.empty(0, np.float32), np.ones(n_users, np.float32)
    model = Model(
        settings.kind, data.encoder, split, mu, np.tile(FIRST_ENERGY, (len(mu), 1)), amplitudes, unset, memory, debt
    )
    model.vectors = model.map_profiles(data.profiles)
    if sketch is not None:
        for block in blocks(n_users):
            _lean(model, block, SKETCH_WEIGHT * sketch[block])
    return model


def continued_model(last: Model, last_data: Data, data: Data, last_rows: Ints) -> Model:
    """Last night's model for tonight's users and columns. `last_rows` is each user's row then, or -1."""
    stayed, places = last_rows >= 0, data.encoder.places_in(last.encoder)
    debt = _take(last.debt, last_rows) + _friend_change(last_data.graph, data.graph, last_rows)
    debt[_take(_profile_hashes(last_data, None), last_rows) != _profile_hashes(data, places)] += PROFILE_DEBT
    debt = np.where(stayed, np.minimum(debt, 1), 1).astype(np.float32)
    mu, energy = _take(last.mu, places), np.maximum(_take(last.mu_energy, places), FIRST_ENERGY)
    vectors, memory = _take(last.vectors, last_rows), _take(last.memory, last_rows)
    model = Model(last.kind, data.encoder, last.split, mu, energy, last.amplitudes, vectors, memory, debt)
    restart(model, data, ~stayed)
    return model


def restart(model: Model, data: Data, chosen: Flags) -> None:
    """Start these users again from their profile's map, and in `joint` from their friends' vectors too."""
    users = np.flatnonzero(chosen)
    for block in blocks(len(users)):
        model.vectors[users[block]] = model.map_profiles(data.profiles[users[block]])
    if model.kind == "joint":
        smooth(model, data.graph, chosen * np.float32(3))


def smooth(model: Model, graph: Graph, weights: Floats, threads: int | None = None) -> None:
    """Lean each user towards the unit mean of their friends, by the user's weight."""
    users = np.flatnonzero(weights)
    means = _friend_means(graph, users, model.vectors, threads)
    for block in blocks(len(users)):
        _lean(model, users[block], weights[users[block], None] * unit_rows(means[block, 2 * model.split :]))


def _lean(model: Model, users: slice | Ints, towards: Floats) -> None:
    width, length = 2 * model.split, np.linalg.norm(model.amplitudes[model.split :])
    model.vectors[users, width:] = length * unit_rows(model.vectors[users, width:] + towards)


def _sketch(graph: Graph, width: int, rng: np.random.Generator, threads: int | None) -> Floats:
    """Random rows averaged over friends a few times, as in FastRP."""
    everyone, connected = np.arange(graph.n_users), (graph.degrees > 0).astype(np.float32)
    sketch = rng.standard_normal((graph.n_users, width), np.float32) * np.float32(width**-0.5)
    for _ in range(SKETCH_STEPS):
        means = _friend_means(graph, everyone, sketch, threads)
        for block in blocks(len(sketch)):
            sketch[block] = unit_rows(means[block] + np.float32(0.1) * sketch[block])
        del means
        mean = np.einsum("i,ij->j", connected, sketch) / max(connected.sum(), 1)
        for block in blocks(len(sketch)):
            sketch[block] = unit_rows(sketch[block] - mean) * connected[block, None]
    return sketch


def _friend_means(graph: Graph, users: Ints, table: Floats, threads: int | None) -> Floats:
    adjacency, means = graph.matrix(), np.empty((len(users), table.shape[1]), np.float32)

    def fill(block: slice) -> None:
        means[block] = adjacency[users[block]] @ table / graph.strength[users[block], None]

    with ThreadPoolExecutor(threads or cpu_count()) as pool:
        list(pool.map(fill, blocks(len(users), 2048)))
    return means


def _take(array: np.ndarray, rows: Ints) -> np.ndarray:
    """The rows, with zeros for -1."""
    taken = array[rows]
    taken[rows < 0] = 0
    return taken


def _friend_change(last: Graph, graph: Graph, last_rows: Ints) -> Floats:
    """The share of each user's friendship weight that came or went."""
    stayed = np.flatnonzero(last_rows >= 0)
    carry = sp.csr_array(
        (np.ones(len(stayed), np.float32), (stayed, last_rows[stayed])), shape=(graph.n_users, last.n_users)
    )
    before, now = carry @ last.matrix(), graph.matrix()
    kept = (before @ carry.T).minimum(now).sum(axis=1)
    larger = np.maximum(before.sum(axis=1), now.sum(axis=1))
    change: Floats = (larger - kept) / np.maximum(larger, 1e-12)
    return change


def _profile_hashes(data: Data, renumbered: Ints | None) -> np.ndarray:
    columns = data.profiles.indices if renumbered is None else renumbered[data.profiles.indices]
    return np.add.reduceat(scramble((columns + 2).astype(np.uint64)), data.profiles.indptr[:-1])
