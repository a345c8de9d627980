"""The streaming solver: rounds of visits to users, in batches whose result does not depend on the thread count."""

from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field

import numpy as np
import scipy.linalg.cython_blas  # noqa: F401  (the kernels' BLAS, which must be loaded before its threads can be limited)
from joblib import cpu_count
from threadpoolctl import threadpool_limits

from uppsne_core.arrays import Flags, Floats, Ints, blocks
from uppsne_core.kernels import joint, profile
from uppsne_core.kernels.fourier import SparseRows, step_mu
from uppsne_core.kernels.primitives import scatter
from uppsne_core.model import Model
from uppsne_core.settings import ModelSettings
from uppsne_core.starting import RESTART_DEBT, Data, add_fine_detail, restart, smooth

CHUNK = 128  # users who share one sample of strangers
STRANGERS = {"joint": 192, "profile": 32}
USER_RATE = {"joint": 0.12, "profile": 3.0}
MU_RATE = {"joint": 0.16, "profile": 0.3}
MU_LEARNERS = 4096  # users per round whose slopes reach μ, with a floor of an eighth of all
BATCHES = 8  # in each round
MOST_CHUNKS = 64  # in each batch
SMOOTHING, SMOOTHING_EASING = 12, 30  # at the end, a user with d friends leans 12 / (d + 30) towards them
LEAST_DEBT = 0.04  # smaller changes wait until they add up
VISITS_PER_DEBT = 3.0  # a third of the friends changed earns a visit in every round


@dataclass
class Course:
    """How far training has come. With the model, it is all that a checkpoint needs."""

    energy: Floats  # for each user: the sum and the count of squared slopes
    losses: list[float] = field(default_factory=list)  # for each round; NaN if nobody was visited
    walks: int = 0


def train(
    model: Model,
    data: Data,
    settings: ModelSettings,
    night: int = 0,
    course: Course | None = None,
    after_round: Callable[[Course], None] = lambda course: None,
) -> Course:
    """Pay off the model's debt in place. `night` is 0 for a fresh model, and varies the random numbers after that."""
    connected = data.graph.degrees > 0
    owed = np.where(connected & (model.debt >= LEAST_DEBT), model.debt, 0)
    effort = np.minimum(1, VISITS_PER_DEBT * owed)
    mean_owed = float(owed[connected].mean()) if connected.any() else 0.0
    if course is None:
        course = Course(np.zeros((len(owed), 2), np.float32))
        if night:
            restart(model, data, owed >= RESTART_DEBT)
            model.mu_energy *= np.float32(1 - min(mean_owed, 0.5))  # or μ would freeze over the years

    threads = settings.threads or cpu_count()
    with threadpool_limits(1), ThreadPoolExecutor(max(threads - 1, 1)) as pool:
        visitor = Visitor(model, data, settings, course, pool, threads)
        for done in range(len(course.losses), settings.rounds):
            rng = np.random.default_rng([settings.seed, night, done])
            due = rng.random(len(effort), np.float32) < effort
            decay = 1 - done / settings.rounds
            visitor.run_round(due, (decay * np.sqrt(effort)).astype(np.float32), decay * (0.5 if night else 1), rng)
            after_round(course)

    if model.kind == "joint":
        smooth(model, data.graph, effort * SMOOTHING / (data.graph.strength + SMOOTHING_EASING), threads)
        if not night:
            add_fine_detail(model, data.graph, settings.seed, threads)
    for block in blocks(len(owed)):
        mapped = model.map_profiles(data.profiles[block])
        learned = connected[block] & (model.kind == "joint")
        mapped[learned, 2 * model.split :] = model.vectors[block][learned, 2 * model.split :]
        model.vectors[block] = mapped
    model.debt[(owed > 0) | ~connected] = 0
    return course


