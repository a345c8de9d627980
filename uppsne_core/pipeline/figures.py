"""What each stage reports, with nothing about any one user. It imports no numeric library."""

from typing import Literal

from pydantic import BaseModel, ConfigDict

from uppsne_core.methods.trials import Tuning

NON_FINITE = "non-finite vectors"
LISTS, OURS, FASTRP = "lists", "vectors", "FastRP"  # three of the rankers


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
    seconds: int | None = None  # if it trains in full
    later_seconds: int | None = None  # for a later night with 1% new friendships


class ExtractFigures(StageFigures):
    users: int
    edges: int
    skipped: dict[str, int] = {}  # users, values or links that could not be used, by cause

    def counts(self) -> dict[str, int | float]:
        return super().counts() | {f"skipped: {cause}": count for cause, count in self.skipped.items()}


class EncodeFigures(StageFigures):
    users: int
    friendships: int
    held_out: int
    columns: int
    edges_to_unknown_users: int
    digest: str  # of the encoded data
    coverage: dict[str, int]  # users with a usable value, for each attribute
    skipped: dict[str, int] = {}  # users with a list of another length, or a point in another coordinate system


class TrainFigures(StageFigures):
    walks: int = 0
    losses: list[float | None] = []
    tuning: Tuning | None = None  # only if this run tuned
    gliding: bool = False  # whether the vectors have yet to reach those of a renewal

    def counts(self) -> dict[str, int | float]:
        return {"walks": self.walks, "trials": len(self.tuning.trials) if self.tuning else 0}


class Check(BaseModel):
    name: str
    value: float | None
    limit: float | None = None  # None for a figure that is only reported
    bound: Literal["at least", "at most"] = "at most"
    detail: str = ""
    accepted: float | None = None  # the value that an operator accepted in an earlier run, which set the limit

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


class Recall(BaseModel):
    value: float
    error: float | None = None  # one standard error
    users: int

    def describe(self) -> str:
        """With a 95% interval, in points."""
        return f"{self.value:.1%}" + (f" ± {200 * self.error:.1f}" if self.error is not None else "")


class Group(BaseModel):
    name: str
    recall: dict[str, Recall]  # for each ranker


class GateFigures(StageFigures):
    checks: list[Check]
    recall: dict[str, Recall] = {}  # of held-out friends, for each ranker
    lead: Recall | None = None  # over FastRP, on the same users
    groups: list[Group] = []
    foreseen: Recall | None = None  # of the links made since the parent, by the parent's vectors
    attributes: dict[str, Recall] = {}  # what each adds to the newcomers' recall
    fitted_on: list[int] = []  # the users with friends, and the newcomers, on whom the ranker's weights rest

    def found(self, ranker: str = OURS) -> float | None:
        return self.recall[ranker].value if ranker in self.recall else None

    @property
    def loses_to_fastrp(self) -> bool:
        """By more than luck."""
        return bool(self.lead and self.lead.value < -2 * (self.lead.error or 0))

    @property
    def failed(self) -> list[Check]:
        return [check for check in self.checks if check.verdict == "failed"]

    def counts(self) -> dict[str, int | float]:
        return {"checks": len(self.checks), "failed": len(self.failed)}


class PublishFigures(StageFigures):
    written: int
    read: int | None = None  # users whose stored vector had to be looked at
    cleared: int | None = None
    searchable: int | None = None
    locked: int | None = None  # users whom the application kept locked
    held_by_others: int | None = None  # users whose property holds someone else's data


class VerifyFigures(StageFigures):
    users_without_a_vector: int | None = None  # of those who were published and are still users
    index_recall: float | None = None

    def faults(self, users: int, grave: bool) -> list[str]:
        """What is wrong, or only what is `grave`. A few users may be beyond our reach, and an index is approximate."""
        missing, recall = self.users_without_a_vector or 0, self.index_recall
        most_missing, least_recall = (max(0.01 * users, 5), 0.5) if grave else (0, 0.75)
        faults = [f"{missing:,} of {users:,} users hold no vector of ours"] * (missing > most_missing)
        if recall is not None and recall < least_recall:
            faults.append(f"the index finds only {recall:.0%} of the true neighbours")
        return faults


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
