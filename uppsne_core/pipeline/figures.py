"""What each stage reports, with nothing about any one user. It imports no numeric library."""

from typing import Literal

from pydantic import BaseModel, ConfigDict

NON_FINITE = "non-finite vectors"


class StageFigures(BaseModel):
    model_config = ConfigDict(frozen=True)

    def counts(self) -> dict[str, int | float]:
        """The single numbers, under the names that people read."""
        return {name.replace("_", " "): value for name, value in self if isinstance(value, int | float)}


class Size(StageFigures):
    users: int
    friendships: int
    values: int


class CheckFigures(Size):
    """Estimates."""

    memory: int


class ExtractFigures(StageFigures):
    users: int
    edges: int


class EncodeFigures(StageFigures):
    users: int
    friendships: int
    held_out: int
    columns: int
    edges_to_unknown_users: int
    digest: str  # of the encoded data
    coverage: dict[str, int]  # users with a usable value, for each attribute


class TrainFigures(StageFigures):
    walks: int = 0
    losses: list[float | None] = []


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
        within = self.value <= self.limit if self.bound == "at most" else self.value >= self.limit
        return "passed" if within else "failed"

    def describe(self) -> str:
        return f"{self.name} is {self.value:.4g} and must be {self.bound} {self.limit:.4g} ({self.detail})"


class GateFigures(StageFigures):
    recall: dict[str, float]
    checks: list[Check]

    @property
    def failed(self) -> list[Check]:
        return [check for check in self.checks if check.verdict == "failed"]

    def counts(self) -> dict[str, int | float]:
        return {"checks": len(self.checks), "failed": len(self.failed)}


class PublishFigures(StageFigures):
    written: int
    cleared: int | None = None
    searchable: int | None = None


class VerifyFigures(StageFigures):
    users_without_a_vector: int | None = None
    index_recall: float | None = None


class PruneFigures(StageFigures):
    pruned: int


class Figures(BaseModel):
    """The stages in their order. Each has figures from the moment it commits."""

    model_config = ConfigDict(validate_assignment=True)

    check: CheckFigures | None = None
    extract: ExtractFigures | None = None
    encode: EncodeFigures | None = None
    train: TrainFigures | None = None
    gate: GateFigures | None = None
    publish: PublishFigures | None = None
    verify: VerifyFigures | None = None
    prune: PruneFigures | None = None

    def counts(self, stage: str) -> dict[str, int | float]:
        figures: StageFigures | None = getattr(self, stage)
        return figures.counts() if figures else {}


STAGES = tuple(Figures.model_fields)
