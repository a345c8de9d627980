"""From the vectors that training moves to those that are published.

Training goes on from the former, so a lean never adds up over the nights, and tuning can try one without training.
"""

from functools import cached_property

import numpy as np

from uppsne_core.arrays import Floats, blocks, unit_rows
from uppsne_core.data.dataset import Dataset
from uppsne_core.data.graph import IN
from uppsne_core.methods.interface import Runner
from uppsne_core.methods.joint.means import BLOCK, JointModel, free_length, leaning, unit_means
from uppsne_core.methods.joint.parameters import JointParameters

LEANS = ("near_lean", "far_lean", "profile_lean", "centre_lean", "follower_lean")
EASING = 8  # friends, at which a lean that goes by degree is halved


class Finisher:
    """With `remember`, each goal is kept for the next call."""

    def __init__(self, model: JointModel, data: Dataset, runner: Runner, remember: bool) -> None:
        self._model, self._data, self._runner = model, data, runner
        self._latents, self._width = model.tables["latents"], 2 * model.block
        self._length = free_length(model)
        self._adjacency, self._connected = data.graph.matrix(), data.graph.degrees > 0
        self._near = unit_means(self._adjacency, self._latents, runner, self._width)
        self._goals: dict[tuple[str, int], Floats] | None = {} if remember else None

    def __call__(self, given: JointParameters) -> None:
        """Users without friends get their profile's map, and so does everyone's profile block."""

        def fill(users: slice) -> None:
            vectors, connected = self._goal("mapped", users).copy(), self._connected[users]
            own = self._latents[users, self._width :] / self._length
            for name in LEANS:
                if lean := getattr(given, name):
                    own += np.float32(lean) * self._goal(name, users)
            vectors[connected, self._width :] = 0
            vectors[connected] = leaning(self._model, vectors[connected], own[connected])
            self._model.vectors[users] = vectors

        self._runner.map(fill, list(blocks(len(self._latents), BLOCK)))

    def _goal(self, name: str, users: slice) -> Floats:
        if self._goals is None:
            return self._work_out(name, users)
        if (name, users.start) not in self._goals:
            self._goals[name, users.start] = self._work_out(name, users)
        return self._goals[name, users.start]

    def _work_out(self, name: str, users: slice) -> Floats:
        graph = self._data.graph
        by_degree = (EASING / (graph.strength[users, None] + EASING)).astype(np.float32)
        match name:
            case "mapped":
                return self._model.map(self._data.profiles[users])
            case "near_lean":
                return by_degree * self._near[users]
            case "far_lean":
                return unit_rows(self._adjacency[users] @ self._near)
            case "profile_lean":
                return by_degree * self._goal("mapped", users)[:, self._width :] / self._length
            case "centre_lean":
                return self._centre
        followers = self._adjacency[users]
        entries = slice(graph.indptr[users.start], graph.indptr[users.stop])
        followers.data = followers.data * (graph.directions[entries] == IN if len(graph.directions) else False)
        return unit_rows((followers @ self._latents)[:, self._width :])

    @cached_property
    def _centre(self) -> Floats:
        shares = (self._connected / max(self._connected.sum(), 1)).astype(np.float32)
        centre: Floats = np.einsum("i,ij->j", shares, self._latents)[self._width :] / self._length
        return centre
