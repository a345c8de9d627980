from dataclasses import replace
from datetime import timedelta

import numpy as np
import pandas as pd
import pytest

from tests.support import Nights, cli, dataset, frames
from uppsne_connectors.report import pages
from uppsne_core.arrays import unit_rows
from uppsne_core.errors import GateError, InputError
from uppsne_core.methods.settings import ModelSettings
from uppsne_core.pipeline import runner
from uppsne_core.pipeline.health import output_health, run_health
from uppsne_core.training import loop
from uppsne_core.training.starts import fresh_model

USERS, EDGES = frames(1200, 16_000)


@pytest.fixture
def nights(tmp_path):
    nights = Nights(tmp_path)
    nights.run(USERS, EDGES)
    return nights


@pytest.mark.parametrize(
    ("users", "edges", "message"),
    [
        (USERS, EDGES[::2], r"friendships lost is 0.5 and must be at most 0.2 \(from 16,000 to 8,000\)"),
        (USERS[:600], EDGES[EDGES.target < 600], "users lost is 0.5"),
        (USERS.assign(city=None), EDGES, "coverage lost: city is 1 "),
    ],
)
def test_a_broken_snapshot_publishes_nothing_and_is_not_continued(nights, users, edges, message):
    before, (first,) = nights.vectors, nights.store.history()
    with pytest.raises(GateError, match=message):
        nights.run(users, edges)
    assert nights.vectors.equals(before)
    assert cli("status", "--state", nights.store.root).exit_code == 1
    assert nights.run(USERS, EDGES).parent == first.id
    assert [run.status for run in nights.store.history()] == ["published", "rejected", "published"]


def collapse(vectors):
    vectors[:] = vectors[0]


def shuffle(vectors):
    np.random.default_rng(0).shuffle(vectors)


def rotate(vectors):
    vectors[:] = np.roll(vectors, 1, axis=1)


def poison(vectors):
    vectors[5, 5] = np.nan


@pytest.mark.parametrize(
    ("damage", "message"),
    [
        (collapse, "spread is.*near-duplicates is"),
        (shuffle, "friend recall kept is"),
        (rotate, "stability is"),
        (poison, "non-finite"),
    ],
)
def test_damaged_vectors_fail(nights, monkeypatch, damage, message):
    train = loop.train

    def faulty(model, *arguments):
        state = train(model, *arguments)
        damage(model.vectors)
        return state

    monkeypatch.setattr(loop, "train", faulty)
    with pytest.raises(GateError, match=message):
        nights.run(USERS, EDGES[:-5], accept=damage is poison)


def test_an_operator_can_accept_a_rejected_run_but_not_an_outdated_one(nights):
    for _ in range(2):
        with pytest.raises(GateError):
            nights.run(USERS, EDGES[::2])
    _, older, newer = nights.store.history()
    assert runner.accept(nights.job(), newer.id).status == "published"
    with pytest.raises(InputError, match="out of date"):
        runner.accept(nights.job(), older.id)
    assert nights.run(USERS, EDGES[::2]).parent == newer.id


def test_ordinary_growth_passes_with_recall_beside_the_baselines(tmp_path):
    nights = Nights(tmp_path)
    nights.run(USERS[:1080], EDGES[EDGES.target < 1080])
    recall = nights.run(USERS, EDGES).figures.gate.recall
    assert recall["vectors"].value > max(recall["profile only"].value, recall["most popular"].value)
    assert min(recall["mutual friends"].value, recall["FastRP"].value) > 0


def test_a_tiny_graph_passes_with_recall_not_measured(tmp_path):
    nights, users, edges = (
        Nights(tmp_path),
        pd.DataFrame({"id": list("abcd")}),
        pd.DataFrame({"source": list("abc"), "target": list("bcd")}),
    )
    nights.run(users, edges)
    run = nights.run(users[:3], edges[:1])
    assert run.status == "published"
    assert {check.name: check.verdict for check in run.figures.gate.checks}["friend recall"] == "not measured"


@pytest.mark.parametrize("shape", ["random", "stars", "one hub"])
def test_graphs_without_communities_pass(tmp_path, shape):
    rng = np.random.default_rng(0)
    sources = rng.integers(4000, size=30_000)
    targets = {
        "random": rng.integers(4000, size=30_000),
        "stars": rng.zipf(1.3, 30_000) % 4000,
        "one hub": 0 * sources,
    }[shape]
    run = Nights(tmp_path).run(pd.DataFrame({"id": range(4000)}), pd.DataFrame({"source": sources, "target": targets}))
    assert run.status == "published"


def test_vectors_go_stale_even_if_no_run_starts(nights):
    assert output_health(nights.store.history(), timedelta(hours=36)).level == "good"
    stale = cli("status", "--state", nights.store.root, "--max-age-hours", "0")
    assert (stale.exit_code, "stale" in stale.stdout) == (1, True)
    assert cli("status", "--state", nights.folder / "nowhere").exit_code == 1


def blurred(monkeypatch, noise):
    """From now on, training ends with this much noise on the vectors."""
    train = loop.train

    def faulty(model, *arguments):
        state = train(model, *arguments)
        model.vectors = unit_rows(model.vectors + np.random.default_rng(0).normal(0, noise, model.vectors.shape))
        return state

    monkeypatch.setattr(loop, "train", faulty)


def test_a_first_night_far_behind_fastrp_fails_but_its_lineage_is_not_stalled(tmp_path, monkeypatch):
    users, edges = frames(12_000, 60_000)
    nights = Nights(tmp_path, model=ModelSettings(dimensions=64, rounds=15))
    blurred(monkeypatch, 0.06)
    with pytest.raises(GateError, match=r"friend recall is .*FastRP"):
        nights.run(users[["id"]], edges)
    first = runner.accept(nights.job(), nights.store.history()[0].id)
    assert 0.2 < first.figures.gate.found() / first.figures.gate.found("FastRP") < 0.6
    second = nights.run(users[["id"]], edges[:-20])
    assert "the run before" in second.figures.gate.checks[1].detail
    assert (second.status, run_health(second).headline) == ("published", "Published, but FastRP does better here.")
    assert "Behind FastRP" in pages.render("nights", link="", library_url="", **pages.nights_view([second]))


def test_recall_is_split_by_group_and_attribute_and_new_links_are_foreseen(tmp_path):
    (users, edges), nights = frames(3000, 30_000), Nights(tmp_path)
    edges = edges.sample(frac=1, random_state=0)
    assert nights.run(users, edges[:29_000]).figures.gate.foreseen is None
    gate = nights.run(users, edges).figures.gate
    groups = {group.name: group.recall for group in gate.groups}
    assert list(groups) == ["newcomers", "3–9 friends", "10–29 friends", "30 or more friends"]
    assert groups["newcomers"]["vectors"].value > 5 * groups["newcomers"]["most popular"].value
    ours, foreseen = gate.recall["vectors"], gate.foreseen
    assert 0.005 < ours.error < 0.03
    assert abs(foreseen.value - ours.value) < 3 * np.hypot(ours.error, foreseen.error)  # both are random links
    assert gate.lead.value == pytest.approx(ours.value - gate.found("FastRP"))
    assert gate.attributes["school"].value > 0.02 > abs(gate.attributes["premium"].value)


def test_mu_never_learns_from_the_users_who_stand_in_for_newcomers():
    data, settings = dataset(300, 2000), ModelSettings(dimensions=16, rounds=3)
    data = replace(data, probes=np.ones(300, bool))
    model = fresh_model(data, settings)
    before = model.map.mu.copy()
    loop.train(model, data, settings)
    assert np.array_equal(model.map.mu, before)
