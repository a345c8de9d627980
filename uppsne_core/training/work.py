"""Rounds of batches on tables in memory: all of a graph on one machine, or one shard of it on a cluster."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from uppsne_core.arrays import Floats, Ints
from uppsne_core.compiled.threads import Runner
from uppsne_core.data.dataset import Dataset
from uppsne_core.methods.interface import Prepared
from uppsne_core.methods.model import Model
from uppsne_core.methods.registry import method_of
from uppsne_core.training.batches import apply, compute
from uppsne_core.training.rounds import NOBODY, plan_round
from uppsne_core.training.schedule import Schedule


class Tally(NamedTuple):
    """Of one round."""

    loss: float
    stepped: int  # users with friends
    walks: int


@dataclass
class TrainingState:
    """How far training has come. With the model, it is all that a checkpoint needs."""

    squares: Floats  # for each user: the sum and the count of squared gradients
    losses: list[float] = field(default_factory=list)  # for each round; NaN if nobody took a step
    walks: int = 0
    collect: Callable[[], None] = lambda: None  # brings the model up to date, where others hold its rows

    def count(self, tally: Tally) -> None:
        self.losses.append(tally.loss / tally.stepped if tally.stepped else float("nan"))
        self.walks += tally.walks


@dataclass
class Work:
    model: Model[Any]
    data: Dataset
    prepared: Prepared
    schedule: Schedule
    cuts: Ints  # a row for each way to partition the users
    seed: list[int]
    later: bool

    def rounds(self, numbers: range, squares: Floats, runner: Runner, beyond: Ints = NOBODY) -> Iterator[Tally]:
        model, given, connected = self.model, self.model.hyperparameters, self.data.graph.degrees > 0
        step = method_of(model.kind).step(model, self.data, self.prepared, self.later)
        users = np.flatnonzero(self.prepared.members).astype(np.int32)
        for done in numbers:
            rng, loss = np.random.default_rng([*self.seed, done]), 0.0
            plan = plan_round(given, self.schedule, users, self.cuts[done % len(self.cuts)], done, rng, beyond)
            for groups in plan.batches:
                updates = runner.map(partial(compute, step, plan, squares), groups)
                apply(model, self.data, plan, squares, list(zip(groups, updates, strict=True)), runner)
                loss += sum(update.loss for update in updates)
            yield Tally(loss, int((plan.due & connected).sum()), int(self.prepared.walks[plan.due].sum()))
