"""Helpers that several test files share."""

import signal
import subprocess
import sys
import threading
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import scipy.sparse as sp
from typer.testing import CliRunner
from upath import UPath

from uppsne_connectors.cli.app import app
from uppsne_connectors.config import Config
from uppsne_connectors.demo import CONFIG
from uppsne_connectors.files.options import FileOptions
from uppsne_connectors.files.sink import FileSink
from uppsne_connectors.files.source import FileSource
from uppsne_connectors.neo4j.job import neo4j_job
from uppsne_connectors.neo4j.load import Loader
from uppsne_core.data.dataset import Dataset
from uppsne_core.data.links import Links
from uppsne_core.data.profiles.table import value_table
from uppsne_core.data.synthetic import synthetic_network
from uppsne_core.evaluation.recall import Task
from uppsne_core.io.parquet import read_table
from uppsne_core.methods.settings import ModelSettings
from uppsne_core.pipeline.figures import STAGES
from uppsne_core.pipeline.job import Job
from uppsne_core.pipeline.manifest import Options
from uppsne_core.pipeline.runner import run_job, run_stage, start
from uppsne_core.pipeline.store import Store

ROOT = Path(__file__).parent.parent
UPPSNE = [sys.executable, "-m", "uppsne_connectors"]


def cli(*arguments):
    """Run a command in this process. Our own errors are raised."""
    return CliRunner().invoke(app, list(map(str, arguments)), catch_exceptions=False, env={"COLUMNS": "200"})


def command(*arguments, **options):
    """Run a command in a process of its own."""
    return subprocess.run([*UPPSNE, *map(str, arguments)], capture_output=True, text=True, **options)


def frames(n_users=600, n_friendships=6000, **options):
    users, edges = synthetic_network(n_users, n_friendships, **options).tables()
    return users.to_pandas(), edges.to_pandas()


def dataset(n_users, n_friendships):
    _, attributes, links = synthetic_network(n_users, n_friendships)
    return Dataset.of(links.graph(n_users), value_table(attributes.to_pydict()))


def read_vectors(path):
    table = read_table(UPath(path)).to_pandas()
    return pd.DataFrame(np.stack(table.embedding), index=table.id)


def cosines(left, right):
    """For the users that two frames of vectors share."""
    return (left * right).dropna().sum(axis=1)


class Nights:
    """`uppsne embed --state`, night after night."""

    def __init__(self, folder, state=None, options=FileOptions(), **settings):
        self.folder, self.store, self.options = folder, Store(state or folder / "state"), options
        self.settings = settings

    def job(self):
        source = FileSource(self.folder / "users.parquet", self.folder / "edges.parquet", self.options)
        return Job(self.store, source, FileSink(self.folder / "out.parquet"), **self.settings)

    def run(self, users, edges, **options):
        for name, frame in {"users": users, "edges": edges}.items():
            pq.write_table(pa.Table.from_pandas(frame), self.folder / f"{name}.parquet")
        return run_job(self.job(), Options(**options))

    @property
    def vectors(self):
        return read_vectors(self.folder / "out.parquet")


def wipe(database):
    for (name,) in database.read("SHOW CONSTRAINTS YIELD name"):
        database.write("DROP CONSTRAINT $name", name=name)
    for (name,) in database.read("SHOW INDEXES YIELD name, type WHERE type <> 'LOOKUP' RETURN name"):
        database.write("DROP INDEX $name", name=name)
    while database.write("MATCH (n) WITH n LIMIT 5000 DETACH DELETE n RETURN count(*)")[0][0]:
        pass


class Site:
    """What tests do alike to a real database and to the one in memory."""

    def run(self, **options):
        return run_job(self.job(), Options(**options))

    def assert_holds(self, run):
        """Every user holds a vector of the run's lineage, as near to the run's own as promised."""
        made, held, record = read_vectors(self.store.export(run.id)), self.vectors(), self.record()
        assert list(held.index) == list(made.index) == self.keys()
        assert cosines(held, made).min() >= 0.995 - 1e-6
        assert self.lineages() == {run.lineage}
        assert (record["run"], record["status"]) == (run.id, "complete")

    def lineages(self):
        return {stamp.split("/")[0] for stamp in self.stamps().values()}

    def befriend(self, count, seed=0):
        """Add friendships between friends of friends."""
        ends = np.array(self.pairs()).T
        known = Links.clean(ends.max() + 1, *ends).graph(ends.max() + 1).matrix()
        open_pairs = np.transpose(sp.triu((known @ known > 0) > (known > 0), 1).nonzero())
        self.link(np.random.default_rng(seed).permutation(open_pairs)[: max(count, 0)].tolist())


