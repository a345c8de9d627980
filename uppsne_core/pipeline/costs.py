"""What a first run will cost. The constants come from `benchmarks/scale.py`."""

from uppsne_core.pipeline.protocols import Size
from uppsne_core.settings import ModelSettings

BASE_BYTES = 400e6  # Python, its libraries and the batches in flight


def needed_bytes(size: Size, settings: ModelSettings) -> int:
    """The peak over the stages. docs/benchmarks.md compares it with measured peaks."""
    tables = 2 if settings.kind == "joint" else 4  # of vectors and contexts, tonight's and a second one
    training = size.users * (tables * 4 * settings.dimensions + 100) + 80 * size.friendships + 30 * size.values
    encoding = 100 * size.users + 80 * size.friendships + 80 * size.values
    return int(BASE_BYTES + max(training, encoding))


def seconds(size: Size, settings: ModelSettings) -> float:
    """On two cores that Neo4j shares."""
    visits = size.users * settings.rounds * settings.dimensions / 128
    return 5 + 5.2e-6 * visits + 400e-6 * size.users + 5e-6 * (size.friendships + size.values)


def written_bytes(size: Size, settings: ModelSettings) -> tuple[int, int]:
    """To Neo4j (the property, the stamp and the index), and to the state folder."""
    vector = 4 * settings.dimensions
    tables = 2 if settings.kind == "joint" else 3
    return size.users * (2 * vector + 300), size.users * tables * vector + 4 * size.friendships + 3 * size.values
