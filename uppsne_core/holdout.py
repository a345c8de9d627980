"""Friendships kept from training, on which the gate measures recall."""

from enum import IntEnum

import numpy as np

from uppsne_core.arrays import Hashes, Ints, scramble
from uppsne_core.graph import Friendships

SHARE = 0.01
MOST = 2000
ELIGIBLE_ONE_IN = 50  # twice the share, so that new friendships push old ones out
FEWEST_FRIENDS = 3  # at both ends


class Role(IntEnum):
    """A friendship's part in a run. A positive number instead is the serial of the run that first held it out."""

    TRAINED = 0
    GONE = -1  # eligible and once trained on; remembered so that it is not held out if it comes back


def assign_roles(
    friendships: Friendships, key_hashes: Hashes, past: Friendships, past_roles: Ints, serial: int
) -> tuple[Ints, Friendships]:
    """Tonight's role for each friendship, and the pairs to remember as gone. `past` uses tonight's user rows."""
    lots = _lots(friendships, key_hashes)
    eligible = np.flatnonzero(lots % np.uint64(ELIGIBLE_ONE_IN) == 0)
    remembered = _lots(past, key_hashes) % np.uint64(ELIGIBLE_ONE_IN) == 0
    past, past_roles = past.take(remembered), past_roles[remembered]
    _, here, there = np.intersect1d(friendships.take(eligible).codes(), past.codes(), return_indices=True)
    since = np.full(len(eligible), serial)
    since[here] = past_roles[there]
    absent = np.ones(len(past_roles), bool)
    absent[there] = False

    degrees = friendships.degrees(len(key_hashes))
    pairs = friendships.take(eligible)
    open_to_hold = (since > 0) & (np.minimum(degrees[pairs.low], degrees[pairs.high]) >= FEWEST_FRIENDS)
    eligible, since = eligible[open_to_hold], since[open_to_hold]
    newest = np.lexsort((lots[eligible], -since))[: min(MOST, int(SHARE * len(lots)))]
    pairs = friendships.take(eligible[newest])
    left = degrees - pairs.degrees(len(key_hashes))
    newest = newest[np.minimum(left[pairs.low], left[pairs.high]) > 0]

    roles = np.zeros(len(lots), np.int32)
    roles[eligible[newest]] = since[newest]
    return roles, past.take(absent & (past_roles <= 0))


def _lots(friendships: Friendships, key_hashes: Hashes) -> Hashes:
    return scramble(key_hashes[friendships.low] + key_hashes[friendships.high])
