"""One stage as an Airflow task."""

import logging
from dataclasses import replace
from typing import Any

from airflow.sdk import Asset, Connection, get_current_context
from airflow.sdk.exceptions import AirflowFailException, AirflowNotFoundException, AirflowSkipException

from uppsne_connectors.airflow.connection import bucket_options, credentials_of
from uppsne_connectors.airflow.names import ERROR_KEY, XCOM_KEY
from uppsne_connectors.config import Config
from uppsne_connectors.neo4j.database import Database
from uppsne_connectors.neo4j.job import neo4j_job
from uppsne_core.errors import DETAIL, InputError, TransientError, UppsneError, suggest
from uppsne_core.io.faults import explained
from uppsne_core.pipeline import runner
from uppsne_core.pipeline.job import Job
from uppsne_core.pipeline.manifest import Options
from uppsne_core.pipeline.states import Run, committed
from uppsne_core.progress import LoggedProgress, log


def run_task(stage: str, config_path: str, conn_id: str, asset: Asset) -> dict[str, Any]:
    """Return the stage's figures. Only a transient error is left for Airflow to retry."""
    context: Any = get_current_context()
    log.setLevel(logging.INFO)
    try:
        config = Config.load(config_path)
        credentials = credentials_of(_connection(conn_id, "Neo4j"))
        bucket = bucket_options(_connection(name, "Amazon Web Services")) if (name := config.state.connection) else {}
        with (
            Database(credentials) as database,
            (store := config.store(**bucket)).task("rollback" in context["dag"].params),
        ):
            job = replace(neo4j_job(config, database, LoggedProgress()), store=store)
            run = runner.run_stage(job, _run_id(job, config, context, stage), stage)
    except Exception as error:
        known = error if isinstance(error, UppsneError) else explained(error)
        if known and stage == "check" and not context["ti"].xcom_pull("check", key=XCOM_KEY):
            context["ti"].xcom_push(ERROR_KEY, str(known).partition(DETAIL)[0])  # there is no manifest to hold it
        if known is None or isinstance(known, TransientError):
            raise
        raise AirflowFailException(str(known)) from None
    if stage not in run.stages:
        raise AirflowSkipException("A dry run publishes nothing.")
    if stage == "publish":
        context["outlet_events"][asset].extra = _event(job, run)
    return run.figures.counts(stage)


def _connection(conn_id: str, kind: str) -> Any:
    try:
        return Connection.get(conn_id)
    except AirflowNotFoundException:
        raise InputError(f"There is no Airflow connection {conn_id!r}. Create one of the type {kind}.") from None


def _begin(job: Job, config: Config, context: Any) -> str:
    known = list(context["dag"].params)
    for name in context["dag_run"].conf or {}:
        if name not in known:  # Airflow would pass over a misspelt dry_run, and the run would publish
            raise InputError(f"This DAG has no parameter {name!r}. {suggest(name, known)}")
    options = Options(**{name: context["params"][name] for name in known if name in Options.model_fields})
    run = runner.start(job, options, {"dag_id": context["dag"].dag_id, "run_id": context["run_id"]})
    pointer: dict[str, Any] = {
        "state": config.state_location,
        "run": run.id,
        "max_age_hours": config.state.max_age_hours,
    }
    pointer["connection"] = config.state.connection
    context["ti"].xcom_push(XCOM_KEY, pointer)  # before any check can fail, so that the dashboard finds the run
    return run.id


def _run_id(job: Job, config: Config, context: Any, stage: str) -> str:
    if stage == "check":
        return _begin(job, config, context)
    if not (
        pointer := context["ti"].xcom_pull("extract", key=XCOM_KEY) or context["ti"].xcom_pull("check", key=XCOM_KEY)
    ):
        raise InputError("The check task of this DAG run has not run. Clear the whole run.")
    if stage == "extract" and job.store.load(pointer["run"]).began_to_publish:  # so reading again takes a new run
        return runner.run_stage(job, _begin(job, config, context), "check").id
    return str(pointer["run"])


def _event(job: Job, run: Run) -> dict[str, Any]:
    vectors, written = str(job.store.export(run.id)), committed(run.figures.publish).written
    return {"run": run.id, "lineage": run.lineage, "written": written, "vectors": vectors}
