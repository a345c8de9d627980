"""What the training loop, the gate and the estimates ask of a method."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping, Sequence
from typing import Any, ClassVar, Generic, NamedTuple, Protocol, TypeVar, cast

import numpy as np

from uppsne_core.arrays import Flags, Floats, Ints
from uppsne_core.data.dataset import Dataset
from uppsne_core.data.graph import Graph
from uppsne_core.methods.chunks import Step
from uppsne_core.methods.hyperparameters import Hyperparameters
from uppsne_core.methods.model import H, Model, ProfileMap
from uppsne_core.methods.settings import ModelSettings

Item = TypeVar("Item")
Result = TypeVar("Result")


class Runner(Protocol):
    """Runs independent pieces of work. Nothing that it does can change a result."""

    @property
    def workers(self) -> int: ...

    def map(self, function: Callable[[Item], Result], items: Sequence[Item]) -> list[Result]: ...


class Solver(NamedTuple):
    """A way to train a fresh model other than by the training loop."""

    solve: Callable[[Model[Any], Dataset, ModelSettings], list[float]]  # returns the objective after each iteration
    most_users: int


class Method(ABC, Generic[H]):
    free_vectors: ClassVar[bool]  # whether friendships can tell apart two users with one profile
    wide_tables: ClassVar[int]  # the cost: how many arrays of the vectors' size a model holds
    solvers: ClassVar[Mapping[str, Solver]] = {}

    @abstractmethod
    def start(self, data: Dataset, hyperparameters: H, dimensions: int, seed: int, runner: Runner) -> Model[H]:
        """An untrained model."""

    def restart(self, model: Model[H], data: Dataset, chosen: Flags, runner: Runner) -> None:
        """Improve the start of these users, whose vectors have just been set to their profile's map."""
        return

    @abstractmethod
    def step(self, model: Model[H], data: Dataset) -> Step:
        """A function that changes nothing, and whose result depends only on its chunk and on the model's arrays."""

    @abstractmethod
    def finish(self, model: Model[H], data: Dataset, effort: Floats, runner: Runner) -> None:
        """Turn the last round's state into vectors to publish. `effort` is each user's share of the rounds."""

    def walks(self, hyperparameters: H, graph: Graph) -> Ints:
        """The cost of one step, for each user."""
        return np.full(graph.n_users, hyperparameters.walks)


def random_model(
    data: Dataset, hyperparameters: H, amplitudes: Floats, block: int, rng: np.random.Generator, **tables: Floats
) -> Model[H]:
    """A random μ, with each user at their profile's map."""
    mu = rng.standard_normal((data.profiles.shape[1], len(amplitudes)), np.float32)
    profile_map = ProfileMap(data.encoder, mu * np.float32(hyperparameters.mu_scale), amplitudes)
    squares, staleness = np.tile(first_squares(hyperparameters), (len(mu), 1)), np.ones(data.graph.n_users, np.float32)
    return Model(hyperparameters, profile_map, block, squares, profile_map(data.profiles), tables, staleness)


def first_squares(hyperparameters: Hyperparameters) -> Floats:
    return np.array([hyperparameters.first_block_squares, 0], np.float32)


def for_kernels(hyperparameters: H) -> Sequence[H]:
    """The same fields in an array of one record, which a kernel reads by name. A bare record is slow to pass."""
    dtype = np.dtype([(name, field.annotation) for name, field in type(hyperparameters).model_fields.items()], True)
    return cast(Sequence[H], np.array([tuple(hyperparameters.model_dump().values())], dtype))
