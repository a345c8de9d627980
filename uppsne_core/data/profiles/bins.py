"""The edges of a numeric attribute's bins. They follow the data, and none is a number that just one user holds."""

import math

import numpy as np
import numpy.typing as npt

Numbers = npt.NDArray[np.float64]
BINS = 16


def edges(numbers: Numbers, old: Numbers | None = None) -> Numbers:
    """Old edges stay, but a bin that has filled up is split, and two that have emptied are joined."""
    distinct, counts = np.unique(numbers, return_counts=True)
    below, few = np.append(0, np.cumsum(counts)), len(distinct) <= 2 * BINS
    starts = np.arange(1, len(distinct)) if few else _quantile_starts(counts)
    wanted = np.array([_edge_before(distinct, counts, start) for start in starts])
    if old is not None:
        places = np.searchsorted(distinct, old).clip(max=len(distinct) - 1)
        telling = (distinct[places] == old) & (counts[places] == 1)
        old = np.array(
            [
                _edge_before(distinct, counts, k) if tells else e
                for e, k, tells in zip(old, places, telling, strict=True)
            ]
        )
        new = ~np.isin(starts, np.searchsorted(distinct, old))
        bins = np.searchsorted(old, wanted, side="right")
        crowded = np.bincount(bins[new], minlength=len(old) + 1)[bins] >= (1 if few else 2)
        wanted = np.union1d(old, wanted[new & crowded])

    kept, last = [], 0
    ends = [*below[np.searchsorted(distinct, wanted)].tolist(), len(numbers)]
    for edge, end, next_end in zip(wanted, ends, ends[1:], strict=False):
        is_worthwhile = few or old is None or (next_end - last) * 2 * BINS >= len(numbers)
        if min(end - last, len(numbers) - end) >= 2 and is_worthwhile:
            kept.append(edge)
            last = end
    return np.array(kept)


def _quantile_starts(counts: npt.NDArray[np.intp]) -> npt.NDArray[np.intp]:
    """Places among the distinct numbers. A very common number gets a bin of its own."""
    quantiles = np.searchsorted(np.cumsum(counts), np.arange(1, BINS) * counts.sum() / BINS, side="right")
    common = np.flatnonzero(counts * BINS >= counts.sum())
    starts = np.unique(np.concatenate([quantiles, common, common + 1]))
    inside: npt.NDArray[np.intp] = starts[(starts > 0) & (starts < len(counts))]
    return inside


def _edge_before(distinct: Numbers, counts: npt.NDArray[np.intp], place: int) -> float:
    """That number if several users hold it, or else the roundest number between it and the one before."""
    if place == 0:
        return -math.inf
    low, high = float(distinct[place - 1]), float(distinct[place])
    if counts[place] == 1:
        for digits in range(17):
            if low < (rounded := float(f"{low / 2 + high / 2:.{digits}e}")) < high:
                return rounded
    return high
