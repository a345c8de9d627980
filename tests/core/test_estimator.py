import numpy as np
import pandas as pd
import pytest
import scipy.sparse as sp
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.base import clone
from sklearn.exceptions import NotFittedError

from tests.support import friend_recall
from uppsne_core import UPPSNE
from uppsne_core.data.dataset import Dataset
from uppsne_core.data.profiles.table import value_table
from uppsne_core.data.synthetic import synthetic_network
from uppsne_core.errors import InputError
from uppsne_core.evaluation.baselines import by_popularity, by_profile
from uppsne_core.evaluation.neighbours import by_cosine, nearest
from uppsne_core.evaluation.recall import Task
from uppsne_core.methods.registry import KINDS, method_of
from uppsne_core.methods.settings import ModelSettings
from uppsne_core.training.starts import fresh_model

SOLVERS = [{"model": kind, "solver": name} for kind in KINDS for name in ("streaming", *method_of(kind).solvers)]
N = 900


@pytest.fixture(scope="module")
def network():
    _, attributes, friendships = synthetic_network(N, 12_000)
    return friendships.graph(N).matrix(), attributes.to_pandas()


@pytest.fixture(scope="module")
def split():
    """Profiles, known friendships and hidden ones: a tenth of all, and all of every tenth user's."""
    _, attributes, pairs = synthetic_network(N, 12_000)
    hidden = (
        (np.random.default_rng(0).random(len(pairs.sources)) < 0.1)
        | (pairs.sources % 10 == 0)
        | (pairs.targets % 10 == 0)
    )
    return attributes, pairs.take(~hidden).graph(N), pairs.take(hidden).graph(N)


def encoded(estimator, attributes):
    return estimator.model_.map.encoder.encode(value_table(attributes.to_pydict()), N)


@pytest.mark.parametrize("solver", SOLVERS)
def test_training_lowers_the_loss_and_helps_newcomers(split, solver):
    attributes, known, hidden = split
    fitted = UPPSNE(**solver).fit(known.matrix(), attributes)
    data = Dataset.of(known, value_table(attributes.to_pydict()))
    untrained = fresh_model(data, ModelSettings(kind=fitted.model)).vectors
    newcomers = np.flatnonzero((known.degrees == 0) & (hidden.degrees > 0))
    before, after = (
        friend_recall(by_cosine(vectors), known, hidden, newcomers) for vectors in (untrained, fitted.embedding_)
    )
    assert fitted.losses_[-1] < fitted.losses_[1]
    assert after > before


def test_the_exact_objective_never_rises(network):
    assert (np.diff(UPPSNE("profile", solver="exact", rounds=8).fit(*network).losses_) < 0).all()


def test_joint_finds_friends_better_than_the_simple_baselines(split):
    attributes, known, hidden = split
    fitted, queries = (
        UPPSNE().fit(known.matrix(), attributes),
        np.flatnonzero((known.degrees > 0) & (hidden.degrees > 0)),
    )
    rankers = by_cosine(fitted.embedding_), by_profile(encoded(fitted, attributes)), by_popularity(known)
    ours, *baselines = (friend_recall(ranker, known, hidden, queries) for ranker in rankers)
    assert ours > 1.2 * max(baselines)


def test_direction_duplicates_and_loops_change_nothing(network):
    adjacency, profiles = network
    messy = (
        sp.triu(adjacency) * 3 + sp.tril(adjacency).multiply(sp.random_array((N, N), density=0.3, rng=0)) + sp.eye(N)
    )
    assert_array_equal(
        UPPSNE(rounds=3).fit_transform(messy, profiles), UPPSNE(rounds=3).fit_transform(adjacency, profiles)
    )


def test_a_heavy_friendship_pulls_harder(network):
    adjacency, profiles = network
    upper = sp.coo_array(sp.triu(adjacency))
    heavy = np.arange(upper.nnz) % 10 == 0
    upper.data[heavy] = 20
    vectors = UPPSNE(weighted=True).fit_transform(upper, profiles)
    closeness = (vectors[upper.row] * vectors[upper.col]).sum(axis=1)
    assert closeness[heavy].mean() > closeness[~heavy].mean() + 0.03


