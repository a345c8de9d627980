"""Taking users out of every file in a state folder.

A trained run's files are rewritten without them, so that it can still be restored or gone on from. Any other run's data
is deleted. The dataset is the commit: until it is replaced, the model that matches it waits beside the old one.
"""

from contextlib import suppress
from dataclasses import replace

import numpy as np
import pyarrow as pa

from uppsne_core.arrays import Flags, Ints
from uppsne_core.data.dataset import Dataset
from uppsne_core.data.holdout import Split
from uppsne_core.data.keys import rows_of
from uppsne_core.data.links import Links
from uppsne_core.data.profiles.values import Kind
from uppsne_core.errors import Damaged
from uppsne_core.io.tables import carried_over
from uppsne_core.methods.model import ProfileMap
from uppsne_core.methods.model_file import save_model
from uppsne_core.pipeline import encoded, retention
from uppsne_core.pipeline.details import write_details
from uppsne_core.pipeline.export import write_vectors
from uppsne_core.pipeline.folders import MODEL, NEXT_MODEL, Folders
from uppsne_core.pipeline.stages import publication_of
from uppsne_core.pipeline.states import EXPIRED, Run, committed
from uppsne_core.pipeline.store import DETAILS, MANIFEST

UNFINISHED = "forgetting"  # stands for the digest of a run whose rewriting has begun


def forget(folders: Folders, keys: list[str]) -> set[str]:
    """Return the keys that some run held. The caller holds every lock on the folder."""
    store, wanted, found = folders.store, pa.array(keys, pa.large_string()), set[str]()
    history, kept = store.history(), dict[str, tuple[str, ...]]()
    for run in history:
        if run.failure and any(quote in run.failure.message for quote in ("'", '"', *keys)):
            run.failure.message = EXPIRED
        if run.done("train") and not run.pruned:
            with suppress(Damaged):
                rows = rows_of(wanted, folders.encoded(run.id).keys)
                found |= {key for key, row in zip(keys, rows, strict=True) if row >= 0}
                _rewrite(folders, run, rows[rows >= 0])
                kept[run.id] = (MODEL, DETAILS, *folders.encoded(run.id).files)
        run.pruned = run.id not in kept
        store.save(run)
    for folder in store.run_folders():
        retention.delete_data(store, folder.name, kept.get(folder.name, ()))
    for run_id in store.survey()[1]:
        (store.folder(run_id) / MANIFEST).unlink()
    return found


def _rewrite(folders: Folders, run: Run, rows: Ints) -> None:
    store, figures, data = folders.store, committed(run.figures.encode), folders.encoded(run.id).data
    stays = np.ones(data.graph.n_users, bool)
    stays[rows] = False
    # A value that nobody else holds goes too. A rollback's model knows some, even of users who had left by then.
    unheld = data.encoder.where(lambda column: column.text is not None and column.kind != Kind.VECTOR)
    unheld[data.profiles.indices[stays.repeat(np.diff(data.profiles.indptr))]] = False
    if len(rows) or unheld.any():
        run.figures.encode = figures.model_copy(update={"digest": UNFINISHED})
        store.save(run)
        _keep_only(folders, run.id, stays, np.flatnonzero(~unheld))
    elif figures.digest != UNFINISHED:
        return
    write_details(store.folder(run.id) / DETAILS, folders.trained(run.id).vectors(), folders.encoded(run.id).data)
    if run.published:
        write_vectors(store.export(run.id), publication_of(folders, run))
    else:
        store.export(run.id).unlink(missing_ok=True)
    run.figures.encode = figures.model_copy(update={"digest": ""})  # so no later night takes its data for the same


def _keep_only(folders: Folders, run_id: str, stays: Flags, columns: Ints) -> None:
    if not stays.any():
        raise Damaged("Nobody would be left.")
    folder, before, file = folders.store.folder(run_id), folders.encoded(run_id), folders.trained(run_id)
    data, split, model = before.data, before.split, file.whole(lambda table: carried_over(table, np.flatnonzero(stays)))
    profiles, rows = data.profiles[np.flatnonzero(stays)], (np.cumsum(stays) - 1).astype(np.int32)
    encoder = replace(data.encoder, columns=tuple(data.encoder.columns[column - 1] for column in columns[1:]))

    def between_others(links: Links) -> Flags:
        both: Flags = stays[links.sources] & stays[links.targets]
        return both

    links, gone = (each.take(between_others(each)).renumbered(rows) for each in (split.links, split.gone))
    split = Split(links, split.held_since[between_others(split.links)], gone)
    data = Dataset(split.trained_graph(int(stays.sum())), encoder, profiles[:, columns], data.probes[stays])
    model.map, model.mu_squares = (
        ProfileMap(encoder, model.map.mu[columns], model.map.amplitudes),
        model.mu_squares[columns],
    )
    model.staleness = model.staleness[stays]
    save_model(folder / NEXT_MODEL, model, file.notes, searchable=folders.scene(run_id).searchable[stays])
    encoded.Encoded(before.keys.filter(stays), data, split).save(folder)
    folders.settle(run_id)
