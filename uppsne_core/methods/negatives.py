"""The sample of users that stands for everyone else in a softmax."""

from typing import NamedTuple

import numpy as np

from uppsne_core.arrays import Floats, Ints
from uppsne_core.compiled.jit import kernel, leaf
from uppsne_core.compiled.primitives import f32

INNER_SHARES = (0.5, 0.7, 1.0)  # of the negatives not yet drawn, the least that each ring takes
MOST_FAR = 100_000  # users whom the last ring stands for; with millions, their push would drown the near misses'
SLOTS = 8192  # so many more than the negatives that a search nearly always ends at its first slot


class Negatives(NamedTuple):
    users: Ints
    weights: Floats  # how many users each stands for, where a negative of a uniform sample has 1
    places: Ints  # a hash table of places in `users`, with -1 in the empty slots


@kernel
def draw_negatives(order: Ints, rings: Ints, most: int, shift: float) -> Negatives:
    """Evenly spaced from `shift` within each ring, and more densely in the inner ones.

    Each row of `rings` is the bounds in `order` of a span that holds the span before. The last is all of it.
    """
    count, drawn, last_low, last_size = min(most, len(order)), 0, rings[0, 0], 0
    users, weights, places = np.empty(count, np.int32), np.empty(count, f32), np.full(SLOTS, -1, np.int16)
    total = min(len(order), rings[-2, 1] - rings[-2, 0] + MOST_FAR)
    for ring in range(len(rings)):
        low, size, left = rings[ring, 0], rings[ring, 1] - rings[ring, 0] - last_size, count - drawn
        outside = len(order) - last_size - size
        taken = min(size, max(int(INNER_SHARES[ring] * left), left * size // max(size + outside, 1), left - outside))
        for k in range(taken):
            position = low + (k * size + int(shift * size)) // taken
            user = order[position + last_size * (position >= last_low)]
            users[drawn], weights[drawn] = user, min(size, total - last_size) / taken * count / total
            places[slot_of(users, places, user)] = drawn
            drawn += 1
        last_low, last_size = low, last_size + size
    return Negatives(users, weights, places)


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
