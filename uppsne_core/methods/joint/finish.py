"""From the vectors that training moves to those that are published.

Training goes on from the former, so a lean never adds up over the nights, and tuning can try one without training.
"""

from functools import cached_property

import numpy as np

from uppsne_core.arrays import Floats, Table, blocks
from uppsne_core.compiled.threads import Runner
from uppsne_core.data.dataset import Dataset
from uppsne_core.data.graph import IN
from uppsne_core.data.means import BLOCK, friend_means, mean_of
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
        means = [(self._near, given.near_lean, True)]
        means += [(self._far, given.far_lean, False)] if given.far_lean else []
        means += [(self._followers, given.follower_lean, False)] if given.follower_lean else []
        centre = np.float32(given.centre_lean) * self._centre if given.centre_lean else np.float32(0)

        def fill(users: slice) -> None:
            vectors = (
                self._model.map(self._data.profiles[users]) if self._mapped is None else self._mapped[users].copy()
            )
            by_degree, connected = EASING / (self._data.graph.strength[users, None] + EASING), self._connected[users]
            own = self._latents[users][:, self._width :] / self._length + centre
            if given.profile_lean:
                own += given.profile_lean / self._length * by_degree * vectors[:, self._width :]
            for table, lean, eased in means:
                own += (lean * by_degree if eased else lean) * table[users]
            vectors[connected, self._width :] = 0
            vectors[connected] = leaning(self._model, vectors[connected], own[connected])
            self._model.vectors[users] = vectors

        self._runner.map(fill, list(blocks(len(self._latents), BLOCK)))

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
