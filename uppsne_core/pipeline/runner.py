"""Running stages: one at a time for a scheduler, or all of them for a command."""

import hashlib
import time
from contextlib import suppress

from uppsne_core.errors import InputError, TransientError, UppsneError
from uppsne_core.pipeline import stages
from uppsne_core.pipeline.figures import STAGES
from uppsne_core.pipeline.job import Job
from uppsne_core.pipeline.manifest import Options
from uppsne_core.pipeline.memory import peak_memory
from uppsne_core.pipeline.states import Run, current
from uppsne_core.progress import log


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


def run_stage(job: Job, run_id: str, stage: str) -> Run:
    """Run one stage and commit it by writing the manifest."""
    try:
        return _run_stage(job, run_id, stage)
    except UppsneError:
        with suppress(OSError):
            job.store.prune(job.keep_runs)  # or nights that keep failing would fill the disk
        raise


def _run_stage(job: Job, run_id: str, stage: str) -> Run:
    run, began = job.store.load(run_id), time.perf_counter()
    if not run.begin(stage, _source_digest(job)):
        return run
    job.store.save(run)
    untouched = run.model_copy(deep=True)
    try:
        with peak_memory() as peak:
            figures = stages.BY_NAME[stage](job, run)
        run.commit(stage, figures, time.perf_counter() - began, peak[0])
        job.store.save(run)
    except Exception as error:
        untouched.fail(str(error) or type(error).__name__, resumable=isinstance(error, TransientError | OSError))
        with suppress(OSError):  # a full disk may be the very cause
            job.store.save(untouched)
        raise
    if stage == "gate":
        run.refuse_if_rejected()
    return run


def finish(job: Job, run_id: str) -> Run:
    """Run the stages that are not yet committed."""
    run = job.store.load(run_id)
    for stage in STAGES:
        if not run.done(stage):
            run = run_stage(job, run_id, stage)
    return run


def run_job(job: Job, options: Options) -> Run:
    """The whole job. It first finishes a run that was cut short, so that the work already done is kept."""
    with job.store.exclusive():
        own = [run for run in job.store.history() if run.done("extract") and not run.origin]  # a scheduler has its own
        if own and (cut_short := own[-1]).resumes_for(draft(job, options)):
            log.info("Finishing run %s, which was cut short", cut_short.id)
            try:
                finish(job, cut_short.id)
                options = options.model_copy(update={"replace": options.replace and not cut_short.options.replace})
            except UppsneError as error:
                log.warning("Run %s could not be finished: %s", cut_short.id, error)
        run = draft(job, options)
        job.store.save(run)
        return finish(job, run.id)


def accept(job: Job, run_id: str) -> Run:
    """Publish a run that the gate rejected."""
    with job.store.exclusive():
        run = job.store.load(run_id)
        run.accept(current(job.store.history()))
        job.store.save(run)
        return finish(job, run_id)


def _source_digest(job: Job) -> str:
    return hashlib.sha256(job.source.identity.encode()).hexdigest()[:16]
