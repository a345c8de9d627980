"""What a run will cost. The constants come from `benchmarks/large.py` and `benchmarks/night.py`."""

from uppsne_core.io.tables import IN_MEMORY_BYTES
from uppsne_core.methods.registry import method_of
from uppsne_core.methods.settings import ModelSettings
from uppsne_core.pipeline.figures import Size

BASE_BYTES = 400e6  # Python, its libraries and the batches in flight
LATER_TRANSFER = 0.15  # of a first night's


def needed_bytes(size: Size, settings: ModelSettings, on_cluster: bool = False) -> int:
    """The peak over the stages."""
    stepped = 0.2 if on_cluster else method_of(settings.kind).wide_tables[0]
    training = size.users * (stepped * 4 * settings.dimensions + 120) + 15 * size.friendships
    encoding = 100 * size.users + max(45 * size.friendships, 60 * size.values)
    table = 4 * settings.dimensions * size.users
    tuning = max(28 * settings.dimensions * min(size.users, 40_000), 6 * table * (table <= IN_MEMORY_BYTES))
    return int(BASE_BYTES + tuning + max(training + 25 * size.values, encoding))


def seconds(size: Size, settings: ModelSettings, transfer: float) -> float:
    """On the two cores of docs/benchmarks.md, which any Neo4j shares."""
    steps = size.users * (settings.rounds or 50) * settings.dimensions / 128
    return 10 + 2.4e-6 * steps + (25e-6 + transfer) * size.users + 1.5e-6 * (size.friendships + size.values)


def later_seconds(size: Size, settings: ModelSettings, transfer: float) -> float:
    """The same for a night with 1% new friendships, which checks the stored vectors and writes few."""
    each_user = (17e-6 + LATER_TRANSFER * transfer) * settings.dimensions / 128
    return 3 + each_user * size.users + 1e-6 * (size.friendships + size.values)


def written_bytes(size: Size, settings: ModelSettings) -> tuple[int, int]:
    """To Neo4j (the property, the stamp and the index), and to the state folder."""
    vector = 4 * settings.dimensions
    tables = 1 + method_of(settings.kind).wide_tables[1]  # the export, and the model
    return size.users * (2 * vector + 300), size.users * tables * vector + 20 * size.friendships + 8 * size.values
