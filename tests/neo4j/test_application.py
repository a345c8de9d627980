"""uppsne beside an application: its object mapper, its writes, its locks and its odd values."""

import re
import time
from datetime import timedelta

import neo4j
import neomodel
import pytest

from tests.busy import write_beside_publishing
from tests.support import Deployment, cli, dump, run_with
from uppsne_connectors.demo import CONFIG
from uppsne_connectors.neo4j import cookbook
from uppsne_connectors.neo4j.faults import explain, may_pass
from uppsne_core.errors import GateError, InputError, TransientError
from uppsne_core.pipeline.health import output_health

PARAMETERS = {"seeds": [1, 2, 3, 4, 5, 6], "size": 5, "attribute": "city", "value": "London"}


@pytest.fixture
def site(database, tmp_path):
    return Deployment(database, tmp_path, 200, 1500)


@pytest.fixture
def driver(database):
    given = database.credentials
    with neo4j.GraphDatabase.driver(given.uri, auth=(given.username, given.password)) as driver:
        yield driver


def test_neomodel_still_reads_and_saves_its_users(site, driver):
    class User(neomodel.StructuredNode):
        key = neomodel.IntegerProperty(db_property="id")
        city = neomodel.StringProperty()

    site.run()
    neomodel.db.set_connection(driver=driver)
    for user in User.nodes.filter(key__lt=20):
        user.city = "Oslo"
        user.save()
    assert User.nodes.get(key=7).city == "Oslo"
    assert site.database.value("MATCH (u:User) RETURN collect(DISTINCT labels(u))") == [["User"]]
    site.assert_holds(site.run())


def test_nothing_that_an_application_saves_breaks_a_query_or_stops_a_night(each_database, tmp_path, caplog):
    site = Deployment(each_database, tmp_path, 600, 4000)
    site.edit("[output]", 'weight = "w"\n[output]\nsignup = true')
    each_database.write("MATCH (a)-[r]->() SET r.w = 1 + a.id % 3")
    site.run()
    for key, change in enumerate(
        [
            "u = {id: 1, city: 'London'}",
            "u = u{.id, .embedding, city: 'London'}",
            "u = {id: 3, city: 'London', embedding: [0.5, 0.5]}",
            "u.city = 'London', u.embedding = 'text', u.embedding_uppsne_User = 'text'",
            "u.city = 'London', u.embedding = $zeros, u.embedding_uppsne_User = $zeros",
            "u.embedding_uppsne = 7",
            "u = {}",
            "u.id = '8'",
            "u.joined = date('0000-12-31'), u.born = duration({years: 10000000}), u.city = $bytes",
            "u.joined = date({year: 123456}), u.hobbies = [date('0000-01-01'), date('2020-01-01')]",
            "u.joined = datetime({year: 2020, timezone: 'SystemV/AST4'})",
        ],
        1,
    ):
        each_database.write(f"MATCH (u:User {{id: $key}}) SET {change}", key=key, bytes=b"\0", zeros=[0.0] * 128)
    each_database.write("MATCH (u:User)-[r]->() WHERE u.id > 20 WITH r LIMIT 1 SET r.w = 'high'")

    for name in cookbook.templates():
        for key in (2, 3, 4, 5, 6, 9, 10, 20):
            rows = each_database.write(cookbook.query(name, site.config), key=key, **PARAMETERS)
            assert all(row.get("score", row.get("cosine", 0)) is not None for row in rows)
            assert rows or key not in (2, 20)
    run = site.run()
    assert run.figures.extract.skipped == {
        "users without a usable key": 2,
        "unusable values of city": 1,
        "unusable values of joined": 2,
        "unusable values of hobbies": 1,
        "friendships with an unusable weight": 1,
    }
    assert (run.figures.publish.held_by_others, run.figures.verify.users_without_a_vector) == (1, 1)
    assert "such as 3," in caplog.text
    assert each_database.value("MATCH (u:User {id: 3}) RETURN u.embedding") == [0.5, 0.5]
    stamps = site.stamps()
    assert [stamps[key] for key in (1, 2, 4, 5, 6)] == [f"{run.lineage}/{run.id}"] * 5
    assert "user" in cli("similar", 9, "--config", site.path).stdout
    each_database.write("MATCH (u:User {id: '8'}) SET u.id = 8")  # a first draft needs keys of one type
    assert '"joined", # date' in cli("init", "--config", tmp_path / "drafted.toml").stdout


