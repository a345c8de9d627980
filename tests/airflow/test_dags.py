"""The shipped DAGs on real Neo4j, with the state in a bucket."""

import json
import subprocess
import sys
from contextlib import contextmanager
from pathlib import Path

import fsspec
import pytest
from moto.server import ThreadedMotoServer

from tests.support import ROOT, Deployment, cosines
from uppsne_connectors.neo4j.sandbox import free_port
from uppsne_core.errors import TransientError
from uppsne_core.io.atomic import atomic
from uppsne_core.pipeline.figures import STAGES
from uppsne_core.pipeline.store import Store

NIGHTLY, ROLLBACK = "uppsne_users", "uppsne_users_rollback"


@pytest.fixture
def bucket(monkeypatch):
    """The environment that reaches s3://state on a server of ours."""
    port = free_port()
    server = ThreadedMotoServer("127.0.0.1", port, verbose=False)
    server.start()
    env = {"AWS_ENDPOINT_URL": f"http://127.0.0.1:{port}", "AWS_ACCESS_KEY_ID": "test", "AWS_SECRET_ACCESS_KEY": "test"}
    env |= {"AWS_DEFAULT_REGION": "us-east-1", "AWS_EC2_METADATA_DISABLED": "true"}
    for name, value in env.items():
        monkeypatch.setenv(name, value)
    fsspec.get_filesystem_class("s3").clear_instance_cache()
    fsspec.filesystem("s3").makedirs("state", exist_ok=True)
    yield env
    server.stop()


@contextmanager
def dag_runner(env):
    script = [sys.executable, "-P", Path(__file__).with_name("driver.py")]
    with subprocess.Popen(script, env=env, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True) as process:

        def run(dag_id, **conf):
            print(json.dumps([dag_id, conf]), file=process.stdin, flush=True)
            return json.loads(process.stdout.readline())

        yield run


def states(answer):
    return [answer["tasks"][stage] for stage in STAGES]


def test_two_nights_a_failed_gate_and_a_rollback(database, airflow_env, bucket, servers):
    config = (
        (ROOT / "dags/uppsne.toml")
        .read_text()
        .replace('"../uppsne-state"', '"s3://state/uppsne"\nkeep_runs = 3\nconnection = "bucket"')
    )
    site = Deployment(database, Path(airflow_env["AIRFLOW_HOME"], "dags"), config=config)
    history = site.store.history
    connection = {
        "conn_type": "aws",
        "login": "test",
        "password": "hunter2",
        "extra": {"endpoint_url": bucket["AWS_ENDPOINT_URL"]},
    }
    env = {name: value for name, value in airflow_env.items() if not name.startswith("AWS_")}
    env |= {"AWS_EC2_METADATA_DISABLED": "true", "AIRFLOW_CONN_BUCKET": json.dumps(connection)}
    with dag_runner(env) as run:
        misspelt = run(NIGHTLY, dryrun=True)
        assert (states(misspelt), misspelt["tries"]["check"]) == (["failed", *["upstream_failed"] * 7], 1)
        dry = run(NIGHTLY, dry_run=True)
        assert (states(dry), dry["events"]) == ([*["success"] * 5, "skipped", "skipped", "success"], [])
        assert site.vectors().empty

        assert states(run(NIGHTLY)) == ["success"] * 8
        site.assert_holds(history()[-1])
        first = site.vectors()
        site.befriend(30)
        second = run(NIGHTLY)
        site.assert_holds(history()[-1])
        good = site.vectors()
        assert cosines(first, good).median() > 0.995
        assert [event["written"] for event in second["events"]] == [400, (first != good).any(axis=1).sum()]

        database.write("MATCH (a)-[r:FRIEND]->(b) WHERE (a.id + b.id) % 2 = 0 DELETE r")
        rejected = run(NIGHTLY)
        assert states(rejected) == [*["success"] * 4, "failed", *["upstream_failed"] * 3]
        assert (rejected["state"], rejected["tries"]["gate"], len(rejected["events"])) == ("failed", 1, 2)
        assert site.vectors().equals(good)

        assert run(NIGHTLY, accept=True)["state"] == "success"
        assert cosines(site.vectors(), good).median() < 0.995
        restored = run(ROLLBACK)
        assert (states(restored), len(restored["events"])) == (["success"] * 8, 4)
        assert cosines(site.vectors(), good).min() >= 0.995
        site.assert_holds(history()[-1])
        assert servers()[1].password not in restored["xcoms"]
        assert "hunter2" not in restored["xcoms"]
    assert [run.pruned for run in history()] == [True, True, False, False, False, False]
    assert len(fsspec.filesystem("s3").ls("state/uppsne/User.embedding/vectors", refresh=True)) == 3


def test_a_bucket_keeps_a_second_command_out_until_the_first_is_dead(bucket, monkeypatch):
    store = Store("s3://state/locked")
    for _ in range(4):
        with store.exclusive(), pytest.raises(TransientError, match="Another run"):
            store.exclusive().__enter__()
    dead = store.exclusive()
    dead.__enter__()
    monkeypatch.setattr("uppsne_core.io.locks.LEASE_SECONDS", 0)
    with store.exclusive():
        assert len(list((store.root / "leases").iterdir())) <= 4
    dead.__exit__(None, None, None)
    with pytest.raises(KeyboardInterrupt), atomic(store.root / "half") as file:
        file.write(b"half")
        raise KeyboardInterrupt
    assert not (store.root / "half").exists()


def test_tls_is_never_dropped_and_a_lost_server_is_retried(database, airflow_env, servers, tmp_path):
    config = (ROOT / "dags/uppsne.toml").read_text().replace("../uppsne-state", str(tmp_path))
    site, credentials = Deployment(database, Path(airflow_env["AIRFLOW_HOME"], "dags"), config=config), servers()[1]
    uri = credentials.uri.replace("neo4j://", f"neo4j+s://neo4j:{credentials.password}@")  # the sandbox has no TLS
    with dag_runner(airflow_env | {"AIRFLOW_CONN_NEO4J_DEFAULT": uri}) as run:
        answer = run(NIGHTLY)
    assert (answer["tasks"]["check"], answer["tries"]["check"]) == ("failed", 4)
    assert site.vectors().empty


def test_parsing_reads_no_config_and_loads_no_numeric_library(airflow_env, tmp_path):
    for file in (ROOT / "dags").glob("*.py"):
        (tmp_path / file.name).write_text(file.read_text())
    script = (
        "import sys, uppsne_nightly, uppsne_rollback, uppsne_connectors.airflow.plugin\n"
        "assert uppsne_nightly.users.max_active_runs == 1\n"
        "print(sorted({'numpy', 'scipy', 'pandas', 'pyarrow', 'numba', 'sklearn', 'neo4j'} & set(sys.modules)))"
    )
    done = subprocess.run([sys.executable, "-c", script], env=airflow_env, cwd=tmp_path, capture_output=True, text=True)
    assert done.stdout.splitlines()[-1:] == ["[]"], done.stderr
