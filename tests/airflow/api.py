"""Airflow's REST API, as the tests and the benchmarks drive it."""

import time
from urllib.parse import quote

import httpx


def eventually(condition, seconds=300):
    deadline = time.monotonic() + seconds
    while not (result := condition()):
        assert time.monotonic() < deadline
        time.sleep(1)
    return result


class Api(httpx.Client):
    def __init__(self, login):
        super().__init__(base_url=login.url, timeout=60)
        self._login = login

    def __enter__(self):
        super().__enter__()
        token = self.post("/auth/token", json={"username": self._login.username, "password": self._login.password})
        self.headers["Authorization"] = f"Bearer {token.json()['access_token']}"
        return self

    def run(self, dag_id, wait=True, **conf):
        """Trigger a DAG once Airflow has found it."""
        eventually(lambda: self.get(f"/api/v2/dags/{dag_id}").is_success)
        made = self.post(f"/api/v2/dags/{dag_id}/dagRuns", json={"logical_date": None, "conf": conf}).json()
        eventually(lambda: not wait or self.get(path_of(made)).json()["state"] in ("success", "failed"))
        return self.get(path_of(made)).json()


def path_of(run):
    return f"/api/v2/dags/{run['dag_id']}/dagRuns/{quote(run['dag_run_id'])}"
