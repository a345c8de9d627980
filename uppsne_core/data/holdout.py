"""What is kept from training, on which the gate measures recall: some links, and the profiles of some users."""

from typing import NamedTuple

import numpy as np

from uppsne_core.arrays import Flags, Hashes, Ints, scramble
from uppsne_core.data.graph import Graph
from uppsne_core.data.links import Links

SHARE = 0.01
MOST = 2000
ELIGIBLE_ONE_IN = 50  # twice the share, so that new links push old ones out
PROBE_SHARE, MOST_PROBES = 0.025, 500
FEWEST_FRIENDS = 2  # at both ends


class Split(NamedTuple):
    """A night's links, and which of them are held out."""

    links: Links
    held_since: Ints  # for each link: the serial of the run that first held it out, or 0 if it is trained on
    gone: Links  # eligible and once trained on; remembered so that they are not held out if they come back

    def trained_graph(self, n_users: int) -> Graph:
        return self.links.graph(n_users, self.held_since == 0)

    @property
    def held_out(self) -> Links:
        return self.links.take(self.held_since > 0)


def hold_out(links: Links, key_hashes: Hashes, serial: int, last: Split | None, rows_now: Ints) -> Split:
    """Choose links that no run has trained on. `rows_now` has tonight's row, or -1, for each user of `last`."""
    eligible = np.flatnonzero(_eligible(links, key_hashes))
    past, past_since = (
        _remembered(last, rows_now, key_hashes, links.directed) if last else (links.take([]), np.empty(0, np.int32))
    )
    _, here, there = np.intersect1d(links.take(eligible).codes(), past.codes(), return_indices=True)
    since = np.full(len(eligible), serial)
    since[here] = past_since[there]
    absent = ~np.isin(past.codes(), links.take(eligible).codes())

    degrees = links.degrees(len(key_hashes))
    pairs = links.take(eligible)
    open_to_hold = (since > 0) & (np.minimum(degrees[pairs.sources], degrees[pairs.targets]) >= FEWEST_FRIENDS)
    eligible, since = eligible[open_to_hold], since[open_to_hold]
    newest = np.lexsort((_lots(links.take(eligible), key_hashes), -since))[: min(MOST, int(SHARE * links.size))]
    pairs = links.take(eligible[newest])
    left = degrees - pairs.degrees(len(key_hashes))
    newest = newest[np.minimum(left[pairs.sources], left[pairs.targets]) > 0]

    held_since = np.zeros(links.size, np.min_scalar_type(since[newest].max(initial=0)))
    held_since[eligible[newest]] = since[newest]
    return Split(links, held_since, past.take(absent & (past_since == 0))._replace(weights=None))


def _remembered(last: Split, rows_now: Ints, key_hashes: Hashes, directed: bool) -> tuple[Links, Ints]:
    """Earlier nights' eligible links among tonight's users, trained ones first, and since when each is held out."""
    ends = [
        (last.links.sources, last.links.targets, last.held_since),
        (*last.gone[:2], np.zeros(last.gone.size, np.int32)),
    ]
    if directed and not last.links.directed:
        ends += [(targets, sources, since) for sources, targets, since in ends]
    parts = []
    for sources, targets, since in ends:
        kept = np.flatnonzero(_eligible(Links(sources, targets, None, directed), key_hashes[rows_now]))
        parts.append((sources[kept], targets[kept], since[kept]))
    sources, targets, since = map(np.concatenate, zip(*parts, strict=True))
    past = Links(sources, targets, None, directed).renumbered(rows_now)
    kept = np.flatnonzero(np.minimum(past.sources, past.targets) >= 0)
    kept = kept[np.argsort(since[kept], kind="stable")]
    return past.take(kept), since[kept]


def _eligible(links: Links, key_hashes: Hashes) -> Flags:
    return links.where(lambda part: _lots(part, key_hashes) % np.uint64(ELIGIBLE_ONE_IN) == 0)


def _lots(links: Links, key_hashes: Hashes) -> Hashes:
    """With direction, a link and its reverse draw apart."""
    return scramble(key_hashes[links.sources] + key_hashes[links.targets] * np.uint64(3 if links.directed else 1))


def choose_probes(key_hashes: Hashes, degrees: Ints) -> Flags:
    """The same users every night: a few in a hundred of those with friends, and fewer in a large graph."""
    lots = scramble(key_hashes) / 2.0**64
    probes: Flags = (degrees > 0) & (lots < min(PROBE_SHARE, MOST_PROBES / max(int(np.count_nonzero(degrees)), 1)))
    return probes
