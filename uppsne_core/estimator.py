"""The Python API, in scikit-learn's style."""

import os
from collections.abc import Sequence
from typing import Any, Self

from sklearn.base import BaseEstimator
from sklearn.utils.validation import check_is_fitted

from uppsne_core.arrays import Floats
from uppsne_core.data.dataset import Dataset
from uppsne_core.data.links import Links
from uppsne_core.data.profiles.table import Reading, raw_columns, value_table
from uppsne_core.errors import InputError, suggest
from uppsne_core.methods.interface import Solver
from uppsne_core.methods.model_file import ModelFile, save_model
from uppsne_core.methods.registry import ModelKind, method_of
from uppsne_core.methods.settings import ModelSettings
from uppsne_core.methods.trials import Tuning
from uppsne_core.progress import SKIPPED, log
from uppsne_core.settings import explained
from uppsne_core.training.loop import train
from uppsne_core.training.renewal import tuned_model


class UPPSNE(BaseEstimator):  # type: ignore[misc]
    """One unit vector for each user, from friendships and raw profiles. docs/python.md lists the parameters.

    After `fit`, `embedding_` holds a row for each user, and `losses_` the objective after each round.
    """

    def __init__(
        self,
        model: ModelKind = "joint",
        *,
        dimensions: int = 128,
        solver: str = "streaming",
        tune: bool = True,
        rounds: int | None = None,
        walks: int | None = None,
        window: int | None = None,
        weighted: bool = False,
        directed: bool = False,
        categories: Sequence[str] = (),
        text: Sequence[str] = (),
        random_state: int = 0,
        n_jobs: int | None = None,
    ) -> None:
        self.model = model
        self.dimensions = dimensions
        self.solver = solver
        self.tune = tune
        self.rounds = rounds
        self.walks = walks
        self.window = window
        self.weighted = weighted
        self.directed = directed
        self.categories = categories
        self.text = text
        self.random_state = random_state
        self.n_jobs = n_jobs

    def fit(self, adjacency: Any, profiles: Any = None) -> Self:
        """Learn from a square adjacency matrix, and from profiles with a row for each of its users."""
        settings = self._settings()
        links = Links.from_adjacency(adjacency, self.weighted, self.directed)
        n_users = adjacency.shape[0] if hasattr(adjacency, "shape") else len(adjacency)
        solver = self._solver(n_users)
        columns, n_profiles = ({}, n_users) if profiles is None else raw_columns(profiles)
        if n_profiles != n_users:
            raise InputError(f"There are {n_profiles:,} profiles for {n_users:,} users. Give one row for each user.")
        for parameter, names in self._reading()._asdict().items():
            for name in set(names) - set(columns):
                raise InputError(f"{parameter} names {name!r}, which the profiles lack. {suggest(name, columns)}")
        values = value_table(columns, self._reading())
        data = Dataset.of(links.graph(n_users), values)
        for attribute, users in data.encoder.skipped(values).items():
            log.warning(SKIPPED, attribute, users)
        model = tuned_model(data, settings)
        self.losses_ = solver.solve(model, data, settings) if solver else train(model, data, settings).losses
        model.vectors = model.vectors[:]
        self.model_ = model
        return self

    def fit_transform(self, adjacency: Any, profiles: Any = None) -> Floats:
        return self.fit(adjacency, profiles).embedding_

    @property
    def embedding_(self) -> Floats:
        check_is_fitted(self)
        return self.model_.vectors[:]

    @property
    def tuning_(self) -> Tuning:
        check_is_fitted(self)
        return self.model_.tuning

    def transform(self, profiles: Any) -> Floats:
        """Vectors for people who have no friends yet."""
        check_is_fitted(self)
        columns, n_users = raw_columns(profiles)
        known = {column.attribute for column in self.model_.map.encoder.columns}
        values = value_table({name: columns[name] for name in columns if name in known}, self._reading())
        return self.model_.map(self.model_.map.encoder.encode(values, n_users))

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write one file of arrays and JSON, with no pickle."""
        check_is_fitted(self)
        parameters = self.get_params() | {name: list(names) for name, names in self._reading()._asdict().items()}
        parameters = {name: value.item() if hasattr(value, "item") else value for name, value in parameters.items()}
        save_model(path, self.model_, {"parameters": parameters, "losses": self.losses_})

    @classmethod
    def load(cls, path: str | os.PathLike[str]) -> Self:
        """Open a file from `save`, or the `model.npz` in a run's folder."""
        file = ModelFile(path)
        estimator = cls(**file.notes["parameters"])
        estimator.model_, estimator.losses_ = file.whole(), file.notes["losses"]
        return estimator

    def _reading(self) -> Reading:
        return Reading(*([names] if isinstance(names, str) else names for names in (self.categories, self.text)))

    def _solver(self, n_users: int) -> Solver | None:
        """None stands for the training loop."""
        solvers = {"streaming": None, **method_of(self.model).solvers}
        if self.solver not in solvers:
            raise InputError(
                f"There is no model {self.model!r} with solver {self.solver!r}. Its solvers are: {', '.join(solvers)}."
            )
        if (solver := solvers[self.solver]) and n_users > solver.most_users:
            raise InputError(
                f"The {self.solver} solver takes at most {solver.most_users:,} users, and this graph has {n_users:,}. "
                "Use solver='streaming'."
            )
        return solver

    def _settings(self) -> ModelSettings:
        with explained("the parameters"):
            return ModelSettings(
                kind=self.model,
                dimensions=self.dimensions,
                seed=self.random_state,
                tune=self.tune,
                rounds=self.rounds,
                walks=self.walks,
                window=self.window,
                threads=None if self.n_jobs == -1 else self.n_jobs,
            )
