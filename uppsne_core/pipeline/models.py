"""A run's model, its checkpoints and its file of vectors."""

import math
import time
from collections.abc import Callable

import numpy as np
import pyarrow as pa
from upath import UPath

from uppsne_core.arrays import Floats, blocks
from uppsne_core.model import Model
from uppsne_core.pipeline.manifest import Manifest
from uppsne_core.pipeline.snapshot import parquet_sink
from uppsne_core.storage import atomic
from uppsne_core.training import Course

MODEL, CHECKPOINT = "model.npz", "checkpoint.npz"
CHECKPOINT_SECONDS = 60.0
CHECKPOINT_SHARE = 0.05  # of the time spent training, at most


def load_model(folder: UPath) -> Model:
    with (folder / MODEL).open("rb") as file:
        return Model.load(file)[0]


def save_model(folder: UPath, model: Model, run: Manifest, categories: list[str]) -> None:
    """Save in the form that `UPPSNE.load` opens."""
    settings = run.model.model_dump(include={"dimensions", "rounds", "walks", "window"})
    parameters = settings | {"model": model.kind, "random_state": run.model.seed, "categories": categories}
    with atomic(folder / MODEL) as file:
        model.save(file, {"parameters": parameters, "losses": run.losses})


def load_checkpoint(folder: UPath, digest: str) -> tuple[Model, Course] | None:
    if not (folder / CHECKPOINT).exists():
        return None
    with (folder / CHECKPOINT).open("rb") as file:
        model, notes = Model.load(file)
        if notes["digest"] != digest:
            return None
        with np.lib.npyio.NpzFile(file) as archive:
            return model, Course(archive["energy"], notes["losses"], notes["walks"])


def checkpointer(folder: UPath, model: Model, digest: str) -> Callable[[Course], None]:
    """A function to call after each round, which saves a checkpoint when one is due."""
    due = time.monotonic() + CHECKPOINT_SECONDS

    def save_if_due(course: Course) -> None:
        nonlocal due
        if (began := time.monotonic()) >= due:
            with atomic(folder / CHECKPOINT) as file:
                model.save(
                    file, {"digest": digest, "losses": course.losses, "walks": course.walks}, energy=course.energy
                )
            due = time.monotonic() + max(CHECKPOINT_SECONDS, (time.monotonic() - began) / CHECKPOINT_SHARE)

    return save_if_due


def plain_losses(course: Course) -> list[float | None]:
    return [loss if math.isfinite(loss) else None for loss in course.losses]


def write_vectors(path: object, keys: pa.Array, vectors: Floats, run: Manifest) -> None:
    notes = {"uppsne_format": str(run.format), "uppsne_lineage": run.lineage, "uppsne_run": run.id}
    with parquet_sink(path) as write:
        for block in blocks(len(keys)):
            embedding = pa.FixedSizeListArray.from_arrays(vectors[block].ravel(), vectors.shape[1])
            write(pa.table({"id": keys[block], "embedding": embedding}, metadata=notes))
