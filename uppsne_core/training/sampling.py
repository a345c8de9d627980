"""The data that tuning trains on: a sample of the graph, less some links and some whole users."""

from typing import NamedTuple

import numpy as np

from uppsne_core.arrays import Flags
from uppsne_core.data.dataset import Dataset
from uppsne_core.data.links import Links
from uppsne_core.evaluation.recall import Task, seekers
from uppsne_core.training.partitions import neighbourhood

HIDDEN_LINKS = 0.1  # whatever their ends' degrees
HIDDEN_USERS = 0.05
MOST_QUERIES = 2000, 600  # users with friends, and newcomers


class Rehearsal(NamedTuple):
    data: Dataset
    friends: Task
    newcomers: Task


def hidden_at_random(links: Links, n_users: int, rng: np.random.Generator) -> Flags:
    """A tenth of the links, and every link of a twentieth of the users."""
    newcomer = rng.random(n_users) < HIDDEN_USERS
    hide: Flags = (rng.random(links.size) < HIDDEN_LINKS) | newcomer[links.sources] | newcomer[links.targets]
    return hide


def rehearsal(data: Dataset, size: int, rng: np.random.Generator) -> Rehearsal:
    """About `size` users who keep most of their friends, and as large a share of those without friends."""
    connected, share = np.flatnonzero(data.graph.degrees), size / data.graph.n_users
    kept = (data.graph.degrees == 0) & (rng.random(data.graph.n_users) < share)
    chosen = neighbourhood((data.graph.indptr, data.graph.indices), connected, round(share * len(connected)), rng)
    links = Links.of(data.graph.among(chosen)).renumbered(chosen)
    kept |= links.degrees(len(kept)) > 0
    links, n_users = links.renumbered((np.cumsum(kept) - 1).astype(np.int32)), int(kept.sum())

    hide = hidden_at_random(links, n_users, rng)
    known, hidden = links.take(~hide).graph(n_users), links.take(hide).graph(n_users)
    groups = zip((known.degrees > 0, known.degrees == 0), MOST_QUERIES, strict=True)
    friends, newcomers = (Task.of(known, hidden, seekers(hidden, group, most)) for group, most in groups)
    sample = Dataset(known, data.encoder, data.profiles[np.flatnonzero(kept)], np.zeros(n_users, bool))
    return Rehearsal(sample, friends, newcomers)
