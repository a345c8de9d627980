"""From the vectors that training moves to those that are published.

Training goes on from the former, so a lean never adds up over the nights, and tuning can try one without training.
"""

from collections.abc import Iterable
from functools import cached_property, partial

import numpy as np

from uppsne_core.arrays import Floats, Rows, Table, blocks
from uppsne_core.compiled.threads import Runner
from uppsne_core.data.dataset import Dataset
from uppsne_core.data.graph import IN
from uppsne_core.data.means import BLOCK, friend_means, mean_of, means_of
from uppsne_core.methods.joint.leaning import JointModel, free_length, leaning
from uppsne_core.methods.joint.parameters import JointParameters

EASING = 8  # friends, at which a lean that goes by degree is halved


class Finisher:
    """With `remember`, the profiles' maps are kept for the next call, as the other goals always are."""

    def __init__(self, model: JointModel, data: Dataset, runner: Runner, remember: bool) -> None:
        self._model, self._data, self._runner = model, data, runner
        self._latents, self._width = model.tables["latents"], 2 * model.block
        self._length, self._connected = free_length(model), data.graph.degrees > 0
        self._mapped = model.map(data.profiles) if remember else None

    def __call__(self, given: JointParameters) -> None:
        """Users without friends get their profile's map, and so does everyone's profile block."""
        means = [(self._far, given.far_lean)] if given.far_lean else []
        means += [(self._followers, given.follower_lean)] if given.follower_lean else []
        centre = np.float32(given.centre_lean) * self._centre if given.centre_lean else np.float32(0)

        def fill(near: Rows, first: int, block: slice) -> None:
            users = slice(first + block.start, first + block.stop)
            vectors = (
                self._model.map(self._data.profiles[users]) if self._mapped is None else self._mapped[users].copy()
            )
            by_degree, connected = EASING / (self._data.graph.strength[users, None] + EASING), self._connected[users]
            own = self._latents[users][:, self._width :] / self._length + centre
            if given.profile_lean:
                own += given.profile_lean / self._length * by_degree * vectors[:, self._width :]
            own += given.near_lean * by_degree * near[block]
            for table, lean in means:
                own += lean * table[users]
            vectors[connected, self._width :] = 0
            vectors[connected] = leaning(self._model, vectors[connected], own[connected])
            self._model.vectors[users] = vectors

        for slab, near in self._near_slabs(needed_again=bool(given.far_lean) or self._mapped is not None):
            self._runner.map(partial(fill, near, slab.start), list(blocks(len(near), BLOCK)))

    def _near_slabs(self, needed_again: bool) -> Iterable[tuple[slice, Rows]]:
        if needed_again:
            return [(slice(0, len(self._latents)), self._near)]
        return means_of(self._data.graph, np.arange(len(self._latents)), self._latents, self._runner, self._width)

    @cached_property
    def _near(self) -> Table:
        return friend_means(self._data.graph, self._latents, self._runner, self._width)

    @cached_property
    def _far(self) -> Table:
        return friend_means(self._data.graph, self._near, self._runner)

    @cached_property
    def _followers(self) -> Table:
        return friend_means(self._data.graph, self._latents, self._runner, self._width, way=IN)

    @cached_property
    def _centre(self) -> Floats:
        return mean_of(self._latents, self._connected)[self._width :] / self._length
