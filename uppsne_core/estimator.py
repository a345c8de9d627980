"""The Python API, in scikit-learn's style."""

import json
import os
from collections.abc import Hashable, Mapping, Sequence
from dataclasses import replace
from typing import Any, Self

import numpy as np
import pandas as pd
import scipy.sparse as sp
from pandas.api.types import is_list_like
from sklearn.base import BaseEstimator
from sklearn.utils.validation import check_is_fitted, check_random_state
from upath import UPath

from uppsne_core.arrays import Floats, Ints
from uppsne_core.data.dataset import Dataset
from uppsne_core.data.frames import KEY, gather, labels, refuse_misspelt
from uppsne_core.data.profiles.encoder import ProfileEncoder
from uppsne_core.data.profiles.table import Reading, raw_columns, value_table
from uppsne_core.errors import InputError, suggest
from uppsne_core.evaluation.crowds import searchable
from uppsne_core.evaluation.neighbours import by_cosine, nearest
from uppsne_core.methods.interface import Solver
from uppsne_core.methods.model import Model
from uppsne_core.methods.model_file import ModelFile, save_model
from uppsne_core.methods.registry import ModelKind, method_of
from uppsne_core.methods.settings import ModelSettings
from uppsne_core.methods.trials import Tuning
from uppsne_core.pipeline.encoded import EncodedFile
from uppsne_core.pipeline.folders import MODEL
from uppsne_core.pipeline.store import MANIFEST
from uppsne_core.progress import SKIPPED, log
from uppsne_core.ranking.features import Scene
from uppsne_core.ranking.limits import NEAREST
from uppsne_core.settings import explained
from uppsne_core.training.loop import train
from uppsne_core.training.renewal import is_due, renewed, tuned_model
from uppsne_core.training.starts import continued_model


