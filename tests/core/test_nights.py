"""From one night to the next, on files."""

from itertools import pairwise

import numpy as np
import pandas as pd
import pytest

from tests.support import Nights, cosines, frames, friend_recall
from uppsne_core import UPPSNE
from uppsne_core.data.dataset import Dataset
from uppsne_core.data.profiles.table import value_table
from uppsne_core.data.synthetic import synthetic_network
from uppsne_core.errors import InputError, TransientError
from uppsne_core.evaluation.neighbours import by_cosine
from uppsne_core.methods.registry import KINDS
from uppsne_core.methods.settings import ModelSettings
from uppsne_core.pipeline import checkpoints
from uppsne_core.pipeline.encoded import EncodedFile
from uppsne_core.pipeline.figures import STAGES
from uppsne_core.pipeline.runner import run_stage
from uppsne_core.training.loop import train
from uppsne_core.training.renewal import is_due, renewed
from uppsne_core.training.starts import continued_model, fresh_model

USERS, EDGES = frames(1200, 16_000)


@pytest.fixture
def nights(tmp_path):
    return Nights(tmp_path)


def without(users, edges, gone):
    return users[~users.id.isin(gone)], edges[~edges.source.isin(gone) & ~edges.target.isin(gone)]


def pairs(nights, run, held):
    encoded = EncodedFile(nights.store.folder(run.id))
    chosen = encoded.split.links.take((encoded.split.held_since > 0) == held)
    return set(
        zip(encoded.keys.take(chosen.sources).to_pylist(), encoded.keys.take(chosen.targets).to_pylist(), strict=True)
    )


def test_row_and_column_order_change_nothing(nights):
    nights.run(USERS, EDGES)
    first = nights.vectors
    flipped = EDGES.rename(columns={"source": "target", "target": "source"})
    nights.run(
        USERS.sample(frac=1, random_state=0).iloc[:, ::-1],
        pd.concat([flipped.sample(frac=1, random_state=0), EDGES[:99]]),
        replace=True,
    )
    assert nights.vectors.equals(first)


def test_an_unchanged_snapshot_skips_training(nights):
    nights.run(USERS, EDGES)
    first = nights.vectors
    assert nights.run(USERS, EDGES[::-1]).figures.train.walks == 0
    assert nights.vectors.equals(first)


@pytest.mark.parametrize("kind", KINDS)
def test_a_small_change_is_cheap_and_moves_little(tmp_path, kind):
    nights = Nights(tmp_path, model=ModelSettings(kind=kind))
    first = nights.run(*without(USERS, EDGES.sample(frac=0.99, random_state=0), range(0, 1200, 100)))
    before = nights.vectors
    second = nights.run(USERS, EDGES)
    assert (second.parent, second.lineage) == (first.id, first.lineage)
    assert 0 < second.figures.train.walks <= first.figures.train.walks / 5
    assert cosines(before, nights.vectors).median() >= 0.995
    assert (cosines(before, nights.vectors) < 0.995).mean() < 0.25


def test_a_month_of_growth_keeps_up_with_a_fresh_run():
    keys, attributes, friendships = synthetic_network(3000, 30_000)
    values, everyone = value_table(attributes.to_pydict()), np.arange(len(keys))
    lots = np.random.default_rng(0).random(friendships.size)
    days = [Dataset.of(friendships.take(lots < share).graph(len(keys)), values) for share in np.linspace(0.3, 0.9, 31)]
    known, hidden = days[-1].graph, friendships.take(lots >= 0.9).graph(len(keys))
    queries, found = np.flatnonzero((known.degrees > 0) & (hidden.degrees > 0)), []
    for settings in (ModelSettings(seed=seed) for seed in range(3)):  # one seed's ratio varies by 2%
        continued, fresh = fresh_model(days[0], settings), fresh_model(days[-1], settings)
        train(continued, days[0], settings)
        train(fresh, days[-1], settings)
        for night, (last, data) in enumerate(pairwise(days), 1):
            continued = renewed(continued, last, settings) if is_due(continued) else continued
            continued = continued_model(continued, last, data, everyone, settings)
            train(continued, data, settings, night)
        found.append([friend_recall(by_cosine(model.vectors), known, hidden, queries) for model in (continued, fresh)])
    assert np.divide(*np.mean(found, axis=0)) > 0.95


def test_a_user_whose_friends_are_all_replaced_moves_to_the_new_ones(nights):
    for _ in range(2):
        nights.run(USERS, EDGES)
    before = nights.vectors
    mover, *others = pd.concat([EDGES.source, EDGES.target]).value_counts().index[100:200]
    model = (before.loc[others] @ before.loc[mover]).idxmin()
    old, new = ({*EDGES.target[EDGES.source == user], *EDGES.source[EDGES.target == user]} for user in (mover, model))
    nights.run(
        USERS, pd.concat([without(USERS, EDGES, [mover])[1], pd.DataFrame({"source": mover, "target": list(new)})])
    )
    closeness = nights.vectors @ nights.vectors.loc[mover]
    assert 1 - closeness[list(new)].mean() < 0.7 * (1 - closeness[list(old)].mean())
    assert closeness.rank(ascending=False)[model] <= 30


