"""Cells, and the plan of a round."""

import numpy as np
import pytest
from numpy.testing import assert_array_equal

from uppsne_core import UPPSNE, cells, rounds
from uppsne_core.evaluation.neighbours import by_cosine, friend_recall
from uppsne_core.synthetic import synthetic_network

N = 18_000


@pytest.fixture(scope="module")
def network():
    return synthetic_network(N, 10 * N)


def test_cells_are_even_and_keep_friends_together(network):
    pairs, graph = network.friendships, network.friendships.graph(N)
    users = np.flatnonzero(graph.degrees)
    one, other = (cells.cut_into_cells(graph.matrix(), users, np.random.default_rng(seed)) for seed in range(2))
    sizes = np.bincount(one[users])
    assert len(sizes) == 8
    assert np.ptp(sizes) <= 1
    assert np.mean(one[pairs.low] == one[pairs.high]) > 0.6  # an eighth by chance
    assert ((one[pairs.low] == one[pairs.high]) != (other[pairs.low] == other[pairs.high])).any()


@pytest.mark.parametrize("share", [0, 0.001, 0.5, 1])
def test_a_plan_visits_each_due_user_once_with_their_own_cell(share):
    rng = np.random.default_rng(0)
    users, cell, due = np.arange(0, 6000, 2, dtype=np.int32), rng.integers(4, size=6000), rng.random(6000) < share
    order, chunks = rounds.plan(users, cell, due, rng)
    assert sorted(user for chunk in chunks for user in chunk.users) == list(users[due[users]])
    assert_array_equal(np.sort(order), users)
    for chunk in chunks:
        assert 0 < len(chunk.users) <= rounds.CHUNK
        (number,) = set(cell[chunk.users])
        assert_array_equal(np.sort(order[chunk.low : chunk.high]), users[cell[users] == number])


def test_strangers_from_cells_find_more_friends_than_uniform_ones(network, monkeypatch):
    monkeypatch.setitem(rounds.STRANGERS, "joint", 16)  # as few near misses as 192 hold in a graph 12 times the size
    held = np.random.default_rng(1).random(10 * N) < 0.05
    known, hidden = (network.friendships.take(chosen).graph(N) for chosen in (~held, held))
    askers, recall = np.flatnonzero((known.degrees > 0) & (hidden.degrees > 0)), {}
    for size in (500, N):
        monkeypatch.setattr(cells, "CELL_USERS", size)
        vectors = UPPSNE().fit_transform(known.matrix(), network.attributes)
        recall[size] = friend_recall(by_cosine(vectors), known, hidden, askers)
    assert recall[500] > 1.05 * recall[N]
