"""How `joint` starts, steps and finishes."""

import numpy as np

from uppsne_core.arrays import Flags, Floats, Ints, blocks
from uppsne_core.data.dataset import Dataset
from uppsne_core.data.graph import Graph
from uppsne_core.methods.chunks import Chunk, Step, Update
from uppsne_core.methods.interface import Method, Runner, for_kernels, random_model
from uppsne_core.methods.joint.parameters import JointParameters
from uppsne_core.methods.joint.smoothing import lean, sketch, smooth
from uppsne_core.methods.joint.step import step
from uppsne_core.methods.model import Model

JointModel = Model[JointParameters]


class Joint(Method[JointParameters]):
    """Its table `denominators` holds each user's softmax denominator, as of their last steps."""

    free_vectors = True
    wide_tables = 1

    def start(
        self, data: Dataset, hyperparameters: JointParameters, dimensions: int, seed: int, runner: Runner
    ) -> JointModel:
        """Vectors start at the profile's map, leaning towards a sketch of the graph."""
        rng, phases, n_users = np.random.default_rng(seed), dimensions // 2, data.graph.n_users
        block, amplitudes = max(1, int(phases * hyperparameters.block_share)), np.empty(phases, np.float32)
        amplitudes[:block] = hyperparameters.block_amplitude / block**0.5
        amplitudes[block:] = ((1 - hyperparameters.block_amplitude**2) / (phases - block)) ** 0.5
        model = random_model(data, hyperparameters, amplitudes, block, rng, denominators=np.zeros(n_users, np.float32))
        drawn = sketch(data.graph, 2 * (phases - block), hyperparameters.sketch_steps, rng, runner)
        for users in blocks(n_users):
            lean(model, users, hyperparameters.sketch_weight * drawn[users])
        return model

    def restart(self, model: JointModel, data: Dataset, chosen: Flags, runner: Runner) -> None:
        smooth(model, data.graph, chosen * np.float32(3), runner)

    def step(self, model: JointModel, data: Dataset) -> Step:
        given = model.hyperparameters
        crowding = max(np.count_nonzero(data.graph.degrees) / given.centre_fades_from, 1)
        record = for_kernels(given.model_copy(update={"centre_prior": given.centre_prior / crowding}))
        fourier = data.profile_rows, model.map.mu, model.map.amplitudes, model.block

        def run(chunk: Chunk) -> Update:
            vectors, denominators, squares, gradients, loss = step(
                data.graph, *fourier, model.vectors, model.tables["denominators"], record, chunk
            )
            return Update(vectors, {"denominators": denominators}, squares, gradients, loss)

        return run

    def finish(self, model: JointModel, data: Dataset, effort: Floats, runner: Runner) -> None:
        """Smooth, then map the profile block and the friendless users with the final μ."""
        given, graph, width = model.hyperparameters, data.graph, 2 * model.block
        smooth(model, graph, effort * given.smoothing / (graph.strength + given.smoothing_easing), runner)
        connected = graph.degrees > 0
        for users in blocks(graph.n_users):
            mapped = model.map(data.profiles[users])
            mapped[connected[users], width:] = model.vectors[users][connected[users], width:]
            model.vectors[users] = mapped

    def walks(self, hyperparameters: JointParameters, graph: Graph) -> Ints:
        most = super().walks(hyperparameters, graph)
        return most if len(graph.weights) else np.minimum(most, graph.degrees)


METHOD = Joint()
