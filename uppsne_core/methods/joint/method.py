"""`joint` as the training loop and the tuning see it."""

from collections.abc import Callable, Iterator

import numpy as np

from uppsne_core.arrays import Flags, Ints
from uppsne_core.compiled.threads import Runner
from uppsne_core.data.dataset import Dataset
from uppsne_core.data.graph import IN, OUT, Graph
from uppsne_core.data.sparse import SparseRows
from uppsne_core.methods.chunks import Chunk, Step, Update
from uppsne_core.methods.interface import Method, Prepared, for_kernels
from uppsne_core.methods.joint import start
from uppsne_core.methods.joint.finish import Finisher
from uppsne_core.methods.joint.leaning import JointModel
from uppsne_core.methods.joint.parameters import JointParameters
from uppsne_core.methods.joint.step import step
from uppsne_core.methods.trials import Changes

SPARSE = {"inverse_temperature": 12.0, "far_share": 0.4, "profile_prior": 0.5, "far_lean": 0.3}  # at 4 friends each
THIN = {"shared_weight": 10.0, "mu_rate": 0.4, "profile_prior": 3.0, "crowding_weight": 0.0}  # at none
BLANK_SHARE = 0.05  # users with no friends and no look-alikes are all alike, so this many stand for them
LEAST_SHARE = 0.05  # look-alikes who would count for less than this of a user's friends are not looked for


class Joint(Method[JointParameters]):
    """Its tables hold the `latents`, which training moves, and each user's softmax `denominators`."""

    free_vectors = True
    stepped, wide_tables = ("latents", "denominators"), (1, 2)

    def defaults(self, data: Dataset) -> Changes:
        """With a few friends each, friends of friends say more. With about one or fewer, shared values do.

        In a large graph μ learns from a sample, and needs longer steps to come as far.
        """
        given, n_users = JointParameters(), data.graph.n_users
        degree, changes = len(data.graph.indices) / n_users, given.model_dump(include={*SPARSE, *THIN})
        thinness = 1 / (1 + degree**4)
        for share, goals in [(min(max(2 - degree / 4, 0), 1) * (1 - thinness), SPARSE), (thinness, THIN)]:
            changes |= {name: changes[name] + share * (goal - changes[name]) for name, goal in goals.items()}
        changes["mu_rate"] = max(changes["mu_rate"], given.mu_rate * given.mu_share(n_users) ** -0.5)
        return {name: round(value, 2) for name, value in changes.items()}

    def alternatives(self, given: JointParameters, data: Dataset) -> Iterator[Changes]:
        yield {"rounds": 120, "user_rate": 0.11, "mu_rate": round(0.7 * given.mu_rate, 3), "expansion": 1.0}
        if len(data.graph.directions):
            yield {"one_way_boost": 8.0}
        sharp = JointParameters().model_dump(include=set(SPARSE))
        yield SPARSE if given.inverse_temperature > 15 else sharp
        if data.encoder.columns:
            yield {"profile_prior": 2 * given.profile_prior}
            yield {"shared_weight": 3.0 if given.shared_weight < 1 else 0.01}
        yield {"far_share": 0.35, "inverse_temperature": 24.0}

    def finishes(self, data: Dataset) -> Changes:
        steps = {"far_lean": 0.3, "near_lean": 0.3, "profile_lean": 0.25, "centre_lean": 0.25}
        return steps | ({"follower_lean": 0.4} if len(data.graph.directions) else {})

    def start(
        self, data: Dataset, given: JointParameters, dimensions: int, seed: int, runner: Runner, like: JointModel | None
    ) -> JointModel:
        return start.start(data, given, dimensions, seed, runner, like)

    def restart(self, model: JointModel, data: Dataset, chosen: Flags, runner: Runner) -> None:
        start.restart(model, data.graph, chosen, runner)

    def prepare(self, model: JointModel, data: Dataset) -> Prepared:
        given, degrees = model.hyperparameters, data.graph.degrees
        alike = data.look_alikes(LEAST_SHARE * degrees < given.shared_weight)
        walks: Ints = (np.minimum(given.walks, degrees) + np.where(degrees > 0, given.far_walks, 0)).astype(np.int16)
        members = (degrees > 0) | (np.diff(alike.indptr) > 0)
        members[np.flatnonzero(~members)[: int(BLANK_SHARE * members.sum())]] = True
        return Prepared(boost_one_way_links(data.graph, given.one_way_boost), alike, members, walks)

    def step(self, model: JointModel, data: Dataset, prepared: Prepared, later: bool) -> Step:
        given, graph, alike = model.hyperparameters, prepared.graph, prepared.partners
        record = for_kernels(given.model_copy(update={"expansion": given.later_expansion}) if later else given)
        fourier = data.profile_rows, SparseRows.of(alike), model.map.mu, model.map.amplitudes, model.block

        def run(chunk: Chunk) -> Update:
            latents, denominators, squares, gradients, loss = step(
                graph, *fourier, model.tables["latents"], model.tables["denominators"], record, chunk
            )
            gradients[data.probes[chunk.users[: len(gradients)]]] = 0
            return Update({"latents": latents, "denominators": denominators}, squares, gradients, loss)

        return run

    def finisher(
        self, model: JointModel, data: Dataset, runner: Runner, remember: bool = False
    ) -> Callable[[JointParameters], None]:
        return Finisher(model, data, runner, remember)


def boost_one_way_links(graph: Graph, boost: float) -> Graph:
    """A follower is the likeliest user to be followed next, the more so for those who have followed back before."""
    if not (boost and len(graph.directions)):
        return graph
    rows, mutual = np.repeat(np.arange(graph.n_users, dtype=np.int32), graph.degrees), graph.directions == IN | OUT
    returned, followers = (
        np.bincount(rows[kind], minlength=graph.n_users) for kind in (mutual, graph.directions != OUT)
    )
    follows_back = (returned + 2 * returned.sum() / followers.sum()) / (followers + 2)
    followed, matrix = np.where(graph.directions == IN, rows, graph.indices), graph.matrix()
    matrix.data = matrix.data * np.where(mutual, 1, 1 + boost * follows_back[followed])
    matrix.data /= matrix.data.mean()
    return Graph.weighted(matrix, graph.directions)


METHOD = Joint()
