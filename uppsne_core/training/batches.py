"""A batch: its chunks are computed against fixed parameters, and then applied at once.

So neither the runner nor the number of its workers changes a bit of the result.
"""

from functools import partial
from operator import call
from typing import Any

import numpy as np

from uppsne_core.arrays import Floats, blocks
from uppsne_core.compiled.primitives import scatter
from uppsne_core.compiled.threads import Runner
from uppsne_core.data.dataset import Dataset
from uppsne_core.methods.chunks import Chunk, Step, Update
from uppsne_core.methods.fourier import step_mu
from uppsne_core.methods.model import Model
from uppsne_core.methods.negatives import draw_negatives
from uppsne_core.training.rounds import Group, Round

WRITTEN_AT_ONCE = 22  # chunks: a third of the largest batch


def compute(step: Step, plan: Round, squares: Floats, group: Group) -> Update:
    """A pure function, which any worker that sees the parameters can run for any partition's groups."""
    users, negatives = group.users, draw_negatives(plan.order, group.rings, plan.negatives, group.shift)
    learners = min(len(users), 1 + int(plan.learning * len(users)))
    return step(Chunk(users, negatives, plan.stream, plan.rates[users], squares.take(users, axis=0), learners))


def apply(
    model: Model[Any],
    data: Dataset,
    plan: Round,
    squares: Floats,
    results: list[tuple[Group, Update]],
    runner: Runner,
) -> None:
    """Step μ, and write the users' new rows meanwhile. Workers that each do some of both get in each other's way."""
    learners = np.concatenate([group.users[: len(update.phase_gradients)] for group, update in results])
    gradients = np.concatenate([update.phase_gradients for _, update in results])
    parts, mu = max(runner.workers // 2, 1), (model.map.mu, model.mu_squares, model.block)

    def write_rows(some: slice) -> None:
        groups, updates = zip(*results[some], strict=True)
        users = np.concatenate([group.users for group in groups])
        scatter(squares, users, np.concatenate([update.squares for update in updates]))
        for name in updates[0].tables:
            table, rows = model.per_user[name], np.concatenate([update.tables[name] for update in updates])
            scatter(table.reshape(len(table), -1), users, rows.reshape(len(rows), -1))

    step = partial(step_mu, data.profile_rows, learners, gradients, plan.mu_rates, *mu)
    steps = [partial(step, part, parts) for part in range(parts)]
    writes = [partial(write_rows, some) for some in blocks(len(results), WRITTEN_AT_ONCE)]
    runner.map(call, steps + writes)
