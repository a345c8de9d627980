"""Algorithm 1 of the paper, as printed. It holds n(i, j) for every pair of users, so it suits small graphs only."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial

import numpy as np
import scipy.sparse as sp
from scipy.special import expit

from uppsne_core.arrays import Floats, Ints, blocks
from uppsne_core.data.dataset import Dataset
from uppsne_core.data.graph import Graph
from uppsne_core.methods.model import Model
from uppsne_core.methods.profile.parameters import ProfileParameters
from uppsne_core.methods.settings import ModelSettings
from uppsne_core.methods.walks import long_walks

MOST_USERS = 6000
WALKS, WALK_LENGTH = 40, 40  # γ and l


@dataclass
class Objective:
    """Eq. 10 and its gradients."""

    profiles: sp.csr_array  # X
    counts: Floats  # n(i, j)
    negatives: Ints  # N_i^k

    def vectors(self, mu: Floats) -> Floats:
        """Eq. 5, with each cosine beside its sine."""
        phases = self.profiles @ mu
        pairs: Floats = np.stack([np.cos(phases), np.sin(phases)], axis=2).reshape(len(phases), -1)
        pairs /= mu.shape[1] ** 0.5
        return pairs

    def value(self, mu: Floats, nu: Floats) -> float:
        scores = self.vectors(mu) @ nu.T
        drawn = np.take_along_axis(scores, self.negatives, axis=1)
        pulls = (self.counts * _softplus(-scores)).sum(dtype=np.float64)
        return float(pulls + self.counts.sum(axis=1) @ _softplus(drawn).sum(axis=1, dtype=np.float64))

    def score_gradient(self, phi: Floats, nu: Floats) -> Floats:
        """∂O / ∂(ν_j · φ_i), which Eq. 12 and Eq. 13 share."""
        sigma = expit(phi @ nu.T)
        gradient: Floats = self.counts * (sigma - 1)
        drawn = np.arange(len(phi))[:, None], self.negatives
        np.add.at(gradient, drawn, self.counts.sum(axis=1, keepdims=True) * sigma[drawn])
        return gradient

    def mu_gradient(self, mu: Floats, nu: Floats) -> Floats:
        """Eq. 12."""
        phi = self.vectors(mu)
        g = self.score_gradient(phi, nu) @ nu
        gradient: Floats = self.profiles.T @ (g[:, 1::2] * phi[:, 0::2] - g[:, 0::2] * phi[:, 1::2])
        return gradient

    def nu_gradient(self, mu: Floats, nu: Floats) -> Floats:
        """Eq. 13."""
        phi = self.vectors(mu)
        return self.score_gradient(phi, nu).T @ phi


def solve(model: Model[ProfileParameters], data: Dataset, settings: ModelSettings) -> list[float]:
    """Train the model in place, and return the objective at the start and after each iteration."""
    given, n_users, rng = model.hyperparameters, data.graph.n_users, np.random.default_rng(settings.seed)
    counts = context_counts(data.graph, settings.walks or WALKS, given.window, rng)  # lines 1 and 2
    objective = Objective(
        data.profiles, counts, rng.integers(n_users, size=(n_users, given.negatives_per_pair))
    )  # line 3
    mu, nu = model.map.mu, rng.standard_normal(model.vectors.shape, np.float32) * np.float32(0.1)  # line 4
    values, mu_step, nu_step = [objective.value(mu, nu)], 1.0, 1.0
    for _ in range(given.rounds):
        mu, mu_step, value = descend(
            partial(objective.value, nu=nu), mu, objective.mu_gradient(mu, nu), values[-1], mu_step
        )
        nu, nu_step, value = descend(partial(objective.value, mu), nu, objective.nu_gradient(mu, nu), value, nu_step)
        values.append(value)
    model.map.mu, model.tables["contexts"], model.staleness[:] = mu, nu, 0
    model.vectors = model.map(data.profiles)  # line 13
    return values


def context_counts(graph: Graph, walks: int, window: int, rng: np.random.Generator) -> Floats:
    """n(i, j): how often j falls within `window` steps of i."""
    starts, stream = np.flatnonzero(graph.degrees), int(rng.integers(1 << 62))
    counts = np.zeros((graph.n_users, graph.n_users), np.float32)
    for block in blocks(len(starts), 512):
        paths = np.empty((block.stop - block.start, walks, WALK_LENGTH), np.int64)
        for user, own in zip(starts[block], paths, strict=True):
            own[:, 0] = user
            long_walks(graph, user, stream, own[:, 1:])
        for gap in range(1, window + 1):
            np.add.at(counts.ravel(), (paths[..., :-gap] * graph.n_users + paths[..., gap:]).ravel(), np.float32(1))
    return counts + counts.T


def descend(
    value_at: Callable[[Floats], float], point: Floats, gradient: Floats, value: float, step: float
) -> tuple[Floats, float, float]:
    """Eq. 11 with Armijo's backtracking, from twice the last step's length. Returns the point, step and value."""
    norm = float(np.linalg.norm(gradient))
    step *= 2
    while norm > 0 and step > 1e-6:
        moved = point - step / norm * gradient
        if (reached := value_at(moved)) <= value - 0.1 * step * norm:
            return moved, step, reached
        step /= 2
    return point, step, value


def _softplus(x: Floats) -> Floats:
    """−log σ(−x)."""
    result: Floats = np.maximum(x, 0) + np.log1p(np.exp(-np.abs(x)))
    return result
