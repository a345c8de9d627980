"""The job that a config file describes."""

from uppsne_connectors.cluster import DaskWorkers
from uppsne_connectors.config import Config
from uppsne_connectors.neo4j.database import Database
from uppsne_connectors.neo4j.sink import Neo4jSink
from uppsne_connectors.neo4j.source import Neo4jSource
from uppsne_core.pipeline.job import Job
from uppsne_core.progress import Progress, quiet


def neo4j_job(config: Config, database: Database, progress: Progress = quiet) -> Job:
    source, sink = Neo4jSource(database, config.graph), Neo4jSink(database, config)
    workers = DaskWorkers(config.cluster.address) if config.cluster.address else None
    return Job(config.store(), source, sink, config.model, config.gate, config.state.keep_runs, progress, workers)
