"""After each fault the next run leaves every user with a right vector, and nothing else has changed."""

import errno
import os
import shutil
import signal
import subprocess
import sys
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from types import SimpleNamespace

import neo4j
import pytest

from tests.support import Deployment, dump
from uppsne_connectors.neo4j import vectors
from uppsne_connectors.neo4j.database import Batcher, Database
from uppsne_connectors.neo4j.record import Overtaken
from uppsne_connectors.neo4j.sandbox import Sandbox
from uppsne_core.errors import UppsneError
from uppsne_core.pipeline import runner
from uppsne_core.pipeline.manifest import STAGES, Options
from uppsne_core.synthetic import synthetic_network


@pytest.fixture
def site(database, tmp_path, monkeypatch):
    monkeypatch.setattr(vectors, "BATCH", 50)
    return Deployment(database, tmp_path)


def kill_in(stage, site, *options):
    done = subprocess.run([sys.executable, "-P", Path(__file__).with_name("dying.py"), stage, site.path, *options])
    assert done.returncode == -signal.SIGKILL


def run_with(site, task, action):
    """Run the job, and call `action` once when that task first reports."""
    pending = [action]
    return runner.run_job(site.job(progress=lambda name, *_: name == task and pending and pending.pop()()), Options())


def up_to_the_gate(job):
    run = runner.draft(job, Options())
    job.store.save(run)
    for stage in STAGES[: STAGES.index("publish")]:
        runner.run_stage(job, run.id, stage)
    return run.id


def test_a_kill_in_each_stage(site):
    first = site.run()
    for night, stage in enumerate(STAGES):
        site.befriend(40, night)
        before = dump(site.database, without_ours=True)
        kill_in(stage, site)
        killed = site.config.store().history()[-1]
        assert list(killed.stages)[-1] == stage
        run = site.run()
        site.assert_holds(run)
        assert run.lineage == first.lineage
        assert dump(site.database, without_ours=True) == before
        assert (run.parent == killed.id) == (stage not in ("check", "extract"))  # its work was kept


def test_a_kill_in_the_first_write_and_in_a_replace_leaves_no_mixture(site):
    kill_in("publish", site)
    assert len(site.vectors()) == 100
    first = site.run()
    site.assert_holds(first)
    kill_in("publish", site, "--replace")
    assert len(site.vectors()) == 100
    assert first.lineage not in site.lineages()
    site.assert_holds(site.run())


def test_a_new_scheduled_run_goes_on_from_one_that_died_while_writing(site):
    kill_in("publish", site)
    job = site.job()
    run = runner.finish(job, up_to_the_gate(job))
    assert run.figure("publish", "written") == 300
    site.assert_holds(run)


def test_a_restart_of_neo4j_during_the_write(site, servers):
    sandbox, credentials = servers()
    before, restart = dump(site.database), threading.Thread(target=sandbox.start, args=[credentials])
    run = run_with(site, "Writing vectors", lambda: (sandbox.stop(kill=True), restart.start()))
    restart.join()
    site.assert_holds(run)
    assert dump(site.database, without_ours=True) == before


@pytest.mark.parametrize("applied", [True, False])
def test_a_connection_that_drops_during_each_commit(database, tmp_path, monkeypatch, applied):
    leave, retrying = neo4j.Transaction.__exit__, set()

    def dropping(transaction, *error):
        retrying.symmetric_difference_update([threading.get_ident()])
        if error[0] is None and threading.get_ident() in retrying:
            transaction.commit() if applied else transaction.rollback()
            raise neo4j.exceptions.IncompleteCommit("Failed to read from defunct connection")
        leave(transaction, *error)

    monkeypatch.setattr(neo4j.Transaction, "__exit__", dropping)
    monkeypatch.setattr(
        "uppsne_connectors.neo4j.database.time", SimpleNamespace(monotonic=time.monotonic, sleep=lambda seconds: None)
    )
    site = Deployment(database, tmp_path)
    before = dump(database)
    assert len(before[1]) == len(synthetic_network(400, 3000).friendships.low)
    site.assert_holds(site.run())
    site.job().sink.remove()
    assert dump(database) == before


