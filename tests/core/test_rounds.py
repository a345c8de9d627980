"""Partitions, and the plan of a round."""

import numpy as np
import pytest
import scipy.sparse as sp
from numpy.testing import assert_array_equal

from tests.support import friend_recall, with_hyperparameters
from uppsne_core import UPPSNE
from uppsne_core.data.links import Links
from uppsne_core.data.sparse import SparseRows
from uppsne_core.data.synthetic import synthetic_network
from uppsne_core.evaluation.neighbours import by_cosine
from uppsne_core.methods.interface import Prepared
from uppsne_core.training import rounds
from uppsne_core.training.partitions import partition

N = 18_000


@pytest.fixture(scope="module")
def network():
    return synthetic_network(N, 10 * N)


def test_partitions_are_bounded_and_keep_friends_together(network):
    graph = network.friendships.graph(N)
    graph = graph.among(np.flatnonzero(graph.degrees))
    pairs = Links.of(graph)
    one, other = (partition(graph[:2], 2048, np.random.default_rng(seed)) for seed in range(2))
    sizes = np.unique(one, return_counts=True)[1]
    assert 2 * 2048 * 0.3 < sizes.min() <= sizes.max() <= 2 * 2048
    assert np.mean(one[pairs.sources] == one[pairs.targets]) > 0.7  # a fifth by chance
    assert ((one[pairs.sources] == one[pairs.targets]) != (other[pairs.sources] == other[pairs.targets])).any()


def test_a_user_without_friends_is_cut_beside_their_look_alikes():
    graph = Links(np.array([1, 1]), np.array([3, 4])).graph(6)
    partners = sp.csr_array((np.ones(5), ([0, 0, 1, 2, 5], [4, 2, 5, 0, 1])), (6, 6))
    indptr, indices = Prepared(graph, partners, np.ones(6, bool), np.ones(6, int)).adjacency()
    assert [row.tolist() for row in np.split(indices, indptr[1:-1])] == [[2, 4], [3, 4], [0], [1], [1], [1]]


def test_separate_communities_are_not_cut():
    one = synthetic_network(700, 7000, dormant=0).friendships.graph(700).matrix()
    numbers = partition(SparseRows.of(sp.block_diag([one] * 13, "csr"))[:2], 500, np.random.default_rng(0))
    assert np.mean([np.bincount(own).max() for own in numbers.reshape(13, -1)]) > 0.9 * 700


@pytest.mark.parametrize("share", [0, 0.001, 0.5, 1])
def test_a_plan_steps_each_due_user_once_with_their_own_partition(share):
    rng = np.random.default_rng(0)
    users, home, due = np.arange(0, 6000, 2, dtype=np.int32), rng.integers(4, size=6000), rng.random(6000) < share
    order, chunks = rounds.group(users, home, due, rng)
    assert sorted(user for chunk in chunks for user in chunk.users) == list(users[due[users]])
    assert_array_equal(np.sort(order), users)
    for chunk in chunks:
        assert 0 < len(chunk.users) <= rounds.CHUNK
        (number,) = set(home[chunk.users])
        assert_array_equal(np.sort(order[slice(*chunk.rings[0])]), users[home[users] == number])


def test_negatives_from_partitions_find_more_friends_than_uniform_ones(network, monkeypatch):
    held = np.random.default_rng(1).random(10 * N) < 0.05
    known, hidden = (network.friendships.take(chosen).graph(N) for chosen in (~held, held))
    queries, recall = np.flatnonzero((known.degrees > 0) & (hidden.degrees > 0)), {}
    for size in (500, N):
        # 16 negatives hold as few near misses as 192 do in a graph 12 times the size.
        monkeypatch.undo()
        with_hyperparameters(monkeypatch, negatives=16, partition_users=size)
        vectors = UPPSNE(tune=False).fit_transform(known.matrix(), network.attributes)
        recall[size] = friend_recall(by_cosine(vectors), known, hidden, queries)
    assert recall[500] > 1.05 * recall[N]
