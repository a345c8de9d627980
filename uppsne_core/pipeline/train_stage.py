"""The train stage: where a run's model starts, and what is saved on the way."""

import math
from contextlib import suppress
from typing import Any

from uppsne_core.data.keys import rows_of
from uppsne_core.errors import Damaged
from uppsne_core.evaluation.crowds import searchable
from uppsne_core.io.atomic import copy
from uppsne_core.io.memory import release_memory
from uppsne_core.methods.model import Model
from uppsne_core.methods.model_file import save_model
from uppsne_core.methods.settings import OVERRIDES, ModelSettings
from uppsne_core.pipeline import checkpoints
from uppsne_core.pipeline.encoded import EncodedFile
from uppsne_core.pipeline.figures import TrainFigures
from uppsne_core.pipeline.folders import MODEL
from uppsne_core.pipeline.job import Job
from uppsne_core.pipeline.news import lessons, refitted
from uppsne_core.pipeline.states import Run, committed
from uppsne_core.training import loop
from uppsne_core.training.glide import LAG
from uppsne_core.training.renewal import is_due, renewed, tuned_model
from uppsne_core.training.shards import Cluster
from uppsne_core.training.starts import continued_model
from uppsne_core.training.work import TrainingState


def train(job: Job, run: Run) -> TrainFigures:
    folder, digest = job.store.folder(run.id), committed(run.figures.encode).digest
    renews = False
    if run.parent:
        parent, last = job.store.load(run.parent), job.trained(run.parent)
        # A rollback's data was never judged, so nothing is tuned on it.
        renews = is_due(last) and not (run.options.rollback or parent.options.rollback)
        settled = LAG not in last.tables and not parent.options.rollback
        if committed(parent.figures.encode).digest == digest and settled and not renews:
            copy(job.store.folder(parent.id) / MODEL, folder / MODEL)
            return TrainFigures()

    if job.workers is None or run.options.rollback:
        return _train(job, run, renews, None)
    with job.workers.connect() as runner:
        return _train(job, run, renews, Cluster(runner, folder))


def _train(job: Job, run: Run, renews: bool, cluster: Cluster | None) -> TrainFigures:
    folder, digest = job.store.folder(run.id), committed(run.figures.encode).digest
    settings = run.model.model_copy(update={"threads": job.model.threads})
    encoded = job.encoded(run.id)
    model, state = _saved_work(job, run, digest) or (_start(job, run, encoded, settings, renews, cluster), None)
    release_memory()
    figures, save_if_due = TrainFigures(), checkpoints.checkpointer(folder, model, digest)

    def after_round(state: TrainingState) -> None:
        save_if_due(state)
        job.progress("Training", len(state.losses), model.hyperparameters.rounds)

    if not run.options.rollback:  # which leaves its users stale for the next run
        job.progress("Training", len(state.losses) if state else 0, model.hyperparameters.rounds)
        night, least_cosine = run.serial if run.parent else 0, (1 + run.gate.min_stability) / 2
        state = loop.train(model, encoded.data, settings, night, state, after_round, max(least_cosine, 0.95), cluster)
        figures = TrainFigures(
            walks=state.walks,
            losses=[loss if math.isfinite(loss) else None for loss in state.losses],
            tuning=model.tuning if renews or not run.parent else None,
            gliding=LAG in model.tables,
        )
    notes: dict[str, Any] = {"parameters": _estimator_parameters(job, run), "losses": figures.losses}
    notes["attributes"] = list(committed(run.figures.encode).coverage)
    save_model(folder / MODEL, model, notes, searchable=searchable(model.vectors, encoded.data))
    (folder / checkpoints.FILE).unlink(missing_ok=True)
    return figures


def _saved_work(job: Job, run: Run, digest: str) -> tuple[Model[Any], TrainingState] | None:
    """The run's own checkpoint, or that of the run before if that was cut short at the very same task."""

    def task(of: Run) -> object:
        return of.parent, of.serial, of.options.rollback, of.model.model_dump(exclude={"threads"})

    before = [past for past in job.store.history() if past.started < run.started][-1:]
    for each in [run, *(past for past in before if past.cut_short and task(past) == task(run))]:
        with suppress(Damaged):
            if found := checkpoints.load_checkpoint(job.store.folder(each.id), digest):
                return found
    return None


def _start(
    job: Job, run: Run, encoded: EncodedFile, settings: ModelSettings, renews: bool, cluster: Cluster | None
) -> Model[Any]:
    if run.parent is None:
        return tuned_model(encoded.data, settings, job.progress)
    before, last = job.encoded(run.parent), job.trained(run.parent).whole(lambda rows: rows)
    last = renewed(last, before.data, settings, job.progress, cluster) if renews else last
    model = continued_model(last, before.data, encoded.data, rows := rows_of(encoded.keys, before.keys), settings)
    if not (renews or run.options.rollback):
        then = job.scene(run.parent, before)
        news = lessons(then, before.split.links, encoded.data, encoded.split, rows, model.map)
        model.ranker = refitted(model.ranker, then, before.split.held_out, news)
    return model


def _estimator_parameters(job: Job, run: Run) -> dict[str, Any]:
    """As `UPPSNE.load` takes them."""
    parameters = run.model.model_dump(include={"dimensions", "tune", *OVERRIDES})
    parameters |= {"model": run.model.kind, "random_state": run.model.seed, "directed": job.source.directed}
    return parameters | {name: sorted(attributes) for name, attributes in job.source.reading._asdict().items()}
