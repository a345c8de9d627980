"""Restore an earlier run's vectors. This DAG runs only when you trigger it."""

from pathlib import Path

from uppsne_connectors.airflow.dags import rollback_dag

users = rollback_dag("users", config=Path(__file__).parent / "uppsne.toml", conn_id="neo4j_default")
