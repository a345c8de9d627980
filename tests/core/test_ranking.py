"""The ranker: its candidates, its fit, and its life in a lineage."""

import numpy as np
import pandas as pd
import pytest
import scipy.sparse as sp

from tests.memory import MemorySite
from tests.support import cli, frames
from uppsne_core.arrays import unit_rows
from uppsne_core.data.links import Links
from uppsne_core.errors import GateError, InputError
from uppsne_core.pipeline import runner, train_stage
from uppsne_core.ranking import bulk
from uppsne_core.ranking.features import Scene
from uppsne_core.ranking.fit import fitted
from uppsne_core.ranking.weights import Weights

RNG = np.random.default_rng(0)
ARCS = Links.clean(600, *RNG.integers(600, size=(2, 4000)), directed=True)
SCENE = Scene(ARCS.graph(600), unit_rows(RNG.standard_normal((600, 8), np.float32)), np.ones(600, bool))


def test_the_sums_are_those_of_the_adjacency():
    out = SCENE.graph.outgoing().toarray()
    either, found = np.maximum(out, out.T), SCENE.candidates(np.arange(50))
    wanted = {0: either @ either, 1: either / either.sum(axis=0).clip(1) @ either, 2: out @ out, 4: out.T}
    for user, candidates in enumerate(found.users):
        real = candidates[candidates >= 0]
        assert len(real) == len(set(real) - {user, *np.flatnonzero(out[user])}) > 100
        for place, matrix in wanted.items():
            assert found.sums[user, : len(real), place] == pytest.approx(matrix[user, real], abs=1e-5)


def test_the_fit_learns_whom_users_choose_and_needs_enough_of_them():
    found = SCENE.candidates(np.arange(600))
    farthest = np.take_along_axis(found.users, np.where(found.users < 0, 1, found.cosines).argmin(axis=1)[:, None], 1)
    wanted = sp.csr_array((np.ones(600), (np.arange(600), farthest[:, 0])), (600, 600))
    weights = fitted(Weights(), [(found, wanted)])
    assert (found.best(Weights(), 10)[0] == farthest).sum() < 100 < 590 < (found.best(weights, 10)[0] == farthest).sum()
    assert weights.table[2] == Weights().table[2]  # there were no newcomers
    assert fitted(Weights(), [(SCENE.candidates(np.arange(10)), wanted[:10])]) == Weights()


def test_the_approximate_index_gives_nearly_the_exact_lists(monkeypatch):
    def lists():
        return np.vstack([found for _, found, _ in bulk.all_lists(SCENE, Weights(), sp.csr_array((600, 600)), 10)])

    exact = SCENE.candidates(np.arange(600)).best(Weights(), 10)[0]
    assert np.mean(lists() == exact) > 0.99
    for name, value in {"EXACT_UP_TO": 0, "CELL": 40, "PROBED": 8, "BATCH": 250}.items():
        monkeypatch.setattr(bulk, name, value)
    assert np.mean([len(set(a) & set(b)) for a, b in zip(lists(), exact, strict=True)]) > 9


def test_weights_learn_from_new_links_are_gated_and_roll_back(tmp_path, monkeypatch):
    site = MemorySite(tmp_path, 1200, 12_000)
    site.unlink(later := site.pairs()[::30])
    first = site.run()
    assert first.figures.gate.fitted_on == [0, 0]
    assert first.figures.gate.found("lists") > first.figures.gate.found("most popular")
    site.link(later)
    for key in range(40):
        site.database.profiles[5000 + key] = site.database.profiles[key]
    site.link([(5000 + a, b) for a, b in site.pairs() if a < 40])
    second = site.run()
    assert min(second.figures.gate.fitted_on) >= 20
    assert site.job().trained(second.id).ranker.table != Weights().table
    assert site.job().trained(site.run(rollback=first.id).id).ranker == Weights()

    backwards = Weights(table=(-np.array(Weights().table)).tolist())
    monkeypatch.setattr(train_stage, "refitted", lambda *_: backwards)
    with pytest.raises(GateError, match="list recall"):
        site.run()


@pytest.mark.parametrize("oddity", ["campaign", "bot", "import"])
def test_a_night_of_odd_links_leaves_the_lists_as_good(tmp_path, oddity):
    site = MemorySite(tmp_path, 2000, 30_000)
    site.unlink(later := site.pairs()[::100])
    before = site.run().figures.gate.found("lists")
    stars = np.argsort(np.bincount(np.ravel(site.pairs())))[-3:].tolist()
    if oddity == "import":
        site.befriend(300)
    else:
        site.link([*later, *((key, stars[key % 3] if oddity == "campaign" else stars[0]) for key in range(2000))])
    gate = site.run().figures.gate
    assert gate.found("lists") > 0.75 * before
    assert gate.fitted_on[0] > 100 or oddity == "import"  # the ordinary links beside a burst still teach


def test_weights_that_have_gone_bad_give_way_to_the_defaults(tmp_path, monkeypatch):
    site = MemorySite(tmp_path, 1200, 12_000)
    site.unlink(later := site.pairs()[::30])
    sure = [(1e6 * np.eye(width)).tolist() for width in (40, 20)]
    backwards = Weights(table=(-np.array(Weights().table)).tolist(), precisions=sure)
    with monkeypatch.context() as patch, pytest.raises(GateError, match="list recall"):
        patch.setattr(Weights, "default", lambda *_: backwards)
        site.run()
    runner.accept(site.job(), site.store.history()[0].id)
    site.link(later)
    assert site.job().trained(site.run().id).ranker == Weights()


def test_lists_and_comparisons_from_files(tmp_path):
    users, edges = frames()
    spelt = "=00{}".format
    users.assign(id=users.id.map(spelt)).to_parquet(tmp_path / "users.parquet")
    edges.map(spelt).to_csv(tmp_path / "edges.csv", index=False)
    files = "--users", tmp_path / "users.parquet", "--edges", tmp_path / "edges.csv"

    def lists(*more):
        cli("embed", *files, "--recommend", tmp_path / "lists.parquet", "--top", 5, "--state", tmp_path / "s", *more)
        return pd.read_parquet(tmp_path / "lists.parquet")

    found = lists()
    pairs = found.explode("recommended")[["id", "recommended"]].set_axis(["source", "target"], axis=1)
    assert (list(found), set(found.id), len(pairs)) == (["id", "recommended", "scores"], set(users.id.map(spelt)), 3000)
    assert all((np.diff(scores) <= 0).all() for scores in found.scores)
    assert pairs.merge(edges.map(spelt)).empty
    pairs[:50].to_csv(tmp_path / "blocked.csv", index=False)
    again = lists("--exclude", tmp_path / "blocked.csv").explode("recommended")
    assert not set(map(frozenset, pairs[:50].to_numpy())) & set(map(frozenset, again[["id", "recommended"]].to_numpy()))

    said = cli("compare", *files, "--out", tmp_path / "plot.html").stdout
    assert all(name in said for name in ("lists", "FastRP", "resource allocation", "most popular", "±", "newcomers"))
    edges[:200].map(spelt).to_csv(tmp_path / "edges.csv", index=False)
    with pytest.raises(InputError, match="too small to compare"):
        cli("compare", *files)
