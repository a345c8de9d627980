"""A lineage's new starts: the first night, and each time that the graph has changed enough to tune again."""

from typing import Any

from uppsne_core.data.dataset import Dataset
from uppsne_core.io.tables import table_of
from uppsne_core.methods.model import Model
from uppsne_core.methods.model_file import ModelFile
from uppsne_core.methods.registry import method_of
from uppsne_core.methods.settings import ModelSettings
from uppsne_core.progress import Progress, quiet
from uppsne_core.training.glide import LAG
from uppsne_core.training.loop import train
from uppsne_core.training.shards import Cluster
from uppsne_core.training.starts import fresh_model
from uppsne_core.training.tuning import tune


def tuned_model(
    data: Dataset, settings: ModelSettings, progress: Progress = quiet, like: Model[Any] | None = None
) -> Model[Any]:
    """Untrained, so that what tuning held out is trained on like all else."""
    tuning, ranker = tune(data, settings, progress)
    model = fresh_model(data, settings, method_of(settings.kind).defaults(data) | tuning.chosen, like)
    model.tuning, model.ranker = tuning, ranker
    return model


def is_due(model: Model[Any] | ModelFile) -> bool:
    given = model.hyperparameters
    return method_of(given.kind).free_vectors and model.drift >= given.renewal_drift


def renewed(
    last: Model[Any], data: Dataset, settings: ModelSettings, progress: Progress = quiet, cluster: Cluster | None = None
) -> Model[Any]:
    """Tune and train again on the data that `last` was made from, which passed the gate, in about the same space.

    The vectors stay as they were for now. Their lag behind the new ones is let go night by night.
    """
    model = tuned_model(data, settings, progress, like=last)
    rounds = model.hyperparameters.rounds
    train(
        model,
        data,
        settings,
        after_round=lambda state: progress("Renewing", len(state.losses), rounds),
        cluster=cluster,
    )
    model.tables[LAG] = table_of(lambda users: last.vectors[users] - model.vectors[users], *last.vectors.shape)
    model.vectors = last.vectors
    return model
