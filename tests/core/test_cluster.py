"""Training on a real Dask scheduler and worker processes, on loopback."""

import os
import signal

import dask
import numpy as np
import pytest
from distributed import LocalCluster

from tests.support import Nights, cli, cosines, frames, friend_recall
from uppsne_connectors.cluster import DaskWorkers
from uppsne_connectors.neo4j.sandbox import free_port
from uppsne_core.data.links import Links
from uppsne_core.errors import InputError, TransientError
from uppsne_core.evaluation.neighbours import by_cosine
from uppsne_core.methods.settings import ModelSettings

pytestmark = pytest.mark.slow
N = 3000
USERS, EDGES = frames(N, 24_000)
KNOWN, HIDDEN = EDGES[EDGES.index % 5 > 0], EDGES[EDGES.index % 5 == 0]


@pytest.fixture(scope="module")
def cluster():
    quiet = {"dashboard_address": "127.0.0.1:0", "worker_dashboard_address": "127.0.0.1:0"}
    with LocalCluster(n_workers=2, threads_per_worker=1, host="127.0.0.1", **quiet) as running:
        yield running


def recall(nights):
    known, hidden = (Links.clean(N, *edges.to_numpy().T).graph(N) for edges in (KNOWN, HIDDEN))
    queries = np.flatnonzero((known.degrees > 0) & (hidden.degrees > 0))
    return friend_recall(by_cosine(nights.vectors.to_numpy()), known, hidden, queries)


def test_a_cluster_trains_as_well_survives_a_kill_and_hands_its_lineage_back(cluster, tmp_path):
    victims = [cluster.workers[0].pid]

    def kill(task, done, total):
        if task == "Training" and done > 10 and victims:
            os.kill(victims.pop(), signal.SIGKILL)

    alone = Nights(tmp_path, tmp_path / "alone")
    alone.run(USERS, KNOWN)
    found, workers = recall(alone), DaskWorkers(cluster.scheduler_address)
    nights = Nights(tmp_path, workers=workers, progress=kill)
    first = nights.run(USERS, KNOWN)
    assert (victims, len(first.figures.train.losses)) == ([], 50)
    assert recall(nights) > found - 0.01
    assert not list(nights.store.folder(first.id).glob("cluster*"))

    for nights.settings["workers"], more in [(None, 100), (workers, 200)]:
        before, run = nights.vectors, nights.run(USERS, EDGES.loc[KNOWN.index.union(HIDDEN.index[:more])])
        assert (run.lineage, 0 < run.figures.train.walks < first.figures.train.walks / 5) == (first.lineage, True)
        assert cosines(before, nights.vectors).median() > 0.995


def test_weights_direction_and_the_papers_model_reach_the_workers(cluster, tmp_path, caplog):
    caplog.set_level("INFO", "uppsne")
    USERS.to_parquet(tmp_path / "users.parquet")
    KNOWN.assign(weight=KNOWN.source % 3 + 1).to_parquet(tmp_path / "edges.parquet")
    files = [f"--{name}={tmp_path / name}.parquet" for name in ("users", "edges", "out")]
    said = cli(
        "embed", *files, "--directed", "--model=profile", "--dimensions=16", "--cluster", cluster.scheduler_address
    )
    assert ("Published" in said.stdout, "Training in 2 shards" in caplog.text) == (True, True)


def test_a_cluster_that_cannot_work_is_refused_in_the_check_stage(cluster, tmp_path, monkeypatch):
    nights = Nights(tmp_path, model=ModelSettings(), workers=DaskWorkers(f"tcp://127.0.0.1:{free_port()}"))
    with (
        dask.config.set({"distributed.comm.timeouts.connect": "0.3s"}),
        pytest.raises(TransientError, match="does not answer"),
    ):
        nights.run(USERS, KNOWN)
    monkeypatch.setattr("uppsne_connectors.cluster.core_digest", os.getpid)  # which differs on each worker
    nights.settings["workers"] = DaskWorkers(cluster.scheduler_address)
    with pytest.raises(InputError, match="another version of uppsne"):
        nights.run(USERS, KNOWN)
    assert [run.failure.stage for run in nights.store.history()] == ["check", "check"]
