import shutil
import subprocess

import pytest

from tests.support import ROOT
from uppsne_connectors.airflow.local import AIRFLOW, environment
from uppsne_connectors.neo4j.sandbox import free_port


@pytest.fixture(scope="module")
def airflow_env(servers, tmp_path_factory):
    """The environment of an Airflow that has the shipped DAG files and an empty metadata database."""
    home = tmp_path_factory.mktemp("airflow")
    shutil.copytree(ROOT / "dags", home / "dags")
    env = environment(home, servers()[1], free_port())
    subprocess.run([*AIRFLOW, "db", "migrate"], env=env, check=True, capture_output=True)
    return env
