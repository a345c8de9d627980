"""Running lists of the best candidates."""

import numpy as np
import numpy.typing as npt

from uppsne_core.arrays import Floats, Ints
from uppsne_core.compiled.jit import strict_kernel


@strict_kernel
def keep_best(
    scores: Floats, lots: npt.NDArray[np.float64], first: int, best: npt.NDArray[np.float64], found: Ints
) -> None:
    """Merge candidates `first` onwards into each query's sorted `best` and `found`. `lots` break ties."""
    floors = best[:, -1].copy()
    for candidate in range(len(scores)):
        for query in range(len(floors)):
            score = scores[candidate, query] + lots[candidate]
            if score > floors[query]:
                place = best.shape[1] - 1
                while place > 0 and best[query, place - 1] < score:
                    best[query, place], found[query, place] = best[query, place - 1], found[query, place - 1]
                    place -= 1
                best[query, place], found[query, place] = score, first + candidate
                floors[query] = best[query, -1]
