"""Running lists of the best candidates."""

import numba
import numpy as np
import numpy.typing as npt

from uppsne_core.arrays import Floats, Ints


@numba.njit(nogil=True, cache=True)  # not `kernel`, whose fast maths has no infinity
def keep_best(
    scores: Floats, lots: npt.NDArray[np.float64], first: int, best: npt.NDArray[np.float64], found: Ints
) -> None:
    """Merge candidates `first` onwards into each asker's sorted `best` and `found`. `lots` break ties."""
    floors = best[:, -1].copy()
    for candidate in range(len(scores)):
        for asker in range(len(floors)):
            score = scores[candidate, asker] + lots[candidate]
            if score > floors[asker]:
                place = best.shape[1] - 1
                while place > 0 and best[asker, place - 1] < score:
                    best[asker, place], found[asker, place] = best[asker, place - 1], found[asker, place - 1]
                    place -= 1
                best[asker, place], found[asker, place] = score, first + candidate
                floors[asker] = best[asker, -1]
