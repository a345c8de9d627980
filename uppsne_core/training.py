"""The streaming solver: who is visited how often, and what follows the last round."""

from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field

import numpy as np
import scipy.linalg.cython_blas  # noqa: F401  (the kernels' BLAS, which must be loaded before its threads can be limited)
from joblib import cpu_count
from threadpoolctl import threadpool_limits

from uppsne_core.arrays import Floats, blocks
from uppsne_core.model import Model
from uppsne_core.rounds import Visitor
from uppsne_core.settings import ModelSettings
from uppsne_core.starting import RESTART_DEBT, Data, restart, smooth

SMOOTHING, SMOOTHING_EASING = 8, 30  # at the end, a user with d friends leans 8 / (d + 30) towards them
LEAST_DEBT = 0.04  # smaller changes wait until they add up
SHARED_DEBT = 0.5  # of the mean debt, which every user takes on so that the whole space can adapt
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
    mean_owed = float(owed[connected].mean()) if connected.any() else 0.0
    load = np.minimum(1, owed + SHARED_DEBT * mean_owed) * connected
    effort, pace = np.minimum(1, VISITS_PER_DEBT * load), np.sqrt(load)
    mu_pace = np.array([mean_owed, mean_owed**0.5])  # slower in the profile block, which is in every user's vector
    if course is None:
        course = Course(np.zeros((len(owed), 2), np.float32))
        if night:
            restart(model, data, owed >= RESTART_DEBT)
            model.mu_energy *= np.float32(1 - min(mean_owed, 0.5))  # or μ would freeze over the years

    threads = settings.threads or cpu_count()
    with threadpool_limits(1), ThreadPoolExecutor(max(threads - 1, 1)) as pool:
        visitor = Visitor(model, data, settings, night, pool, threads)
        for done in range(len(course.losses), settings.rounds):
            rng = np.random.default_rng([settings.seed, night, done])
            due = rng.random(len(effort), np.float32) < effort
            decay = 1 - done / settings.rounds
            loss = visitor.run_round(done, due, decay * pace, decay * mu_pace, course.energy, rng)
            course.losses.append(loss / int(due.sum()) if due.any() else float("nan"))
            course.walks += int(visitor.walks[due].sum())
            after_round(course)

    if model.kind == "joint":
        smooth(model, data.graph, effort * SMOOTHING / (data.graph.strength + SMOOTHING_EASING), threads)
    for block in blocks(len(owed)):
        mapped = model.map_profiles(data.profiles[block])
        learned = connected[block] & (model.kind == "joint")
        mapped[learned, 2 * model.split :] = model.vectors[block][learned, 2 * model.split :]
        model.vectors[block] = mapped
    model.debt[(owed > 0) | ~connected] = 0
    return course
