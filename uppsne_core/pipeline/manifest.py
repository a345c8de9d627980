"""A run's manifest: figures and state, but nothing about any one user. It imports no numeric library."""

from datetime import UTC, datetime
from typing import Literal

from pydantic import BaseModel, Field

from uppsne_core.settings import GateSettings, ModelSettings

FORMAT = 1
STAGES = ("check", "extract", "encode", "train", "gate", "publish", "verify", "prune")
NON_FINITE = "non-finite vectors"
Status = Literal["running", "failed", "rejected", "dry run", "published"]


def now() -> datetime:
    return datetime.now(UTC)


class Options(BaseModel):
    """What an operator asked of one run."""

    dry_run: bool = False
    accept: bool = False  # publish even if the gate fails
    replace: bool = False  # start a new lineage, and clear the old vectors
    rollback: str | None = None  # the run to restore; "previous" is the one before the current run


class StageRecord(BaseModel):
    started: datetime = Field(default_factory=now)
    seconds: float | None = None  # set when the stage commits
    peak_bytes: int | None = None
    figures: dict[str, int | float | None] = {}


class Check(BaseModel):
    name: str
    value: float | None
    limit: float | None = None  # None for a figure that is only reported
    bound: Literal["at least", "at most"] = "at most"
    detail: str = ""

    @property
    def verdict(self) -> Literal["passed", "failed", "not measured", "reported"]:
        if self.value is None:
            return "not measured"
        if self.limit is None:
            return "reported"
        return (
            "passed"
            if (self.value <= self.limit if self.bound == "at most" else self.value >= self.limit)
            else "failed"
        )

    def describe(self) -> str:
        return f"{self.name} is {self.value:.4g} and must be {self.bound} {self.limit:.4g} ({self.detail})"


class Failure(BaseModel):
    stage: str
    message: str
    resumable: bool


class Manifest(BaseModel):
    format: int = FORMAT
    id: str
    started: datetime = Field(default_factory=now)
    options: Options = Options()
    model: ModelSettings
    gate: GateSettings
    source: str  # a digest of the settings that say what is read
    origin: dict[str, str] = {}  # who started the run, such as an Airflow DAG run

    lineage: str = ""  # runs of one lineage give comparable vectors
    serial: int = 0  # greater than that of every run published before this one began
    parent: str | None = None  # the run whose model this one starts from
    follows: str | None = None  # the run that was current when this one began
    place: str | None = None  # the id of the database
    expected: str | None = None  # the run that the database named when this one began
    names: list[str] = []  # the attributes and relationship types that the source was asked for

    stages: dict[str, StageRecord] = {}
    digest: str = ""  # of the encoded data
    coverage: dict[str, int] = {}  # users with a usable value, for each attribute
    losses: list[float | None] = []
    recall: dict[str, float] = {}
    checks: list[Check] = []
    failure: Failure | None = None
    published: datetime | None = None
    pruned: bool = False

    def done(self, stage: str) -> bool:
        return stage in self.stages and self.stages[stage].seconds is not None

    def figure(self, stage: str, name: str) -> int | float | None:
        return self.stages[stage].figures.get(name) if stage in self.stages else None

    @property
    def failed_checks(self) -> list[Check]:
        return [check for check in self.checks if check.verdict == "failed"]

    @property
    def cleared(self) -> bool:
        """Whether the run may publish. A rollback is itself the operator's decision."""
        return self.done("gate") and (not self.failed_checks or (self.acceptable and self.overruled))

    @property
    def overruled(self) -> bool:
        return self.options.accept or bool(self.options.rollback)

    @property
    def acceptable(self) -> bool:
        """A stored NaN would fail every query that meets it, so nobody can accept one."""
        return all(check.name != NON_FINITE for check in self.failed_checks)

    @property
    def status(self) -> Status:
        if self.published:
            return "published"
        if self.failure:
            return "failed"
        if self.done("gate") and not self.cleared:
            return "rejected"
        return "dry run" if self.done("gate") and self.options.dry_run else "running"