def test_a_disk_that_fills_at_any_write(site, monkeypatch):
    site.run()
    fsync, failures = os.fsync, 0
    for room in range(0, 100, 3):
        site.befriend(10, room)
        before, left = dump(site.database, without_ours=True), iter(range(room, -100, -1))

        def filling(descriptor, left=left):
            if next(left) <= 0:
                raise OSError(errno.ENOSPC, "No space left on device")
            fsync(descriptor)

        with monkeypatch.context() as patch:
            patch.setattr(os, "fsync", filling)
            try:
                site.run()
                break
            except OSError:
                failures += 1
        site.assert_holds(site.run())
        assert dump(site.database, without_ours=True) == before
    assert failures >= 8
    assert not list(Path(site.config.state_location).rglob("*.draft"))


@pytest.mark.parametrize("task", ["Reading users", "Training", "Writing vectors"])
def test_users_come_and_go_during_a_run(site, task):
    def churn():
        site.database.write("MATCH (u:User) WHERE u.id % 50 = 7 DETACH DELETE u")
        site.database.write(
            "MATCH (u:User {id: 1}) UNWIND range(1000, 1004) AS id CREATE (u)-[:FRIEND]->(:User {id: id})"
        )

    run_with(site, task, churn)
    before = dump(site.database, without_ours=True)
    site.assert_holds(site.run())
    assert len(site.vectors()) == 397
    assert dump(site.database, without_ours=True) == before


@pytest.mark.parametrize("night", ["first", "later"])
def test_of_two_machines_that_race_one_publishes(site, tmp_path, night):
    (tmp_path / "other").mkdir()
    sites = [site, Deployment(site.database, tmp_path / "other", n_users=0)]
    if night == "later":
        site.run()
        shutil.copytree(site.config.state_location, sites[1].config.state_location)
        site.befriend(100)
    before, jobs = dump(site.database, without_ours=True), [each.job() for each in sites]
    with ThreadPoolExecutor(2) as pool:
        ready = [up_to_the_gate(job) for job in jobs]
        races = [pool.submit(runner.finish, job, run_id) for job, run_id in zip(jobs, ready, strict=True)]
    (winner,) = [place for place, race in enumerate(races) if race.exception() is None]
    assert isinstance(races[1 - winner].exception(), Overtaken)
    sites[winner].assert_holds(races[winner].result())
    with pytest.raises(UppsneError, match="--replace"):
        sites[1 - winner].run()
    sites[winner].assert_holds(sites[winner].run())
    assert dump(site.database, without_ours=True) == before


def test_a_stalled_writer_is_fenced_off_by_the_next_run(site):
    later = []
    with pytest.raises(Overtaken):
        run_with(site, "Writing vectors", lambda: later.append(runner.finish(site.job(), up_to_the_gate(site.job()))))
    site.assert_holds(later[0])


def test_a_batch_past_the_memory_limit_is_split(servers, tmp_path, monkeypatch):
    batchers, create = [], Batcher.__init__
    monkeypatch.setattr(Batcher, "__init__", lambda self, size: (create(self, size), batchers.append((self, size)))[0])
    sandbox = Sandbox(tmp_path / "neo4j", settings={"db.memory.transaction.max": "3m"})
    try:
        with Database(sandbox.start()) as database:
            site = Deployment(database, tmp_path, 2500, 10_000)
            batchers.clear()
            run = site.run()
            assert any(batcher.size < size for batcher, size in batchers)
            site.assert_holds(run)
        sandbox.stop()
        with Database(sandbox.start()) as database:  # with a new password, and the same data
            assert database.value("MATCH (u:User) RETURN count(u.embedding)") == 2500
    finally:
        sandbox.stop(kill=True)
