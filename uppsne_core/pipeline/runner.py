"""Running stages: one at a time for a scheduler, or all of them for a command."""

import hashlib
import time
from contextlib import suppress

from uppsne_core.compiled.threads import open_runner
from uppsne_core.errors import InputError, TransientError, UppsneError
from uppsne_core.io.faults import explained
from uppsne_core.io.memory import release_memory
from uppsne_core.pipeline import stages
from uppsne_core.pipeline.figures import STAGES
from uppsne_core.pipeline.job import Job
from uppsne_core.pipeline.manifest import Options
from uppsne_core.pipeline.memory import peak_memory
from uppsne_core.pipeline.retention import prune
from uppsne_core.pipeline.states import Run, current
from uppsne_core.progress import log, running


def draft(job: Job, options: Options, origin: dict[str, str] | None = None) -> Run:
    """A new run, which is not saved yet."""
    if options.replace and options.rollback:
        raise InputError("A run cannot both replace and roll back. Choose one.")
    return Run(
        id=job.store.new_id(),
        options=options,
        model=job.model,
        gate=job.gate,
        source=_source_digest(job),
        origin=origin or {},
        names=job.source.names,
    )


def start(job: Job, options: Options, origin: dict[str, str] | None = None) -> Run:
    """Save a new run. Pruning comes first, or runs that keep failing or being killed would fill the disk."""
    run = draft(job, options, origin)
    job.store.make_private()
    prune(job.store, job.keep_runs)
    job.store.save(run)
    return run


def run_stage(job: Job, run_id: str, stage: str) -> Run:
    """Run one stage and commit it by writing the manifest."""
    run, began = job.store.load(run_id), time.perf_counter()
    running.set(run_id)
    if not run.begin(stage, _source_digest(job)):
        return run
    job.store.save(run)
    untouched = run.model_copy(deep=True)
    try:
        with peak_memory() as peak, open_runner(job.model.threads):
            figures = stages.BY_NAME[stage](job, run)
        release_memory()
        run.commit(stage, figures, time.perf_counter() - began, peak[0])
        job.store.save(run)
    except Exception as error:
        cause = explained(error) or error
        untouched.fail(str(cause) or type(cause).__name__, resumable=isinstance(cause, TransientError))
        with suppress(Exception):  # the disk or the bucket may be the very cause
            job.store.save(untouched)
        raise
    if stage == "gate":
        run.refuse_if_rejected()
    if stage == "verify":
        run.refuse_if_unsound()
    return run


def finish(job: Job, run_id: str) -> Run:
    """Run the stages that are not yet committed."""
    run = job.store.load(run_id)
    for stage in STAGES:
        if not run.done(stage):
            run = run_stage(job, run_id, stage)
    return run


def run_job(job: Job, options: Options) -> Run:
    """The whole job. It first finishes a run that died while writing, in case its own vectors are rejected."""
    with job.store.exclusive():
        history, damaged = job.store.survey()
        for error in damaged.values():
            log.warning("%s", error)
        last = next((run for run in reversed(history) if run.began_to_publish), None)
        if last and last.resume(draft(job, options)):
            try:
                if job.sink.holding().run == last.id:
                    log.info("Finishing run %s, which was cut short while writing", last.id)
                    job.store.save(last)
                    finish(job, last.id)
                    options = options.model_copy(update={"replace": options.replace and not last.options.replace})
            except UppsneError as error:
                log.warning("Run %s could not be finished: %s", last.id, error)
        return finish(job, start(job, options).id)


def accept(job: Job, run_id: str) -> Run:
    """Publish a run that the gate rejected."""
    with job.store.exclusive():
        run = job.store.load(run_id)
        run.accept(current(job.store.history()))
        job.store.save(run)
        return finish(job, run_id)


def _source_digest(job: Job) -> str:
    return hashlib.sha256(job.source.identity.encode()).hexdigest()[:16]
