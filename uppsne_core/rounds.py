"""One round of visits to users, in batches whose result does not depend on the thread count."""

from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from typing import NamedTuple

import numpy as np

from uppsne_core.arrays import Flags, Floats, Ints, blocks
from uppsne_core.cells import cut_into_cells
from uppsne_core.kernels import joint, profile
from uppsne_core.kernels.fourier import MuRates, SparseRows, step_mu
from uppsne_core.kernels.primitives import scatter
from uppsne_core.kernels.strangers import draw_strangers
from uppsne_core.model import Model
from uppsne_core.settings import ModelSettings
from uppsne_core.starting import Data

CHUNK = 128  # users who share one sample of strangers, at most
STRANGERS = {"joint": 192, "profile": 128}
USER_RATE = {"joint": 0.24, "profile": 2.3}
MU_RATES = {"joint": (0.22, 0.12), "profile": (0, 0.5)}
MU_LEARNERS = 16_384  # users per round whose slopes reach μ, with a floor of an eighth of all
BATCHES = 8  # in each round
MOST_CHUNKS = 64  # in each batch
CUTS = 4  # ways to cut the graph into cells, used in turn so that no border lasts


class Chunk(NamedTuple):
    """Users of one cell, which is `low:high` in the round's order."""

    users: Ints
    low: int
    high: int
    shift: float


class Visitor:
    """Runs rounds. Threads compute a batch against fixed parameters, and then the batch is applied at once."""

    def __init__(
        self, model: Model, data: Data, settings: ModelSettings, night: int, pool: ThreadPoolExecutor, threads: int
    ) -> None:
        self.model, self.graph, self.pool, self.threads = model, data.graph, pool, threads
        matrix = data.profiles
        self.profiles = SparseRows(
            matrix.indptr.astype(np.int64), matrix.indices.astype(np.int32, copy=False), matrix.data
        )
        self.connected = np.flatnonzero(self.graph.degrees).astype(np.int32)
        chosen = {name: value for name in ("walks", "window") if (value := getattr(settings, name))}
        self.recipe = (
            joint.Recipe(**chosen).for_users(len(self.connected)) if model.kind == "joint" else profile.Recipe(**chosen)
        )
        self.walks: Ints = np.full(self.graph.n_users, self.recipe.walks, np.int32)  # for each visit to each user
        if model.kind == "joint" and len(self.graph.weights) == 0:
            self.walks = np.minimum(self.walks, self.graph.degrees)
        self.cuts: list[Ints] = [np.zeros(self.graph.n_users, np.int32)] * CUTS
        if model.kind == "joint":
            adjacency, rngs = self.graph.matrix(), np.random.default_rng([settings.seed, night]).spawn(CUTS)

            def cut(number: int) -> None:
                self.cuts[number] = cut_into_cells(adjacency, self.connected, rngs[number])

            self._share_out(cut, CUTS)

    def run_round(
        self, number: int, due: Flags, pace: Floats, mu_pace: MuRates, energy: Floats, rng: np.random.Generator
    ) -> float:
        """Visit the users who are due, and return their summed loss. The paces scale each user's rate, and μ's two."""
        order, chunks = plan(self.connected, self.cuts[number % CUTS], due, rng)
        stream, kind = int(rng.integers(1 << 62)), self.model.kind
        rates, mu_rates = USER_RATE[kind] * pace, MU_RATES[kind] * mu_pace
        learning = max(MU_LEARNERS / max(int(due.sum()), 1), 1 / 8)
        size = min(2 * max(1, round(len(chunks) / BATCHES / 2)), MOST_CHUNKS)  # even, to share out well
        return sum(
            self._run_batch(chunks[batch], order, stream, rates, mu_rates, learning, energy)
            for batch in blocks(len(chunks), size)
        )

    def _run_batch(
        self,
        chunks: list[Chunk],
        order: Ints,
        stream: int,
        rates: Floats,
        mu_rates: MuRates,
        learning: float,
        energy: Floats,
    ) -> float:
        model = self.model
        users, user_spans = _joined([chunk.users for chunk in chunks])
        learners, learner_spans = _joined([chunk.users[: 1 + int(learning * len(chunk.users))] for chunk in chunks])
        vectors = np.empty((len(users), model.vectors.shape[1]), np.float32)
        memory = np.empty((len(users), *model.memory.shape[1:]), np.float32)
        slopes = np.empty((len(learners), model.mu.shape[1]), np.float32)
        losses, rates = [0.0] * len(chunks), rates[users]
        visit: Callable[..., float] = joint.visit if model.kind == "joint" else profile.visit
        fourier = (self.profiles, model.mu, model.amplitudes, *([model.split] if model.kind == "joint" else []))
        fixed = (self.graph, *fourier, model.vectors, model.memory, self.recipe)

        def compute(number: int) -> None:
            chunk, span = chunks[number], user_spans[number]
            strangers = draw_strangers(order, chunk.low, chunk.high, STRANGERS[model.kind], chunk.shift)
            results = vectors[span], memory[span], slopes[learner_spans[number]]
            losses[number] = visit(*fixed, chunk.users, strangers, stream, rates[span], energy, *results)

        def apply(part: int) -> None:
            step_mu(self.profiles, learners, slopes, mu_rates, model.mu, model.mu_energy, model.split, part, parts)
            span = slice(part * len(users) // parts, (part + 1) * len(users) // parts)
            scatter(model.vectors, users[span], vectors[span])

        parts = min(self.threads, len(chunks))
        self._share_out(compute, len(chunks))
        self._share_out(apply, parts)
        model.memory[users] = memory
        return sum(losses)

    def _share_out(self, task: Callable[[int], None], count: int) -> None:
        """Run `task(0)` to `task(count - 1)`. The calling thread works too, which saves waking it."""
        numbers = iter(range(count))

        def work() -> None:
            for number in numbers:
                task(number)

        helpers = [self.pool.submit(work) for _ in range(min(self.threads, count) - 1)]
        work()
        for helper in helpers:
            helper.result()


def plan(users: Ints, cells: Ints, due: Flags, rng: np.random.Generator) -> tuple[Ints, list[Chunk]]:
    """The users cell by cell, shuffled within each, and shuffled chunks of those who are due."""
    sizes = np.bincount(cells[users])
    order = rng.permutation(users)
    order = order[np.argsort(cells[order].astype(np.min_scalar_type(len(sizes))), kind="stable")]  # a radix sort
    chunks, low = [], 0
    for high in np.cumsum(sizes).tolist():
        members = order[low:high][due[order[low:high]]]
        count = -(-len(members) // CHUNK)
        for k in range(count):
            part = members[k * len(members) // count : (k + 1) * len(members) // count]
            chunks.append(Chunk(part, low, high, rng.random()))
        low = high
    return order, [chunks[k] for k in rng.permutation(len(chunks))]


def _joined(arrays: list[Ints]) -> tuple[Ints, list[slice]]:
    """The arrays as one, and where each lies in it."""
    spans, start = [], 0
    for array in arrays:
        spans.append(slice(start, start := start + len(array)))
    return np.concatenate(arrays), spans
