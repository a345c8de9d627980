"""A run's state in words, from its manifest and from what Airflow knows beside that."""

from uppsne_connectors.airflow import metadata
from uppsne_connectors.airflow.metadata import Standing
from uppsne_connectors.airflow.names import ROLLBACK
from uppsne_core.pipeline.health import Health, failure_health
from uppsne_core.pipeline.states import Run

KILLED = (
    "The task was stopped from outside, as when a worker runs out of memory. See its log, then clear it or run again."
)
UNKNOWN = "Its check task failed. See that task's log."


def reconciled(history: list[Run]) -> set[str]:
    """Mark as failed the runs that were killed before they could say so. Return those that Airflow retries."""
    retrying = set()
    for run in history:
        if run.status in ("running", "failed") and run.origin and not run.pruned:
            found = metadata.standing(run.origin["dag_id"], run.origin["run_id"])
            if found and found.state == "failed" and not run.failure:
                run.fail(KILLED, resumable=True)
            elif found and _is_retried(found, run):
                retrying.add(run.id)
    return retrying


def live_health(found: Standing, run: Run | None) -> Health | None:
    """None where the run's own manifest says all. Without a run, the DAG run has not made one."""
    what = "rollback" if found.dag_id.endswith(ROLLBACK) else "run"
    if run is None:
        error = metadata.early_error(found.dag_id, found.run_id)
    else:
        error = run.failure.message if run.failure else None
    stage = run.reached if run else "check"
    if found.state == "queued":
        paused = metadata.is_paused(found.dag_id)
        return Health("none", f"A {what} is queued.", "It starts when the DAG is unpaused." if paused else "")
    if _is_retried(found, run):
        cause = failure_health(error or KILLED, "", "warning").headline
        return Health("warning", f"Retrying {stage}. {cause}", "Airflow tries again by itself.")
    if found.state == "running" and (run is None or run.status == "running") and not error:
        return Health("none", f"A {what} is under way: it has reached {stage}.")
    if run is None and (error or found.state == "failed"):
        return failure_health(error or UNKNOWN, f"The {what} failed before it began.")
    return None


def _is_retried(found: Standing, run: Run | None) -> bool:
    return found.state == "running" and (found.retrying or bool(run and run.failure and run.failure.resumable))
