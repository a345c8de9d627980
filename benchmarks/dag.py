"""A night through Airflow's real scheduler, for `benchmarks.interfaces`."""

import time
from collections.abc import Iterator
from pathlib import Path
from urllib.parse import quote

import httpx

from uppsne_connectors.airflow.local import environment, running_airflow
from uppsne_connectors.neo4j.credentials import Credentials
from uppsne_connectors.neo4j.sandbox import free_port

NIGHTLY = Path(__file__).parent.parent / "dags/uppsne_nightly.py"
DAG = "/api/v2/dags/uppsne_users"


def dag_times(folder: Path, neo4j: Credentials) -> Iterator[tuple[str, float]]:
    """With the settings and the state that are in the folder."""
    (dags := folder / "airflow/dags").mkdir(parents=True)
    text = NIGHTLY.read_text().replace('"0 2 * * *"', "None")
    (dags / NIGHTLY.name).write_text(text.replace("Path(__file__).parent", f"Path({str(folder)!r})"))
    env = environment(dags.parent, neo4j, free_port()) | {"AIRFLOW__CORE__DAGS_ARE_PAUSED_AT_CREATION": "False"}
    with running_airflow(env) as login, httpx.Client(base_url=login.url, timeout=60) as api:
        token = api.post("/auth/token", json={"username": login.username, "password": login.password}).json()
        api.headers["Authorization"] = f"Bearer {token['access_token']}"
        while not api.get(DAG).is_success:
            time.sleep(1)
        path = f"{DAG}/dagRuns/{quote(api.post(f'{DAG}/dagRuns', json={'logical_date': None}).json()['dag_run_id'])}"
        while (run := api.get(path).json())["state"] != "success":
            if run["state"] == "failed":
                raise RuntimeError("The DAG run failed.")
            time.sleep(1)
        tasks = api.get(f"{path}/taskInstances", params={"order_by": "start_date"}).json()["task_instances"]
    yield "the DAG, with no change", run["duration"]
    yield from ((f"its task `{task['task_id']}`", task["duration"]) for task in tasks)
