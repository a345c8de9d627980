"""The links made since the last run. Its vectors cannot have seen them, so they are a hold-out that costs nothing."""

from collections.abc import Iterable, Iterator

import numpy as np
import scipy.sparse as sp

from uppsne_core.arrays import Flags, Ints, sample_rows
from uppsne_core.data.dataset import Dataset
from uppsne_core.data.holdout import Split
from uppsne_core.data.links import Links
from uppsne_core.evaluation.recall import TOP, Task, seekers, standard_error
from uppsne_core.methods.model import ProfileMap
from uppsne_core.ranking.features import Scene
from uppsne_core.ranking.fit import Lesson, fitted
from uppsne_core.ranking.weights import Weights

MOST_QUERIES, MOST_JOINED, MOST_TRIED = 1000, 300, 500
FEW_LINKS, USUAL_TIMES = 5, 3  # one user's new links count up to these few, plus so many times their usual share
CLEAR = 2  # standard errors


def made_since(last: Links, links: Links, last_rows: Ints) -> Links:
    """The new links between users whom the last run knew, by their rows then."""

    def is_new(part: Links) -> Flags:
        then = part.renumbered(last_rows)
        new: Flags = (np.minimum(then.sources, then.targets) >= 0) & ~then.among(last)
        return new

    return links.take(links.where(is_new)).renumbered(last_rows)


def refitted(before: Weights, then: Scene, held_out: Links, news: Iterable[Lesson]) -> Weights:
    """A night's links may be an import's or a campaign's, so what they teach is tried on those `held_out` till then.

    Weights that do clearly worse there give way to those from before, or at last to the defaults.
    """
    weights, graph = fitted(before, news), then.graph
    if weights == before:
        return before
    hidden = held_out.graph(graph.n_users)
    if len(queries := seekers(hidden, graph.degrees > 0, MOST_TRIED)) < 2:
        return before
    task, candidates = Task.of(graph, hidden, queries), then.candidates(queries)
    choices = weights, before, Weights.default(graph.n_users, graph.n_friendships)
    found = [task.recalls_in(candidates.best(choice, TOP)[0]) for choice in choices]
    lags = (max(found, key=np.sum) - scores for scores in found)
    return next(choice for choice, lag in zip(choices, lags, strict=True) if lag.mean() <= CLEAR * standard_error(lag))


def lessons(
    then: Scene, last: Links, data: Dataset, split: Split, last_rows: Ints, last_map: ProfileMap
) -> Iterator[Lesson]:
    """Whom users chose, of those whom they could have been offered. The gate's links and probes are left to it."""
    if split.links.directed != last.directed:
        return
    made, n_users = made_since(last, split.links, last_rows), then.graph.n_users
    made = made.take(~np.isin(made.codes(), split.held_out.renumbered(last_rows).codes()))
    hidden, asked = _without_bursts(made, then.graph.degrees).graph(n_users), np.ones(n_users, bool)
    asked[last_rows[data.probes & (last_rows >= 0)]] = False
    if len(queries := seekers(hidden, asked, MOST_QUERIES)):
        yield then.candidates(queries), hidden.outgoing(queries)
    if len(
        joined := sample_rows(np.flatnonzero((last_rows < 0) & (data.graph.degrees > 0) & ~data.probes), MOST_JOINED)
    ):
        chosen = data.graph.outgoing(joined).tocoo()
        known = last_rows[chosen.col] >= 0
        wanted = sp.csr_array(
            (chosen.data[known], (chosen.row[known], last_rows[chosen.col[known]])), (len(joined), n_users)
        )
        yield then.candidates(np.full(len(joined), -1), last_map(data.profiles[joined])), wanted


def _without_bursts(made: Links, degrees: Ints) -> Links:
    """Or one account that everybody is sent to would teach the ranker to offer nobody but stars."""
    gained = made.degrees(len(degrees))
    allowed = FEW_LINKS + degrees * (USUAL_TIMES * gained.sum() / max(degrees.sum(), 1))
    kept = np.minimum(*(allowed[ends] / gained[ends] for ends in (made.sources, made.targets)))
    return made.take(np.random.default_rng(0).random(made.size) < kept)
