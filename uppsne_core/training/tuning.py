"""Choosing hyperparameters on a hold-out of the data itself, within a budget."""

from collections.abc import Callable
from typing import Any

import numpy as np

from uppsne_core.arrays import Rows
from uppsne_core.compiled.threads import open_runner
from uppsne_core.data.dataset import Dataset
from uppsne_core.evaluation.crowds import searchable
from uppsne_core.evaluation.neighbours import by_cosine
from uppsne_core.evaluation.recall import TOP, Scores, Task, standard_error
from uppsne_core.methods.model import Model
from uppsne_core.methods.registry import method_of
from uppsne_core.methods.settings import ModelSettings
from uppsne_core.methods.trials import Changes, Trial, Tuning
from uppsne_core.progress import Progress, quiet
from uppsne_core.ranking.features import Scene
from uppsne_core.ranking.fit import fitted
from uppsne_core.ranking.weights import Weights
from uppsne_core.training.loop import train
from uppsne_core.training.sampling import Rehearsal, rehearsal
from uppsne_core.training.starts import fresh_model

FEWEST_QUERIES = 400  # fewer are too noisy to choose by
CLEAR = 1.5  # standard errors, by which a change must win
NEWCOMERS_WEIGHT = 0.25  # beside users with friends, unless more of the users are newcomers
PLACE_WORTH = np.clip(np.linspace(1.3, 0, 2 * TOP), 0, 1)  # a soft top ten, which is less noisy than the hard one
MOST_FINISHES = 12
FOR_FINISHES = 0.4  # the most of the budget that they need, as a share of a training on the sample
LARGEST_SAMPLE = 40_000


def budget(n_users: int) -> float:
    """All that tuning may add, as a number of users trained once: 20,000 at that size, and a fifth at a million."""
    return min(12 * n_users, 40_000 - n_users) if n_users < 20_000 else 20_000 * (n_users / 20_000) ** 0.6


def tune(data: Dataset, settings: ModelSettings, progress: Progress = quiet) -> tuple[Tuning, Weights]:
    """Try each of the method's alternatives that the budget allows, and then its finishes on the winner.

    The ranker is fitted to the winner's vectors, which never saw the hidden links.
    """
    method, n_users = method_of(settings.kind), data.graph.n_users
    start = Weights.default(n_users, data.graph.n_friendships)
    if not settings.tune:
        return Tuning(skipped="it is switched off"), start
    size = int(min(n_users, LARGEST_SAMPLE, 0.8 * budget(n_users) / (1 + FOR_FINISHES)))
    held = rehearsal(data, size, np.random.default_rng([settings.seed, 1])) if data.graph.n_friendships else None
    if held is None or len(held.friends.queries) < FEWEST_QUERIES:
        return Tuning(skipped="there are too few friendships to tell settings apart"), start

    search, defaults = Search(held), method.defaults(held.data)
    first, size = settings.hyperparameters(defaults), held.data.graph.n_users
    left = budget(n_users) - size * (1 + FOR_FINISHES)

    def trained(changes: Changes) -> Model[Any]:
        model = fresh_model(held.data, settings, defaults | search.tuning.chosen | changes)
        train(model, held.data, settings)
        progress("Tuning", len(search.tuning.trials) + 1, None)
        return model

    progress("Tuning", 0, None)
    best = trained({})
    search.wins({}, best.vectors)
    for changes in method.alternatives(first, data):
        length = changes.get("rounds", best.hyperparameters.rounds) / first.rounds
        longer_at_last = n_users * (length - 1) if "rounds" in changes else 0
        if not changes.keys() & settings.overrides.keys() and size * length + longer_at_last <= left:
            left -= size * length
            if search.wins(changes, (model := trained(changes)).vectors):
                best, left = model, left - longer_at_last
    with open_runner(settings.threads) as runner:
        finish = method.finisher(best, held.data, runner, remember=True)
        _try_finishes(search, best, finish, method.finishes(data))
        finish(best.hyperparameters.model_copy(update=search.tuning.chosen))
    scene = Scene(held.data.graph, best.vectors, searchable(best.vectors, held.data))
    ranker = fitted(start, [(scene.candidates(task.queries), task.wanted) for task in (held.friends, held.newcomers)])
    progress("Tuning", len(search.tuning.trials), len(search.tuning.trials))
    return search.tuning, ranker


class Search:
    """Holds each candidate against the best so far, on the same users."""

    def __init__(self, held: Rehearsal) -> None:
        alone = float(np.mean(held.data.graph.degrees == 0))
        self._tasks = [(held.friends, 1.0), (held.newcomers, max(NEWCOMERS_WEIGHT, alone))]
        self._tasks = [(task, weight) for task, weight in self._tasks if len(task.queries) > 1]
        self._best: list[Scores] = []
        self.tuning = Tuning(users=held.data.graph.n_users, queries=sum(len(task.queries) for task, _ in self._tasks))

    def wins(self, changes: Changes, vectors: Rows) -> bool:
        recalls, scores = zip(*(_score(task, vectors) for task, _ in self._tasks), strict=True)
        trial = Trial(changes=changes, friends=recalls[0], newcomers=recalls[1] if len(recalls) > 1 else None)
        if self._best:
            gains = [
                weight * (new - old) for (_, weight), new, old in zip(self._tasks, scores, self._best, strict=True)
            ]
            trial.gain = float(sum(gain.mean() for gain in gains))
            trial.error = float(np.linalg.norm([standard_error(gain) for gain in gains]))
            trial.won = trial.gain > CLEAR * trial.error
        self.tuning.trials.append(trial)
        self._best = list(scores) if trial.won else self._best
        return trial.won


def _score(task: Task, vectors: Rows) -> tuple[float, Scores]:
    hits = task.hits(by_cosine(vectors), len(PLACE_WORTH))
    return float(task.share(hits[:, :TOP].sum(axis=1)).mean()), task.share(hits @ PLACE_WORTH)


def _try_finishes(search: Search, model: Model[Any], finish: Callable[[Any], None], steps: Changes) -> None:
    """Step each hyperparameter on for as long as that wins, and back if the first step clearly loses."""
    last = len(search.tuning.trials) + MOST_FINISHES
    for name, step in steps.items():
        may_turn = True
        while len(search.tuning.trials) < last:
            given = model.hyperparameters.model_copy(update=search.tuning.chosen)
            changes = {name: round(getattr(given, name) + step, 3)}
            finish(given.model_copy(update=changes))
            if not search.wins(changes, model.vectors):
                if not may_turn or search.tuning.trials[-1].gain > 0:
                    break
                step = -step
            may_turn = False
