"""Who goes into the vector index. A crowd of equal vectors blinds it, so only a few of each crowd do.

So does a dense cloud, such as a hub's followers make when nothing but the noise of training tells them apart.
"""

import numpy as np

from uppsne_core.arrays import Flags, Hashes, Ints, Rows, blocks, scramble
from uppsne_core.data.dataset import Dataset

MOST_TWINS = 3
MOST_ALIKE = 40  # with the same friends and the same profile
GRID = 1024  # vectors that round to the same multiples of 1 / GRID count as equal


@np.errstate(invalid="ignore")  # a vector that holds NaN is the gate's to report
def searchable(vectors: Rows, data: Dataset) -> Flags:
    """Of each crowd, users with friends come first. Users with neither friends nor a profile are never chosen."""
    multipliers, connected = scramble(np.arange(1, vectors.shape[1] + 1, dtype=np.uint64)), data.graph.degrees > 0
    crowd = np.concatenate(
        [
            np.rint(vectors[block] * GRID).astype(np.int64).view(np.uint64) @ multipliers
            for block in blocks(len(vectors))
        ]
    )
    twins, alike = _places(crowd, connected), _places(data.graph.hashes() + data.profile_hashes(), connected)
    has_profile = np.diff(data.profiles.indptr) > 1
    chosen: Flags = np.where(connected, (twins < MOST_TWINS) & (alike < MOST_ALIKE), has_profile & (twins == 0))
    return chosen


def _places(crowd: Hashes, first: Flags) -> Ints:
    order = np.lexsort((~first, crowd))
    places = np.empty(len(order), np.int64)
    places[order] = np.arange(len(order)) - np.searchsorted(crowd[order], crowd[order])
    return places
