"""Helpers that several test files share."""

import subprocess
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
from typer.testing import CliRunner
from upath import UPath

from uppsne_connectors.cli.app import app
from uppsne_connectors.config import Config
from uppsne_connectors.demo import CONFIG
from uppsne_connectors.files.sink import FileSink
from uppsne_connectors.files.source import FileSource
from uppsne_connectors.neo4j.job import neo4j_job
from uppsne_connectors.neo4j.load import Loader
from uppsne_core.pipeline.manifest import Options
from uppsne_core.pipeline.runner import run_job
from uppsne_core.pipeline.snapshot import read_table
from uppsne_core.pipeline.stages import Job
from uppsne_core.pipeline.store import Store
from uppsne_core.synthetic import synthetic_network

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


def read_vectors(path):
    table = read_table(UPath(path)).to_pandas()
    return pd.DataFrame(np.stack(table.embedding), index=table.id)


def cosines(left, right):
    """For the users that two frames of vectors share."""
    return (left * right).dropna().sum(axis=1)


class Nights:
    """`uppsne embed --state`, night after night."""

    def __init__(self, folder, state=None, **settings):
        self.folder, self.store, self.settings = folder, Store(state or folder / "state"), settings

    def job(self):
        source = FileSource(self.folder / "users.parquet", self.folder / "edges.parquet")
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


class Deployment:
    """A synthetic network in a database, and a config file for it."""

    def __init__(self, database, folder, n_users=400, n_friendships=3000, config=CONFIG, **options):
        self.database, self.path = database, folder / "uppsne.toml"
        self.path.write_text(config, encoding="utf-8")
        if n_users:
            Loader(database).load(*synthetic_network(n_users, n_friendships, **options))

    @property
    def config(self):
        return Config.load(self.path)

    def edit(self, old, new):
        assert old in self.path.read_text()
        self.path.write_text(self.path.read_text().replace(old, new))

    def append(self, text):
        self.path.write_text(self.path.read_text() + text + "\n")

    def job(self, **options):
        return neo4j_job(self.config, self.database, **options)

    def run(self, **options):
        return run_job(self.job(), Options(**options))

    def vectors(self, name="embedding"):
        rows = self.database.read(
            "MATCH (u:User) WHERE u[$name] IS NOT NULL RETURN u.id, u[$name] ORDER BY u.id", name=name
        )
        return pd.DataFrame([row[1] for row in rows], index=[row[0] for row in rows], dtype=np.float32)

    def assert_holds(self, run):
        """Every user holds a vector of the run's lineage, as near to the run's own as promised."""
        made, held = read_vectors(self.config.store().export(run.id)), self.vectors()
        assert (
            list(held.index)
            == list(made.index)
            == self.database.value("MATCH (u:User) WITH u ORDER BY u.id RETURN collect(u.id)")
        )
        assert cosines(held, made).min() >= 0.995 - 1e-6
        assert self.lineages() == {run.lineage}
        assert self.database.value("MATCH (o:UppsneOutput) RETURN [o.run, o.status]") == [run.id, "complete"]

    def lineages(self):
        return set(self.database.value("MATCH (u:User) RETURN collect(DISTINCT split(u.embedding_uppsne, '/')[0])"))

    def befriend(self, count, seed=0):
        """Add friendships between friends of friends."""
        pairs = self.database.value(
            "MATCH (a:User)--()--(b:User) WHERE a.id < b.id AND (a.id + b.id) % 7 = 0 AND NOT (a)--(b) "
            "WITH DISTINCT a.id AS a, b.id AS b ORDER BY a, b RETURN collect([a, b])"
        )
        chosen = np.random.default_rng(seed).permutation(pairs)[:count].tolist()
        self.database.write(
            "UNWIND $pairs AS p MATCH (a:User {id: p[0]}), (b:User {id: p[1]}) CREATE (a)-[:FRIEND]->(b)", pairs=chosen
        )


def dump(database, without_ours=False):
    """All nodes, relationships and indexes, perhaps less those that docs/operations.md says are ours."""

    def kept(name):
        return not (without_ours and (name.lower().startswith("uppsne") or "embedding" in name))

    nodes = {
        node_id: (sorted(filter(kept, labels)), {name: value for name, value in properties.items() if kept(name)})
        for node_id, labels, properties in database.read("MATCH (n) RETURN elementId(n), labels(n), properties(n)")
        if any(map(kept, labels))
    }
    links = database.read(
        "MATCH (a)-[r]->(b) RETURN elementId(a), type(r), elementId(b), properties(r) ORDER BY elementId(r)"
    )
    return (
        nodes,
        list(map(list, links)),
        sorted(filter(kept, (name for (name,) in database.read("SHOW INDEXES YIELD name")))),
    )
