"""Which model a run starts from, so that vectors of two spaces never meet in one property."""

import secrets
from contextlib import suppress

from uppsne_core.errors import Damaged, InputError
from uppsne_core.pipeline.job import Job
from uppsne_core.pipeline.protocols import Holding
from uppsne_core.pipeline.states import Run, current
from uppsne_core.pipeline.store import Store

WAYS_ON = (
    "Nothing was written. Publish under another property (for files, use another state folder), which causes no "
    "downtime, or run with --replace (in Airflow, the replace parameter), which clears the old vectors first."
)


def descend(run: Run, job: Job, holding: Holding, history: list[Run]) -> Run | None:
    """Set the run's place in its lineage, and return its parent, whose files are whole."""
    head = current(history)
    # The database names a run from the moment it starts to write, so that run's model is the one to go on from.
    named = next((past for past in history if past.id == holding.run and past.cleared and not past.pruned), None)
    if named and (head is None or named.serial >= head.serial):
        head = named
    run.place, run.address, run.expected = holding.place, holding.address, holding.run
    run.serial = max(holding.serial, head.serial if head else 0) + 1
    run.follows = head.id if head else None

    parent = None
    try:
        if not run.options.replace:
            lost = job.store.damage(holding.run) if holding.run else None
            if lost and not run.options.rollback:
                raise lost
            _refuse_other_place(run, head, job.store)
            if not lost:
                _refuse_other_space(head, holding, job.store)
            wanted = head.id if lost and head and run.options.rollback == "previous" else run.options.rollback
            parent = _rollback_target(wanted, head, history, job.store) if wanted else head
        if parent:
            job.check_files(parent.id)
            _refuse_other_model(run, parent)
    except Damaged as error:
        raise Damaged(f"{error} {_last_whole(job, history)}") from None
    run.parent = parent.id if parent else None
    run.lineage = parent.lineage if parent else secrets.token_hex(4)
    return parent


def _last_whole(job: Job, history: list[Run]) -> str:
    for past in reversed(history):
        with suppress(Damaged):
            if past.restorable:
                job.check_files(past.id)
                return f"Or go on from the last whole run: `uppsne rollback {past.id}` (in Airflow, the rollback DAG)."
    return f"No whole run is left. {WAYS_ON}"


def _refuse_other_place(run: Run, head: Run | None, store: Store) -> None:
    """A clone and a restored backup hold the same bytes as the original, so the address counts as well as the store."""
    if head is None or run.options.adopt:
        return
    if head.address not in (None, run.address):
        change = f"it was last published to {head.address}, and this is {run.address}"
    elif head.place != run.place:
        change = "the store's id has changed, as it does in an import"
    else:
        return
    raise InputError(
        f"The state folder {store.root} belongs to another database: {change}. Nothing was written. If the database "
        "has moved for good, run once with --adopt (in Airflow, the adopt parameter), which keeps the lineage. "
        "If this is a copy, give it a state folder of its own."
    )


def _refuse_other_space(head: Run | None, holding: Holding, store: Store) -> None:
    if head is None:
        cause = holding.lineages and f"The output holds vectors whose model is not in {store.root}."
    elif holding.lineages - {head.lineage}:
        cause = f"The output holds vectors of another lineage than the model in {store.root}."
    elif holding.serial >= head.serial and holding.run != head.id:
        cause = f"The output holds run {holding.run}, which is newer than anything in {store.root}."
    else:
        return
    if cause:
        raise InputError(f"{cause} Restore or name the right state folder if you can. {WAYS_ON}")


def _refuse_other_model(run: Run, parent: Run) -> None:
    for setting in ("kind", "dimensions"):
        was, now = getattr(parent.model, setting), getattr(run.model, setting)
        if was != now:
            change = (
                f"Run {parent.id} has model {setting} = {was!r}, but the settings say {now!r}. Set it back to go on."
            )
            raise InputError(change if run.options.rollback else f"{change} {WAYS_ON}")


def _rollback_target(wanted: str, head: Run | None, history: list[Run], store: Store) -> Run:
    if wanted == "previous":
        by_id = {run.id: run for run in history}
        while head and head.options.rollback:
            head = by_id.get(head.parent or "")
        before = current([run for run in history if head and run.serial < head.serial])
        if before is None:
            raise InputError(f"There is no earlier published run in {store.root}, so there is nothing to roll back to.")
        wanted = before.id
    target = store.load(wanted)
    if not target.restorable:
        state = "has been pruned" if target.pruned else "was never published"
        raise InputError(f"Run {wanted} {state}, so it cannot be restored. `uppsne runs` lists the others.")
    return target
