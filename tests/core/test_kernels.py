"""Each kernel against its twin, and each gradient against finite differences of its objective."""

import numpy as np
import pytest
import scipy.sparse as sp
from numpy.testing import assert_allclose, assert_array_equal
from scipy.special import log_expit, logsumexp

from tests import twins
from uppsne_core.arrays import unit_rows
from uppsne_core.compiled import primitives
from uppsne_core.data.dataset import Dataset
from uppsne_core.data.links import Links
from uppsne_core.data.profiles.table import value_table
from uppsne_core.evaluation.neighbours import Wish, by_cosine, nearest, nearest_for_each
from uppsne_core.methods import fourier, walks
from uppsne_core.methods.chunks import Chunk
from uppsne_core.methods.interface import for_kernels
from uppsne_core.methods.joint import objective as joint
from uppsne_core.methods.joint.parameters import JointParameters
from uppsne_core.methods.negatives import SLOTS, draw_negatives, scale_score
from uppsne_core.methods.profile import exact
from uppsne_core.methods.profile import objective as profile
from uppsne_core.methods.registry import method_of
from uppsne_core.methods.settings import ModelSettings
from uppsne_core.training.starts import fresh_model

N = 24
USERS = np.arange(N, dtype=np.int32)
EVERYONE = draw_negatives(USERS, np.array([[0, N]] * 3), N, 0.0)


def small_data(weighted=False):
    rng = np.random.default_rng(0)
    sources, targets = np.append(USERS, rng.integers(N, size=50)), np.append((USERS + 1) % N, rng.integers(N, size=50))
    graph = Links.clean(N, sources, targets, rng.uniform(0.5, 3, len(sources)) if weighted else None).graph(N)
    values = value_table({"tags": rng.integers(6, size=(N, 2)).tolist(), "town": list(rng.choice(["a", "b", "c"], N))})
    return Dataset.of(graph, values)


def numeric_gradient(function, point):
    point, gradient = point.astype(float), np.zeros(point.shape)
    for place in np.ndindex(point.shape):
        nudge = np.zeros(point.shape)
        nudge[place] = 1e-5
        gradient[place] = (function(point + nudge) - function(point - nudge)) / 2e-5
    return gradient


@pytest.fixture
def data():
    return small_data()


@pytest.fixture
def model(data):
    return fresh_model(data, ModelSettings(dimensions=12))


def test_polynomials_match_libm():
    xs = np.linspace(-45, 20, 500, dtype=np.float32)
    assert_allclose([primitives.exp(x) for x in xs], np.exp(xs), rtol=1e-3)
    assert_allclose([primitives.sigmoid(x) for x in xs], 1 / (1 + np.exp(-xs)), atol=1e-5)
    assert_allclose([primitives.cos_sin(x) for x in xs], np.stack([np.cos(xs), np.sin(xs)], axis=1), atol=2e-5)


@pytest.mark.parametrize("weighted", [False, True])
def test_walks_match_their_twins(weighted):
    graph = small_data(weighted).graph
    for user in range(N):
        met, weights, paths = np.empty(4, np.int32), np.empty(4, np.float32), np.empty((2, 5), np.int32)
        count = walks.short_walks(graph, user, 99, 4, met, weights)
        walks.long_walks(graph, user, 99, paths)
        assert_array_equal((met[:count], weights[:count]), twins.short_walks(graph, user, 99, 4))
        assert_array_equal(paths, twins.long_walks(graph, user, 99, 2, 5))


@pytest.mark.parametrize("degree", [33, walks.SEARCH_FROM - 1, walks.SEARCH_FROM, 1000])
def test_a_hubs_weighted_walks_match_their_twins(degree):
    weights = np.random.default_rng(0).lognormal(0, 3, degree)
    graph = Links.clean(degree + 1, np.zeros(degree, int), np.arange(1, degree + 1), weights).graph(degree + 1)
    met, shares = np.empty(32, np.int32), np.empty(32, np.float32)
    for stream in range(5):
        walks.short_walks(graph, 0, stream, 32, met, shares)
        assert_array_equal(met, twins.short_walks(graph, 0, stream, 32)[0])


@pytest.mark.parametrize("sizes", [(0, 50), (50, 0), (300, 300)])
def test_links_are_found_among_others_in_any_order(sizes):
    rng = np.random.default_rng(0)
    links, others = (Links.clean(20, *rng.integers(20, size=(2, size)), directed=True) for size in sizes)
    for asked in (links, links.renumbered(rng.permutation(20).astype(np.int32) - 1)):
        assert_array_equal(asked.among(others), np.isin(asked.codes(), others.codes()))


def test_walks_follow_the_weights():
    graph = Links.clean(3, np.array([0, 0]), np.array([1, 2]), [1, 3]).graph(3)
    paths = np.empty((4000, 1), np.int32)
    walks.long_walks(graph, 0, 5, paths)
    assert np.mean(paths == 2) == pytest.approx(np.log(2.5) / np.log(1.5 * 2.5), abs=0.03)  # the median is 2


