"""Which runs' data is kept."""

from contextlib import suppress

from uppsne_core.pipeline.states import Run
from uppsne_core.pipeline.store import MANIFEST, Store

KEPT_MANIFESTS = 400


def prune(store: Store, keep: int) -> int:
    """Delete the data of all but the last `keep` published runs, and the last `keep` others since those began."""
    history, damaged = store.survey()
    if not history:
        return 0
    kept = _kept(history, keep)
    outdated = [run for run in history if run.id not in kept and not run.expired]
    for run in outdated:
        delete_data(store, run.id)
        run.expire()
        store.save(run)
    forgotten = [run.id for run in history[:-KEPT_MANIFESTS] if run.pruned]
    for run_id in [*forgotten, *(run_id for run_id in damaged if run_id < min(kept) and len(kept) >= keep)]:
        delete_data(store, run_id)
        (store.folder(run_id) / MANIFEST).unlink(missing_ok=True)
        with suppress(OSError):  # a bucket has no empty folders
            store.folder(run_id).rmdir()
    return len(outdated)


def _kept(history: list[Run], keep: int) -> set[str]:
    published = sorted((run for run in history if run.published), key=lambda run: run.serial)[-keep:]
    oldest = min(run.started for run in published) if len(published) == keep else history[0].started
    others = [run for run in history if not run.published and run.started >= oldest]
    # The database names the last run that stopped while publishing, or else the run that this one expected there.
    named = [name for run in others if run.began_to_publish for name in (run.expected, run.id) if name][-2:]
    return {*(run.id for run in [*published, *others[-keep:]]), *named}


def delete_data(store: Store, run_id: str, keep: tuple[str, ...] = ()) -> None:
    """With any draft that a killed run left. If any file is kept, so is the export."""
    kept = {MANIFEST, *keep, *[store.export(run_id).name] * bool(keep)}
    for file in [*store.export(run_id).parent.glob(f"*{run_id}*"), *store.folder(run_id).iterdir()]:
        if file.name not in kept:
            file.unlink(missing_ok=True)
