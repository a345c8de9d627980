"""A run's vectors as a Parquet file, for other programs."""

import pyarrow as pa

from uppsne_core.arrays import blocks
from uppsne_core.data.keys import plain_keys
from uppsne_core.io.parquet import parquet_sink
from uppsne_core.pipeline.protocols import Publication

FORMAT = 1


def write_vectors(path: object, publication: Publication) -> None:
    run, keys, vectors = publication.run, publication.keys, publication.vectors
    notes = {"uppsne_format": str(FORMAT), "uppsne_lineage": run.lineage, "uppsne_run": run.id}
    with parquet_sink(path) as write:
        for block in blocks(len(keys)):
            embedding = pa.FixedSizeListArray.from_arrays(vectors[block].ravel(), vectors.shape[1])
            write(pa.table({"id": plain_keys(keys[block]), "embedding": embedding}, metadata=notes))
