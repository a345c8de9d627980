"""What every method must do."""

import subprocess
import sys
from copy import deepcopy
from dataclasses import replace

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from tests.support import dataset, with_hyperparameters
from uppsne_core.compiled.threads import Threads
from uppsne_core.io.tables import Spilled
from uppsne_core.methods.model_file import ModelFile, save_model
from uppsne_core.methods.registry import KINDS, method_of
from uppsne_core.methods.settings import ModelSettings
from uppsne_core.training import loop
from uppsne_core.training.batches import compute
from uppsne_core.training.rounds import plan_round
from uppsne_core.training.schedule import Schedule
from uppsne_core.training.starts import continued_model, fresh_model

N = 900
DATA = dataset(N, 9000)


@pytest.fixture(params=KINDS)
def settings(request):
    return ModelSettings(kind=request.param, dimensions=32, rounds=5)


def trained(settings, data=DATA, **changes):
    settings = settings.model_copy(update=changes)
    model = fresh_model(data, settings)
    loop.train(model, data, settings)
    return model


def arrays(model):
    return [
        model.vectors,
        model.map.mu,
        model.map.amplitudes,
        model.mu_squares,
        model.staleness,
        *model.tables.values(),
    ]


def assert_same(left, right):
    for one, other in zip(arrays(left), arrays(right), strict=True):
        assert_array_equal(one[:], other[:])


def test_the_seed_decides_the_model_and_the_runner_does_not(settings, monkeypatch):
    with_hyperparameters(monkeypatch, partition_users=200)
    one = trained(settings, threads=1)
    assert_same(one, trained(settings, threads=3))
    assert not np.allclose(one.vectors, trained(settings, seed=1).vectors, atol=0.01)
    monkeypatch.setattr(Threads, "map", lambda self, function, items: [function(item) for item in items[::-1]][::-1])
    assert_same(one, trained(settings, threads=5))


def test_computing_a_chunk_changes_nothing(settings):
    model, users = trained(settings), np.flatnonzero(DATA.graph.degrees).astype(np.int32)
    schedule = Schedule.of(np.ones(N, np.float32), DATA.graph.degrees > 0, model.hyperparameters)
    plan = plan_round(model.hyperparameters, schedule, users, np.zeros(N, int), 0, np.random.default_rng(0))
    before, squares, group = deepcopy(model), np.ones((N, 2), np.float32), plan.batches[0][0]
    step = (method := method_of(model.kind)).step(model, DATA, method.prepare(model, DATA), later=False)
    first, second = (compute(step, plan, squares, group) for _ in range(2))
    assert_same(model, before)
    assert (squares == 1).all()
    np.testing.assert_equal(first, second)
    assert not np.array_equal(first.squares, squares[group.users])


def test_training_ends_with_unit_vectors_and_nobody_stale(settings):
    model, alone = trained(settings), DATA.graph.degrees == 0
    assert_allclose(np.linalg.norm(model.vectors, axis=1), 1, atol=1e-5)
    assert_allclose(model.vectors[alone], model.map(DATA.profiles[alone]), atol=1e-6)
    assert not model.staleness.any()
    assert np.allclose(model.vectors, model.map(DATA.profiles)) != method_of(model.kind).free_vectors


def test_the_cost_counts_the_wide_tables(settings):
    model = fresh_model(DATA, settings)
    method, wide = method_of(model.kind), {name for name, table in model.per_user.items() if table.shape == (N, 32)}
    assert (len(wide & set(method.stepped)), len(wide)) == method.wide_tables


def test_tables_in_files_give_the_same_model(settings, monkeypatch):
    def two_nights():
        model = continued_model(trained(settings), DATA, DATA, np.where(np.arange(N) % 9, np.arange(N), -1), settings)
        loop.train(model, DATA, settings, night=1)
        return model

    with_hyperparameters(monkeypatch, **{"far_lean": 0.3, "centre_lean": 0.1} if settings.kind == "joint" else {})
    in_memory = two_nights()
    for name, value in {"io.tables.IN_MEMORY_BYTES": 0, "io.tables.SPAN": 100, "data.means.LEAST_SLAB": 64}.items():
        monkeypatch.setattr(f"uppsne_core.{name}", value)
    assert_same(two_nights(), in_memory)
    assert isinstance(fresh_model(DATA, settings).vectors, Spilled)


def test_a_large_graph_keeps_its_cuts_and_newcomers_join_their_friends(monkeypatch):
    monkeypatch.setattr(loop, "CUT_ANEW_UP_TO", 0)
    with_hyperparameters(monkeypatch, partition_users=100)
    first, stayed = trained(settings := ModelSettings(dimensions=8, rounds=1)), np.arange(N) % 9 > 0
    second = continued_model(first, DATA, DATA, np.where(stayed, np.arange(N), -1), settings)
    loop.train(second, DATA, settings, night=1)
    cuts, friends = second.tables["cuts"], DATA.graph.pattern()
    assert_array_equal(cuts[stayed], first.tables["cuts"][stayed])
    assert all(
        cuts[user, 0] in cuts[friends[[user]].indices, 0] for user in np.flatnonzero(~stayed & (DATA.graph.degrees > 0))
    )


def test_a_model_is_saved_whole_with_its_hyperparameters(settings, tmp_path, monkeypatch):
    with_hyperparameters(monkeypatch, user_rate=0.123)
    model = trained(settings)
    save_model(tmp_path / "model.npz", model, {})
    monkeypatch.undo()
    loaded = ModelFile(tmp_path / "model.npz").whole()
    assert_same(loaded, model)
    assert (loaded.hyperparameters, loaded.block) == (model.hyperparameters, model.block)
    assert (loaded.hyperparameters.user_rate, loaded.hyperparameters.rounds) == (0.123, 5)


def test_a_night_without_change_moves_nothing(settings):
    model = trained(settings)
    continued = continued_model(model, DATA, DATA, np.arange(N), settings)
    assert loop.train(continued, DATA, settings, night=1).walks == 0
    assert_same(continued, model)


def test_an_edited_profile_makes_only_its_user_stale(settings):
    model, rows = trained(settings), np.arange(N)
    rows[5] = np.argmax(np.diff(DATA.profiles.indptr))
    edited = replace(DATA, profiles=DATA.profiles[rows])
    assert np.flatnonzero(continued_model(model, DATA, edited, np.arange(N), settings).staleness).tolist() == [5]


def test_every_blas_is_held_to_one_thread_while_a_fresh_process_trains():
    script = """
import threadpoolctl
from uppsne_core.data.dataset import Dataset
from uppsne_core.data.links import Links
from uppsne_core.data.profiles.table import value_table
from uppsne_core.methods.settings import ModelSettings
from uppsne_core.training.loop import train
from uppsne_core.training.starts import fresh_model

def threads(*_):
    print([pool["num_threads"] for pool in threadpoolctl.threadpool_info()])

settings = ModelSettings(rounds=1)
data = Dataset.of(Links.from_adjacency([[0, 1], [1, 0]]).graph(2), value_table({}))
threadpoolctl.threadpool_limits(2)
train(fresh_model(data, settings), data, settings, after_round=threads)
threads()
"""
    during, after = map(eval, subprocess.check_output([sys.executable, "-c", script], text=True).splitlines())
    assert (set(during), len(during), max(after)) == ({1}, len(after), 2)
