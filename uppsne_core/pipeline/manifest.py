"""What is stored of a run, with nothing about any one user. It imports no numeric library."""

from datetime import UTC, datetime

from pydantic import BaseModel, Field

from uppsne_core.methods.settings import ModelSettings
from uppsne_core.pipeline.figures import Figures
from uppsne_core.settings import GateSettings

FORMAT = 2


def now() -> datetime:
    return datetime.now(UTC)


class Options(BaseModel):
    """What an operator asked of one run."""

    dry_run: bool = False
    accept: bool = False  # publish even if the gate fails
    replace: bool = False  # start a new lineage, and clear the old vectors
    adopt: bool = False  # go on with the lineage in a database that has moved
    rollback: str | None = None  # the run to restore; "previous" is the one before the current run


class StageRecord(BaseModel):
    started: datetime = Field(default_factory=now)
    seconds: float | None = None  # set when the stage commits
    peak_bytes: int | None = None


class Failure(BaseModel):
    stage: str
    message: str
    resumable: bool  # whether the fault may pass


class Manifest(BaseModel):
    format: int = FORMAT
    id: str
    started: datetime = Field(default_factory=now)
    options: Options = Options()
    model: ModelSettings
    gate: GateSettings
    source: str  # a digest of the settings that say what is read
    origin: dict[str, str] = {}  # who started the run, such as an Airflow DAG run
    names: list[str] = []  # the attributes and relationship types that the source was asked for

    # `lineage.descend` sets these.
    lineage: str = ""  # runs of one lineage give comparable vectors
    serial: int = 0  # greater than that of every run published before this one began
    parent: str | None = None  # the run whose model this one starts from
    follows: str | None = None  # the run that was current when this one began
    place: str | None = None  # the id of the database's store
    address: str | None = None  # its host, port and name
    expected: str | None = None  # the run that the database named when this one began

    # The moves of `states.Run` set these.
    stages: dict[str, StageRecord] = {}
    figures: Figures = Field(default_factory=Figures)
    failure: Failure | None = None
    published: datetime | None = None
    removed: datetime | None = None  # when its vectors were taken out of the database
    resumed: bool = False
    pruned: bool = False
