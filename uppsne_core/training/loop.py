"""The streaming solver: rounds of batches, for any method."""

from collections.abc import Callable
from dataclasses import dataclass, field
from functools import partial
from typing import Any

import numpy as np

from uppsne_core.arrays import Floats, sample_rows
from uppsne_core.data.dataset import Dataset
from uppsne_core.methods.model import Model
from uppsne_core.methods.registry import method_of
from uppsne_core.methods.settings import ModelSettings
from uppsne_core.training.batches import apply, compute
from uppsne_core.training.glide import LAG, glide
from uppsne_core.training.partitions import partition
from uppsne_core.training.rounds import plan_round
from uppsne_core.training.schedule import Schedule
from uppsne_core.training.starts import restart
from uppsne_core.training.threads import open_runner

CUTS = 4  # ways to partition the graph, used in turn so that no border lasts


@dataclass
class TrainingState:
    """How far training has come. With the model, it is all that a checkpoint needs."""

    squares: Floats  # for each user: the sum and the count of squared gradients
    losses: list[float] = field(default_factory=list)  # for each round; NaN if nobody took a step
    walks: int = 0


def train(
    model: Model[Any],
    data: Dataset,
    settings: ModelSettings,
    night: int = 0,
    state: TrainingState | None = None,
    after_round: Callable[[TrainingState], None] = lambda state: None,
    least_cosine: float = 0.95,
) -> TrainingState:
    """Bring the stale users up to date, in place. `night` is 0 for a fresh model, and varies the random numbers.

    `least_cosine` bounds how far a renewed model's vectors move tonight.
    """
    method, given, connected = method_of(model.kind), model.hyperparameters, data.graph.degrees > 0
    step, members, walks, adjacency = method.prepare(model, data, later=night > 0)
    schedule, users = Schedule.of(model.staleness, members, given), np.flatnonzero(members).astype(np.int32)
    with open_runner(settings) as runner:
        if state is None:
            state = TrainingState(np.zeros((len(members), 2), np.float32))
            if night:
                restart(model, data, schedule.served >= given.restart_staleness, runner)
                model.mu_squares *= np.float32(1 - min(schedule.mean, 0.5))  # or μ would freeze over the years
        cut = partial(partition, adjacency, users, given.partition_users)
        cuts = runner.map(cut, np.random.default_rng([settings.seed, night]).spawn(CUTS))
        del cut, adjacency

        for done in range(len(state.losses), given.rounds):
            rng = np.random.default_rng([settings.seed, night, done])
            plan, loss = plan_round(given, schedule, users, cuts[done % CUTS], done, rng), 0.0
            for groups in plan.batches:
                updates = runner.map(partial(compute, step, plan, state.squares), groups)
                apply(model, data, plan, state.squares, list(zip(groups, updates, strict=True)), runner)
                loss += sum(update.loss for update in updates)
            state.losses.append(loss / stepped if (stepped := int((plan.due & connected).sum())) else float("nan"))
            state.walks += int(walks[plan.due].sum())
            after_round(state)

        sample = sample_rows(np.flatnonzero(connected), 20_000)
        before = model.vectors[sample]
        method.finisher(model, data, runner)(given)
    if LAG in model.tables:
        glide(model, connected, sample, before, least_cosine)
    model.staleness[(schedule.served > 0) | ~members] = 0
    model.drift += schedule.mean if night else 0
    return state