def test_attributes_and_values_come_and_go(nights):
    first = nights.run(USERS.drop(columns="school"), EDGES)
    second = nights.run(USERS.drop(columns="premium").replace({"city": {"London": "Londres"}}), EDGES)
    values = {(column.attribute, column.text) for column in EncodedFile(nights.store.folder(second.id)).encoder.columns}
    assert (second.status, second.lineage) == ("published", first.lineage)
    assert ("city", "londres") in values
    assert not values & {("city", "london"), ("premium", "true")}
    assert second.figures.encode.coverage["school"] > 400


def test_a_deleted_user_leaves_every_file_within_the_retention(tmp_path):
    nights, key = Nights(tmp_path, keep_runs=2), {7: "forget-me"}
    users, edges = USERS.assign(id=USERS.id.replace(key).astype(str)), EDGES.replace(key).astype(str)
    first = nights.run(users, edges)
    assert "forget-me" in nights.vectors.index
    for _ in range(2):
        nights.run(*without(users, edges, ["forget-me"]))
        assert "forget-me" not in nights.vectors.index
    assert [file.name for file in nights.store.folder(first.id).iterdir()] == ["manifest.json"]
    assert len(list((tmp_path / "state" / "vectors").iterdir())) == 2
    for file in (tmp_path / "state").rglob("*.parquet"):
        assert "forget-me" not in set(pd.read_parquet(file).get("id", []))


def test_old_manifests_go_too_whatever_the_folder_is_called(tmp_path, monkeypatch):
    monkeypatch.setattr("uppsne_core.pipeline.retention.KEPT_MANIFESTS", 3)
    nights = Nights(tmp_path, state=tmp_path / "state [1]*", keep_runs=2)
    for _ in range(5):
        nights.run(*frames(50, 200))
    assert [(run.serial, run.pruned) for run in nights.store.history()] == [(3, True), (4, False), (5, False)]
    assert len(list((nights.store.root / "runs").iterdir())) == 3


def test_held_out_friendships_were_never_trained_on_and_get_released(nights):
    shuffled, trained, held = EDGES.sample(frac=1, random_state=0), set(), []
    for count in (12_000, 14_000, 12_000, 16_000):
        run = nights.run(USERS, shuffled[:count])
        trained |= pairs(nights, run, held=False)
        held.append(pairs(nights, run, held=True))
        assert 0 < len(held[-1]) <= count // 100
        assert not held[-1] & trained
    assert held[0] & trained


@pytest.mark.parametrize("change", [{"dimensions": 64}, {"kind": "profile"}])
def test_another_model_needs_an_explicit_replace(nights, change):
    first = nights.run(USERS, EDGES)
    nights.settings["model"] = ModelSettings(**change)
    with pytest.raises(InputError, match=r"another property.*--replace"):
        nights.run(USERS, EDGES)
    assert nights.run(USERS, EDGES, replace=True).lineage != first.lineage


def test_training_resumes_from_a_checkpoint_to_the_same_vectors(tmp_path, monkeypatch):
    monkeypatch.setattr(checkpoints, "SECONDS", 0)
    monkeypatch.setattr(checkpoints, "SHARE", 1e9)
    rounds = []

    def progress(task, done, total):
        if task == "Training":
            rounds.append(done)
            if len(rounds) == 26:
                raise KeyboardInterrupt

    nights = Nights(tmp_path, progress=progress)
    with pytest.raises(KeyboardInterrupt):
        nights.run(USERS, EDGES)
    nights.run(USERS, EDGES)
    resumed = nights.vectors
    assert rounds[25:28] == [25, 25, 26]
    nights.run(USERS, EDGES, replace=True)
    assert nights.vectors.equals(resumed)


def test_every_stage_can_be_repeated(nights):
    run = nights.run(USERS, EDGES, dry_run=True)
    vectors = UPPSNE.load(nights.store.folder(run.id) / "model.npz").embedding_
    for stage in STAGES:
        for _ in range(2):
            run_stage(nights.job(), run.id, stage)
    assert np.array_equal(UPPSNE.load(nights.store.folder(run.id) / "model.npz").embedding_, vectors)
    assert not (nights.folder / "out.parquet").exists()
    assert nights.run(USERS, EDGES).parent is None


def test_a_second_command_is_kept_out_of_the_folder(nights):
    with nights.store.exclusive(), pytest.raises(TransientError, match="Another run"):
        nights.run(USERS, EDGES)


def test_a_run_that_cannot_fit_is_refused_at_the_start(nights, monkeypatch):
    monkeypatch.setattr("uppsne_core.pipeline.memory.usable_bytes", lambda: 10**8)
    with pytest.raises(InputError, match="GB of memory"):
        nights.run(USERS, EDGES)
    assert list(nights.store.history()[0].stages) == ["check"]
