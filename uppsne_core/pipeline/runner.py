"""Running stages: one at a time for a scheduler, or all of them for a command."""

import hashlib
import time
from contextlib import suppress

from uppsne_core.errors import GateError, InputError, TransientError, UppsneError
from uppsne_core.pipeline import stages
from uppsne_core.pipeline.manifest import STAGES, Failure, Manifest, Options, StageRecord
from uppsne_core.pipeline.memory import peak_memory
from uppsne_core.pipeline.stages import Job
from uppsne_core.pipeline.store import current
from uppsne_core.progress import log


def draft(job: Job, options: Options, origin: dict[str, str] | None = None) -> Manifest:
    """A new run's manifest, which is not saved yet."""
    if options.replace and options.rollback:
        raise InputError("A run cannot both replace and roll back. Choose one.")
    return Manifest(
        id=job.store.new_id(),
        options=options,
        model=job.model,
        gate=job.gate,
        source=_source_digest(job),
        origin=origin or {},
        names=job.source.names,
    )


def run_stage(job: Job, run_id: str, stage: str) -> Manifest:
    """Run one stage and commit it by writing the manifest. Repeating a stage voids the stages after it."""
    try:
        return _run_stage(job, run_id, stage)
    except UppsneError:
        with suppress(OSError):
            job.store.prune(job.keep_runs)  # or nights that keep failing would fill the disk
        raise


def _run_stage(job: Job, run_id: str, stage: str) -> Manifest:
    run = job.store.load(run_id)
    earlier, later = STAGES[: STAGES.index(stage)], STAGES[STAGES.index(stage) + 1 :]
    if ("publish" in later and "publish" in run.stages) or (stage == "publish" and run.published):
        return run  # the database may hold this run's vectors, so they must not change
    if run.options.dry_run and stage in ("publish", "verify"):
        return run
    if stage == "publish":
        _refuse_rejected(run)
    if stage != "prune" and (run.pruned or not all(map(run.done, earlier))):
        raise InputError(f"Run {run.id} lacks the results that {stage} needs. Start a new run.")
    if stage != "prune" and run.source != _source_digest(job):
        raise InputError(f"The settings have changed since run {run.id} began. Start a new run.")

    record, began = StageRecord(), time.perf_counter()
    run.stages = {name: run.stages[name] for name in earlier if name in run.stages} | {stage: record}
    run.failure = run.failure if stage == "prune" else None
    job.store.save(run)
    untouched = run.model_copy(deep=True)
    try:
        with peak_memory() as peak:
            record.figures = stages.BY_NAME[stage](job, run)
        record.seconds, record.peak_bytes = time.perf_counter() - began, peak[0]
        job.store.save(run)
    except Exception as error:
        resumable = isinstance(error, TransientError | OSError)
        untouched.failure = Failure(stage=stage, message=str(error) or type(error).__name__, resumable=resumable)
        with suppress(OSError):  # a full disk may be the very cause
            job.store.save(untouched)
        raise
    if stage == "gate":
        _refuse_rejected(run)
    return run


def finish(job: Job, run_id: str) -> Manifest:
    """Run the stages that are not yet committed."""
    run = job.store.load(run_id)
    for stage in STAGES:
        if not run.done(stage):
            run = run_stage(job, run_id, stage)
    return run


def run_job(job: Job, options: Options) -> Manifest:
    """The whole job. It first finishes a run that was cut short, so that the work already done is kept."""
    with job.store.exclusive():
        if cut_short := _interrupted(job, options):
            log.info("Finishing run %s, which was cut short", cut_short.id)
            try:
                finish(job, cut_short.id)
                options = options.model_copy(update={"replace": options.replace and not cut_short.options.replace})
            except UppsneError as error:
                log.warning("Run %s could not be finished: %s", cut_short.id, error)
        run = draft(job, options)
        job.store.save(run)
        return finish(job, run.id)


def accept(job: Job, run_id: str) -> Manifest:
    """Publish a run that the gate rejected."""
    with job.store.exclusive():
        run, head = job.store.load(run_id), current(job.store.history())
        if run.status != "rejected":
            raise InputError(f"Run {run_id} is {run.status}, and only a rejected run can be accepted.")
        if head and head.serial >= run.serial:
            raise InputError(
                f"Run {head.id} has been published since, so run {run_id} is out of date. Start a new run."
            )
        run.options.accept, run.options.dry_run = True, False
        run.stages.pop("prune", None)
        job.store.save(run)
        return finish(job, run_id)


def _interrupted(job: Job, options: Options) -> Manifest | None:
    history = [
        run for run in job.store.history() if run.done("extract") and not run.origin
    ]  # a scheduler retries its own
    if not history or options.dry_run or options.rollback:
        return None
    run = history[-1]
    unfinished = run.status == "running" or (run.status == "failed" and run.failure and run.failure.resumable)
    same_model = run.model.model_dump(exclude={"threads"}) == job.model.model_dump(exclude={"threads"})
    same_job = same_model and (run.source, run.gate) == (_source_digest(job), job.gate)
    # What an operator asked of one run is not carried out by a command that does not ask for it.
    same_wish = run.options == options or "publish" in run.stages
    return run if unfinished and same_job and same_wish and not run.pruned else None


def _refuse_rejected(run: Manifest) -> None:
    if run.done("gate") and not run.cleared:
        causes = "; ".join(check.describe() for check in run.failed_checks)
        way_on = f"If this is expected, use `uppsne accept {run.id}`, --accept, or Airflow's accept parameter."
        raise GateError(
            f"Run {run.id} failed the gate, so nothing was published: {causes}. "
            + (f"Check the data and run again. {way_on}" if run.acceptable else "Run again with --replace.")
        )


def _source_digest(job: Job) -> str:
    return hashlib.sha256(job.source.identity.encode()).hexdigest()[:16]
