"""The stages. Each reads the run's folder, writes its own files, and returns its figures for the manifest."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np

from uppsne_core.data.keys import rows_of
from uppsne_core.io.atomic import copy
from uppsne_core.methods.model import Model
from uppsne_core.methods.model_file import ModelFile, save_model
from uppsne_core.methods.settings import OVERRIDES, ModelSettings
from uppsne_core.pipeline import checkpoints, crowds, snapshot
from uppsne_core.pipeline.costs import needed_bytes
from uppsne_core.pipeline.details import write_details
from uppsne_core.pipeline.encoded import Encoded, EncodedFile
from uppsne_core.pipeline.export import write_vectors
from uppsne_core.pipeline.figures import (
    CheckFigures,
    EncodeFigures,
    ExtractFigures,
    GateFigures,
    PruneFigures,
    PublishFigures,
    StageFigures,
    TrainFigures,
    VerifyFigures,
)
from uppsne_core.pipeline.gate import LastNight, judge
from uppsne_core.pipeline.lineage import descend
from uppsne_core.pipeline.memory import refuse_too_large
from uppsne_core.pipeline.protocols import Publication, Sink, Source
from uppsne_core.pipeline.states import Run, committed
from uppsne_core.pipeline.store import DETAILS, Store
from uppsne_core.progress import Progress, quiet
from uppsne_core.settings import GateSettings
from uppsne_core.training import loop
from uppsne_core.training.starts import continued_model, fresh_model

MODEL = "model.npz"
SAME_ABOVE = 0.995
EXACTLY = 1.0


@dataclass
class Job:
    store: Store
    source: Source
    sink: Sink
    model: ModelSettings = ModelSettings()  # noqa: RUF009  (frozen)
    gate: GateSettings = GateSettings()  # noqa: RUF009
    keep_runs: int = 7
    progress: Progress = quiet

    def encoded(self, run_id: str) -> EncodedFile:
        return EncodedFile(self.store.folder(run_id))

    def trained(self, run_id: str) -> ModelFile:
        return ModelFile(self.store.folder(run_id) / MODEL)


def check(job: Job, run: Run) -> CheckFigures:
    parent = descend(run, job.store, job.sink.holding())
    size = job.source.check(parent.names if parent else ())
    job.sink.check(run.model.dimensions, replacing=run.options.replace or bool(run.options.rollback))
    refuse_too_large(size, run.model)
    return CheckFigures(**size.model_dump(), memory=needed_bytes(size, run.model))


def extract(job: Job, run: Run) -> ExtractFigures:
    size = committed(run.figures.check)
    return snapshot.write_snapshot(job.source, job.store.folder(run.id), job.progress, size.users, size.friendships)


def encode(job: Job, run: Run) -> EncodeFigures:
    raw = snapshot.read_snapshot(job.store.folder(run.id))
    encoded = Encoded.of(raw, job.encoded(run.parent) if run.parent else None, run.serial, not run.options.rollback)
    encoded.save(job.store.folder(run.id))
    return EncodeFigures(
        users=len(encoded.keys),
        friendships=encoded.split.links.size,
        held_out=encoded.split.held_out.size,
        columns=len(encoded.data.encoder.columns),
        edges_to_unknown_users=raw.unknown_edges,
        digest=encoded.digest(),
        coverage=encoded.data.coverage(raw.attributes),
    )


def train(job: Job, run: Run) -> TrainFigures:
    folder, digest = job.store.folder(run.id), committed(run.figures.encode).digest
    parent = job.store.load(run.parent) if run.parent else None
    if parent and committed(parent.figures.encode).digest == digest and not parent.options.rollback:
        copy(job.store.folder(parent.id) / MODEL, folder / MODEL)
        return TrainFigures()

    encoded, settings = job.encoded(run.id), run.model.model_copy(update={"threads": job.model.threads})
    model, state = checkpoints.load_checkpoint(folder, digest) or (_starting_model(job, run, encoded, settings), None)
    figures, save_if_due = TrainFigures(), checkpoints.checkpointer(folder, model, digest)

    def after_round(state: loop.TrainingState) -> None:
        save_if_due(state)
        job.progress("Training", len(state.losses), model.hyperparameters.rounds)

    if not run.options.rollback:  # which leaves its users stale for the next run
        job.progress("Training", len(state.losses) if state else 0, model.hyperparameters.rounds)
        state = loop.train(model, encoded.data, settings, run.serial if parent else 0, state, after_round)
        figures = TrainFigures(walks=state.walks, losses=[x if math.isfinite(x) else None for x in state.losses])
    parameters = run.model.model_dump(include={"dimensions", *OVERRIDES})  # as `UPPSNE.load` takes them
    parameters |= {"model": model.kind, "random_state": run.model.seed, "categories": sorted(job.source.categories)}
    save_model(folder / MODEL, model, {"parameters": parameters, "losses": figures.losses})
    (folder / checkpoints.FILE).unlink(missing_ok=True)
    return figures


def gate(job: Job, run: Run) -> GateFigures:
    encoded, vectors, last = job.encoded(run.id), job.trained(run.id).vectors(), None
    if run.parent:
        rows = rows_of(encoded.keys, job.encoded(run.parent).keys)
        last = LastNight(job.store.load(run.parent), job.trained(run.parent).vectors(), rows)
    write_details(job.store.folder(run.id) / DETAILS, vectors, encoded.data)
    return judge(run, vectors, encoded.data, encoded.split.held_out, last)


def publish(job: Job, run: Run) -> PublishFigures:
    publication = publication_of(job, run)
    figures = job.sink.publish(publication, job.progress)
    write_vectors(job.store.export(run.id), publication)
    return figures


def verify(job: Job, run: Run) -> VerifyFigures:
    return job.sink.verify(publication_of(job, run))


def prune(job: Job, run: Run) -> PruneFigures:
    for name in snapshot.FILES if run.published else ():
        (job.store.folder(run.id) / name).unlink(missing_ok=True)
    return PruneFigures(pruned=job.store.prune(job.keep_runs))


BY_NAME: dict[str, Callable[[Job, Run], StageFigures]] = {
    stage.__name__: stage for stage in (check, extract, encode, train, gate, publish, verify, prune)
}


def _starting_model(job: Job, run: Run, encoded: EncodedFile, settings: ModelSettings) -> Model[Any]:
    if run.parent is None:
        return fresh_model(encoded.data, settings)
    last = job.encoded(run.parent)
    rows = rows_of(encoded.keys, last.keys)
    return continued_model(job.trained(run.parent).whole(), last.data, encoded.data, rows, settings)


def publication_of(job: Job, run: Run) -> Publication:
    encoded, model = job.encoded(run.id), job.trained(run.id)
    vectors, has_profile = model.vectors(), np.diff(encoded.data.profiles.indptr) > 1
    searchable = crowds.searchable(vectors, encoded.data.graph.degrees, has_profile)
    same_above = EXACTLY if run.options.rollback else SAME_ABOVE
    return Publication(run, encoded.keys, vectors, model.map(), searchable, same_above)