@pytest.mark.parametrize("solver", SOLVERS)
@pytest.mark.parametrize(
    "adjacency", [np.zeros((1, 1)), np.zeros((3, 3)), np.eye(4, k=1) * [0, 1, 0, 0], np.ones((5, 5))]
)
@pytest.mark.parametrize("profile", [None, {}, {"town": "a"}])
def test_everyone_gets_a_finite_unit_vector(solver, adjacency, profile):
    vectors = UPPSNE(**solver, rounds=4).fit_transform(
        adjacency, None if profile is None else [profile] * len(adjacency)
    )
    assert vectors.dtype == np.float32
    assert_allclose(np.linalg.norm(vectors, axis=1), np.ones(len(adjacency)), atol=1e-5)


def test_transform_gives_what_fit_gives_a_user_without_friends(network, tmp_path):
    adjacency, profiles = network
    fitted = UPPSNE(rounds=3, categories=["born"], text=["school"]).fit(adjacency, profiles)
    fitted.save(tmp_path / "model")
    loaded, alone = UPPSNE.load(tmp_path / "model"), adjacency.sum(axis=1) == 0
    assert_array_equal(loaded.embedding_, fitted.embedding_)
    assert_array_equal(loaded.transform(profiles), fitted.transform(profiles.to_dict("records")))
    assert_allclose(loaded.transform(profiles[alone]), fitted.embedding_[alone], atol=1e-6)
    assert_array_equal(loaded.transform([{"city": "Atlantis", "shoes": b"?"}]), loaded.transform([{}]))
    assert loaded.get_params() == clone(fitted).get_params()


def test_a_sparse_matrix_serves_as_profiles(network):
    features = sp.random_array((N, 20), density=0.2, rng=0, format="csr")
    assert len(UPPSNE(rounds=1).fit(network[0], features).model_.map.encoder.columns) == 20


@pytest.mark.parametrize(
    ("estimator", "adjacency", "profiles", "message"),
    [
        (UPPSNE(), np.ones((2, 3)), None, "must be square"),
        (UPPSNE(), np.ones((2, 2)), pd.DataFrame({"a": [1]}), "1 profiles for 2 users"),
        (UPPSNE(weighted=True), -np.ones((2, 2)), None, "negative"),
        (UPPSNE(dimensions=127), np.ones((2, 2)), None, "dimensions"),
        (UPPSNE(window=5), np.ones((2, 2)), None, "window"),
        (UPPSNE(solver="exact"), np.ones((2, 2)), None, "no model 'joint' with solver 'exact'"),
        (UPPSNE("profile", solver="exact"), sp.eye(10**6), None, "at most 6,000 users.*streaming"),
    ],
)
def test_bad_input_is_named(estimator, adjacency, profiles, message):
    with pytest.raises(InputError, match=message):
        estimator.fit(adjacency, profiles)


def test_an_unfitted_or_damaged_model_says_so(tmp_path):
    with pytest.raises(NotFittedError):
        UPPSNE().transform([{}])
    (tmp_path / "model").write_bytes(b"not a model")
    with pytest.raises(InputError, match="not a whole uppsne model"):
        UPPSNE.load(tmp_path / "model")


def test_dormant_accounts_do_not_crowd_friends_out():
    _, attributes, links = synthetic_network(3000, 30_000)
    graph = links.graph(3000)
    task = Task.of(graph, graph, np.flatnonzero(graph.degrees))
    found, _ = nearest(
        by_cosine(UPPSNE().fit_transform(graph.matrix(), attributes)), task.queries, 3000, 10, task.barred
    )
    assert np.mean(graph.degrees[found] == 0) < 0.5 * np.mean(graph.degrees == 0)


def test_a_few_huge_weights_spoil_nobody_else(split):
    attributes, known, hidden = split
    adjacency, queries = sp.coo_array(sp.triu(known.matrix())), np.flatnonzero(known.degrees * hidden.degrees)
    adjacency.data, recalls = np.random.default_rng(0).integers(1, 4, adjacency.nnz).astype(float), []
    for largest in (3, 1e12):
        adjacency.data[::3000] = largest
        vectors = UPPSNE(weighted=True).fit_transform(adjacency, attributes)
        recalls.append(friend_recall(by_cosine(vectors), known, hidden, queries))
    assert recalls[1] > 0.93 * recalls[0]
