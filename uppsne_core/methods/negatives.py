"""The sample of users that stands for everyone else in a softmax."""

from typing import NamedTuple

import numpy as np

from uppsne_core.arrays import Floats, Ints
from uppsne_core.compiled.jit import kernel, leaf
from uppsne_core.compiled.primitives import f32

SLOTS = 8192  # so many more than the negatives that a search nearly always ends at its first slot


class Negatives(NamedTuple):
    users: Ints
    weights: Floats  # how many users each stands for, where a negative of a uniform sample has 1
    places: Ints  # a hash table of places in `users`, with -1 in the empty slots
    partition_share: float  # the share of all users who are in the partition that the sample was drawn for


@kernel
def draw_negatives(order: Ints, low: int, high: int, most: int, shift: float) -> Negatives:
    """At least half from the partition `order[low:high]` and the rest from outside it, evenly spaced from `shift`."""
    count, size, rest = min(most, len(order)), high - low, len(order) - (high - low)
    near = min(max(count // 2, count * size // len(order)), size)
    users, weights, places = np.empty(count, np.int32), np.empty(count, f32), np.full(SLOTS, -1, np.int16)
    for k in range(count):
        if k < near:
            spacing = size / near
            position = low + (k * size + int(shift * size)) // near
        else:
            spacing = rest / (count - near)
            position = high + ((k - near) * rest + int(shift * rest)) // (count - near)
        users[k], weights[k] = order[position % len(order)], spacing * count / len(order)
        places[slot_of(users, places, users[k])] = k
    return Negatives(users, weights, places, size / len(order))


@leaf
def slot_of(users: Ints, places: Ints, user: int) -> int:
    slot = user & (SLOTS - 1)
    while places[slot] >= 0 and users[places[slot]] != user:
        slot = (slot + 1) & (SLOTS - 1)
    return slot


@leaf
def scale_score(negatives: Negatives, user: int, factor: np.float32, scores: Floats) -> None:
    """Scale the user's score, if the user is among the negatives."""
    place = negatives.places[slot_of(negatives.users, negatives.places, user)]
    if place >= 0:
        scores[place] *= factor
