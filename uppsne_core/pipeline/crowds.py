"""Who goes into the vector index. A crowd of equal vectors blinds it, so only a few of each crowd do."""

import numpy as np

from uppsne_core.arrays import Flags, Ints, Rows, blocks, scramble

MOST_TWINS = 3
GRID = 1024  # vectors that round to the same multiples of 1 / GRID count as equal


def searchable(vectors: Rows, degrees: Ints, has_profile: Flags) -> Flags:
    """Of each crowd, users with friends come first. Users with neither friends nor a profile are never chosen."""
    multipliers = scramble(np.arange(1, vectors.shape[1] + 1, dtype=np.uint64))
    crowd = np.concatenate(
        [
            np.rint(vectors[block] * GRID).astype(np.int64).view(np.uint64) @ multipliers
            for block in blocks(len(vectors))
        ]
    )
    order = np.lexsort((degrees == 0, crowd))
    place = np.empty(len(order), np.int64)
    place[order] = np.arange(len(order)) - np.searchsorted(crowd[order], crowd[order])
    chosen: Flags = np.where(degrees > 0, place < MOST_TWINS, has_profile & (place == 0))
    return chosen
