"""How `profile` starts, steps and finishes."""

from collections.abc import Callable

import numpy as np

from uppsne_core.arrays import blocks
from uppsne_core.data.dataset import Dataset
from uppsne_core.methods.chunks import Chunk, Update
from uppsne_core.methods.interface import Method, Prepared, Runner, Solver, for_kernels, random_model
from uppsne_core.methods.model import Model
from uppsne_core.methods.profile import exact
from uppsne_core.methods.profile.parameters import ProfileParameters
from uppsne_core.methods.profile.step import step

ProfileModel = Model[ProfileParameters]


class Profile(Method[ProfileParameters]):
    """Its table `contexts` holds each user's context vector ν."""

    free_vectors = False
    wide_tables = 2
    solvers = {"exact": Solver(exact.solve, exact.MOST_USERS)}  # noqa: RUF012

    def start(
        self, data: Dataset, given: ProfileParameters, dimensions: int, seed: int, runner: Runner, like: object
    ) -> ProfileModel:
        amplitudes = np.full(dimensions // 2, (dimensions // 2) ** -0.5, np.float32)
        contexts = np.zeros((data.graph.n_users, dimensions), np.float32)
        return random_model(data, given, amplitudes, 0, np.random.default_rng(seed), contexts=contexts)

    def prepare(self, model: ProfileModel, data: Dataset, later: bool) -> Prepared:
        record, fourier = for_kernels(model.hyperparameters), (data.profile_rows, model.map.mu, model.map.amplitudes)

        def run(chunk: Chunk) -> Update:
            vectors, contexts, squares, gradients, loss = step(
                data.graph, *fourier, model.vectors, model.tables["contexts"], record, chunk
            )
            return Update({"vectors": vectors, "contexts": contexts}, squares, gradients, loss)

        walks = np.full(data.graph.n_users, model.hyperparameters.walks)
        return Prepared(run, data.graph.degrees > 0, walks, data.graph.matrix())

    def finisher(
        self, model: ProfileModel, data: Dataset, runner: Runner, remember: bool = False
    ) -> Callable[[ProfileParameters], None]:
        def finish(given: ProfileParameters) -> None:
            for users in blocks(data.graph.n_users):
                model.vectors[users] = model.map(data.profiles[users])

        return finish


METHOD = Profile()