class UPPSNE(BaseEstimator):  # type: ignore[misc]
    """One unit vector for each user, from friendships and raw profiles. docs/python.md lists the parameters.

    After `fit`, `embedding_` holds a row for each of `keys_`, and `losses_` the objective after each round.
    """

    _scene: Scene | None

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
        warm_start: bool = False,
        random_state: int | np.random.Generator | np.random.RandomState | None = 0,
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
        self.warm_start = warm_start
        self.random_state = random_state
        self.n_jobs = n_jobs

    def fit(self, adjacency: Any, profiles: Any = None) -> Self:
        """Learn from an adjacency matrix, a frame of edges or a networkx graph, and from the users' profiles."""
        settings = self._settings()
        keys, links, columns = gather(adjacency, profiles, self.weighted, self.directed)
        solver = self._solver(len(keys))
        for parameter, names in self._reading()._asdict().items():
            for name in set(names) - set(columns):
                raise InputError(f"{parameter} names {name!r}, which the profiles lack. {suggest(name, columns)}")
        values, goes_on = value_table(columns, self._reading()), self.warm_start and hasattr(self, "model_")
        data = Dataset.of(links.graph(len(keys)), values, self.model_.map.encoder if goes_on else ProfileEncoder())
        for attribute, users in data.encoder.skipped(values).items():
            log.warning(SKIPPED, attribute, users)
        model, night = (
            (self._continued(keys, data, settings), self._night + 1) if goes_on else (tuned_model(data, settings), 0)
        )
        self.losses_ = solver.solve(model, data, settings) if solver else train(model, data, settings, night).losses
        model.vectors = model.vectors[:]
        self._fitted(model, keys, data, list(columns), night)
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
        is_one = isinstance(profiles, Mapping) and not all(map(is_list_like, profiles.values()))
        columns, n_users = raw_columns(profiles := [profiles] if is_one else profiles)
        refuse_misspelt(profiles, columns, self._attributes)
        known = {column.attribute for column in self.model_.map.encoder.columns}
        values = value_table({name: columns[name] for name in columns if name in known}, self._reading())
        return self.model_.map(self.model_.map.encoder.encode(values, n_users))

    def most_similar(self, key: Hashable, top: int = 10) -> "pd.Series[float]":
        """The cosines of the users nearest to this one, by their keys, best first."""
        rows, vectors = self._rows([key], top), self.embedding_
        found, cosines = nearest(
            by_cosine(vectors), rows, len(vectors), top, sp.eye_array(len(vectors), format="csr")[rows]
        )
        return pd.Series(cosines[found >= 0], self.keys_[found[found >= 0]], name="cosine")

    def recommend(self, key: Hashable | None = None, top: int = 10) -> Any:
        """The scores of the people whom this user may know, by their keys, best first.

        Without a key: a frame with a row for each user, and the columns `id`, `recommended` and `scores`.
        """
        rows, ranker = self._rows([] if key is None else [key], top), self.model_.ranker
        if self._scene is None:
            self._scene = Scene(self._dataset().graph, self.embedding_, searchable(self.embedding_, self._dataset()))
        if key is not None:
            found, scores = self._scene.candidates(rows).best(ranker, top)
            return pd.Series(scores[found >= 0], self.keys_[found[found >= 0]], name="score")
        from uppsne_core.ranking.bulk import all_lists

        keys, nobody = self.keys_.to_numpy(object), sp.csr_array((len(self.keys_),) * 2)
        lists = [
            (keys[found[found >= 0]].tolist(), scores[found >= 0].tolist())
            for _, *batch in all_lists(self._scene, ranker, nobody, top)
            for found, scores in zip(*batch, strict=True)
        ]
        return pd.DataFrame(lists, self.keys_.rename(KEY), ["recommended", "scores"]).reset_index()

    def save(self, path: str | os.PathLike[str], with_data: bool = True) -> None:
        """Write one file of arrays and JSON, with no pickle. `recommend` and `warm_start` need it `with_data`."""
        check_is_fitted(self)
        parameters = self.get_params() | {name: list(names) for name, names in self._reading()._asdict().items()}
        parameters = {name: value.item() if hasattr(value, "item") else value for name, value in parameters.items()}
        parameters["random_state"] = seed if isinstance(seed := parameters["random_state"], int) else None
        notes = {"parameters": parameters, "losses": self.losses_, "attributes": self._attributes, "night": self._night}
        if not self.keys_.equals(pd.RangeIndex(len(self.keys_))):
            notes["keys"] = json.loads(json.dumps(self.keys_.tolist(), default=_plain))
        save_model(path, self.model_, notes, **self._data.arrays() if with_data and self._data else {})

    @classmethod
    def load(cls, path: str | os.PathLike[str]) -> Self:
        """Open a file from `save`, or the `model.npz` in a run's folder."""
        file, folder = ModelFile(path), UPath(path).parent
        estimator, model, notes = cls(**file.notes["parameters"]), file.whole(), file.notes
        estimator.losses_, encoder = notes["losses"], model.map.encoder
        keys = (
            labels([_hashable(key) for key in notes["keys"]]) if "keys" in notes else pd.RangeIndex(len(model.vectors))
        )
        data = Dataset.from_arrays(file.array, encoder) if file.holds("probes") else None
        if UPath(path).name == MODEL and "night" not in notes and (folder / MANIFEST).exists():
            run = EncodedFile(folder)
            keys, data = labels(run.keys.to_pandas()), replace(run.data, graph=run.split.links.graph(len(run.keys)))
        attributes = notes.get("attributes", sorted({column.attribute for column in encoder.columns}))
        estimator._fitted(model, keys, data, attributes, notes.get("night", 0))
        return estimator

    def _fitted(
        self, model: Model[Any], keys: "pd.Index[Any]", data: Dataset | None, attributes: list[str], night: int
    ) -> None:
        self.model_, self.keys_, self._data, self._attributes, self._night = model, keys, data, attributes, night
        self._scene = None

    def _dataset(self) -> Dataset:
        if self._data is None:
            raise InputError("This model was saved without its friendships and profiles. Fit a new one, and save that.")
        return self._data

    def _rows(self, keys: list[Hashable], top: int) -> Ints:
        check_is_fitted(self)
        if not 1 <= top <= NEAREST:
            raise InputError(f"top must be from 1 to {NEAREST}, not {top!r}.")
        if ((rows := self.keys_.get_indexer(labels(keys))) < 0).any():
            raise InputError(f"There is no user {keys[0]!r}. `keys_` lists them, and they look like {self.keys_[0]!r}.")
        return rows

    def _continued(self, keys: "pd.Index[Any]", data: Dataset, settings: ModelSettings) -> Model[Any]:
        last, last_data = self.model_, self._dataset()
        if (last.kind, last.vectors.shape[1], self.solver) != (settings.kind, settings.dimensions, "streaming"):
            raise InputError("warm_start needs the same model and dimensions, and the streaming solver. Switch it off.")
        if (last_rows := self.keys_.get_indexer(keys)).max() < 0:
            raise InputError(
                "warm_start found no user of the last fit in this one. Use the same keys, or switch it off."
            )
        last = renewed(last, last_data, settings) if is_due(last) else last
        return continued_model(last, last_data, data, last_rows, settings)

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
                seed=_seed(self.random_state),
                tune=self.tune,
                rounds=self.rounds,
                walks=self.walks,
                window=self.window,
                threads=None if self.n_jobs == -1 else self.n_jobs,
            )


def _seed(random_state: Any) -> Any:
    if random_state is None or isinstance(random_state, np.random.RandomState):
        return int(check_random_state(random_state).randint(2**31))
    return int(random_state.integers(2**31)) if isinstance(random_state, np.random.Generator) else random_state


def _plain(key: Any) -> Any:
    if isinstance(key, np.generic):
        return key.item()
    raise InputError(
        f"A key of the type {type(key).__name__} cannot be saved. Use numbers, strings or tuples of those."
    )


def _hashable(key: Any) -> Any:
    return tuple(map(_hashable, key)) if isinstance(key, list) else key
