"""Lists in bulk: a published run's vectors and ranker, on the users and the friendships as they stand now."""

from typing import Any

import numpy as np
import pyarrow as pa

from uppsne_core.arrays import take_rows
from uppsne_core.data.keys import plain_keys, rows_of
from uppsne_core.errors import InputError
from uppsne_core.io.parquet import parquet_sink
from uppsne_core.pipeline.job import Job
from uppsne_core.pipeline.snapshot import number_friendships
from uppsne_core.pipeline.states import Run, current
from uppsne_core.ranking.bulk import all_lists
from uppsne_core.ranking.features import Scene

FORMAT = 1


def write_lists(job: Job, path: Any, top: int) -> tuple[Run, int]:
    """Return the run that was used, and the number of users."""
    if (run := current(job.store.history())) is None:
        raise InputError(f"No run in {job.store.root} is published yet, so there are no lists. Run `uppsne run` first.")
    if len(keys := (source := job.source).keys()) == 0:
        raise InputError("There are no users to make lists for. Check the data and graph.where.")
    keys = keys.sort()
    graph = number_friendships(source.friendships(), keys, source.directed)[0].graph(len(keys))
    excluded = number_friendships(source.exclusions(), keys, directed=False, tolerant=True)[0].graph(len(keys)).matrix()
    published, rows = job.scene(run.id), rows_of(keys, job.encoded(run.id).keys)
    scene = Scene(graph, take_rows(published.vectors, rows), take_rows(published.searchable, rows))
    notes = {"uppsne_format": str(FORMAT), "uppsne_lineage": run.lineage, "uppsne_run": run.id}
    with parquet_sink(path) as write:
        for batch, lists, scores in all_lists(scene, job.trained(run.id).ranker, excluded, top):
            filled = lists >= 0
            offsets = np.append(0, np.cumsum(filled.sum(axis=1))).astype(np.int32)
            columns = {"recommended": plain_keys(keys.take(lists[filled])), "scores": scores[filled]}
            columns = {name: pa.ListArray.from_arrays(offsets, members) for name, members in columns.items()}
            write(pa.table({"id": plain_keys(keys[batch]), **columns}, metadata=notes))
            job.progress("Making lists", batch.stop, len(keys))
    return run, len(keys)