@pytest.mark.parametrize(
    ("inner", "outer"),
    [((0, 1000), (0, 1000)), ((0, 300), (0, 1000)), ((410, 650), (300, 700)), ((700, 1000), (700, 1000))],
)
@pytest.mark.parametrize("shift", [0.0, 0.37, 1 - 2**-53])
def test_negatives_are_distinct_stand_for_everyone_and_can_be_looked_up(inner, outer, shift):
    (low, high), rings = inner, np.array([inner, outer, (0, 1000)])
    order = np.random.default_rng(0).permutation(1000).astype(np.int32) * np.int32(SLOTS // 4)  # to share slots
    negatives = draw_negatives(order, rings, 64, shift)
    assert len(set(negatives.users)) == 64
    inside = np.isin(negatives.users, order[low:high])
    assert negatives.weights[inside].sum() == pytest.approx(64 * (high - low) / 1000)
    assert negatives.weights.sum() == pytest.approx(64)
    if shift == 0.37:
        assert_allclose(negatives[:2], twins.draw_negatives(order, rings, 64, shift), rtol=1e-6)
    scores = np.ones(64, np.float32)
    for user in order[::2]:
        scale_score(negatives, user, np.float32(2), scores)
    assert_array_equal(scores, 1 + np.isin(negatives.users, order[::2]))


def test_millions_of_far_users_do_not_drown_the_near_ones():
    order = np.arange(3_000_000, dtype=np.int32)
    users, weights, _ = draw_negatives(order, np.array([[0, 2000], [0, 10_000], [0, len(order)]]), 192, 0.5)
    assert weights.sum() == pytest.approx(192)
    assert weights[users < 10_000].sum() / weights[users >= 10_000].sum() == pytest.approx(0.1)
    assert users.max() > 2_900_000


def test_the_fourier_map_matches_its_twin_and_the_model(data, model):
    expected = twins.fourier_map(data.profiles, model.map.mu, model.map.amplitudes)
    assert_allclose(
        fourier.fourier_map(data.profile_rows, model.map.mu, model.map.amplitudes, USERS), expected, atol=1e-5
    )
    assert_allclose(model.map(data.profiles), expected, atol=1e-6)


@pytest.mark.parametrize("block", [0, 2])
def test_the_step_of_mu_matches_its_twin(data, model, block):
    users, gradients = USERS[:5], np.random.default_rng(1).normal(size=(5, 6)).astype(np.float32)
    rates = np.array([0.2, 0.1])
    mu, squares = twins.step_mu(data.profiles[users], gradients, rates, model.map.mu, model.mu_squares, block)
    for part in range(3):
        fourier.step_mu(data.profile_rows, users, gradients, rates, model.map.mu, model.mu_squares, block, part, 3)
    assert_allclose(model.map.mu, mu, atol=1e-5)
    assert_allclose(model.mu_squares, squares, rtol=1e-4)


def assert_step_matches(twin, model, data):
    order = np.random.default_rng(2).permutation(USERS)
    users, negatives = order[:10], draw_negatives(order, np.array([[0, 10], [0, 16], [0, N]]), 14, 0.5)
    chunk = Chunk(users, negatives, 7, np.full(10, 0.1, np.float32), np.zeros((10, 2), np.float32), 10)
    method = method_of(model.kind)
    update = method.step(model, data, method.prepare(model, data), later=False)(chunk)
    expected = twin(
        data,
        model,
        model.hyperparameters,
        users,
        negatives,
        7,
        0.1,
    )
    for result, wanted in zip([*update.tables.values(), update.phase_gradients], expected, strict=True):
        assert_allclose(result, wanted, atol=2e-4, rtol=1e-3)
    assert_array_equal(update.squares[:, 1], np.ones(10))


@pytest.mark.parametrize("weighted", [False, True])
def test_a_joint_step_matches_its_twin(weighted):
    data = small_data(weighted)
    model = fresh_model(data, ModelSettings(dimensions=12))
    model.hyperparameters = JointParameters(walks=4, prior_slack=0.02, shared_weight=2)
    model.tables["denominators"][:] = np.geomspace(0.01, 3, N)
    assert_step_matches(twins.first_joint_step, model, data)


@pytest.mark.parametrize("weighted", [False, True])
def test_a_profile_step_matches_its_twin(weighted):
    data, rng = small_data(weighted), np.random.default_rng(6)
    model = fresh_model(data, ModelSettings(kind="profile", dimensions=12, walks=2, window=3))
    model.tables["contexts"][:] = rng.normal(0, 0.5, (N, 12))
    model.map.mu += rng.normal(0, 0.3, model.map.mu.shape)  # so that the stored vectors lag behind the map
    assert_step_matches(twins.first_profile_step, model, data)


def test_the_users_gradients_are_the_gradient_of_the_softmax(data, model):
    graph, given, adjacency = (
        data.graph,
        JointParameters(most_repulsion=1e9, degree_power=1, far_share=0),
        data.graph.matrix().toarray(),
    )
    vectors, weights = model.vectors, np.where(adjacency > 0, given.friend_weight, 1) * (1 - np.eye(N))

    def likelihood(queries, candidates):
        scores = given.inverse_temperature * queries @ candidates.T
        return (adjacency * scores).sum() - graph.strength @ logsumexp(scores, b=weights, axis=1)

    _, totals = joint.repulsion(
        graph, vectors, vectors, model.tables["denominators"], USERS, EVERYONE, for_kernels(given)[0]
    )
    pushes, _ = joint.repulsion(graph, vectors, vectors, totals, USERS, EVERYONE, for_kernels(given)[0])
    gradients = joint.attraction(graph, vectors, USERS, 0, for_kernels(given)[0]) - pushes
    as_query = numeric_gradient(lambda point: likelihood(point, vectors), vectors)
    as_candidate = numeric_gradient(lambda point: likelihood(vectors, point), vectors)
    gradient = given.query_share * as_query + (1 - given.query_share) * as_candidate
    assert_allclose(gradients, gradient / (given.inverse_temperature * graph.strength[:, None]), atol=2e-4)


def test_the_gradients_of_mu_are_the_gradient_of_finding_friends(data, model):
    given, vectors = JointParameters(), model.vectors
    means, mapped = joint.attraction(data.graph, vectors, USERS, 0, for_kernels(given)[0]), model.map(data.profiles)

    def likelihood(mu):
        queries = twins.fourier_map(data.profiles, mu, model.map.amplitudes)
        scores = given.newcomer_inverse_temperature * queries @ vectors.T - 1e3 * np.eye(N)
        return (queries * means).sum() - logsumexp(scores, axis=1).sum() / given.newcomer_inverse_temperature

    gradients = joint.newcomer_gradients(mapped, means, vectors, USERS, EVERYONE, for_kernels(given)[0], N)
    assert_allclose(
        data.profiles.T @ twins.to_phases(gradients, mapped), numeric_gradient(likelihood, model.map.mu), atol=2e-4
    )


def test_the_profile_gradients_match_their_twin_and_equation_10():
    ring = Links.clean(N, USERS, (USERS + 1) % N).graph(N)
    met = np.stack([(USERS + 1) % N, (USERS - 1) % N], axis=1)
    vectors, contexts = np.random.default_rng(3).normal(0, 0.4, size=(2, N, 8)).astype(np.float32)

    def likelihood(vectors, contexts):
        scores = vectors @ contexts.T
        return (
            np.take_along_axis(log_expit(scores), met, axis=1).mean(axis=1).sum()
            + 5 * log_expit(-scores).mean(axis=1).sum()
        )

    map_gradients, context_gradients, loss = profile.gradients(ring, vectors, vectors, contexts, USERS, met, USERS, 5)
    assert loss == pytest.approx(-likelihood(vectors, contexts), rel=1e-4)
    assert_allclose(map_gradients, numeric_gradient(lambda point: likelihood(point, contexts), vectors), atol=1e-4)
    assert_allclose(context_gradients, numeric_gradient(lambda point: likelihood(vectors, point), contexts), atol=1e-4)

    uneven = small_data().graph
    found = profile.gradients(uneven, vectors, vectors, contexts, USERS, met, USERS[:9], 5)[:2]
    assert_allclose(found, twins.profile_gradients(uneven, vectors, contexts, USERS, met, USERS[:9], 5), atol=1e-4)


def test_equations_12_and_13_match_finite_differences(data):
    rng = np.random.default_rng(4)
    counts = exact.context_counts(data.graph, 1, 3, rng).astype(float)
    objective = exact.Objective(data.profiles, counts, rng.integers(N, size=(N, 5)))
    mu, nu = rng.normal(size=(data.profiles.shape[1], 3)), rng.normal(size=(N, 6))
    assert counts.sum() == 2 * N * (39 + 38 + 37)
    assert_allclose(
        objective.mu_gradient(mu, nu), numeric_gradient(lambda point: objective.value(point, nu), mu), atol=1e-4
    )
    assert_allclose(
        objective.nu_gradient(mu, nu), numeric_gradient(lambda point: objective.value(mu, point), nu), atol=1e-4
    )


def test_the_running_search_matches_a_full_sort():
    vectors = unit_rows(np.random.default_rng(5).normal(size=(5000, 8)).astype(np.float32))
    barred = sp.random_array((20, 5000), density=0.3, rng=0)
    found, _ = nearest(by_cosine(vectors), np.arange(20), 5000, 10, barred)
    assert_array_equal(found, twins.nearest(np.where(barred.toarray() > 0, -9, vectors[:20] @ vectors.T), 10))
    wishes = [Wish(30, among=(among := np.arange(5000) % 3 > 0)), Wish(10, barred)]
    (near, _), (again, _) = nearest_for_each(by_cosine(vectors), np.arange(20), 5000, wishes)
    assert_array_equal(near, twins.nearest(np.where(among, vectors[:20] @ vectors.T, -9), 30))
    assert_array_equal(again, found)
