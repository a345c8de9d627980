"""The methods that uppsne is measured against."""

import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import numpy as np
import scipy.sparse as sp
from gensim.models import Word2Vec
from implicit.cpu.als import AlternatingLeastSquares
from threadpoolctl import threadpool_limits

from uppsne_connectors.neo4j.database import Database
from uppsne_connectors.neo4j.sandbox import DEFAULT_VERSION, Sandbox, download
from uppsne_core.arrays import Floats, unit_rows
from uppsne_core.data.dataset import Dataset
from uppsne_core.data.graph import Graph
from uppsne_core.evaluation.neighbours import Ranker, by_cosine

THREADS = 2
GDS_VERSION = "2.13.9"
GDS = "+".join(
    f"org.neo4j.gds:{part}:{GDS_VERSION}"
    for part in ("proc", "opengds-extension", "open-model-catalog", "open-write-services")
)


def deepwalk(graph: Graph) -> tuple[Floats, float]:
    """gensim's skip-gram on 10 walks of 40 from each user, with a window of 10, and its seconds without the walks."""
    rng, degrees = np.random.default_rng(0), graph.degrees
    steps = [rng.permutation(np.tile(np.flatnonzero(degrees), 10))]
    for _ in range(39):
        steps.append(graph.indices[graph.indptr[steps[-1]] + rng.integers(degrees[steps[-1]])])
    return skip_gram(steps, graph.n_users)


def skip_gram(steps: list[Any], n_users: int) -> tuple[Floats, float]:
    """`steps` has each walk's first user, then each one's second, and so on."""
    walks, began = np.transpose(steps).tolist(), time.perf_counter()
    words = Word2Vec(walks, vector_size=128, window=10, min_count=0, sg=1, epochs=1, workers=THREADS).wv
    seconds, vectors = time.perf_counter() - began, np.zeros((n_users, 128), np.float32)
    vectors[words.index_to_key] = words.vectors
    return vectors, seconds


def als(graph: Graph) -> Ranker:
    """`implicit`'s ALS, with two vectors for each user."""
    with threadpool_limits(1, "blas"):
        model = AlternatingLeastSquares(128, regularization=10, alpha=10, iterations=10, random_state=0)
        model.fit(sp.csr_matrix(graph.outgoing()), show_progress=False)
    return lambda queries: by_cosine(model.item_factors, model.user_factors[queries])(queries)


def fastrp_with_profiles(data: Dataset) -> Iterator[Floats]:
    """FastRP in scipy with a self-influence of 1: with half of the dimensions from the profile, and with all."""
    rng, adjacency = np.random.default_rng(0), data.graph.matrix()
    signs = np.array([-1, 0, 0, 0, 0, 1], np.float32)
    for width, hops in [(64, 3), (128, 2)] * bool(data.encoder.columns):
        projected = (data.profiles[:, 1:] > 0) @ rng.choice(signs, (len(data.encoder.columns), width))
        total = layer = unit_rows(np.hstack([rng.choice(signs, (data.graph.n_users, 128 - width)), projected]))
        for _ in range(hops):
            layer = unit_rows(adjacency @ layer)
            total = total + layer
        yield unit_rows(total)


@contextmanager
def server(
    with_gds: bool = False, heap: str = "4g", version: str = DEFAULT_VERSION
) -> Iterator[tuple[Database, dict[str, str]]]:
    """An empty Neo4j, and the environment that points uppsne at it."""
    settings = {"server.memory.heap.max_size": heap, "server.memory.pagecache.size": heap}
    plugins = []
    if with_gds:
        settings["dbms.security.procedures.unrestricted"] = "gds.*"
        present = {jar.name.rsplit("-", 1)[0] for jar in download(f"org.neo4j:neo4j:{DEFAULT_VERSION}")}
        plugins = [jar for jar in download(GDS) if GDS_VERSION in jar.name or jar.name.rsplit("-", 1)[0] not in present]
    with TemporaryDirectory() as home:
        sandbox = Sandbox(Path(home), version, settings=settings)
        try:
            credentials = sandbox.start(plugins=plugins)
            with Database(credentials) as database:
                yield database, credentials.environment()
        finally:
            sandbox.stop(kill=True)


def gds(database: Database, algorithm: str, **settings: Any) -> tuple[Floats, float]:
    """A GDS algorithm's vectors for the users in key order, and its seconds of computing alone."""
    database.write("CALL gds.graph.project('peers', 'User', {FRIEND: {orientation: 'UNDIRECTED'}})")
    settings |= {"embeddingDimension": 128, "concurrency": THREADS, "mutateProperty": "vector"}
    milliseconds = database.write(
        f"CALL gds.{algorithm}.mutate('peers', $settings) YIELD computeMillis", settings=settings
    )[0][0]
    rows = database.write(
        "CALL gds.graph.nodeProperty.stream('peers', 'vector') YIELD nodeId, propertyValue "
        "RETURN propertyValue ORDER BY gds.util.asNode(nodeId).id"
    )
    database.write("CALL gds.graph.drop('peers') YIELD graphName")
    return np.array([row[0] for row in rows], np.float32), milliseconds / 1000
