"""Self-tuning, renewal and direction."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_array_equal

from tests.memory import MemorySite
from tests.support import Nights, cosines, dataset, frames, with_hyperparameters
from uppsne_connectors.files.options import FileOptions
from uppsne_connectors.report import pages
from uppsne_core import UPPSNE
from uppsne_core.data.links import Links
from uppsne_core.data.synthetic import synthetic_network
from uppsne_core.errors import GateError
from uppsne_core.evaluation.neighbours import by_cosine
from uppsne_core.evaluation.recall import Task, seekers
from uppsne_core.methods.settings import ModelSettings
from uppsne_core.training import tuning
from uppsne_core.training.sampling import rehearsal

pytestmark = pytest.mark.tunes
DATA = dataset(1500, 9000)
QUICK = ModelSettings(dimensions=32, rounds=20)


def test_the_rehearsal_hides_whole_users_and_the_links_of_users_with_few():
    held = rehearsal(DATA, 1500, np.random.default_rng(0))
    degrees = held.data.graph.degrees
    assert not degrees[held.newcomers.queries].any()
    assert np.diff(held.newcomers.wanted.indptr).max() > 10
    assert (degrees[held.friends.queries] == 1).any()
    assert held.friends.wanted.multiply(held.friends.barred).nnz == 0
    assert 0.75 < held.data.graph.n_friendships / 9000 < 0.85
    half = rehearsal(DATA, 750, np.random.default_rng(1)).data.graph
    assert (700 < half.n_users < 800, half.n_friendships > 0.3 * 9000) == (True, True)  # a fifth by chance


def test_a_bad_default_is_mended_and_the_choice_is_repeatable(monkeypatch):
    monkeypatch.setattr("uppsne_core.methods.joint.method.Joint.defaults", lambda self, data: {"profile_lean": 1.5})
    chosen, ranker = tuning.tune(DATA, QUICK)
    assert chosen.chosen["profile_lean"] < 1.5
    assert min(ranker.queries) > 20
    assert (chosen, ranker) == tuning.tune(DATA, QUICK.model_copy(update={"threads": 1}))
    assert all(trial.won == (trial.gain > tuning.CLEAR * trial.error) for trial in chosen.trials[1:])
    assert not any("rounds" in trial.changes for trial in chosen.trials)  # which the settings fix


@pytest.mark.parametrize("budget", [2000, 7000, 15_000])
def test_the_budget_holds_even_if_every_trial_wins(monkeypatch, budget):
    spent = []
    monkeypatch.setattr(tuning, "budget", lambda n_users: budget)
    monkeypatch.setattr(tuning, "CLEAR", -np.inf)
    monkeypatch.setattr(tuning, "standard_error", lambda scores: 1)
    monkeypatch.setattr(tuning, "train", lambda m, *_: spent.append(len(m.vectors) * m.hyperparameters.rounds / 50))
    chosen = tuning.tune(DATA, ModelSettings(dimensions=8))[0].chosen
    assert ("rounds" in chosen) == (budget == 15_000)
    assert 0.5 * budget < sum(spent) + 1500 * (chosen.get("rounds", 50) / 50 - 1) <= budget


def test_the_budget_doubles_20_000_users_and_adds_a_quarter_to_a_million():
    assert tuning.budget(20_000) <= 20_000
    assert tuning.budget(10**6) <= 250_000


def test_tuning_can_be_switched_off_and_trains_on_all_that_it_held_out(monkeypatch):
    _, attributes, links = synthetic_network(1500, 9000)
    monkeypatch.setattr(tuning, "CLEAR", np.inf)
    on, off = (
        UPPSNE(dimensions=16, rounds=5, tune=tune).fit(links.graph(1500).matrix(), attributes) for tune in (1, 0)
    )
    assert (len(on.tuning_.trials) > 5, off.tuning_.skipped) == (True, "it is switched off")
    assert_array_equal(on.embedding_, off.embedding_)
    assert "too few" in UPPSNE(rounds=1).fit(np.ones((5, 5))).tuning_.skipped


def test_a_first_night_shows_its_trials_and_later_nights_keep_its_choice(tmp_path, monkeypatch):
    monkeypatch.setattr("uppsne_core.methods.joint.method.Joint.defaults", lambda self, data: {"profile_lean": 1.5})
    site = MemorySite(tmp_path, 1500, 9000, model=QUICK)
    first = site.run()
    site.befriend(90)
    second = site.run()
    lean = first.figures.train.tuning.chosen["profile_lean"]
    assert (second.figures.train.tuning, site.job().trained(second.id).hyperparameters.profile_lean) == (None, lean)
    assert f"profile_lean = {lean:g}" in pages.standalone_report(site.store, first)


def test_a_lineage_tunes_again_once_its_graph_has_changed_and_glides_there(tmp_path, monkeypatch):
    site = MemorySite(tmp_path, 1500, 9000, model=QUICK)
    site.run()
    site.befriend(12_000)
    site.run(accept=True)
    with_hyperparameters(monkeypatch, sketch_weight=-1.0, kept_mu=-0.2)  # so that the new space is far from the old
    runs, moves = [], []
    while not runs or runs[-1].figures.train.gliding:
        before = site.vectors()
        runs.append(site.run())
        moves.append(cosines(before, site.vectors()).median())
    assert [bool(run.figures.train.tuning) for run in runs] == [True] + [False] * (len(runs) - 1)
    assert (1 < len(runs) < 8, min(moves) > 0.93) == (True, True)
    assert site.run().figures.train.walks == site.run().figures.publish.written == 0


def test_gliding_does_not_hide_junk_from_the_gate(tmp_path, monkeypatch):
    with_hyperparameters(monkeypatch, renewal_drift=0.0)
    site = MemorySite(tmp_path, 1500, 9000, model=QUICK.model_copy(update={"tune": False, "rounds": 50}))
    site.run()
    pairs, names = site.pairs(), np.random.default_rng(0).permutation(1500)
    site.unlink(pairs)
    site.link(names[np.array(pairs)].tolist())
    with pytest.raises(GateError, match="stability"):
        site.run()


def follows():
    """Communities in which half of the users follow back, though some of that is hidden."""
    _, attributes, pairs = synthetic_network(1500, 20_000)
    rng = np.random.default_rng(0)
    back = pairs.take(rng.random(pairs.size) < np.where(pairs.targets % 2, 0.95, 0.1))
    arcs = Links.clean(1500, np.append(pairs.sources, back.targets), np.append(pairs.targets, back.sources), None, True)
    hidden = rng.random(arcs.size) < 0.1
    return attributes, arcs.take(~hidden), arcs.take(hidden)


def test_direction_finds_whom_a_user_will_follow():
    attributes, known, hidden = follows()
    known, hidden = known.graph(1500), hidden.graph(1500)
    task = Task.of(known, hidden, seekers(hidden, known.degrees > 0, 1500))
    with_it, without = (
        task.recall(by_cosine(UPPSNE(directed=directed, tune=False).fit_transform(known.outgoing(), attributes)))
        for directed in (True, False)
    )
    assert with_it > 1.1 * without


def test_direction_is_kept_and_can_be_switched_within_a_lineage(tmp_path):
    (_, links, _), users = follows(), frames(1500, 20_000)[0]
    edges, nights = pd.DataFrame({"source": links.sources, "target": links.targets}), Nights(tmp_path)
    nights.settings["model"], splits = QUICK.model_copy(update={"tune": False}), []
    for directed in (False, True):
        nights.options = replace(FileOptions(), directed=directed)
        run = nights.run(users, edges)
        splits.append(nights.job().encoded(run.id).split)
    np.testing.assert_equal(splits[1].links, links)
    assert UPPSNE.load(nights.store.folder(run.id) / "model.npz").directed
    held = splits[1].held_out._replace(directed=False).renumbered(np.arange(1500))
    assert not np.isin(held.codes(), splits[0].links.codes()[splits[0].held_since == 0]).any()
