"""How `profile` starts, steps and finishes."""

from collections.abc import Callable

import numpy as np
import scipy.sparse as sp

from uppsne_core.arrays import blocks
from uppsne_core.compiled.threads import Runner
from uppsne_core.data.dataset import Dataset
from uppsne_core.io.tables import new_table
from uppsne_core.methods.chunks import Chunk, Step, Update
from uppsne_core.methods.interface import Method, Prepared, Solver, for_kernels, random_model
from uppsne_core.methods.model import Model
from uppsne_core.methods.profile import exact
from uppsne_core.methods.profile.parameters import ProfileParameters
from uppsne_core.methods.profile.step import step

ProfileModel = Model[ProfileParameters]


class Profile(Method[ProfileParameters]):
    """Its table `contexts` holds each user's context vector ν."""

    free_vectors = False
    stepped, wide_tables = ("vectors", "contexts"), (2, 2)
    solvers = {"exact": Solver(exact.solve, exact.MOST_USERS)}  # noqa: RUF012

    def start(
        self, data: Dataset, given: ProfileParameters, dimensions: int, seed: int, runner: Runner, like: object
    ) -> ProfileModel:
        amplitudes = np.full(dimensions // 2, (dimensions // 2) ** -0.5, np.float32)
        contexts = new_table(data.graph.n_users, dimensions)
        model = random_model(data, given, amplitudes, 0, np.random.default_rng(seed), contexts=contexts)
        self.finisher(model, data, runner)(given)
        return model

    def prepare(self, model: ProfileModel, data: Dataset) -> Prepared:
        nobody = sp.csr_array(sp.diags_array(np.zeros(data.graph.n_users, np.float32)))
        return Prepared(
            data.graph, nobody, data.graph.degrees > 0, np.full(data.graph.n_users, model.hyperparameters.walks)
        )

    def step(self, model: ProfileModel, data: Dataset, prepared: Prepared, later: bool) -> Step:
        record, fourier = for_kernels(model.hyperparameters), (data.profile_rows, model.map.mu, model.map.amplitudes)

        def run(chunk: Chunk) -> Update:
            vectors, contexts, squares, gradients, loss = step(
                data.graph, *fourier, model.per_user["vectors"], model.tables["contexts"], record, chunk
            )
            return Update({"vectors": vectors, "contexts": contexts}, squares, gradients, loss)

        return run

    def finisher(
        self, model: ProfileModel, data: Dataset, runner: Runner, remember: bool = False
    ) -> Callable[[ProfileParameters], None]:
        def finish(given: ProfileParameters) -> None:
            for users in blocks(data.graph.n_users):
                model.vectors[users] = model.map(data.profiles[users])

        return finish


METHOD = Profile()
