"""Registers the dashboard. Every Airflow process loads this module, so the web app is built at its first request."""

from functools import cached_property
from typing import Any

from airflow.plugins_manager import AirflowPlugin


class LazyDashboard:
    @cached_property
    def app(self) -> Any:
        from uppsne_connectors.airflow.dashboard import app

        return app

    async def __call__(self, scope: Any, receive: Any, send: Any) -> None:
        await self.app(scope, receive, send)


def _view(destination: str, path: str) -> dict[str, str]:
    return {
        "name": "Embeddings",
        "destination": destination,
        "href": f"uppsne/{path}",
        "url_route": f"uppsne-{destination}",
    }


class UppsnePlugin(AirflowPlugin):
    name = "uppsne"
    fastapi_apps = [{"app": LazyDashboard(), "url_prefix": "/uppsne", "name": "uppsne"}]  # noqa: RUF012
    external_views = [  # noqa: RUF012
        _view("nav", ""),
        _view("dag", "dags/{DAG_ID}"),
        _view("dag_run", "dags/{DAG_ID}/runs/{RUN_ID}"),
    ]
