"""Which model a run starts from, so that vectors of two spaces never meet in one property."""

import secrets

from uppsne_core.errors import InputError
from uppsne_core.pipeline.protocols import Holding
from uppsne_core.pipeline.states import Run, current
from uppsne_core.pipeline.store import Store

WAYS_ON = (
    "Nothing was written. Publish under another property (for files, use another state folder), which causes no "
    "downtime, or run with --replace (in Airflow, the replace parameter), which clears the old vectors first."
)


def descend(run: Run, store: Store, holding: Holding) -> Run | None:
    """Set the run's place in its lineage, and return its parent."""
    history = store.history()
    head = current(history)
    # The database names a run from the moment it starts to write, so that run's model is the one to go on from.
    named = next((past for past in history if past.id == holding.run and past.cleared and not past.pruned), None)
    if named and (head is None or named.serial >= head.serial):
        head = named
    run.place, run.expected = holding.place, holding.run
    run.serial = max(holding.serial, head.serial if head else 0) + 1
    run.follows = head.id if head else None

    parent = None
    if not run.options.replace:
        _refuse_other_space(head, holding, store)
        parent = _rollback_target(run.options.rollback, head, store) if run.options.rollback else head
    if parent:
        _refuse_other_model(run, parent)
    run.parent = parent.id if parent else None
    run.lineage = parent.lineage if parent else secrets.token_hex(4)
    return parent


def _refuse_other_space(head: Run | None, holding: Holding, store: Store) -> None:
    if head is None:
        cause = holding.lineages and f"The output holds vectors whose model is not in {store.root}."
    elif holding.lineages - {head.lineage}:
        cause = f"The output holds vectors of another lineage than the model in {store.root}."
    elif not holding.lineages and holding.place != head.place:
        cause = f"The state folder {store.root} belongs to another database."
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


def _rollback_target(wanted: str, head: Run | None, store: Store) -> Run:
    if wanted == "previous":
        while head and head.options.rollback and head.parent:
            head = store.load(head.parent)
        earlier = head.follows if head else None
        while earlier and not (before := store.load(earlier)).published:
            earlier = before.follows
        if earlier is None:
            raise InputError(f"There is no earlier published run in {store.root}, so there is nothing to roll back to.")
        wanted = earlier
    target = store.load(wanted)
    if not target.restorable:
        state = "has been pruned" if target.pruned else "was never published"
        raise InputError(f"Run {wanted} {state}, so it cannot be restored. `uppsne runs` lists the others.")
    return target
