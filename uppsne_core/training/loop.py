"""The streaming solver: rounds of batches, for any method."""

from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np

from uppsne_core.arrays import Ints, blocks, sample_rows
from uppsne_core.compiled.threads import Runner, open_runner
from uppsne_core.data.dataset import Dataset
from uppsne_core.io.memory import release_memory
from uppsne_core.methods.interface import Prepared
from uppsne_core.methods.model import Model
from uppsne_core.methods.registry import method_of
from uppsne_core.methods.settings import ModelSettings
from uppsne_core.training.glide import LAG, glide
from uppsne_core.training.partitions import among_users, partition, with_newcomers
from uppsne_core.training.schedule import Schedule
from uppsne_core.training.shards import Cluster, train_in_shards
from uppsne_core.training.starts import restart
from uppsne_core.training.work import TrainingState, Work

CUTS = 4  # ways to partition the graph, used in turn so that no border lasts
KEPT_CUTS = "cuts"  # the table that holds them, plus 1, so that 0 is a user who has none
CUT_ANEW_UP_TO = 30_000  # users


def train(
    model: Model[Any],
    data: Dataset,
    settings: ModelSettings,
    night: int = 0,
    state: TrainingState | None = None,
    after_round: Callable[[TrainingState], None] = lambda state: None,
    least_cosine: float = 0.95,
    cluster: Cluster | None = None,
) -> TrainingState:
    """Bring the stale users up to date, in place. `night` is 0 for a fresh model, and varies the random numbers.

    `least_cosine` bounds how far a renewed model's vectors move tonight.
    """
    method, given, connected = method_of(model.kind), model.hyperparameters, data.graph.degrees > 0
    prepared = method.prepare(model, data)
    members, schedule = prepared.members, Schedule.of(model.staleness, prepared.members, given)
    with open_runner(settings.threads) as runner:
        cuts = _cuts(model, prepared, np.random.default_rng([settings.seed, night]), runner, 1 if cluster else 2)
        release_memory()
        for name in () if cluster else method.stepped:
            model.replace_table(name, model.per_user[name][:])
        if state is None:
            state = TrainingState(np.zeros((len(members), 2), np.float32))
            if night:
                restart(model, data, schedule.served >= given.restart_staleness, runner)
                model.mu_squares *= np.float32(1 - min(schedule.mean, 0.5))  # or μ would freeze over the years
        work = Work(model, data, prepared, schedule, cuts, [settings.seed, night], later=night > 0)
        if cluster:
            train_in_shards(work, state, cluster, after_round)
        else:
            for tally in work.rounds(range(len(state.losses), given.rounds), state.squares, runner):
                state.count(tally)
                after_round(state)
        del work, prepared, cuts

        sample = sample_rows(np.flatnonzero(connected), 20_000)
        before = model.vectors[sample]
        method.finisher(model, data, runner)(given)
    if LAG in model.tables:
        glide(model, connected, sample, before, least_cosine)
    model.staleness[(schedule.served > 0) | ~members] = 0
    model.drift += schedule.mean if night else 0
    return state


def _cuts(model: Model[Any], prepared: Prepared, rng: np.random.Generator, runner: Runner, at_once: int) -> Ints:
    """A large graph keeps its cuts until it is renewed, since they would cost more than a night's steps."""
    release_memory()
    adjacency, users = prepared.adjacency(), np.flatnonzero(prepared.members)
    release_memory()
    if KEPT_CUTS in model.tables:
        kept = model.tables[KEPT_CUTS].T
        cuts: Ints = np.stack([with_newcomers(cut.astype(np.int32) - 1, adjacency, users) for cut in kept])
    else:
        adjacency, cuts = among_users(adjacency, users), np.zeros((CUTS, len(prepared.members)), np.int32)
        cut, seeds = partial(partition, adjacency, model.hyperparameters.partition_users), rng.spawn(CUTS)
        for few in blocks(CUTS, at_once):  # for memory
            release_memory()
            cuts[few, users] = runner.map(cut, seeds[few])
    if len(users) > CUT_ANEW_UP_TO:
        model.tables[KEPT_CUTS] = (cuts.T.astype(np.float32, order="C") + 1) * prepared.members[:, None]
    return cuts
