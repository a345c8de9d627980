"""Commands that make runs or look at them."""

from datetime import timedelta
from pathlib import Path
from typing import Annotated

from typer import Argument, Exit, Option

from uppsne_connectors.cli.context import (
    DEFAULT_CONFIG,
    Accept,
    Adopt,
    Cluster,
    ConfigFile,
    Json,
    Replace,
    State,
    configured_job,
    store_of,
)
from uppsne_connectors.cli.terminal import console, errors, number, print_json, print_summary, print_table, run_fields
from uppsne_connectors.config import Config, StateSettings
from uppsne_connectors.report.metrics import exposition
from uppsne_core.errors import GateError, InputError
from uppsne_core.io.atomic import atomic
from uppsne_core.pipeline.health import output_health
from uppsne_core.pipeline.manifest import Options
from uppsne_core.pipeline.states import current


def run(
    config: ConfigFile = DEFAULT_CONFIG,
    dry_run: Annotated[bool, Option("--dry-run", help="Train and check, but write nothing to Neo4j.")] = False,
    accept: Accept = False,
    replace: Replace = False,
    adopt: Adopt = False,
    cluster: Cluster = None,
    as_json: Json = False,
) -> None:
    """Read the graph, train, check the vectors and write them back."""
    _run(config, Options(dry_run=dry_run, accept=accept, replace=replace, adopt=adopt), as_json, cluster)


def rollback(
    to: Annotated[str, Argument(metavar="[RUN]", help="By default, the run before the current one.")] = "previous",
    config: ConfigFile = DEFAULT_CONFIG,
    as_json: Json = False,
) -> None:
    """Restore an earlier run's vectors and model."""
    _run(config, Options(rollback=to), as_json)


def accept(
    run: Annotated[str, Argument(help="A run that the gate rejected.")],
    config: ConfigFile = DEFAULT_CONFIG,
    as_json: Json = False,
) -> None:
    """Publish a run although it failed the gate."""
    from uppsne_core.pipeline import runner

    with configured_job(config) as job:
        manifest = runner.accept(job, run)
    print_summary(manifest, as_json)


def check(
    config: ConfigFile = DEFAULT_CONFIG, replace: Replace = False, adopt: Adopt = False, as_json: Json = False
) -> None:
    """Make the checks that come before a run, and estimate its cost. Nothing is written."""
    from uppsne_core.pipeline import costs, losses, runner, stages

    with configured_job(config) as job:
        size = stages.check(job, draft := runner.draft(job, Options(replace=replace, adopt=adopt)))
    ancestors = losses.judged_ancestors(draft.parent, job.store.history())
    for found in losses.loss_checks({losses.USERS: size.users}, ancestors, job.gate):
        if found.verdict == "failed":
            raise GateError(
                f"The gate would reject a run: {found.describe()}. Check the data and graph.where. "
                "If this is expected, run with --accept."
            )
    in_database, in_folder = costs.written_bytes(size, job.model)
    if as_json:
        print_json(
            size.model_dump() | {"bytes_to_neo4j": in_database, "bytes_to_state": in_folder, "parent": draft.parent}
        )
        return
    console.print(
        f"Ready: {size.users:,} users, about {size.friendships:,} friendships and {size.values:,} profile values."
    )
    estimates = {
        "time on two cores": str(timedelta(seconds=size.seconds or 0)),
        "peak memory": f"{size.memory / 1e6:,.0f} MB",
        "written to Neo4j": f"{in_database / 1e6:,.1f} MB",
        "written to the state folder": f"{in_folder / 1e6:,.1f} MB",
    }
    print_table(
        ("a first run" if draft.parent is None else "a run that trains in full", "estimate"),
        estimates.items(),
        numeric=["estimate"],
    )
    console.print(f"A later night with 1% new friendships takes about {timedelta(seconds=size.later_seconds or 0)}.")


def runs(config: ConfigFile = DEFAULT_CONFIG, state: State = None, as_json: Json = False) -> None:
    """List the runs, oldest first. A star marks the one in use."""
    history, damaged = store_of(config, state).survey()
    head = current(history)
    if as_json:
        whole = [run_fields(past) | {"in_use": past is head} for past in history]
        print_json([*whole, *({"id": run_id, "status": "damaged manifest"} for run_id in damaged)])
        return
    rows = [
        (
            past.id + " *" * (past is head),
            ", ".join([past.status, *["rollback"] * bool(past.options.rollback), *["pruned"] * past.pruned]),
            number(past.figures.encode.users if past.figures.encode else None),
            number(past.figures.publish.written if past.figures.publish else None),
            number(past.figures.gate.found() if past.figures.gate else None),
        )
        for past in history
    ]
    rows = sorted([*rows, *((run_id, "damaged manifest", "–", "–", "–") for run_id in damaged)]) if damaged else rows
    print_table(("run", "status", "users", "written", "recall"), rows, numeric=["users", "written", "recall"])


def status(
    config: ConfigFile = DEFAULT_CONFIG,
    state: State = None,
    max_age_hours: Annotated[float | None, Option(help="Instead of state.max_age_hours.")] = None,
    as_json: Json = False,
    prometheus: Annotated[
        bool, Option("--prometheus", help="Print Prometheus's text format, and exit with 0.")
    ] = False,
) -> None:
    """Say whether the vectors are fresh. Exit with 1 if they are stale or the latest run failed."""
    if max_age_hours is None:
        max_age_hours = (StateSettings() if state else Config.load(config).state).max_age_hours
    history, damaged = (store := store_of(config, state)).survey()
    for error in damaged.values():
        errors.print(str(error), soft_wrap=True)
    health = output_health(history, timedelta(hours=max_age_hours))
    if prometheus:
        print(exposition(store.root.name, history, health), end="")
        return
    if as_json:
        runs = {"in_use": current(history), "latest": history[-1] if history else None}
        print_json(health._asdict() | {name: run and run_fields(run) for name, run in runs.items()})
    else:
        console.print(f"{health.headline} {health.advice}".strip(), soft_wrap=True)
    raise Exit(int(health.level == "bad"))


def report(
    run: Annotated[str | None, Argument(help="By default, the latest run.")] = None,
    out: Annotated[Path, Option(help="The file to write.")] = Path("uppsne-report.html"),
    config: ConfigFile = DEFAULT_CONFIG,
    state: State = None,
) -> None:
    """Write a run's page as one HTML file."""
    from uppsne_connectors.report.pages import standalone_report

    store = store_of(config, state)
    if run is None and not store.history():
        raise InputError(f"There is no run in {store.root} yet. Start one with `uppsne run`.")
    page = standalone_report(store, store.load(run) if run else store.history()[-1])
    with atomic(out) as file:
        file.write(page.encode())
    console.print(f"Wrote {out}")


def _run(config: Path, options: Options, as_json: bool, cluster: str | None = None) -> None:
    from uppsne_core.pipeline.runner import run_job

    with configured_job(config, cluster) as job:
        manifest = run_job(job, options)
    print_summary(manifest, as_json)
