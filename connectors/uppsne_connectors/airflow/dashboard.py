"""The dashboard's routes. Airflow leaves a plugin's app open to all, so each route here asks for its own rights."""

from typing import Any
from urllib.parse import quote

from airflow.api_fastapi.app import get_auth_manager
from airflow.api_fastapi.core_api.security import GetUserDep, get_user, requires_access_dag
from fastapi import APIRouter, Depends, FastAPI, HTTPException, Request
from fastapi.responses import FileResponse, HTMLResponse

from uppsne_connectors.airflow import metadata
from uppsne_connectors.report import pages
from uppsne_core.errors import UppsneError
from uppsne_core.pipeline.health import Health, output_health

UNSTARTED = Health(
    "bad",
    "The DAG run failed before it began.",
    "See the log of its check task. The config file or the connection is the usual cause.",
)
UNRELATED = Health("none", "This DAG does not make embeddings.", "Embeddings, in the main menu, lists those that do.")
NO_RUNS = Health("none", "No run yet.", "Unpause the DAG or trigger it. This page fills in once its check task starts.")
NO_DAGS = Health(
    "none",
    "There is no uppsne DAG that you may read.",
    "Copy the files in dags/ to your DAG folder, or ask for access.",
)


def _real_dag(dag_id: str) -> None:
    if dag_id == "~":  # Airflow reads this as "any DAG", and would check no particular one
        raise HTTPException(404)


app = FastAPI(openapi_url=None, dependencies=[Depends(get_user)])
of_dag = APIRouter(prefix="/dags/{dag_id}", dependencies=[Depends(_real_dag), Depends(requires_access_dag("GET"))])


@app.exception_handler(UppsneError)
@app.exception_handler(OSError)
def unreadable(request: Request, error: Exception) -> HTMLResponse:
    advice = f"{error} The API server needs to reach the state folder, as the workers do."
    return _message(request, Health("bad", "The runs cannot be read.", advice))


@app.get("/plotly.js")
def chart_library() -> FileResponse:
    return FileResponse(pages.chart_library(), headers={"Cache-Control": "private, max-age=86400"})


@app.get("/")
def overview(request: Request, user: GetUserDep) -> HTMLResponse:
    readable = get_auth_manager().get_authorized_dag_ids(user=user, method="GET")
    dag_ids = [dag_id for dag_id in metadata.our_dags() if dag_id in readable]
    dag_ids = [dag_id for dag_id in dag_ids if dag_id.removesuffix("_rollback") not in set(dag_ids) - {dag_id}]
    if len(dag_ids) <= 1:
        return nights(request, dag_ids[0]) if dag_ids else _message(request, NO_DAGS)
    outputs = [(dag_id, _link(request, dag_id), _state(dag_id)[0]) for dag_id in dag_ids]
    return _page(request, "overview", outputs=outputs)


@of_dag.get("")
def nights(request: Request, dag_id: str) -> HTMLResponse:
    health, history = _state(dag_id)
    if not history:
        return _message(request, health)
    return _page(
        request, "nights", title=dag_id, health=health, link=_link(request, dag_id), **pages.nights_view(history)
    )


@of_dag.get("/history/{run}")
def past_run(request: Request, dag_id: str, run: str) -> HTMLResponse:
    if (found := metadata.pointer(dag_id)) is None:
        return _message(request, _empty(dag_id))
    (manifest,) = metadata.with_deaths([found.store.load(run)])
    return _page(request, "run", back=_link(request, dag_id), **pages.run_view(found.store, manifest))


@of_dag.get("/runs/{run_id:path}")
def dag_run(request: Request, dag_id: str, run_id: str) -> HTMLResponse:
    if (found := metadata.pointer(dag_id, run_id)) is None:
        return _message(request, _empty(dag_id, run_id))
    (manifest,) = metadata.with_deaths([found.store.load(found.run)])
    return _page(request, "run", **pages.run_view(found.store, manifest))


app.include_router(of_dag)


def _state(dag_id: str) -> tuple[Health, list[Any]]:
    if (found := metadata.pointer(dag_id)) is None:
        return _empty(dag_id), []
    history = metadata.with_deaths(found.store.history())
    if not history:
        return Health(
            "bad", f"There are no runs in {found.store.root}.", "The API server needs to reach that folder."
        ), []
    return UNSTARTED if metadata.failed_unstarted(dag_id) else output_health(history, found.max_age), history


def _empty(dag_id: str, run_id: str | None = None) -> Health:
    if dag_id not in metadata.our_dags():
        return UNRELATED
    return UNSTARTED if metadata.failed_unstarted(dag_id, run_id) else NO_RUNS


def _link(request: Request, dag_id: str) -> str:
    return f"{request.scope['root_path']}/dags/{quote(dag_id)}"


def _message(request: Request, health: Health) -> HTMLResponse:
    return _page(request, "base", health=health)


def _page(request: Request, template: str, **view: Any) -> HTMLResponse:
    page = pages.render(template, library_url=f"{request.scope['root_path']}/plotly.js", **view)
    return HTMLResponse(
        page, headers={"Cache-Control": "no-store", "Content-Security-Policy": "frame-ancestors 'self'"}
    )