class Deployment(Site):
    """A synthetic network in a database, and a config file for it."""

    def __init__(self, database, folder, n_users=400, n_friendships=3000, config=CONFIG, **options):
        self.database, self.path = database, folder / "uppsne.toml"
        self.path.write_text(config, encoding="utf-8")
        if n_users:
            Loader(database).load(*synthetic_network(n_users, n_friendships, **options))

    @property
    def config(self):
        return Config.load(self.path)

    @property
    def store(self):
        return self.config.store()

    def edit(self, old, new):
        assert old in self.path.read_text()
        self.path.write_text(self.path.read_text().replace(old, new))

    def append(self, text):
        self.path.write_text(self.path.read_text() + text + "\n")

    def job(self, **options):
        return neo4j_job(self.config, self.database, **options)

    def on_another_machine(self, folder):
        return Deployment(self.database, folder, n_users=0)

    def keys(self):
        return self.database.value("MATCH (u:User) WITH u ORDER BY u.id RETURN collect(u.id)")

    def pairs(self):
        return sorted(map(tuple, self.database.value("MATCH (a:User)-[:FRIEND]->(b) RETURN collect([a.id, b.id])")))

    def vectors(self, name="embedding"):
        rows = self.database.value(
            "MATCH (u:User) WHERE u[$name] IS NOT NULL WITH u ORDER BY u.id RETURN collect([u.id, u[$name]])", name=name
        )
        return pd.DataFrame(np.array([row[1] for row in rows], np.float32), index=[row[0] for row in rows])

    def stamps(self):
        query = "MATCH (u:User) WHERE u.embedding_uppsne IS NOT NULL RETURN collect([u.id, u.embedding_uppsne])"
        return dict(self.database.value(query))

    def record(self):
        return self.database.value("MATCH (o:UppsneOutput) RETURN properties(o)")

    def application_data(self):
        return dump(self.database, without_ours=True)

    def link(self, pairs):
        self.database.write(
            "UNWIND $pairs AS p MATCH (a:User {id: p[0]}), (b:User {id: p[1]}) CREATE (a)-[:FRIEND]->(b)", pairs=pairs
        )

    def unlink(self, pairs):
        query = "UNWIND $pairs AS p MATCH (:User {id: p[0]})-[r:FRIEND]->(:User {id: p[1]}) DELETE r"
        self.database.write(query, pairs=list(pairs))

    def replace_user(self, old, new):
        profile = "u {.city, .school, .employer, .hobbies, .born, .joined, .premium, id: $new}"
        query = f"MATCH (u:User {{id: $old}}) CREATE (v:User) SET v = {profile} DETACH DELETE u"
        self.database.write(query, old=old, new=new)

    def kill_in(self, stage, replace=False):
        script = [sys.executable, "-P", ROOT / "tests/neo4j/dying.py", stage, self.path, *["--replace"] * replace]
        assert subprocess.run(script, capture_output=True).returncode == -signal.SIGKILL

    def restart(self):
        """It needs `sandbox` to be set. The server comes back while the caller goes on."""
        self.sandbox.stop(kill=True)
        threading.Thread(target=self.sandbox.start, args=[self.database.credentials]).start()

    def backup(self):
        return self.database.value("MATCH (n:User|UppsneOutput) RETURN collect([elementId(n), properties(n)])")

    def restore(self, backup):
        self.database.write("UNWIND $rows AS row MATCH (n) WHERE elementId(n) = row[0] SET n = row[1]", rows=backup)

    def add_users(self, keys):
        self.database.write("UNWIND $keys AS key CREATE (:User {id: key})", keys=list(keys))

    def delete_users(self, keys):
        self.database.write("MATCH (u:User) WHERE u.id IN $keys DETACH DELETE u", keys=list(keys))

    def set_vector(self, key, vector):
        self.database.write("MATCH (u:User {id: $key}) SET u.embedding = $vector", key=key, vector=vector)


def run_with(site, task, action, **options):
    """Run the job, and call `action` once when that task first reports."""
    pending = [action]
    job = site.job(progress=lambda name, *_: name == task and pending and pending.pop()())
    return run_job(job, Options(**options))


def up_to_the_gate(job):
    run = start(job, Options())
    for stage in STAGES[: STAGES.index("publish")]:
        run_stage(job, run.id, stage)
    return run.id


def dump(database, without_ours=False):
    """All nodes, relationships and indexes, perhaps less those that docs/operations.md says are ours."""

    def kept(name):
        return not (without_ours and (name.lower().startswith("uppsne") or "embedding" in name))

    listed = "[name IN keys(n) WHERE NOT ($theirs AND name CONTAINS 'embedding') | [name, n[name]]]"
    found = database.value(f"MATCH (n) RETURN collect([elementId(n), labels(n), {listed}])", theirs=without_ours)
    nodes = {
        node_id: (sorted(filter(kept, labels)), {name: value for name, value in properties if kept(name)})
        for node_id, labels, properties in found
        if any(map(kept, labels))
    }
    links = database.value(
        "MATCH (a)-[r]->(b) RETURN collect([elementId(r), elementId(a), type(r), elementId(b), r {.*}])"
    )
    return (
        nodes,
        sorted(links),
        sorted(filter(kept, (name for (name,) in database.read("SHOW INDEXES YIELD name")))),
    )


def with_hyperparameters(monkeypatch, **changes):
    """Make every model start from these, in place of its defaults."""
    plain = ModelSettings.hyperparameters
    monkeypatch.setattr(ModelSettings, "hyperparameters", lambda self, given=None: plain(self, (given or {}) | changes))


def friend_recall(ranker, known, hidden, queries):
    return Task.of(known, hidden, queries).recall(ranker)


def self_found(database, condition="true"):
    """The share of the users with friends whom the index finds among their own ten nearest."""
    return database.value(
        f"MATCH (u:User) WHERE (u)--() AND {condition} RETURN avg(CASE WHEN EXISTS {{ "
        "CALL db.index.vector.queryNodes('user_embedding', 10, u.embedding) YIELD node "
        "WITH node WHERE node = u RETURN node "
        "} THEN 1.0 ELSE 0.0 END)"
    )
