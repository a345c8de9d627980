"""Whom a list is chosen from, and what the graph says of each. `people-you-may-know.cypher` does the same."""

from typing import NamedTuple

import numpy as np

from uppsne_core.arrays import Flags, Floats, Ints
from uppsne_core.compiled.jit import kernel, leaf
from uppsne_core.compiled.primitives import f32
from uppsne_core.data.graph import IN, OUT, Graph
from uppsne_core.ranking.limits import (
    BACK_PROMISE,
    CANDIDATES,
    GUIDE_LINKS,
    GUIDED_PROMISE,
    GUIDES,
    MOST_FRIENDS,
    NEAREST,
    PATH_SLACK,
    PATHS,
    POPULAR,
)

MUTUAL, ALLOCATION, ONWARD, GUIDED, BACK, SURE, BARRED = range(7)


class Degrees(NamedTuple):
    """Without direction, all three are the number of friends."""

    links: Floats
    followers: Floats
    follows: Floats

    @classmethod
    def of(cls, graph: Graph) -> "Degrees":
        if not len(graph.directions):
            return cls(*[graph.degrees.astype(np.float32)] * 3)
        followers, follows = (graph.links_going(way).astype(np.float32) for way in (IN, OUT))
        return cls(followers + follows, followers, follows)

    def popular(self) -> Ints:
        best = np.argsort(-self.followers, kind="stable")[:POPULAR]
        return best[self.followers[best] > 0]


@leaf
def _way(graph: Graph, entry: int) -> int:
    return graph.directions[entry] if len(graph.directions) else OUT


@leaf
def _slot(slots: Ints, met: Ints, user: int) -> int:
    """The user's row of sums. `met` lists the users who have one, after their number."""
    if slots[user] == 0:
        met[0] += 1
        slots[user], met[met[0]] = met[0], user
    return slots[user]  # type: ignore[no-any-return]


@kernel
def find_candidates(
    graph: Graph, links: Floats, queries: Ints, alone: Flags, nearest: Ints, popular: Ints
) -> tuple[Ints, Floats, Floats]:
    """Each query's candidates padded with -1, their sums up to BACK, and how often the query follows back.

    The links of a query who is `alone` are passed over. One who is not in the graph is -1.
    """
    found = np.full((len(queries), CANDIDATES), -1, np.int32)
    found_sums, returned = np.zeros((len(queries), CANDIDATES, SURE), f32), np.zeros(len(queries), f32)
    most = min(len(links), PATHS + GUIDES * GUIDE_LINKS + MOST_FRIENDS + NEAREST + POPULAR) + 2
    slots, met, sums = np.zeros(len(links), np.int32), np.zeros(most, np.int32), np.zeros((most, BARRED + 1), f32)
    for row, user in enumerate(queries):
        first, last = (0, 0) if alone[row] else (graph.indptr[user], graph.indptr[user + 1])
        friends, followers = graph.indices[first : min(last, first + MOST_FRIENDS)], 0
        for place, offset in enumerate(np.argsort(links[friends], kind="mergesort")):
            friend, way = friends[offset], _way(graph, first + offset)
            own = sums[_slot(slots, met, friend)]
            own[BARRED], own[BACK] = way & OUT > 0, way & IN > 0
            followers += way & IN > 0
            returned[row] += way == IN | OUT
            if links[friend] * (place + PATH_SLACK) <= PATHS:
                share = f32(1 / (graph.indptr[friend + 1] - graph.indptr[friend]))
                onwards = len(graph.directions) > 0 and way & OUT > 0
                for entry in range(graph.indptr[friend], graph.indptr[friend + 1]):
                    slot = _slot(slots, met, graph.indices[entry])
                    sums[slot, MUTUAL] += 1
                    sums[slot, ALLOCATION] += share
                    sums[slot, ONWARD] += onwards and graph.directions[entry] & OUT > 0
        returned[row] /= followers + 1

        guides = 0
        for near in nearest[row]:
            if near >= 0 and near != user:
                sums[_slot(slots, met, near), SURE] = 1
                if guides < GUIDES and 0 < links[near] <= GUIDE_LINKS:
                    guides += 1
                    for entry in range(graph.indptr[near], graph.indptr[near + 1]):
                        if _way(graph, entry) & OUT:
                            sums[_slot(slots, met, graph.indices[entry]), GUIDED] += links[near] ** f32(-0.5)
        for star in popular:
            sums[_slot(slots, met, star), SURE] = 1
        for entry in range(first + len(friends), last):
            if slots[graph.indices[entry]] and _way(graph, entry) & OUT:
                sums[slots[graph.indices[entry]], BARRED] = 1

        users, theirs = met[1 : met[0] + 1], sums[1 : met[0] + 1]
        promise = theirs[:, ALLOCATION] + BACK_PROMISE * theirs[:, BACK] + GUIDED_PROMISE * theirs[:, GUIDED]
        promise += 1000 * theirs[:, SURE]
        chosen = np.flatnonzero((theirs[:, BARRED] == 0) & (users != user))
        if len(chosen) > CANDIDATES:
            chosen = chosen[np.argpartition(-promise[chosen], CANDIDATES)[:CANDIDATES]]
        found[row, : len(chosen)], found_sums[row, : len(chosen)] = users[chosen], theirs[chosen, :SURE]
        slots[users], theirs[:], met[0] = 0, 0, 0
    return found, found_sums, returned
