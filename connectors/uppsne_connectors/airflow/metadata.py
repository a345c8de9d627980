"""What Airflow's own database knows of our DAGs: where their state is, and how their runs stand."""

from datetime import datetime, timedelta
from types import SimpleNamespace
from typing import Any, NamedTuple

from airflow.models import Connection, DagModel, DagRun, DagTag, TaskInstance
from airflow.models.xcom import XComModel
from airflow.sdk.exceptions import AirflowNotFoundException
from airflow.sdk.execution_time.xcom import XCom
from airflow.utils.session import create_session
from sqlalchemy import select

from uppsne_connectors.airflow.connection import bucket_options
from uppsne_connectors.airflow.names import ERROR_KEY, TAG, XCOM_KEY
from uppsne_core.errors import InputError
from uppsne_core.pipeline.store import Store


class Pointer(NamedTuple):
    store: Store
    run: str
    max_age: timedelta


class Standing(NamedTuple):
    """Of a DAG run."""

    dag_id: str
    run_id: str
    state: str
    since: datetime
    retrying: bool


def our_dags() -> list[str]:
    with create_session() as session:
        tagged = select(DagTag.dag_id).join(DagModel).where(DagTag.name == TAG, ~DagModel.is_stale)
        return sorted(session.scalars(tagged))


def is_paused(dag_id: str) -> bool:
    with create_session() as session:
        return bool(session.scalar(select(DagModel.is_paused).where(DagModel.dag_id == dag_id)))


def pointer(dag_id: str, run_id: str | None = None) -> Pointer | None:
    """What the task that began a run left, in one DAG run or else in the latest that has one."""
    if (found := _xcom(XCOM_KEY, dag_id, run_id)) is None:
        return None
    try:
        options = (
            bucket_options(Connection.get_connection_from_secrets(name)) if (name := found.get("connection")) else {}
        )
    except AirflowNotFoundException:
        raise InputError(f"The API server has no connection {name!r}, which state.connection names.") from None
    return Pointer(Store(found["state"], **options), found["run"], timedelta(hours=found["max_age_hours"]))


def early_error(dag_id: str, run_id: str) -> str | None:
    """Why a DAG run stopped before it could make a run folder."""
    found = _xcom(ERROR_KEY, dag_id, run_id)
    return found and str(found)


def standing(dag_id: str, run_id: str | None = None) -> Standing | None:
    """Of that DAG run, or else of the one that is running, or else of the latest."""
    query = select(DagRun.run_id, DagRun.state, DagRun.queued_at, DagRun.run_after).where(DagRun.dag_id == dag_id)
    latest = query.order_by((DagRun.state == "running").desc(), DagRun.id.desc())
    with create_session() as session:
        if (
            row := session.execute((query.where(DagRun.run_id == run_id) if run_id else latest).limit(1)).first()
        ) is None:
            return None
        tasks = select(TaskInstance.state).where(TaskInstance.dag_id == dag_id, TaskInstance.run_id == row.run_id)
        retrying = "up_for_retry" in set(session.scalars(tasks))
    return Standing(dag_id, row.run_id, row.state, row.queued_at or row.run_after, retrying)


def _xcom(key: str, dag_id: str, run_id: str | None) -> Any:
    query = select(XComModel.value).where(XComModel.dag_id == dag_id, XComModel.key == key)
    if run_id:
        query = query.where(XComModel.run_id == run_id)
    with create_session() as session:
        row = session.execute(query.order_by(XComModel.timestamp.desc()).limit(1)).first()
    # With another backend the row holds only a reference, which that backend resolves.
    return row and XCom.deserialize_value(SimpleNamespace(value=XComModel.deserialize_value(row)))
