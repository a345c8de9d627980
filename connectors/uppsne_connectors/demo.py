"""The demo's synthetic network and its settings."""

from pathlib import Path

from uppsne_connectors.neo4j.database import Database
from uppsne_connectors.neo4j.load import Loader
from uppsne_core.data.synthetic import synthetic_network
from uppsne_core.progress import Progress, quiet

USERS = 5000
CONFIG = """\
[graph]
label = "User"
key = "id"
relationships = ["FRIEND"]
attributes = ["city", "school", "employer", "hobbies", "born", "joined", "premium"]

[output]
property = "embedding"
"""


def set_up(database: Database, folder: Path, users: int = USERS, progress: Progress = quiet) -> Path:
    """Load the network unless the database has users, write the config file unless it exists, and return its path."""
    if not database.read("MATCH (:User)-[:FRIEND]->() RETURN 1 LIMIT 1"):
        Loader(database, progress=progress).load(*synthetic_network(users, 10 * users))
    config = folder / "uppsne.toml"
    if not config.exists():
        config.write_text(CONFIG)
    return config
