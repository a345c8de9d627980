"""The plan of a round: who takes a step, in which chunk and in which batch."""

from itertools import pairwise
from typing import NamedTuple

import numpy as np

from uppsne_core.arrays import Flags, Floats, Ints, blocks
from uppsne_core.compiled.jit import kernel
from uppsne_core.compiled.primitives import uniform
from uppsne_core.methods.fourier import MuRates
from uppsne_core.methods.hyperparameters import Hyperparameters
from uppsne_core.training.partitions import PER_REGION
from uppsne_core.training.schedule import Schedule

CHUNK = 128  # users who share one sample of negatives, at most
BATCHES = 8  # in each round
MOST_CHUNKS = 64  # in each batch
SPELL = 40_000  # users of a few regions, whose batches follow each other while their rows are in the cache
NOBODY = np.empty(0, np.int32)


class Group(NamedTuple):
    """The users of one chunk."""

    users: Ints
    rings: Ints  # the bounds in the round's order of their partition, of its region, and of everyone
    shift: float  # where their sample of negatives starts


class Round(NamedTuple):
    due: Flags
    order: Ints  # the users who take steps, partition by partition
    batches: list[list[Group]]
    stream: int
    negatives: int
    rates: Floats  # for each user
    mu_rates: MuRates
    learning: float  # the share of each chunk that gives μ a gradient


def plan_round(
    given: Hyperparameters,
    schedule: Schedule,
    users: Ints,
    partitions: Ints,
    done: int,
    rng: np.random.Generator,
    beyond: Ints = NOBODY,
) -> Round:
    """Rates decay linearly with the rounds `done`. In a shard, each user `beyond` stands for one whom it lacks."""
    due, decay = rng.random(len(schedule.effort), np.float32) < schedule.effort, 1 - done / given.rounds
    order, groups = group(users, partitions, due, rng, beyond)
    size = min(2 * max(1, round(len(groups) / BATCHES / 2)), MOST_CHUNKS)  # even, to share out well
    return Round(
        due,
        order,
        [groups[batch] for batch in blocks(len(groups), size)],
        int(rng.integers(1 << 62)),
        given.negatives,
        given.user_rate * (decay * schedule.rate_scales),
        (given.block_rate, given.mu_rate) * (decay * schedule.mu_rate_scales),
        given.mu_share(schedule.steps),
    )


def group(
    users: Ints, partitions: Ints, due: Flags, rng: np.random.Generator, beyond: Ints = NOBODY
) -> tuple[Ints, list[Group]]:
    """The users partition by partition, shuffled within each, and shuffled groups of those who are due."""
    order, starts = _deal(users, partitions, int(rng.integers(1 << 62)))
    order, groups, homes, bounds = np.append(order, beyond), [], [], starts.tolist()
    for number, (low, high) in enumerate(pairwise(bounds)):
        if low == high:
            continue
        first = number - number % PER_REGION
        past = min(first + PER_REGION, len(bounds) - 1)
        rings = np.array([[low, high], [bounds[first], bounds[past]], [0, len(order)]])
        members = order[low:high][due[order[low:high]]]
        count = -(-len(members) // CHUNK)
        for k in range(count):
            part = members[k * len(members) // count : (k + 1) * len(members) // count]
            groups.append(Group(part, rings, rng.random()))
            homes.append(number)
    shuffled = rng.permutation(len(groups))
    if (spells := len(groups) * CHUNK // SPELL) > 1:
        regions, places = np.unique(np.array(homes, int) // PER_REGION, return_inverse=True)
        shuffled = shuffled[np.argsort((rng.permutation(len(regions)) % spells)[places[shuffled]], kind="stable")]
    return order, [groups[k] for k in shuffled]


@kernel
def _deal(users: Ints, partitions: Ints, stream: int) -> tuple[Ints, Ints]:
    """The order, and the bounds in it of each partition."""
    bounds = np.zeros(partitions.max() + 2, np.int64)
    for user in users:
        bounds[partitions[user] + 1] += 1
    order, bounds = np.empty(len(users), np.int32), np.cumsum(bounds)
    ends = bounds[:-1].copy()
    for user in users:
        order[ends[partitions[user]]] = user
        ends[partitions[user]] += 1
    for number in range(len(ends)):
        for place in range(bounds[number] + 1, ends[number]):
            other = bounds[number] + int(uniform(stream, place) * (place - bounds[number] + 1))
            order[place], order[other] = order[other], order[place]
    return order, bounds
