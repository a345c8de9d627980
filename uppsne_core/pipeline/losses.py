"""The gate's checks that data has not gone missing, against the night before and against a longer memory."""

from collections.abc import Iterator

from uppsne_core.pipeline.figures import Check, EncodeFigures
from uppsne_core.pipeline.states import Run, committed
from uppsne_core.settings import GateSettings

FEWEST_LOST = 5  # so that a tiny graph may lose a few
REMEMBERED = 30  # runs
SLOW_ALLOWANCE = 1.5  # times one night's limit, which is what those runs may lose together
USERS, FRIENDSHIPS, COVERAGE = "users lost", "friendships lost", "coverage lost: "


def judged_ancestors(parent: str | None, history: list[Run]) -> list[Run]:
    """The runs that a run descends from, latest first. A rollback's data was never judged, so it is passed over."""
    by_id, found = {run.id: run for run in history}, list[Run]()
    while parent in by_id and len(found) < REMEMBERED:
        run = by_id[parent]
        found += [] if run.options.rollback else [run]
        parent = run.parent
    return found


def counts_of(figures: EncodeFigures) -> dict[str, int]:
    coverage = {COVERAGE + attribute: users for attribute, users in figures.coverage.items()}
    return {USERS: figures.users, FRIENDSHIPS: figures.friendships, **coverage}


def loss_checks(
    now: dict[str, int], ancestors: list[Run], limits: GateSettings, users_gone: int = 0
) -> Iterator[Check]:
    """`users_gone` counts by key, and so also sees users who were replaced by as many others."""
    for name, count in now.items():
        if not (past := _remembered(name, ancestors)):
            continue
        limit = limits.max_coverage_loss if name.startswith(COVERAGE) else limits.max_loss
        kept = min(count, past[0] - users_gone) if name == USERS else count
        tonight = _check(name, past[0], max(kept, 0), limit, "")
        slowly = _check(name, max(past), count, SLOW_ALLOWANCE * limit, f" over {past.index(max(past)) + 1} runs")
        yield slowly if slowly.verdict == "failed" != tonight.verdict else tonight


def _remembered(name: str, ancestors: list[Run]) -> list[int]:
    """The counts back to the last run at which an operator accepted a loss, or the settings lacked the attribute."""
    past = []
    for run in ancestors:
        if (count := counts_of(committed(run.figures.encode)).get(name)) is None:
            break
        past.append(count)
        if any(check.name in (name, USERS) for check in run.failed_checks):
            break
    return past


def _check(name: str, before: int, now: int, limit: float, period: str) -> Check:
    lost = max(before - now, 0)
    share = lost / max(before, 1)
    limit = limit if lost >= FEWEST_LOST else max(limit, share)
    return Check(name=name, value=share, limit=limit, detail=f"from {before:,} to {now:,}{period}")
