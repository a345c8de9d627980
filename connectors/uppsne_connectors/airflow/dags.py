"""The nightly DAG and the rollback DAG of one graph."""

import os
from collections.abc import Sequence
from datetime import UTC, datetime, timedelta
from typing import Any

from airflow.sdk import DAG, Asset, Param, chain, task
from airflow.sdk.definitions.deadline import DeadlineAlert, DeadlineReference

from uppsne_connectors.airflow.names import ROLLBACK, TAG
from uppsne_connectors.process import settle_in
from uppsne_core.pipeline.figures import STAGES

DAG_DEFAULTS: dict[str, Any] = {"start_date": datetime(2026, 1, 1, tzinfo=UTC), "catchup": False, "max_active_runs": 1}


def vectors_asset(name: str) -> Asset:
    """The asset that gets an event each time this graph's vectors are published."""
    return Asset(f"uppsne_{name}_vectors")


def nightly_dag(
    name: str,
    config: str | os.PathLike[str],
    conn_id: str = "neo4j_default",
    schedule: Any = "0 2 * * *",
    on_failure: Sequence[Any] = (),
    on_late: Any = None,
    late_after: timedelta = timedelta(hours=4),
    **dag_arguments: Any,
) -> DAG:
    """The DAG `uppsne_NAME`. `on_failure` takes notifiers, and `on_late` an AsyncCallback or a SyncCallback."""
    params = {
        "dry_run": Param(False, type="boolean", description="Train and check, but write nothing to Neo4j."),
        "accept": Param(False, type="boolean", description="Publish even if the gate fails."),
        "replace": Param(False, type="boolean", description="Train from scratch, and replace all the vectors."),
        "adopt": Param(False, type="boolean", description="Go on with the lineage in a database that has moved."),
    }
    deadline = on_late and DeadlineAlert(DeadlineReference.DAGRUN_QUEUED_AT, late_after, on_late)
    arguments = {"schedule": schedule, "params": params, "deadline": deadline, "description": "Embed the users again."}
    return _stages(f"uppsne_{name}", name, config, conn_id, on_failure, arguments | dag_arguments)


def rollback_dag(
    name: str,
    config: str | os.PathLike[str],
    conn_id: str = "neo4j_default",
    on_failure: Sequence[Any] = (),
    **dag_arguments: Any,
) -> DAG:
    """The DAG `uppsne_NAME_rollback`, which runs only when triggered."""
    params = {
        "rollback": Param(
            "previous", type="string", minLength=1, description='A run id from the dashboard, or "previous".'
        )
    }
    arguments = {"schedule": None, "params": params, "description": "Restore an earlier run's vectors."}
    return _stages(f"uppsne_{name}{ROLLBACK}", name, config, conn_id, on_failure, arguments | dag_arguments)


def _stages(
    dag_id: str,
    name: str,
    config: str | os.PathLike[str],
    conn_id: str,
    on_failure: Sequence[Any],
    arguments: dict[str, Any],
) -> DAG:
    for_tasks = {"retries": 3, "retry_delay": timedelta(minutes=2), "on_failure_callback": list(on_failure)}
    arguments = DAG_DEFAULTS | arguments
    arguments["default_args"] = for_tasks | arguments.get("default_args", {})
    arguments["tags"] = {TAG, *arguments.get("tags", ())}
    special: dict[str, dict[str, Any]] = {
        "publish": {"outlets": [vectors_asset(name)]},
        "prune": {"trigger_rule": "none_failed"},
    }

    def run(stage: str, config: str, conn_id: str) -> dict[str, Any]:
        settle_in()
        from uppsne_connectors.airflow.tasks import run_task

        return run_task(stage, config, conn_id, vectors_asset(name))

    with DAG(dag_id, **arguments) as dag:
        tasks = [task(task_id=stage, multiple_outputs=False, **special.get(stage, {}))(run) for stage in STAGES]
        chain(*(each(stage, os.fspath(config), conn_id) for each, stage in zip(tasks, STAGES, strict=True)))
    return dag
