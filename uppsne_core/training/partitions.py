"""Partitions: groups of a few thousand users that hold most of their members' friendships.

In a large graph a uniform sample of negatives hardly ever holds the near misses that a user must be told from.
The user's partition is full of them.
"""

from collections.abc import Callable, Iterator

import numpy as np

from uppsne_core.arrays import Floats, Ints
from uppsne_core.compiled.jit import kernel
from uppsne_core.data.sparse import Pattern, induced

REGION = 4  # partitions' worth of users, in which the next nearest misses lie
PER_REGION = 16  # numbers
LARGEST = 2  # times the size that was asked for
LEAST_SIDE = 0.3  # of a cut
KEPT_BELOW = 0.125  # of the whole; a larger piece's adjacency is not kept while its halves are cut, for memory
DIFFUSIONS = 16
INERTIA = 0.3  # what a user's own value counts for beside a friend's


def partition(adjacency: Pattern, size: int, rng: np.random.Generator) -> Ints:
    """A partition's number for each row of the adjacency. Those of one region have the same number // PER_REGION."""
    numbers = np.zeros(len(adjacency[0]) - 1, np.int32)
    for region, (members, among) in enumerate(_pieces(adjacency, np.arange(len(numbers)), REGION * size, rng)):
        for number, (inner, _) in enumerate(_pieces(among(), np.arange(len(members)), size, rng)):
            numbers[members[inner]] = region * PER_REGION + number % PER_REGION
    return numbers


def with_newcomers(numbers: Ints, adjacency: Pattern, users: Ints) -> Ints:
    """Give each of these users whose number is -1 that of a friend, or failing that of another user."""
    for _ in range(2):
        new = users[numbers[users] < 0]
        numbers[new] = _greatest(*adjacency, numbers, new)
    new, old = users[numbers[users] < 0], users[numbers[users] >= 0]
    numbers[new] = numbers[old[new % len(old)]] if len(old) else 0
    return numbers


def neighbourhood(adjacency: Pattern, users: Ints, size: int, rng: np.random.Generator) -> Ints:
    """That many of these users, who hold most of each other's friendships."""
    while len(users) > size:
        values = _diffused_noise(among_users(adjacency, users), rng)
        users = np.sort(users[np.argsort(values, kind="stable")[: max(size, len(users) // 2)]])
    return users


def among_users(pattern: Pattern, users: Ints) -> Pattern:
    """The users are sorted, so all of them need no copy."""
    return pattern if len(users) + 1 == len(pattern[0]) else induced(*pattern, users, False)[:2]


def _pieces(
    pattern: Pattern, users: Ints, size: int, rng: np.random.Generator
) -> Iterator[tuple[Ints, Callable[[], Pattern]]]:
    """Cut these users in two again and again. Each piece comes with a way to its own adjacency."""
    if not size or len(users) <= LARGEST * size:
        yield users, lambda: among_users(pattern, users)
        return
    halves = _bisect(own := among_users(pattern, users), rng)
    if len(users) > KEPT_BELOW * len(pattern[0]):
        del own
        for half in halves:
            yield from _pieces(pattern, users[half], size, rng)
        return
    for half in halves:
        yield from ((users[inner], among) for inner, among in _pieces(own, half, size, rng))


def _bisect(pattern: Pattern, rng: np.random.Generator) -> list[Ints]:
    """Sort the users by diffused noise, and cut near the middle where the fewest friendships cross."""
    order = np.argsort(_diffused_noise(pattern, rng), kind="stable")
    ranks = np.empty(len(order), np.int32)
    ranks[order] = np.arange(len(order))
    sizes = np.arange(round(LEAST_SIDE * len(order)), round((1 - LEAST_SIDE) * len(order)))
    crossing = (np.cumsum(_opened(*pattern, ranks)[order])[sizes - 1] + 1) / (sizes * (len(order) - sizes))
    return [np.sort(half) for half in np.split(order, [sizes[np.argmin(crossing)]])]


def _diffused_noise(pattern: Pattern, rng: np.random.Generator) -> Floats:
    """Random values, averaged over friends until each community has its own."""
    values = rng.standard_normal(len(pattern[0]) - 1, np.float32)
    for _ in range(DIFFUSIONS):
        values = _averaged(*pattern, values)
    return values


@kernel
def _averaged(indptr: Ints, indices: Ints, values: Floats) -> Floats:
    means = np.empty_like(values)
    for user in range(len(values)):
        total = np.float32(INERTIA) * values[user]
        for entry in range(np.uint64(indptr[user]), np.uint64(indptr[user + 1])):
            total += values[np.uint32(indices[entry])]
        means[user] = total / np.float32(indptr[user + 1] - indptr[user] + INERTIA)
    return means


@kernel
def _greatest(indptr: Ints, indices: Ints, numbers: Ints, users: Ints) -> Ints:
    """Of the numbers of each user's friends, or -1."""
    greatest = np.full(len(users), -1, np.int32)
    for slot, user in enumerate(users):
        for friend in indices[indptr[user] : indptr[user + 1]]:
            greatest[slot] = max(greatest[slot], numbers[friend])
    return greatest


@kernel
def _opened(indptr: Ints, indices: Ints, ranks: Ints) -> Ints:
    """For each user, their friends of a higher rank less those of a lower one."""
    opened = np.zeros(len(ranks), np.int64)
    for user in range(len(ranks)):
        for entry in range(indptr[user], indptr[user + 1]):
            opened[user] += 1 if ranks[indices[entry]] > ranks[user] else -1
    return opened
