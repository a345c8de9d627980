"""The stages. Each reads the run's folder, writes its own files, and returns its figures for the manifest."""

from collections.abc import Callable
from contextlib import suppress
from dataclasses import replace
from functools import cache

from uppsne_core.data.keys import rows_of
from uppsne_core.data.profiles.encoder import ProfileEncoder
from uppsne_core.errors import Damaged
from uppsne_core.io.memory import release_memory
from uppsne_core.pipeline import retention, snapshot
from uppsne_core.pipeline.costs import later_seconds, needed_bytes, seconds
from uppsne_core.pipeline.details import write_details
from uppsne_core.pipeline.encoded import Encoded
from uppsne_core.pipeline.export import write_vectors
from uppsne_core.pipeline.figures import (
    CheckFigures,
    EncodeFigures,
    ExtractFigures,
    GateFigures,
    PruneFigures,
    PublishFigures,
    StageFigures,
    VerifyFigures,
)
from uppsne_core.pipeline.folders import Folders
from uppsne_core.pipeline.gate import LastNight, judge
from uppsne_core.pipeline.job import Job
from uppsne_core.pipeline.ledger import Ledger
from uppsne_core.pipeline.lineage import descend
from uppsne_core.pipeline.losses import judged_ancestors
from uppsne_core.pipeline.memory import refuse_too_large
from uppsne_core.pipeline.protocols import Publication
from uppsne_core.pipeline.scores import Made
from uppsne_core.pipeline.states import Run, committed
from uppsne_core.pipeline.store import DETAILS
from uppsne_core.pipeline.train_stage import train

SAME_ABOVE = 0.995
EXACTLY = 1.0


def check(job: Job, run: Run) -> CheckFigures:
    parent = descend(run, job, job.sink.holding(), job.store.history())
    size = job.source.check(parent.names if parent else ())
    job.sink.check(run.model.dimensions, run.options, established=parent is not None)
    if job.workers and not run.options.rollback:
        job.workers.check(job.store.folder(run.id))
    needed = needed_bytes(size, run.model, on_cluster=job.workers is not None)
    refuse_too_large(size, needed)
    return CheckFigures(
        **size.model_dump(),
        memory=needed,
        seconds=round(seconds(size, run.model, job.sink.seconds_each)),
        later_seconds=round(later_seconds(size, run.model, job.sink.seconds_each)),
    )


def extract(job: Job, run: Run) -> ExtractFigures:
    size = committed(run.figures.check)
    return snapshot.write_snapshot(job.source, job.store.folder(run.id), job.progress, size.users, size.friendships)


def encode(job: Job, run: Run) -> EncodeFigures:
    raw = snapshot.read_users(folder := job.store.folder(run.id))
    last = job.encoded(run.parent) if run.parent else None
    encoder = last.encoder if last else ProfileEncoder()
    if not run.options.rollback:
        if run.parent and set(raw.attributes) != set(committed(job.store.load(run.parent).figures.encode).coverage):
            encoder = replace(encoder, reads_vectors=True)  # the sign-up query must be printed again anyway
        encoder = encoder.refit(raw.values)
    profiles, skipped = encoder.encode(raw.values, len(raw.keys)), encoder.skipped(raw.values)
    keys, attributes = raw.keys, raw.attributes
    del raw
    release_memory()
    links, unknown = snapshot.read_links(folder, keys, job.source.directed)
    release_memory()
    (encoded := Encoded.of(keys, links, encoder, profiles, last, run.serial)).save(folder)
    return EncodeFigures(
        users=len(encoded.keys),
        friendships=encoded.split.links.size,
        held_out=encoded.split.held_out.size,
        columns=len(encoded.data.encoder.columns),
        edges_to_unknown_users=unknown,
        digest=encoded.digest(),
        coverage=encoded.data.coverage(attributes),
        skipped=skipped,
    )


def gate(job: Job, run: Run) -> GateFigures:
    encoded, model, last, history = job.encoded(run.id), job.trained(run.id), None, job.store.history()
    # A rollback moves the stored vectors from those of the run that was in use, and not from its parent's.
    in_use = next((past for past in history if past.id == (run.follows if run.options.rollback else run.parent)), None)
    if in_use and in_use.lineage == run.lineage:
        with suppress(*[Damaged] * bool(run.options.rollback)):  # which may be why it is rolled back
            before, ancestors = job.encoded(in_use.id), judged_ancestors(run.parent, history)
            rows = rows_of(encoded.keys, before.keys)
            last = LastNight(ancestors, job.trained(in_use.id).vectors(), rows, before.split.links)
    scene = job.scene(run.id, encoded)
    write_details(job.store.folder(run.id) / DETAILS, scene.vectors, encoded.data)
    return judge(run, Made(scene, model.ranker, model.map(), encoded.data), encoded.split, last)


def publish(job: Job, run: Run) -> PublishFigures:
    publication = publication_of(job, run)

    @cache
    def ledger() -> Ledger:
        if run.parent:
            with suppress(Damaged):
                last, rows = job.trained(run.parent).vectors(), rows_of(publication.keys, job.encoded(run.parent).keys)
                return Ledger.carried_over(job.store.folder(run.parent), last, publication.vectors, rows)
        return Ledger.blank(len(publication.keys))

    figures = job.sink.publish(publication, ledger, job.progress)
    if ledger.cache_info().currsize:
        ledger().save(job.store.folder(run.id))
    write_vectors(job.store.export(run.id), publication)
    return figures


def verify(job: Job, run: Run) -> VerifyFigures:
    return job.sink.verify(publication_of(job, run))


def prune(job: Job, run: Run) -> PruneFigures:
    for name in snapshot.FILES if run.published else ():
        (job.store.folder(run.id) / name).unlink(missing_ok=True)
    return PruneFigures(pruned=retention.prune(job.store, job.keep_runs))


BY_NAME: dict[str, Callable[[Job, Run], StageFigures]] = {
    stage.__name__: stage for stage in (check, extract, encode, train, gate, publish, verify, prune)
}


def publication_of(job: Folders, run: Run) -> Publication:
    keys, model, scene = job.encoded(run.id).keys, job.trained(run.id), job.scene(run.id)
    same_above = EXACTLY if run.options.rollback else SAME_ABOVE
    return Publication(run, keys, scene.vectors, model.map(), scene.searchable, same_above, model.ranker, scene.popular)
