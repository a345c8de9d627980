"""The dashboard's routes. Airflow leaves a plugin's app open to all, so each route here asks for its own rights."""

from typing import Any, NamedTuple
from urllib.parse import quote

from airflow.api_fastapi.app import get_auth_manager
from airflow.api_fastapi.core_api.security import GetUserDep, get_user, requires_access_dag
from fastapi import APIRouter, Depends, FastAPI, HTTPException, Request
from fastapi.responses import FileResponse, HTMLResponse

from uppsne_connectors.airflow import metadata
from uppsne_connectors.airflow.names import ROLLBACK
from uppsne_connectors.airflow.standing import live_health, reconciled
from uppsne_connectors.report import pages
from uppsne_core.errors import DETAIL, UppsneError, suggest
from uppsne_core.pipeline.health import Health, output_health
from uppsne_core.pipeline.states import Run, current
from uppsne_core.pipeline.store import Store

UNRELATED = Health("none", "This DAG does not make embeddings.", "Embeddings, in the main menu, lists those that do.")
NO_RUNS = Health("none", "No run yet.", "Unpause the DAG or trigger it.")
NO_DAGS = Health(
    "none",
    "There is no uppsne DAG that you may read.",
    "Copy the files in dags/ to your DAG folder, or ask for access.",
)


class State(NamedTuple):
    health: Health
    history: list[Run]
    retrying: set[str]


def _real_dag(dag_id: str) -> None:
    if dag_id == "~":  # Airflow reads this as "any DAG", and would check no particular one
        raise HTTPException(404)


app = FastAPI(openapi_url=None, dependencies=[Depends(get_user)])
of_dag = APIRouter(prefix="/dags/{dag_id}", dependencies=[Depends(_real_dag), Depends(requires_access_dag("GET"))])


@app.exception_handler(UppsneError)
@app.exception_handler(OSError)
def unreadable(request: Request, error: Exception) -> HTMLResponse:
    advice = f"{str(error).partition(DETAIL)[0]} The API server needs to reach the state folder, as the workers do."
    return _message(request, Health("bad", "The runs cannot be read.", advice))


@app.get("/plotly.js")
def chart_library() -> FileResponse:
    return FileResponse(pages.chart_library(), headers={"Cache-Control": "private, max-age=86400"})


@app.get("/")
def overview(request: Request, user: GetUserDep) -> HTMLResponse:
    readable = get_auth_manager().get_authorized_dag_ids(user=user, method="GET")
    dag_ids = [dag_id for dag_id in metadata.our_dags() if dag_id in readable]
    dag_ids = [dag_id for dag_id in dag_ids if dag_id.removesuffix(ROLLBACK) not in set(dag_ids) - {dag_id}]
    if len(dag_ids) <= 1:
        return nights(request, dag_ids[0], user) if dag_ids else _message(request, NO_DAGS)
    outputs = [(dag_id, _link(request, dag_id), _state(dag_id, user).health) for dag_id in dag_ids]
    return _page(request, "overview", outputs=outputs)


@of_dag.get("")
def nights(request: Request, dag_id: str, user: GetUserDep) -> HTMLResponse:
    health, history, retrying = _state(dag_id, user)
    view = {"title": dag_id, "health": health, "link": _link(request, dag_id)}
    if history and dag_id.endswith(ROLLBACK):
        head, runs = current(history), [run for run in reversed(history) if run.restorable]
        return _page(request, "restorable", runs=runs, in_use=head and head.id, **view)
    return (
        _page(request, "nights", retrying=retrying, **view, **pages.nights_view(history))
        if history
        else _message(request, health)
    )


@of_dag.get("/history/{run}")
def past_run(request: Request, dag_id: str, run: str, user: GetUserDep) -> HTMLResponse:
    if (found := next(filter(None, map(metadata.pointer, _family(dag_id, user))), None)) is None:
        return _message(request, _empty(dag_id))
    if run not in (known := [folder.name for folder in found.store.run_folders()]):
        advice = f"{suggest(run, known)} The DAG's Embeddings tab lists the runs."
        return _page(request, "base", 404, health=Health("none", f"There is no run {run!r}.", advice))
    return _run_page(request, found.store, run, back=_link(request, dag_id))


@of_dag.get("/runs/{run_id:path}")
def dag_run(request: Request, dag_id: str, run_id: str) -> HTMLResponse:
    if found := metadata.pointer(dag_id, run_id):
        return _run_page(request, found.store, found.run)
    if dag_id not in metadata.our_dags():
        return _message(request, UNRELATED)
    if (standing := metadata.standing(dag_id, run_id)) is None:
        missing = Health("none", f"This DAG has no run {run_id!r}.", "Its Runs tab lists them.")
        return _page(request, "base", 404, health=missing)
    return _message(request, live_health(standing, None) or Health("none", "This DAG run made no embeddings."))


app.include_router(of_dag)


def _run_page(request: Request, store: Store, run_id: str, **view: Any) -> HTMLResponse:
    retrying = reconciled([run := store.load(run_id)])
    standing = (
        metadata.standing(run.origin["dag_id"], run.origin["run_id"]) if run.origin and not run.published else None
    )
    live = {"health": health} if standing and (health := live_health(standing, run)) else {}
    return _page(request, "run", retrying=retrying, **pages.run_view(store, run) | live | view)


def _family(dag_id: str, user: Any) -> list[str]:
    """The DAG, and its nightly or rollback twin if the user may read that too."""
    twin = dag_id.removesuffix(ROLLBACK) if dag_id.endswith(ROLLBACK) else dag_id + ROLLBACK
    may_read = get_auth_manager().get_authorized_dag_ids(user=user, method="GET")
    return [dag_id, *[twin] * (twin in may_read and twin in metadata.our_dags())]


def _state(dag_id: str, user: Any) -> State:
    if dag_id not in metadata.our_dags() and not metadata.pointer(dag_id):
        return State(UNRELATED, [], set())
    found = next(filter(None, map(metadata.pointer, family := _family(dag_id, user))), None)
    retrying = reconciled(history := found.store.history() if found else [])
    live = None
    if latest := max(filter(None, map(metadata.standing, family)), key=lambda each: each.since, default=None):
        own = [run for run in history if run.origin == {"dag_id": latest.dag_id, "run_id": latest.run_id}]
        if latest.state != "failed" or not history or history[-1].started < latest.since:
            live = live_health(latest, own[-1] if own else None)
    if found is None:
        return State(live or NO_RUNS, [], set())
    if not history:
        advice = "The API server needs to reach that folder."
        return State(Health("bad", f"There are no runs in {found.store.root}.", advice), [], set())
    return State(output_health(history, found.max_age, live), history, retrying)


def _empty(dag_id: str) -> Health:
    return NO_RUNS if dag_id in metadata.our_dags() else UNRELATED


def _link(request: Request, dag_id: str) -> str:
    return f"{request.scope['root_path']}/dags/{quote(dag_id)}"


def _message(request: Request, health: Health) -> HTMLResponse:
    return _page(request, "base", health=health)


def _page(request: Request, template: str, status: int = 200, /, **view: Any) -> HTMLResponse:
    page = pages.render(template, True, library_url=f"{request.scope['root_path']}/plotly.js", **view)
    return HTMLResponse(
        page, status, headers={"Cache-Control": "no-store", "Content-Security-Policy": "frame-ancestors 'self'"}
    )