def test_two_outputs_never_share_a_node(site, tmp_path):
    site.database.write("CREATE CONSTRAINT FOR (u:Bot) REQUIRE u.id IS UNIQUE")
    site.database.write("UNWIND range(500, 540, 2) AS id CREATE (:Bot {id: id})-[:FRIEND]->(:Bot {id: id + 1})")
    (tmp_path / "bots").mkdir()
    config = re.sub("attributes = .*", "attributes = []", CONFIG.replace("User", "Bot"))
    bots, first = Deployment(site.database, tmp_path / "bots", 0, config=config), site.run()
    site.database.write("MATCH (u:User {id: 1}) SET u:Bot")
    with pytest.raises(InputError, match="also have the label 'User'"):
        bots.run()
    site.database.write("MATCH (u:User {id: 1}) REMOVE u:Bot")
    bots.run()
    site.database.write("MATCH (u:User {id: 1}) SET u:Bot")
    for _ in range(2):
        assert (bots.run().figures.publish.held_by_others, site.run().figures.publish.written) == (1, 0)
    assert site.database.value("MATCH (u:User {id: 1}) RETURN u.embedding_uppsne_Bot") is None
    assert site.database.read(cookbook.query("similar", bots.config), key=1) == []
    assert "label = 'User', property = 'embedding'" in cli("remove", "--config", bots.path, "--yes").stdout
    assert site.lineages() == {first.lineage}
    assert site.database.value("MATCH (u) RETURN count(u.embedding)") == 200


def test_a_user_who_is_excluded_meanwhile_gets_nothing(site):
    site.edit("[output]", 'where = "u.banned IS NULL"\n[output]\nsignup = true')
    run = run_with(site, "Training", lambda: site.database.write("MATCH (u:User {id: 5}) SET u.banned = true"))
    assert site.database.write(cookbook.query("signup", site.config), key=5) == []
    assert (run.figures.publish.written, 5 in site.stamps(), run.figures.verify.users_without_a_vector) == (
        199,
        False,
        0,
    )

    site.edit("u.banned IS NULL", "u.id < 100")
    with pytest.raises(GateError, match="would reject a run: users lost"):
        cli("check", "--config", site.path)


@pytest.mark.parametrize("renamed", [False, True])
def test_remove_takes_out_everything(site, renamed):
    before = dump(site.database)
    site.run()
    site.database.write("MATCH (u:User {id: 5}) REMOVE u:User SET u:Former")
    site.run(replace=True)
    assert site.database.value("MATCH (u:Former) RETURN u.embedding") is None
    if renamed:
        site.database.write("MATCH (u:User) REMOVE u:User SET u:Member")
        site.edit('"User"', '"Member"')
    assert "199 users" in cli("remove", "--config", site.path, "--yes").stdout
    site.database.write("MATCH (u:Former|Member) REMOVE u:Former:Member SET u:User")
    assert dump(site.database) == before
    if not renamed:
        assert "were removed" in output_health(site.store.history(), timedelta(hours=1)).headline


def test_a_held_lock_stalls_nobody_else_and_a_busy_writer_is_hardly_ever_aborted(database, driver, tmp_path):
    waits, aborts = write_beside_publishing(Deployment(database, tmp_path, 2000, 8000), driver, locked_seconds=3)
    assert (max(waits) < 2, len(waits) > 100, aborts <= 1) == (True, True, True)


def test_a_user_who_stays_locked_is_left_to_the_next_night(site, driver, monkeypatch):
    monkeypatch.setattr("uppsne_connectors.neo4j.writer.WAIT_SECONDS", 1)
    site.run()
    site.database.write("MATCH (u:User) REMOVE u.embedding")
    with driver.session() as session, session.begin_transaction() as holder:
        holder.run("MATCH (u:User {id: 0}) SET u.seen = 0").consume()
        figures = site.run().figures
    assert (figures.publish.locked, figures.publish.written, figures.verify.users_without_a_vector) == (1, 199, 1)
    site.assert_holds(site.run())


def test_a_real_timeout_and_a_real_termination_may_pass(site, driver, monkeypatch):
    with driver.session() as session, session.begin_transaction() as holder:
        holder.run("MATCH (u:User {id: 0}) SET u.seen = 0").consume()
        with pytest.raises(neo4j.exceptions.ClientError) as stopped:
            driver.execute_query(neo4j.Query("MATCH (u:User {id: 0}) SET u.seen = 1", timeout=0.1))
    assert isinstance(explain(stopped.value, site.database.credentials), TransientError)
    assert may_pass(stopped.value) == ("LockClientStopped" in stopped.value.code)
    monkeypatch.setattr("uppsne_connectors.neo4j.database.TIMEOUT_SECONDS", 0.1)
    with pytest.raises(TransientError, match="time limit"):
        site.database.read("UNWIND range(1, 1000000) AS a UNWIND range(1, 1000000) AS b RETURN sum(a % b)")


def test_a_failed_index_on_the_key_comes_with_statements_that_work(site):
    site.database.write("DROP CONSTRAINT $name", name=site.database.value("SHOW CONSTRAINTS YIELD name"))
    site.database.write("CREATE (:User {id: $key})", key="x" * 10_000)
    site.database.write("CREATE INDEX FOR (u:User) ON u.id")
    while site.database.value("SHOW RANGE INDEXES YIELD state") == "POPULATING":
        time.sleep(0.1)
    site.database.write("MATCH (u:User) WHERE u.id IS :: STRING DELETE u")
    with pytest.raises(InputError, match="has failed") as error:
        cli("check", "--config", site.path)
    for statement in str(error.value).split("then run: ")[1].split("; "):
        site.database.write(statement)
    assert "Ready" in cli("check", "--config", site.path).stdout
