"""What the training loop, the gate and the estimates ask of a method."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import Any, ClassVar, Generic, NamedTuple, cast

import numpy as np
import scipy.sparse as sp

from uppsne_core.arrays import Flags, Floats, Ints, Table
from uppsne_core.compiled.threads import Runner
from uppsne_core.data.dataset import Dataset
from uppsne_core.data.graph import Graph
from uppsne_core.data.sparse import Pattern
from uppsne_core.io.tables import new_table
from uppsne_core.methods.chunks import Step
from uppsne_core.methods.hyperparameters import Hyperparameters
from uppsne_core.methods.model import H, Model, ProfileMap
from uppsne_core.methods.settings import ModelSettings
from uppsne_core.methods.trials import Changes


class Solver(NamedTuple):
    """A way to train a fresh model other than by the training loop."""

    solve: Callable[[Model[Any], Dataset, ModelSettings], list[float]]  # returns the objective after each iteration
    most_users: int


class Prepared(NamedTuple):
    """All that steps read beside the model, the profiles and the probes."""

    graph: Graph  # that they walk on
    partners: sp.csr_array  # for each user, the others whose vectors count beside those of their friends
    members: Flags  # the users who take steps
    walks: Ints  # the cost of each one's step

    def adjacency(self) -> Pattern:
        """Whom each user should share a partition with: their friends, or failing those their partners."""
        graph = self.graph
        alone = sp.csr_array(sp.diags_array(graph.degrees == 0, dtype=np.int8) @ self.partners.astype(bool))
        if not alone.nnz:
            return graph.indptr, graph.indices
        places = graph.indptr[:-1].repeat(np.diff(alone.indptr))
        return graph.indptr + alone.indptr, np.insert(graph.indices, places, alone.sorted_indices().indices)


class Method(ABC, Generic[H]):
    free_vectors: ClassVar[bool]  # whether friendships can tell apart two users with one profile
    stepped: ClassVar[tuple[str, ...]]  # the tables that steps read and write, which one machine holds in memory
    wide_tables: ClassVar[tuple[int, int]]  # the cost: how many of the vectors' size are stepped, and are kept
    solvers: ClassVar[Mapping[str, Solver]] = {}

    @abstractmethod
    def start(
        self, data: Dataset, given: H, dimensions: int, seed: int, runner: Runner, like: Model[H] | None
    ) -> Model[H]:
        """An untrained model, which should grow into about the space of `like`."""

    def restart(self, model: Model[H], data: Dataset, chosen: Flags, runner: Runner) -> None:
        """Improve the start of these users, whose vectors have just been set to their profile's map."""
        return

    @abstractmethod
    def prepare(self, model: Model[H], data: Dataset) -> Prepared: ...

    @abstractmethod
    def step(self, model: Model[H], data: Dataset, prepared: Prepared, later: bool) -> Step:
        """For a first training, or for a `later` night. It changes nothing, and reads only the `stepped` tables."""

    @abstractmethod
    def finisher(self, model: Model[H], data: Dataset, runner: Runner, remember: bool = False) -> Callable[[H], None]:
        """A function that sets the vectors to publish from what was trained. With `remember`, it is called often."""

    def defaults(self, data: Dataset) -> Changes:
        """The defaults that depend on the data."""
        return {}

    def alternatives(self, given: H, data: Dataset) -> Iterable[Changes]:
        """What tuning may try at the cost of a training each, the most promising first."""
        return ()

    def finishes(self, data: Dataset) -> Changes:
        """The hyperparameters that only the finisher reads, and the step by which tuning tries each."""
        return {}


def random_model(
    data: Dataset, hyperparameters: H, amplitudes: Floats, block: int, rng: np.random.Generator, **tables: Table
) -> Model[H]:
    """A random μ, and vectors that are still zero."""
    mu = rng.standard_normal((data.profiles.shape[1], len(amplitudes)), np.float32)
    profile_map = ProfileMap(data.encoder, mu * np.float32(hyperparameters.mu_scale), amplitudes)
    squares, staleness = np.tile(first_squares(hyperparameters), (len(mu), 1)), np.ones(data.graph.n_users, np.float32)
    return Model(
        hyperparameters,
        profile_map,
        block,
        squares,
        new_table(data.graph.n_users, 2 * len(amplitudes)),
        tables,
        staleness,
    )


def first_squares(hyperparameters: Hyperparameters) -> Floats:
    return np.array([hyperparameters.first_block_squares, 0], np.float32)


def for_kernels(hyperparameters: H) -> Sequence[H]:
    """The same fields in an array of one record, which a kernel reads by name. A bare record is slow to pass."""
    dtype = np.dtype([(name, field.annotation) for name, field in type(hyperparameters).model_fields.items()], True)
    return cast(Sequence[H], np.array([tuple(hyperparameters.model_dump().values())], dtype))
