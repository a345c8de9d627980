"""Embed the users again every night. Copy this file and uppsne.toml to your DAG folder, and edit both."""

from pathlib import Path

from uppsne_connectors.airflow.dags import nightly_dag

HERE = Path(__file__).parent

# For one more graph, add a config file and a call like this one.
users = nightly_dag(
    "users",
    config=HERE / "uppsne.toml",
    conn_id="neo4j_default",
    schedule="0 2 * * *",
    # on_failure=[SmtpNotifier(to="team@example.com")],
    # on_late=AsyncCallback(SmtpNotifier, {"to": "team@example.com", "subject": "Late", "html_content": "uppsne"}),
)
