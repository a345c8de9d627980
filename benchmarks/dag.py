"""A night through Airflow's real scheduler, for `benchmarks.interfaces`."""

from collections.abc import Iterator
from pathlib import Path

from tests.airflow.api import Api, path_of
from uppsne_connectors.airflow.local import environment, running_airflow
from uppsne_connectors.neo4j.credentials import Credentials
from uppsne_connectors.neo4j.sandbox import free_port

NIGHTLY = Path(__file__).parent.parent / "dags/uppsne_nightly.py"


def dag_times(folder: Path, neo4j: Credentials) -> Iterator[tuple[str, float]]:
    """With the settings and the state that are in the folder."""
    (dags := folder / "airflow/dags").mkdir(parents=True)
    text = NIGHTLY.read_text().replace('"0 2 * * *"', "None")
    (dags / NIGHTLY.name).write_text(text.replace("Path(__file__).parent", f"Path({str(folder)!r})"))
    env = environment(dags.parent, neo4j, free_port()) | {"AIRFLOW__CORE__DAGS_ARE_PAUSED_AT_CREATION": "False"}
    with running_airflow(env) as login, Api(login) as api:
        if (run := api.run("uppsne_users"))["state"] != "success":
            raise RuntimeError("The DAG run failed.")
        tasks = api.get(f"{path_of(run)}/taskInstances", params={"order_by": "start_date"}).json()["task_instances"]
    yield "the DAG, with no change", run["duration"]
    yield from ((f"its task `{task['task_id']}`", task["duration"]) for task in tasks)
