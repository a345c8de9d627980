"""Whether the vectors are published, fresh and good, and what to do if not. It imports no numeric library."""

from datetime import timedelta
from typing import Literal, NamedTuple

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


def run_health(run: Run) -> Health:
    if run.failure:
        ending = " Its vectors are published." if run.published else ""
        level: Level = "warning" if run.published and run.failure.stage != "verify" else "bad"
        return Health(level, f"Failed in {run.failure.stage}.{ending}", run.failure.message)
    if faults := run.faults(grave=False):
        return Health(
            "bad" if run.faults(grave=True) else "warning", f"Published, but {' and '.join(faults)}.", MENDING
        )
    causes = "; ".join(check.describe() for check in run.failed_checks)
    if run.status == "rejected":
        way_on = f"run with the accept parameter, or use `uppsne accept {run.id}`"
        return Health(
            "bad",
            "Rejected by the gate. Nothing was published.",
            f"{causes}. Check the data. If the change is expected, {way_on}.",
        )
    if run.status == "running":
        return Health(
            "warning", f"Not finished: it has reached {run.reached}.", "If it is no longer running, run the job again."
        )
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


def output_health(history: list[Run], max_age: timedelta) -> Health:
    head = current(history)
    last = next((run for run in reversed(history) if not run.options.dry_run), None)
    trouble = run_health(last) if last and last is not head else None
    cause = f"The latest run: {trouble.headline} {trouble.advice}" if trouble else ""
    if head is None or head.published is None:
        level: Level = "warning" if last and last.status == "running" else "bad"
        return Health(level, "No vectors have been published yet.", cause or "Run the job.")
    if head.removed:
        gone = f"The vectors were removed {describe_age(now() - head.removed)} ago."
        return Health("bad", gone, cause or "The next run will publish them again.")
    age = describe_age(now() - head.published)
    if now() - head.published > max_age:
        advice = cause or "No run has started since. Check that the schedule is on."
        return Health("bad", f"The vectors are stale: they were published {age} ago.", advice)
    if trouble:
        return Health(trouble.level, f"The vectors in use were published {age} ago, by an earlier run.", cause)
    own = run_health(head)
    if own.level != "good":
        return Health(own.level, f"Published {age} ago and fresh, but see why below.", f"{own.headline} {own.advice}")
    return Health(
        "good",
        f"Published {age} ago: fresh, and " + ("rolled back." if head.options.rollback else "every check passed."),
    )
