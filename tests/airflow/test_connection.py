import json

import pytest

from uppsne_connectors.airflow.connection import credentials_of
from uppsne_core.errors import InputError


@pytest.fixture
def connection(monkeypatch, tmp_path):
    monkeypatch.setenv("AIRFLOW_HOME", str(tmp_path))
    from airflow.sdk import Connection

    def make(given):
        if isinstance(given, str):
            return Connection.from_uri(given, "graph")
        extra = given.pop("extra", None)
        return Connection(
            conn_id="graph",
            **{"conn_type": "neo4j", "host": "db"} | given,
            extra=extra if isinstance(extra, str) else json.dumps(extra or {}),
        )

    return make


@pytest.mark.parametrize(
    ("given", "uri"),
    [
        ("neo4j+s://me:pw@db", "neo4j+s://db:7687"),
        ("bolt+ssc://me:pw@db:7000", "bolt+ssc://db:7000"),
        ("neo4j://me:pw@db?encrypted=true", "bolt+s://db:7687"),
        ("neo4j://me:pw@db?neo4j_scheme=true&certs_trusted_ca=false", "neo4j://db:7687"),
        ({}, "bolt://db:7687"),
        ({"host": "neo4j+s://db:7000"}, "neo4j+s://db:7000"),
        ({"host": "::1"}, "bolt://[::1]:7687"),
        ({"extra": {"neo4j_scheme": True, "certs_trusted_ca": True}}, "neo4j+s://db:7687"),
        ({"extra": {"certs_self_signed": "True", "encrypted": "false"}}, "bolt+ssc://db:7687"),
        ("neo4j+s://me:pw@db?policy=eu", "neo4j+s://db:7687?policy=eu"),
        ({"host": "neo4j://db:7000?policy=eu"}, "neo4j://db:7000?policy=eu"),
    ],
)
def test_both_spellings_of_tls_are_honoured(connection, given, uri):
    assert credentials_of(connection(given)).uri == uri


def test_the_login_and_the_database_carry_over(connection):
    credentials = credentials_of(connection("neo4j+s://me:p%40ss@db/people"))
    assert (credentials.username, credentials.password, credentials.database) == ("me", "p@ss", "people")
    assert "p@ss" not in repr(credentials)


@pytest.mark.parametrize(
    "given",
    [{"conn_type": "postgres"}, {"host": ""}, {"extra": {"encrypted": "maybe"}}, {"extra": '{"encrypted": True}'}],
)
def test_a_doubtful_connection_is_refused(connection, given):
    with pytest.raises(InputError, match="graph"):
        credentials_of(connection(given))


def test_a_token_and_certificates_carry_over(connection):
    credentials = credentials_of(connection({"extra": {"bearer_token": "hunter2", "ca_file": __file__}}))
    assert (credentials.bearer_token, credentials.ca_file, "hunter2" in repr(credentials)) == (
        "hunter2",
        __file__,
        False,
    )
