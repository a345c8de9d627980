"""Whether the vectors are published, fresh and good, and what to do if not. It imports no numeric library."""

import re
from datetime import timedelta
from typing import Literal, NamedTuple

from uppsne_core.errors import DETAIL
from uppsne_core.pipeline.figures import FASTRP
from uppsne_core.pipeline.manifest import now
from uppsne_core.pipeline.states import MENDING, Run, current

Level = Literal["good", "warning", "bad", "none"]


class Health(NamedTuple):
    level: Level
    headline: str
    advice: str = ""


def describe_age(age: timedelta) -> str:
    minutes = int(age.total_seconds() // 60)
    if minutes < 120:
        return f"{minutes} min"
    return f"{minutes // 60} h" if minutes < 72 * 60 else f"{age.days} days"


def failure_health(message: str, where: str, level: Level = "bad") -> Health:
    """A message's first sentence names its cause."""
    ours, *detail = message.split(DETAIL, 1)
    cause, *rest = re.split(r"(?<=\.) (?=[A-Z`])", ours, maxsplit=1)
    return Health(level, cause, DETAIL.join([" ".join([where, *rest]), *detail]))


def run_health(run: Run) -> Health:
    if run.failure:
        what, ending = (
            "rollback" if run.options.rollback else "run",
            " Its vectors are published." * bool(run.published),
        )
        level: Level = "warning" if run.published and run.failure.stage != "verify" else "bad"
        return failure_health(run.failure.message, f"The {what} failed in {run.failure.stage}.{ending}", level)
    if faults := run.faults(grave=False):
        return Health(
            "bad" if run.faults(grave=True) else "warning", f"Published, but {' and '.join(faults)}.", MENDING
        )
    causes = "; ".join(check.describe() for check in run.failed_checks)
    if run.status == "rejected":
        return Health(
            "bad",
            f"Rejected by the gate: {', '.join(check.name for check in run.failed_checks)}.",
            f"Nothing was published: {causes}. Check the data. "
            f"If the change is expected, use `uppsne accept {run.id}`.",
        )
    if run.status == "running":
        return Health("warning", f"Not finished: it has reached {run.reached}.", "If it has died, run the job again.")
    if run.status == "dry run":
        return Health("good", "A dry run. Nothing was published.", causes)
    if run.options.rollback:
        return Health("good", f"Published: a rollback to run {run.parent}.")
    if causes:
        return Health("warning", "Published: an operator accepted failed checks.", f"{causes}.")
    if (gate := run.figures.gate) and gate.loses_to_fastrp:
        found = f"{gate.found():.1%} of the held-out friends, and FastRP {gate.found(FASTRP):.1%}"
        advice = "See which groups of users fall behind in the run's report."
        return Health("warning", "Published, but FastRP does better here.", f"These vectors find {found}. {advice}")
    return Health("good", "Published. Every check passed.")


def output_health(history: list[Run], max_age: timedelta, latest: Health | None = None) -> Health:
    """`latest` is the state of the latest run, where a scheduler knows more of it than its manifest."""
    head = current(history)
    last = next((run for run in reversed(history) if not run.options.dry_run), None)
    trouble = latest or (run_health(last) if last and last is not head else None)
    level: Level = "bad"
    if head is None or head.published is None:
        standing, way_on = "No vectors have been published yet.", "Run the job."
        level = trouble.level if trouble and trouble.level != "good" else "bad"
    elif head.removed:
        standing = f"The vectors were removed {describe_age(now() - head.removed)} ago."
        way_on = "The next run will publish them again."
    elif now() - head.published > max_age:
        standing = f"The vectors are stale: they were published {describe_age(now() - head.published)} ago."
        way_on = "No run has started since. Check that the schedule is on."
    elif trouble:
        standing = (
            f"The vectors in use are those of run {head.id}, published {describe_age(now() - head.published)} ago."
        )
        level = trouble.level
    else:
        return _fresh(head, describe_age(now() - head.published))
    if trouble is None:
        return Health(level, standing, way_on)
    if level == "bad" != trouble.level:
        return Health(level, standing, f"{trouble.headline} {trouble.advice}")
    advice, *detail = trouble.advice.split(DETAIL, 1)
    return Health(level, trouble.headline, DETAIL.join([f"{advice} {standing}".strip(), *detail]))


def _fresh(head: Run, age: str) -> Health:
    own = run_health(head)
    if own.level != "good":
        return own._replace(advice=f"The vectors are fresh: they were published {age} ago. {own.advice}")
    return Health(
        "good",
        f"Published {age} ago: fresh, and "
        + (f"rolled back to run {head.parent}." if head.options.rollback else "every check passed."),
    )
