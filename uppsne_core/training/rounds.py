"""The plan of a round: who takes a step, in which chunk and in which batch."""

from typing import NamedTuple

import numpy as np

from uppsne_core.arrays import Flags, Floats, Ints, blocks
from uppsne_core.methods.fourier import MuRates
from uppsne_core.methods.hyperparameters import Hyperparameters
from uppsne_core.training.schedule import Schedule

CHUNK = 128  # users who share one sample of negatives, at most
BATCHES = 8  # in each round
MOST_CHUNKS = 64  # in each batch


class Group(NamedTuple):
    """The users of one chunk. Their partition is `low:high` in the round's order."""

    users: Ints
    low: int
    high: int
    shift: float  # where their sample of negatives starts


class Round(NamedTuple):
    due: Flags
    order: Ints  # the users with friends, partition by partition
    batches: list[list[Group]]
    stream: int
    negatives: int
    rates: Floats  # for each user
    mu_rates: MuRates
    learning: float  # the share of each chunk that gives μ a gradient


def plan_round(
    given: Hyperparameters, schedule: Schedule, users: Ints, partitions: Ints, done: int, rng: np.random.Generator
) -> Round:
    """Rates decay linearly with the rounds `done`."""
    due, decay = rng.random(len(schedule.effort), np.float32) < schedule.effort, 1 - done / given.rounds
    order, groups = group(users, partitions, due, rng)
    size = min(2 * max(1, round(len(groups) / BATCHES / 2)), MOST_CHUNKS)  # even, to share out well
    return Round(
        due,
        order,
        [groups[batch] for batch in blocks(len(groups), size)],
        int(rng.integers(1 << 62)),
        given.negatives,
        given.user_rate * (decay * schedule.rate_scales),
        (given.block_rate, given.mu_rate) * (decay * schedule.mu_rate_scales),
        min(1, max(given.mu_sample / max(int(due.sum()), 1), 1 / 8)),
    )


def group(users: Ints, partitions: Ints, due: Flags, rng: np.random.Generator) -> tuple[Ints, list[Group]]:
    """The users partition by partition, shuffled within each, and shuffled groups of those who are due."""
    sizes = np.bincount(partitions[users])
    order = rng.permutation(users)
    order = order[np.argsort(partitions[order].astype(np.min_scalar_type(len(sizes))), kind="stable")]  # a radix sort
    groups, low = [], 0
    for high in np.cumsum(sizes).tolist():
        members = order[low:high][due[order[low:high]]]
        count = -(-len(members) // CHUNK)
        for k in range(count):
            part = members[k * len(members) // count : (k + 1) * len(members) // count]
            groups.append(Group(part, low, high, rng.random()))
        low = high
    return order, [groups[k] for k in rng.permutation(len(groups))]
