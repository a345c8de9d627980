"""After each fault the next run leaves every user with a right vector, and nothing else has changed."""

import threading

import neo4j
import pytest

from tests.support import Deployment, dump, run_with, up_to_the_gate
from uppsne_connectors.neo4j import vectors
from uppsne_connectors.neo4j.database import Batcher, Database
from uppsne_connectors.neo4j.sandbox import Sandbox
from uppsne_core.data.synthetic import synthetic_network
from uppsne_core.errors import InputError
from uppsne_core.pipeline import runner
from uppsne_core.pipeline.figures import STAGES


@pytest.fixture
def site(database, tmp_path, monkeypatch):
    monkeypatch.setattr(vectors, "BATCH", 50)
    return Deployment(database, tmp_path)


def test_a_kill_in_each_stage(site):
    first = site.run()
    for night, stage in enumerate(STAGES):
        site.befriend(40, night)
        before = dump(site.database, without_ours=True)
        site.kill_in(stage)
        killed = site.store.history()[-1]
        assert list(killed.stages)[-1] == stage
        run = site.run()
        site.assert_holds(run)
        assert run.lineage == first.lineage
        assert dump(site.database, without_ours=True) == before
        assert (run.parent == killed.id) == (stage in ("publish", "verify", "prune"))


def test_a_kill_in_the_first_write_and_in_a_replace_leaves_no_mixture(site):
    site.kill_in("publish")
    assert len(site.vectors()) == 40
    first = site.run()
    site.assert_holds(first)
    site.kill_in("publish", replace=True)
    assert len(site.vectors()) == 40
    assert first.lineage not in site.lineages()
    site.assert_holds(site.run())


def test_a_new_scheduled_run_goes_on_from_one_that_died_while_writing(site):
    site.kill_in("publish")
    job = site.job()
    run = runner.finish(job, up_to_the_gate(job))
    assert run.figures.publish.written == 360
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
    monkeypatch.setattr("uppsne_connectors.neo4j.database.PAUSES", lambda state: 0)
    site = Deployment(database, tmp_path)
    before = dump(database)
    assert len(before[1]) == len(synthetic_network(400, 3000).friendships.sources)
    site.assert_holds(site.run())
    site.job().sink.remove()
    assert dump(database) == before


def test_a_batch_past_the_memory_limit_is_split(servers, tmp_path, monkeypatch):
    monkeypatch.setattr("uppsne_connectors.neo4j.writer.SHARE", 1)
    monkeypatch.setattr("uppsne_connectors.neo4j.writer.LARGEST", 2000)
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
        sandbox = Sandbox(tmp_path / "neo4j", settings={"server.databases.default_to_read_only": "true"})
        with Database(sandbox.start()) as database:  # with a new password, and the same data
            assert database.value("MATCH (u:User) RETURN count(u.embedding)") == 2500
            site.database = database
            with pytest.raises(InputError, match="is read-only"):
                site.run()
            assert site.run(dry_run=True).parent == run.id  # the restart has not made it another database
    finally:
        sandbox.stop(kill=True)


def test_a_node_that_is_deleted_under_a_procedure_is_a_fault_that_passes(each_database):
    deletions = iter([[1], []])

    def work(tx):
        query = (
            "CREATE (u:User) FOREACH (_ IN $deletions | DELETE u) "
            "WITH u CALL db.create.setNodeVectorProperty(u, 'embedding', [1.0]) RETURN count(*)"
        )
        return tx.run(query, deletions=next(deletions)).value()

    assert each_database.transact(work) == [1]
    assert next(deletions, "both were used") == "both were used"
