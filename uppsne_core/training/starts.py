"""Where training starts: from nothing, or from last night's model."""

from typing import Any

import numpy as np

from uppsne_core.arrays import Flags, Floats, Ints, blocks, take_rows
from uppsne_core.compiled.jit import kernel
from uppsne_core.compiled.threads import Runner, open_runner
from uppsne_core.data.dataset import Dataset
from uppsne_core.data.graph import Graph
from uppsne_core.io.tables import carried_over
from uppsne_core.methods.interface import first_squares
from uppsne_core.methods.model import Model, ProfileMap
from uppsne_core.methods.registry import method_of
from uppsne_core.methods.settings import OVERRIDES, ModelSettings
from uppsne_core.methods.trials import Changes
from uppsne_core.training.glide import LAG


def fresh_model(
    data: Dataset, settings: ModelSettings, changes: Changes | None = None, like: Model[Any] | None = None
) -> Model[Any]:
    with open_runner(settings.threads) as runner:
        given = settings.hyperparameters(changes)
        return method_of(settings.kind).start(data, given, settings.dimensions, settings.seed, runner, like)


def continued_model(
    last: Model[Any], last_data: Dataset, data: Dataset, last_rows: Ints, settings: ModelSettings
) -> Model[Any]:
    """Last night's model for tonight's users and columns. `last_rows` is each user's row then, or -1."""
    given = settings.hyperparameters(last.hyperparameters.model_dump(exclude=set(OVERRIDES)))
    stayed, heirs = last_rows >= 0, data.encoder.places_in(last.map.encoder)
    places = np.where(np.bincount(heirs + 1)[heirs + 1] == 1, heirs, -1)  # the parts of a split bin count as new
    staleness = take_rows(last.staleness, last_rows) + _friend_change(last_data.graph, data.graph, last_rows)
    edited = take_rows(last_data.profile_hashes(), last_rows) != data.profile_hashes(places)
    staleness[edited] += given.profile_staleness
    model = Model(
        given,
        ProfileMap(data.encoder, take_rows(last.map.mu, heirs), last.map.amplitudes),
        last.block,
        np.maximum(take_rows(last.mu_squares, places), first_squares(given)),
        carried_over(last.vectors, last_rows),
        {name: carried_over(table, last_rows) for name, table in last.tables.items()},
        np.where(stayed, np.minimum(staleness, 1), 1).astype(np.float32),
        last.tuning,
        last.drift,
        last.ranker,
    )
    with open_runner(settings.threads) as runner:
        restart(model, data, ~stayed, runner)
    return model


def restart(model: Model[Any], data: Dataset, chosen: Flags, runner: Runner) -> None:
    """Start these users again from their profile's map."""
    users = np.flatnonzero(chosen)
    for block in blocks(len(users)):
        model.vectors[users[block]] = model.map(data.profiles[users[block]])
        if LAG in model.tables:
            model.tables[LAG][users[block]] = np.zeros((len(users[block]), model.vectors.shape[1]), np.float32)
    method_of(model.kind).restart(model, data, chosen, runner)


@kernel
def _friend_change(last: Graph, graph: Graph, last_rows: Ints) -> Floats:
    """The share of each user's friendship weight that came or went."""
    change, weights = np.ones(len(last_rows), np.float32), np.zeros(len(last.indptr), np.float32)  # the last is for -1
    for user, row in enumerate(last_rows):
        if row >= 0:
            before, now, kept = 0.0, 0.0, 0.0
            for entry in range(last.indptr[row], last.indptr[row + 1]):
                weights[last.indices[entry]] = last.weights[entry] if len(last.weights) else 1
                before += weights[last.indices[entry]]
            for entry in range(graph.indptr[user], graph.indptr[user + 1]):
                weight = graph.weights[entry] if len(graph.weights) else 1
                now, kept = now + weight, kept + min(weight, weights[last_rows[graph.indices[entry]]])
            for entry in range(last.indptr[row], last.indptr[row + 1]):
                weights[last.indices[entry]] = 0
            change[user] = (max(before, now) - kept) / max(before, now, 1e-12)
    return change
