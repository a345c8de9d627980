"""The sample of users that stands for everyone else in a softmax."""

from typing import NamedTuple

import numpy as np

from uppsne_core.arrays import Floats, Ints
from uppsne_core.kernels.primitives import f32, kernel, leaf

SLOTS = 8192  # so many more than the strangers that a search nearly always ends at its first slot


class Strangers(NamedTuple):
    users: Ints
    weights: Floats  # how many users each stands for, where a stranger of a uniform sample has 1
    places: Ints  # a hash table of places in `users`, with -1 in the empty slots
    cell_share: float  # the share of all users who are in the cell that the sample was drawn for


@kernel
def draw_strangers(order: Ints, low: int, high: int, most: int, shift: float) -> Strangers:
    """At least half from the cell `order[low:high]` and the rest from outside it, evenly spaced from `shift`."""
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
    return Strangers(users, weights, places, size / len(order))


@leaf
def slot_of(users: Ints, places: Ints, user: int) -> int:
    slot = user & (SLOTS - 1)
    while places[slot] >= 0 and users[places[slot]] != user:
        slot = (slot + 1) & (SLOTS - 1)
    return slot


@leaf
def scale_score(strangers: Strangers, user: int, factor: np.float32, scores: Floats) -> None:
    """Scale the user's score, if the user is among the strangers."""
    place = strangers.places[slot_of(strangers.users, strangers.places, user)]
    if place >= 0:
        scores[place] *= factor
