"""What the training loop, the gate and the estimates ask of a method."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import Any, ClassVar, Generic, NamedTuple, Protocol, TypeVar, cast

import numpy as np
import scipy.sparse as sp

from uppsne_core.arrays import Flags, Floats, Ints
from uppsne_core.data.dataset import Dataset
from uppsne_core.methods.chunks import Step
from uppsne_core.methods.hyperparameters import Hyperparameters
from uppsne_core.methods.model import H, Model, ProfileMap
from uppsne_core.methods.settings import ModelSettings
from uppsne_core.methods.trials import Changes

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


class Prepared(NamedTuple):
    step: Step  # changes nothing, and depends only on its chunk and on the model's arrays
    members: Flags  # the users who take steps
    walks: Ints  # the cost of each one's step
    adjacency: sp.csr_array  # whom each should share a partition with


class Method(ABC, Generic[H]):
    free_vectors: ClassVar[bool]  # whether friendships can tell apart two users with one profile
    wide_tables: ClassVar[int]  # the cost: how many arrays of the vectors' size a model holds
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
    def prepare(self, model: Model[H], data: Dataset, later: bool) -> Prepared:
        """The step for a first training, or for a `later` night."""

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
