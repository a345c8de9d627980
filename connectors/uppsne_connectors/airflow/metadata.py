"""What Airflow's own database knows of our DAGs: where their state is, and how their runs ended."""

from datetime import timedelta
from typing import NamedTuple

from airflow.models import DagModel, DagRun, DagTag
from airflow.models.xcom import XComModel
from airflow.utils.session import create_session
from sqlalchemy import select

from uppsne_connectors.airflow.names import TAG, XCOM_KEY
from uppsne_core.pipeline.states import Run
from uppsne_core.pipeline.store import Store

KILLED = (
    "The task was stopped from outside, as when a worker runs out of memory. See its log, then clear it or run again."
)


class Pointer(NamedTuple):
    store: Store
    run: str
    max_age: timedelta


def our_dags() -> list[str]:
    with create_session() as session:
        tagged = select(DagTag.dag_id).join(DagModel).where(DagTag.name == TAG, ~DagModel.is_stale)
        return sorted(session.scalars(tagged))


def pointer(dag_id: str, run_id: str | None = None) -> Pointer | None:
    """What the task that began a run left, in one DAG run or else in the latest."""
    query = select(XComModel.value).where(XComModel.dag_id == dag_id, XComModel.key == XCOM_KEY)
    if run_id:
        query = query.where(XComModel.run_id == run_id)
    with create_session() as session:
        row = session.execute(query.order_by(XComModel.timestamp.desc()).limit(1)).first()
    if row is None:
        return None
    found = XComModel.deserialize_value(row)
    return Pointer(Store(found["state"]), found["run"], timedelta(hours=found["max_age_hours"]))


def failed_unstarted(dag_id: str, run_id: str | None = None) -> bool:
    """Whether that DAG run, or else the latest, failed before it could make a run folder."""
    query = select(DagRun.run_id, DagRun.state).where(DagRun.dag_id == dag_id)
    with create_session() as session:
        row = session.execute(
            (query.where(DagRun.run_id == run_id) if run_id else query.order_by(DagRun.id.desc())).limit(1)
        ).first()
    return row is not None and row.state == "failed" and pointer(dag_id, row.run_id) is None


def with_deaths(history: list[Run]) -> list[Run]:
    """Mark as failed the runs that were killed before they could say so."""
    with create_session() as session:
        for run in history:
            if run.status == "running" and run.origin:
                same = (DagRun.dag_id == run.origin["dag_id"], DagRun.run_id == run.origin["run_id"])
                if session.scalar(select(DagRun.state).where(*same)) == "failed":
                    run.fail(KILLED, resumable=True)
    return history
