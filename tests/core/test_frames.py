"""The estimator on frames and networkx graphs, and what it does after `fit`."""

import networkx as nx
import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from tests.memory import SMALL
from tests.support import Nights, frames
from uppsne_core import UPPSNE
from uppsne_core.errors import InputError

USERS, EDGES = frames(200, 1500)
USERS["id"], EDGES = USERS.id.map("u{}".format), EDGES.map("u{}".format).assign(weight=EDGES.source % 3 + 1.0)
PROFILES = USERS.set_index("id")
GRAPH = nx.DiGraph()
GRAPH.add_nodes_from(PROFILES.to_dict("index").items())
GRAPH.add_weighted_edges_from(EDGES.to_numpy())
ADJACENCY = nx.to_pandas_adjacency(GRAPH)


def estimator(**parameters):
    return UPPSNE(**{"dimensions": 16, "rounds": 10, "weighted": True, "directed": True} | parameters)


@pytest.fixture(scope="module")
def fitted():
    return estimator().fit(ADJACENCY.to_numpy(), PROFILES)


@pytest.mark.parametrize(
    "given",
    [
        (GRAPH,),
        (GRAPH, USERS[::-1]),
        (EDGES, USERS),
        (EDGES.set_axis(["from", "to", "Weight"], axis=1)[::-1], PROFILES),
        (ADJACENCY, PROFILES[::-1]),
        (ADJACENCY.iloc[:, ::-1], USERS[::-1].to_dict("records")),
        (ADJACENCY, PROFILES.reset_index(drop=True)),
    ],
)
def test_every_form_gives_the_same_vectors_under_the_same_keys(fitted, given):
    other = estimator().fit(*given)
    assert list(other.keys_) == list(fitted.keys_) == list(USERS.id)
    assert_array_equal(other.embedding_, fitted.embedding_)


@pytest.mark.parametrize(
    ("given", "message"),
    [
        ((ADJACENCY, PROFILES.rename({"u3": "x"})), "'u3' has no profile"),
        ((ADJACENCY.rename(columns={"u3": "x"}),), "row 'u3' but no such column"),
        ((EDGES, PROFILES.reset_index(drop=True)), "Most users in the edges have no profile"),
        ((EDGES, pd.concat([USERS, USERS[:1]])), "Two profiles have the key 'u0'"),
        ((EDGES.set_axis(list("abc"), axis=1),), "'source' and 'target'"),
        ((EDGES.assign(target=EDGES.target.shift()),), "ends of edges are missing"),
    ],
)
def test_labels_that_do_not_match_are_refused(given, message):
    with pytest.raises(InputError, match=message):
        estimator().fit(*given)


@pytest.mark.parametrize(
    ("profiles", "message"),
    [
        ({"Bron": 2008}, "Did you mean 'born'"),
        ([{"city": "Lagos"}, {"city": "Lagos", "School": "x"}], "Did you mean 'school'"),
        ([{"city": "Lagos"}, {"shoes": 3}], "no column that fit saw"),
        (pd.DataFrame([{"city": "Lagos"}, {"citty": "Lagos"}]), "Did you mean 'city'"),
    ],
)
def test_transform_passes_over_extra_columns_but_no_misspelt_one(fitted, profiles, message):
    with pytest.raises(InputError, match=message):
        fitted.transform(profiles)
    assert_array_equal(fitted.transform({"id": 1, "city": "Lagos", "x": 2}), fitted.transform([{"city": "Lagos"}]))


def test_neighbours_and_lists_survive_saving(fitted, tmp_path):
    fitted.save(tmp_path / "whole")
    loaded, vectors = UPPSNE.load(tmp_path / "whole"), pd.DataFrame(fitted.embedding_, fitted.keys_)
    me = EDGES.source[0]
    assert_allclose(loaded.most_similar(me, 5), (vectors @ vectors.loc[me]).drop(me).nlargest(5), atol=1e-6)
    mine = loaded.recommend(me)
    assert (len(mine), mine.is_monotonic_decreasing, set(mine.index) & {me, *GRAPH[me]}) == (10, True, set())
    assert fitted.recommend().set_index("id").recommended[me] == list(mine.index)
    with pytest.raises(InputError, match="no user 'nobody'"):
        loaded.recommend("nobody")
    fitted.save(tmp_path / "bare", with_data=False)
    with pytest.raises(InputError, match="saved without"):
        UPPSNE.load(tmp_path / "bare").recommend(me)


def test_two_models_from_one_file_share_nothing(fitted, tmp_path):
    fitted.save(tmp_path / "model.npz")
    UPPSNE.load(tmp_path / "model.npz").losses_.clear()
    assert UPPSNE.load(tmp_path / "model.npz").losses_ == fitted.losses_ != []


def test_a_runs_model_knows_its_keys(tmp_path):
    run = (nights := Nights(tmp_path, model=SMALL)).run(USERS, EDGES)
    loaded = UPPSNE.load(nights.store.folder(run.id) / "model.npz")
    assert_array_equal(loaded.embedding_, nights.vectors.loc[loaded.keys_])
    assert len(loaded.recommend("u1")) == 10


def test_a_warm_start_follows_the_keys_and_stays_in_the_space():
    model = estimator(warm_start=True).fit(EDGES[:-15], PROFILES)
    before = pd.DataFrame(model.embedding_, model.keys_)
    model.fit(EDGES, PROFILES[::-1])
    cosines = (before * pd.DataFrame(model.embedding_, model.keys_)).sum(axis=1)
    assert cosines.median() > 0.995 > cosines.min() - 0.005
    with pytest.raises(InputError, match="same model and dimensions"):
        model.set_params(dimensions=8).fit(EDGES, PROFILES)


@pytest.mark.parametrize("make", [np.random.default_rng, np.random.RandomState, lambda seed: None])
def test_random_state_is_taken_as_scikit_learn_takes_it(make, tmp_path):
    one, other = (estimator(random_state=make(1), rounds=1).fit(GRAPH) for _ in range(2))
    assert np.array_equal(one.embedding_, other.embedding_) == (make(1) is not None)
    one.save(tmp_path / "model")
    assert UPPSNE.load(tmp_path / "model").random_state is None
