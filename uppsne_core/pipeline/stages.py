"""The stages. Each reads the run's folder, writes its own files, and returns its figures for the manifest."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from uppsne_core import crowds
from uppsne_core.evaluation.gate import LastNight, measure_recall, run_checks
from uppsne_core.holdout import Role
from uppsne_core.keys import rows_of
from uppsne_core.model import Model
from uppsne_core.pipeline import models, snapshot
from uppsne_core.pipeline.costs import needed_bytes
from uppsne_core.pipeline.details import write_details
from uppsne_core.pipeline.encoded import Encoded, read_keys
from uppsne_core.pipeline.lineage import descend
from uppsne_core.pipeline.manifest import Manifest, now
from uppsne_core.pipeline.memory import refuse_too_large
from uppsne_core.pipeline.protocols import Figures, Publication, Sink, Source
from uppsne_core.pipeline.store import DETAILS, Store
from uppsne_core.progress import Progress, quiet
from uppsne_core.settings import GateSettings, ModelSettings
from uppsne_core.starting import continued_model, fresh_model
from uppsne_core.storage import copy
from uppsne_core.training import Course
from uppsne_core.training import train as run_training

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


def check(job: Job, run: Manifest) -> Figures:
    parent = descend(run, job.store, job.sink.holding())
    size = job.source.check(parent.names if parent else ())
    job.sink.check(run.model.dimensions, replacing=run.options.replace or bool(run.options.rollback))
    refuse_too_large(size, run.model)
    return {**size._asdict(), "memory": needed_bytes(size, run.model)}


def extract(job: Job, run: Manifest) -> Figures:
    users, friendships = (int(run.figure("check", name) or 0) or None for name in ("users", "friendships"))
    return snapshot.write_snapshot(job.source, job.store.folder(run.id), job.progress, users, friendships)


def encode(job: Job, run: Manifest) -> Figures:
    raw = snapshot.read_snapshot(job.store.folder(run.id))
    last = Encoded.load(job.store.folder(run.parent)) if run.parent else None
    encoded = Encoded.of(raw, last, run.serial, refit=not run.options.rollback)
    encoded.save(job.store.folder(run.id))
    run.digest, run.coverage = encoded.digest(), encoded.coverage(raw.attributes)
    return {
        "users": len(encoded.keys),
        "friendships": int((encoded.roles != Role.GONE).sum()),
        "held out": len(encoded.held_out.low),
        "columns": len(encoded.encoder.columns),
        "edges to unknown users": raw.unknown_edges,
    }


def train(job: Job, run: Manifest) -> Figures:
    folder = job.store.folder(run.id)
    parent = job.store.load(run.parent) if run.parent else None
    if parent and parent.digest == run.digest and not parent.options.rollback:
        copy(job.store.folder(parent.id) / models.MODEL, folder / models.MODEL)
        return {"walks": 0}

    encoded = Encoded.load(folder)
    model, course = models.load_checkpoint(folder, run.digest) or (_starting_model(job, run, encoded), None)
    walks, save_if_due = 0, models.checkpointer(folder, model, run.digest)

    def after_round(course: Course) -> None:
        save_if_due(course)
        job.progress("Training", len(course.losses), run.model.rounds)

    if not run.options.rollback:  # which leaves its debt to the next run
        job.progress("Training", len(course.losses) if course else 0, run.model.rounds)
        settings = run.model.model_copy(update={"threads": job.model.threads})
        course = run_training(model, encoded.data, settings, run.serial if parent else 0, course, after_round)
        walks, run.losses = course.walks, models.plain_losses(course)
    models.save_model(folder, model, run, sorted(job.source.categories))
    (folder / models.CHECKPOINT).unlink(missing_ok=True)
    return {"walks": walks}


def gate(job: Job, run: Manifest) -> Figures:
    folder = job.store.folder(run.id)
    encoded, vectors, last = Encoded.load(folder), models.load_model(folder).vectors, None
    if run.parent:
        before = job.store.folder(run.parent)
        rows = rows_of(encoded.keys, read_keys(before))
        last = LastNight(job.store.load(run.parent), models.load_model(before).vectors, rows)
    run.recall = measure_recall(vectors, encoded.data, encoded.held_out)
    run.checks = run_checks(run, vectors, encoded.data, last)
    write_details(folder / DETAILS, vectors, encoded.data)
    return {"checks": len(run.checks), "failed": len(run.failed_checks)}


def publish(job: Job, run: Manifest) -> Figures:
    publication = publication_of(job, run)
    figures = job.sink.publish(publication, job.progress)
    models.write_vectors(job.store.export(run.id), publication.keys, publication.model.vectors, run)
    run.published = now()
    return figures


def verify(job: Job, run: Manifest) -> Figures:
    return job.sink.verify(publication_of(job, run))


def prune(job: Job, run: Manifest) -> Figures:
    for name in snapshot.FILES if run.published else ():
        (job.store.folder(run.id) / name).unlink(missing_ok=True)
    return {"pruned": job.store.prune(job.keep_runs)}


BY_NAME: dict[str, Callable[[Job, Manifest], Figures]] = {
    stage.__name__: stage for stage in (check, extract, encode, train, gate, publish, verify, prune)
}


def _starting_model(job: Job, run: Manifest, encoded: Encoded) -> Model:
    if run.parent is None:
        return fresh_model(encoded.data, run.model)
    before = job.store.folder(run.parent)
    last = Encoded.load(before)
    return continued_model(models.load_model(before), last.data, encoded.data, rows_of(encoded.keys, last.keys))


def publication_of(job: Job, run: Manifest) -> Publication:
    encoded, model = Encoded.load(job.store.folder(run.id)), models.load_model(job.store.folder(run.id))
    degrees, has_profile = encoded.trained.degrees(len(encoded.keys)), np.diff(encoded.profiles.indptr) > 1
    searchable = crowds.searchable(model.vectors, degrees, has_profile)
    return Publication(run, encoded.keys, model, searchable, EXACTLY if run.options.rollback else SAME_ABOVE)
