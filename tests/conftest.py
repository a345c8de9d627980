import os

import pytest
from hypothesis import HealthCheck, settings

from tests.support import wipe
from uppsne_connectors.neo4j.database import Database
from uppsne_connectors.neo4j.sandbox import DEFAULT_VERSION, MAIN_CLASSES, Sandbox

settings.register_profile(
    "seeded", derandomize=True, max_examples=60, deadline=None, database=None, suppress_health_check=list(HealthCheck)
)
settings.load_profile("seeded")
os.environ["JAVA_TOOL_OPTIONS"] = "-XX:TieredStopAtLevel=1"  # short-lived servers do better without the slow compiler


def pytest_collection_modifyitems(items):
    for item in items:
        if {"servers", "browser"} & set(item.fixturenames):
            item.add_marker(pytest.mark.slow)


@pytest.fixture(autouse=True)
def tune_only_where_it_is_tested(request, monkeypatch):
    """Tuning would make the many small trainings of the other tests several times as long."""
    if not request.node.get_closest_marker("tunes"):
        monkeypatch.setattr("uppsne_core.training.tuning.FEWEST_QUERIES", 10**9)


@pytest.fixture(scope="session")
def servers(tmp_path_factory):
    """A function from a Neo4j version to its sandbox and credentials, which starts each on first use."""
    started = {}

    def server(version=DEFAULT_VERSION):
        if version not in started:
            sandbox = Sandbox(tmp_path_factory.mktemp("neo4j"), version)
            started[version] = sandbox, sandbox.start()
        return started[version]

    yield server
    for sandbox, _ in started.values():
        sandbox.stop(kill=True)


def _empty_database(credentials, monkeypatch):
    for name, value in credentials.environment().items():
        monkeypatch.setenv(name, value)
    with Database(credentials) as database:
        wipe(database)
        yield database


@pytest.fixture
def database(servers, monkeypatch):
    """An empty database, which the environment also names."""
    yield from _empty_database(servers()[1], monkeypatch)


@pytest.fixture(params=MAIN_CLASSES)
def each_database(request, servers, monkeypatch):
    """The same, on each Neo4j version."""
    yield from _empty_database(servers(request.param)[1], monkeypatch)


@pytest.fixture(scope="session")
def browser():
    import shutil

    from playwright.sync_api import sync_playwright

    with sync_playwright() as playwright:
        chromium = playwright.chromium.launch(executable_path=shutil.which("chromium"), args=["--disable-quic"])
        yield chromium
        chromium.close()
