"""A run's states, and every move between them. It imports no numeric library.

| from                      | move                         | to                                         |
|---------------------------|------------------------------|--------------------------------------------|
| any but published         | `begin` a stage              | running, with the later stages void        |
| running                   | `fail`                       | failed                                     |
| running                   | `commit` the gate            | running, rejected or dry run               |
| rejected                  | `accept`                     | running                                    |
| running, once `cleared`   | `commit` publish             | published, for good                        |
| running or failed         | `resume`, once               | the same, for a command to finish          |
| published                 | `remove`                     | the same, but no longer in the database    |
| any                       | `expire`                     | the same, but with no data left to go on   |

A rollback is a run like any other, whose parent is the run to restore.
"""

from typing import Literal, TypeVar

from uppsne_core.errors import GateError, InputError
from uppsne_core.pipeline.figures import NON_FINITE, STAGES, Check, StageFigures
from uppsne_core.pipeline.manifest import Failure, Manifest, StageRecord, now

Status = Literal["running", "failed", "rejected", "dry run", "published"]
EXPIRED = "The message was deleted with the run's data."
MENDING = (
    "The next run writes what is missing, unless the property holds someone else's data or the user stays locked. "
    "To have it build the index again, drop that."
)
F = TypeVar("F", bound=StageFigures)


def committed(figures: F | None) -> F:
    """The figures of a stage that must be done by now. A missing one is never read as zeros."""
    if figures is None:
        raise InputError("A run lacks the results of an earlier stage. Start a new run.")
    return figures


class Run(Manifest):
    @property
    def status(self) -> Status:
        if self.published:
            return "published"
        if self.failure:
            return "failed"
        if self.done("gate") and not self.cleared:
            return "rejected"
        return "dry run" if self.done("gate") and self.options.dry_run else "running"

    @property
    def reached(self) -> str:
        return next(reversed(self.stages), STAGES[0])

    def done(self, stage: str) -> bool:
        return getattr(self.figures, stage) is not None

    @property
    def failed_checks(self) -> list[Check]:
        return self.figures.gate.failed if self.figures.gate else []

    @property
    def cleared(self) -> bool:
        """Whether the run may publish. A rollback is itself the operator's decision."""
        overruled = self.options.accept or bool(self.options.rollback)
        return self.done("gate") and (not self.failed_checks or (self._acceptable and overruled))

    @property
    def began_to_publish(self) -> bool:
        """From then on the database may hold this run's vectors, so they must not change."""
        return "publish" in self.stages

    @property
    def restorable(self) -> bool:
        return bool(self.published) and not self.pruned

    @property
    def cut_short(self) -> bool:
        """Whether it stopped unpublished, by a kill or by a fault that may pass."""
        may_pass = self.status == "running" or (self.status == "failed" and self.failure and self.failure.resumable)
        return bool(may_pass) and not self.pruned

    @property
    def expired(self) -> bool:
        return self.pruned and (self.failure is None or self.failure.message == EXPIRED)

    def faults(self, grave: bool) -> list[str]:
        """What verify found wrong in the database."""
        verified = self.figures.verify
        return verified.faults(committed(self.figures.encode).users, grave) if verified else []

    def resume(self, wanted: Manifest) -> bool:
        """Whether a command that is about to start the `wanted` run should first finish this one, which it tries once.

        The caller knows that the database is half way to this run. Any other work must not outlive its data.
        """
        only_looks = wanted.options.dry_run or wanted.options.rollback
        if self.resumed or self.origin or not self.cut_short or self.source != wanted.source or only_looks:
            return False
        self.resumed = True
        return True

    def begin(self, stage: str, source: str) -> bool:
        """Start a stage, or return False if there is nothing for it to do. `source` is the settings' digest now."""
        earlier, later = STAGES[: STAGES.index(stage)], STAGES[STAGES.index(stage) + 1 :]
        if "publish" in later and self.began_to_publish:
            raise InputError(
                f"Run {self.id} has begun to publish, so its {stage} stage cannot be repeated. "
                "Start a new run (in Airflow, clear this one from extract)."
            )
        if stage == "publish" and self.published:
            return False
        if self.options.dry_run and stage in ("publish", "verify"):
            return False
        if stage == "publish":
            self.refuse_if_rejected()
        if stage != "prune":
            if self.pruned or not all(map(self.done, earlier)):
                raise InputError(f"Run {self.id} lacks the results that {stage} needs. Start a new run.")
            if self.source != source:
                raise InputError(f"The settings have changed since run {self.id} began. Start a new run.")
            self.failure = None
        self._void(stage, *later)
        self.stages[stage] = StageRecord()
        return True

    def commit(self, stage: str, figures: StageFigures, seconds: float, peak_bytes: int) -> None:
        setattr(self.figures, stage, figures)
        self.stages[stage].seconds, self.stages[stage].peak_bytes = seconds, peak_bytes
        if stage == "publish":
            self.published = now()

    def fail(self, message: str, resumable: bool) -> None:
        self.failure = Failure(stage=self.reached, message=message, resumable=resumable)

    def accept(self, head: Manifest | None) -> None:
        if self.status != "rejected":
            raise InputError(f"Run {self.id} is {self.status}, and only a rejected run can be accepted.")
        if head and head.serial >= self.serial:
            raise InputError(
                f"Run {head.id} has been published since, so run {self.id} is out of date. Start a new run."
            )
        self.options.accept, self.options.dry_run = True, False
        self._void("prune")

    def expire(self) -> None:
        """An error's text may quote a user's data, so it goes with the rest."""
        self.pruned = True
        if self.failure:
            self.failure.message = EXPIRED

    def remove(self) -> None:
        self.removed = now()

    def refuse_if_unsound(self) -> None:
        if faults := self.faults(grave=True):
            raise GateError(f"Run {self.id} was published, but {' and '.join(faults)}. {MENDING}")

    def refuse_if_rejected(self) -> None:
        if self.done("gate") and not self.cleared:
            causes = "; ".join(check.describe() for check in self.failed_checks)
            way_on = f"If this is expected, use `uppsne accept {self.id}`, --accept, or Airflow's accept parameter."
            raise GateError(
                f"Run {self.id} failed the gate, so nothing was published: {causes}. "
                + (f"Check the data and run again. {way_on}" if self._acceptable else "Run again with --replace.")
            )

    @property
    def _acceptable(self) -> bool:
        """A stored NaN would fail every query that meets it, so nobody can accept one."""
        return all(check.name != NON_FINITE for check in self.failed_checks)

    def _void(self, *stages: str) -> None:
        for stage in stages:
            self.stages.pop(stage, None)
            setattr(self.figures, stage, None)


def current(history: list[Run]) -> Run | None:
    """The run that was published last."""
    return max((run for run in history if run.published), key=lambda run: (run.serial, run.published), default=None)
