"""The contract of a Source and a Sink, on the real Neo4j and on the database in memory."""

import shutil
from concurrent.futures import ThreadPoolExecutor

import pytest

from tests.memory import MemorySite
from tests.support import Deployment, cosines, run_with, up_to_the_gate
from uppsne_core.errors import InputError, Overtaken, UppsneError
from uppsne_core.pipeline import runner


@pytest.fixture(params=["memory", pytest.param("neo4j", marks=pytest.mark.slow)])
def site(request, tmp_path, monkeypatch):
    if request.param == "memory":
        return MemorySite(tmp_path, 400, 3000)
    monkeypatch.setattr("uppsne_connectors.neo4j.vectors.BATCH", 50)
    return Deployment(request.getfixturevalue("database"), tmp_path)


def test_a_sink_holds_what_was_published_and_says_so(site):
    empty, before = site.job().sink.holding(), site.application_data()
    assert (empty.lineages, empty.run, empty.serial) == (set(), None, 0)
    run = site.run()
    holding = site.job().sink.holding()
    assert (holding.place, holding.lineages, holding.run, holding.serial) == (empty.place, {run.lineage}, run.id, 1)
    assert (run.figures.extract.users, run.figures.encode.friendships) == (400, 3000)
    assert (run.figures.publish.written, run.figures.verify.users_without_a_vector) == (400, 0)
    site.assert_holds(run)
    assert site.application_data() == before


def test_only_what_moved_is_written(site):
    first = site.run()
    before = site.vectors()
    assert site.run().figures.publish.written == 0

    site.befriend(30)
    third = site.run()
    changed = (site.vectors() != before).any(axis=1)
    assert 0 < changed.sum() == third.figures.publish.written < 100
    assert cosines(site.vectors(), before)[changed].max() < 0.995 + 1e-6
    assert site.stamps() == {key: f"{first.lineage}/{(third if moved else first).id}" for key, moved in changed.items()}

    site.set_vector(3, (-before.loc[3]).tolist())
    fourth = site.run()
    assert fourth.figures.publish.written == 1
    site.assert_holds(fourth)


def test_a_replace_clears_the_old_lineage_before_it_writes(site):
    first, seen = site.run(), []
    replaced = run_with(site, "Writing vectors", lambda: seen.append(site.lineages()), replace=True)
    assert seen == [{replaced.lineage}] != [{first.lineage}]
    assert replaced.figures.publish.cleared == 400
    site.assert_holds(replaced)


def test_vectors_whose_model_is_lost_are_not_overwritten(site):
    site.run()
    before = site.vectors()
    shutil.rmtree(site.store.root)
    with pytest.raises(InputError, match="model is not in"):
        site.run()
    assert site.vectors().equals(before)


@pytest.mark.parametrize("task", ["Reading users", "Training", "Writing vectors"])
def test_users_come_and_go_during_a_run(site, task):
    def churn():
        site.delete_users(range(7, 400, 50))
        site.add_users(range(1000, 1005))
        site.link([(1, key) for key in range(1000, 1005)])

    run_with(site, task, churn)
    before = site.application_data()
    site.assert_holds(site.run())
    assert len(site.vectors()) == 397
    assert site.application_data() == before


@pytest.mark.parametrize("night", ["first", "later"])
def test_of_two_machines_that_race_one_publishes(site, tmp_path, night):
    (tmp_path / "other").mkdir()
    sites = [site, site.on_another_machine(tmp_path / "other")]
    if night == "later":
        site.run()
        shutil.copytree(site.store.root, sites[1].store.root)
        site.befriend(100)
    before, jobs = site.application_data(), [each.job() for each in sites]
    with ThreadPoolExecutor(2) as pool:
        ready = [up_to_the_gate(job) for job in jobs]
        races = [pool.submit(runner.finish, job, run_id) for job, run_id in zip(jobs, ready, strict=True)]
    (winner,) = [place for place, race in enumerate(races) if race.exception() is None]
    assert isinstance(races[1 - winner].exception(), Overtaken)
    sites[winner].assert_holds(races[winner].result())
    with pytest.raises(UppsneError, match="--replace"):
        sites[1 - winner].run()
    sites[winner].assert_holds(sites[winner].run())
    assert site.application_data() == before


def test_a_stalled_writer_is_fenced_off_by_the_next_run(site):
    later = []
    with pytest.raises(Overtaken):
        run_with(site, "Writing vectors", lambda: later.append(runner.finish(site.job(), up_to_the_gate(site.job()))))
    site.assert_holds(later[0])
