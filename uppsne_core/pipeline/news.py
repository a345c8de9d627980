"""The links made since the last run. Its vectors cannot have seen them, so they are a hold-out that costs nothing."""

from collections.abc import Iterator

import numpy as np
import scipy.sparse as sp

from uppsne_core.arrays import Flags, Ints, sample_rows
from uppsne_core.data.dataset import Dataset
from uppsne_core.data.holdout import Split
from uppsne_core.data.links import Links
from uppsne_core.evaluation.recall import seekers
from uppsne_core.methods.model import ProfileMap
from uppsne_core.ranking.features import Scene
from uppsne_core.ranking.fit import Lesson

MOST_QUERIES, MOST_JOINED = 1000, 300


def made_since(last: Links, links: Links, last_rows: Ints) -> Links:
    """The new links between users whom the last run knew, by their rows then."""

    def is_new(part: Links) -> Flags:
        then = part.renumbered(last_rows)
        new: Flags = (np.minimum(then.sources, then.targets) >= 0) & ~then.among(last)
        return new

    return links.take(links.where(is_new)).renumbered(last_rows)


def lessons(
    then: Scene, last: Links, data: Dataset, split: Split, last_rows: Ints, last_map: ProfileMap
) -> Iterator[Lesson]:
    """Whom users chose, of those whom they could have been offered. The gate's links and probes are left to it."""
    if split.links.directed != last.directed:
        return
    made, n_users = made_since(last, split.links, last_rows), then.graph.n_users
    made = made.take(~np.isin(made.codes(), split.held_out.renumbered(last_rows).codes()))
    hidden, asked = made.graph(n_users), np.ones(n_users, bool)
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