class Visitor:
    """Runs rounds. Threads compute a batch against fixed parameters, and then the batch is applied at once."""

    def __init__(
        self, model: Model, data: Data, settings: ModelSettings, course: Course, pool: ThreadPoolExecutor, threads: int
    ) -> None:
        self.model, self.graph, self.course, self.pool, self.threads = model, data.graph, course, pool, threads
        matrix = data.profiles
        self.profiles = SparseRows(
            matrix.indptr.astype(np.int64), matrix.indices.astype(np.int32, copy=False), matrix.data
        )
        self.connected = np.flatnonzero(self.graph.degrees).astype(np.int32)
        self.rank = np.zeros(self.graph.n_users, np.int32)
        chosen = {name: value for name in ("walks", "window") if (value := getattr(settings, name))}
        self.recipe = joint.Recipe(**chosen) if model.kind == "joint" else profile.Recipe(**chosen)
        self.walks: Ints = np.full(self.graph.n_users, self.recipe.walks, np.int32)
        if model.kind == "joint" and len(self.graph.weights) == 0:
            self.walks = np.minimum(self.walks, self.graph.degrees)

    def run_round(self, due: Flags, user_rates: Floats, mu_rate: float, rng: np.random.Generator) -> None:
        order = rng.permutation(self.connected)
        self.rank[order] = np.arange(len(order), dtype=np.int32)
        users, stream = order[due[order]], int(rng.integers(1 << 62))
        rates = (USER_RATE[self.model.kind] * user_rates[users]).astype(np.float32)
        learners = int(np.clip(CHUNK * MU_LEARNERS / max(len(users), 1), CHUNK // 8, CHUNK))
        chunks = min(2 * max(1, round(len(users) / BATCHES / CHUNK / 2)), MOST_CHUNKS)  # even, to share out well
        loss = 0.0
        for batch in blocks(len(users), chunks * CHUNK):
            loss += self._run_batch(users[batch], rates[batch], mu_rate, learners, order, stream, rng)
        self.course.losses.append(loss / len(users) if len(users) else float("nan"))
        self.course.walks += int(self.walks[users].sum())

    def _run_batch(
        self,
        users: Ints,
        rates: Floats,
        mu_rate: float,
        learners: int,
        order: Ints,
        stream: int,
        rng: np.random.Generator,
    ) -> float:
        model, chunks = self.model, list(blocks(len(users), CHUNK))
        count = min(STRANGERS[model.kind], len(order))
        starts = rng.integers(len(order) - count + 1, size=len(chunks)).tolist()
        learning = users[np.arange(len(users)) % CHUNK < learners]
        vectors = np.empty((len(users), model.vectors.shape[1]), np.float32)
        memory = np.empty((len(users), *model.memory.shape[1:]), np.float32)
        slopes = np.empty((len(learning), model.mu.shape[1]), np.float32)
        losses, numbers = [0.0] * len(chunks), iter(range(len(chunks)))
        visit: Callable[..., float] = joint.visit if model.kind == "joint" else profile.visit
        fourier = (self.profiles, model.mu, model.amplitudes, *([model.split] if model.kind == "joint" else []))
        fixed = (self.graph, *fourier, model.vectors, model.memory, self.recipe)

        def work() -> None:
            for number in numbers:
                chunk, start = chunks[number], starts[number]
                strangers = joint.Strangers(order[start : start + count], self.rank, start)
                results = vectors[chunk], memory[chunk], slopes[number * learners : (number + 1) * learners]
                losses[number] = visit(
                    *fixed, users[chunk], strangers, stream, rates[chunk], self.course.energy, *results
                )

        helpers = [self.pool.submit(work) for _ in range(min(self.threads, len(chunks)) - 1)]
        work()
        for helper in helpers:
            helper.result()
        stored = self.pool.submit(scatter, model.vectors, users, vectors) if helpers else None
        model.memory[users] = memory
        step_mu(self.profiles, learning, slopes, MU_RATE[model.kind] * mu_rate, model.mu, model.mu_energy, model.split)
        stored.result() if stored else scatter(model.vectors, users, vectors)
        return sum(losses)
