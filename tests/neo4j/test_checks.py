"""What stops a run before it writes anything."""

import psutil
import pytest

from tests.support import Deployment, cli, command, dump
from uppsne_connectors.neo4j.credentials import Credentials
from uppsne_connectors.neo4j.database import Database
from uppsne_connectors.neo4j.sandbox import MAIN_CLASSES, free_port
from uppsne_core.errors import InputError, TransientError

INDEX = "CREATE VECTOR INDEX theirs FOR (u:User) ON u.embedding OPTIONS {indexConfig: {`vector.dimensions`: 64}}"
SETTINGS = [
    ('"User"', '"Users"', "no label 'Users' .* Did you mean 'User'"),
    ('"FRIEND"', '"friends"', "no relationship type 'friends' .* Did you mean 'FRIEND'"),
    ('"city"', '"citty"', "no User attribute 'citty' .* Did you mean 'city'"),
    ('"id"', '"uid"', "no User key 'uid' .* Did you mean 'id'"),
    ("[output]", 'where = "u.id < 0"\n[output]', "no users"),
    ("[output]", 'where = "u.id <"\n[output]', "graph.where must be a Cypher condition"),
    (
        "[output]",
        'where = "true) DETACH DELETE u WITH u WHERE (true"\n[output]',
        "graph.where must be a Cypher condition",
    ),
    ("[output]", 'text = ["citty"]\n[output]', "no User attribute 'citty' .* Did you mean 'city'"),
    ("[output]", 'weight = "closeness"\n[output]', "no weight property 'closeness'"),
]
DATA = [
    ("CREATE (:User)", "1 of 101 users are missing the key", "MATCH (u:User) WHERE u.id IS NULL DELETE u"),
    ("CREATE (:User {id: '1'})", "all integers or all strings", "MATCH (u:User {id: '1'}) DELETE u"),
    (
        "MATCH (u:User {id: 1}) SET u.embedding = [0.5]",
        "such as '1'.* did not write",
        "MATCH (u:User) REMOVE u.embedding",
    ),
    (INDEX, "Index theirs holds 64 dimensions", "DROP INDEX theirs"),
    (
        "CREATE INDEX user_embedding FOR (u:User) ON u.city",
        "already named 'user_embedding'",
        "DROP INDEX user_embedding",
    ),
]


def refused(site, message):
    before = dump(site.database)
    with pytest.raises(InputError, match=message):
        site.run(replace=True)
    assert dump(site.database) == before
    assert list(site.store.history()[-1].stages) == ["check"]


def test_each_cause_is_named_and_nothing_is_written(each_database, tmp_path):
    site = Deployment(each_database, tmp_path, 100, 400)
    for old, new, message in SETTINGS:
        site.edit(old, new)
        refused(site, message)
        site.edit(new, old)
    for damage, message, repair in DATA:
        each_database.write(damage)
        refused(site, message)
        each_database.write(repair)

    each_database.write("MATCH (u:User) SET u.city = $photo", photo=b"\x89PNG")
    refused(site, "'city' .* bytes")
    each_database.write("MATCH (u:User) SET u.city = 'a'")

    each_database.write("DROP CONSTRAINT $name", name=each_database.value("SHOW CONSTRAINTS YIELD name"))
    refused(site, "has no index.* CREATE CONSTRAINT")
    each_database.write("CREATE INDEX FOR (u:User) ON u.id")
    each_database.write("CALL db.awaitIndexes()")
    assert "Ready" in cli("check", "--config", site.path).stdout
    each_database.write("CREATE (:User {id: 7})")
    refused(site, "duplicates, such as 7")
    each_database.write("MATCH (n) DETACH DELETE n")
    refused(site, "no users|no label 'User'")


def test_a_wrong_password_is_named_and_goes_nowhere(database, tmp_path, monkeypatch):
    site = Deployment(database, tmp_path, 100, 400)
    monkeypatch.setenv("NEO4J_USERNAME", "stranger")  # so that the rate limit does not lock the other tests out
    monkeypatch.setenv("NEO4J_PASSWORD", "hunter2-secret")
    for _ in range(5):
        with pytest.raises(InputError, match="refused the login"):
            cli("run", "--config", site.path)
    done = command("run", "--config", site.path)
    assert done.returncode == 1
    assert "hunter2" not in done.stdout + done.stderr
    assert not [file for file in tmp_path.rglob("*") if file.is_file() and b"hunter2" in file.read_bytes()]


def test_an_unknown_database_is_named(database, tmp_path, monkeypatch):
    monkeypatch.setenv("NEO4J_DATABASE", "elsewhere")
    with pytest.raises(InputError, match="no database 'elsewhere'"):
        cli("run", "--config", Deployment(database, tmp_path, 0).path)


def test_a_missing_server_or_a_bad_uri_is_named():
    with pytest.raises(TransientError, match=r"does not answer at 127\.0\.0\.1"):
        Database(Credentials(f"neo4j://127.0.0.1:{free_port()}")).read("RETURN 1")
    with pytest.raises(InputError, match="cannot be used"):
        Credentials("http://127.0.0.1")
    with pytest.raises(InputError, match=r"^(?!.*hunter2).*holds a login"):
        Credentials("neo4j://neo4j:hunter2@127.0.0.1")


@pytest.mark.parametrize("version", MAIN_CLASSES)
def test_the_sandbox_listens_on_loopback_and_keeps_no_password(servers, version):
    sandbox, credentials = servers(version)
    sockets = [c for c in sandbox.process().net_connections() if c.status in (psutil.CONN_LISTEN, psutil.CONN_NONE)]
    assert {connection.laddr.ip.removeprefix("::ffff:") for connection in sockets} == {"127.0.0.1"}
    small = [file for file in sandbox.home.rglob("*") if file.is_file() and file.stat().st_size < 5e6]
    assert not [file for file in small if credentials.password.encode() in file.read_bytes()]
