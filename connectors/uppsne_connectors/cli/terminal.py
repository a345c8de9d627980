"""Progress bars, tables and summaries. Results go to standard output, and all else to standard error."""

import logging
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from datetime import UTC, datetime

from pydantic_core import to_json
from rich import box
from rich import progress as bars
from rich.console import Console
from rich.table import Table

from uppsne_core.pipeline.health import run_health
from uppsne_core.pipeline.states import Run, committed
from uppsne_core.progress import SKIPPED, LoggedProgress, Progress, log, running

# Without markup or emoji, users' text stays text.
console = Console(markup=False, highlight=False, emoji=False)
errors = Console(markup=False, highlight=False, emoji=False, stderr=True)


class ConsoleLog(logging.Handler):
    def emit(self, record: logging.LogRecord) -> None:
        stamp = f"{datetime.fromtimestamp(record.created, UTC):%Y-%m-%dT%H:%M:%SZ} {running.get()} {record.levelname} "
        errors.print(stamp * (not errors.is_terminal) + record.getMessage(), soft_wrap=True)


@contextmanager
def progress_bars() -> Iterator[Progress]:
    if not errors.is_terminal:
        yield LoggedProgress()
        return
    columns = (
        bars.TextColumn("{task.description}"),
        bars.BarColumn(),
        bars.MofNCompleteColumn(),
        bars.TimeRemainingColumn(),
    )
    with bars.Progress(*columns, console=errors, transient=True) as display:
        tasks: dict[str, bars.TaskID] = {}

        def report(task: str, done: int, total: int | None) -> None:
            if task not in tasks:
                tasks[task] = display.add_task(task, total=total)
            display.update(tasks[task], completed=done, total=total)

        yield report


def print_table(header: Sequence[str], rows: Iterable[Sequence[object]], numeric: Sequence[str] = ()) -> None:
    table = Table(box=box.SIMPLE_HEAD, show_edge=False, pad_edge=False)
    for name in header:
        table.add_column(name, justify="right" if name in numeric else "left", overflow="fold", no_wrap=name == "run")
    for row in rows:
        table.add_row(*("".join(c if c.isprintable() else " " for c in str(cell)) for cell in row))
    console.print(table)


def run_fields(run: Run) -> dict[str, object]:
    fields = run.model_dump(include={"id", "started", "published", "lineage", "parent", "options", "stages", "figures"})
    return fields | {"status": run.status, "pruned": run.pruned, "health": run_health(run)._asdict()}


def print_json(value: object) -> None:
    print(to_json(value, indent=2, inf_nan_mode="null").decode())


def number(value: float | None) -> str:
    return "–" if value is None else f"{value:,}" if isinstance(value, int) else f"{value:.3f}"


def print_summary(run: Run, as_json: bool = False) -> None:
    if as_json:
        print_json(run_fields(run))
        return
    rows = []
    for stage, record in run.stages.items():
        figures = {} if stage == "check" else run.figures.counts(stage)
        counts = ", ".join(
            f"{number(value)} {name}" for name, value in figures.items() if value or name in ("written", "walks")
        )
        rows.append((stage, f"{record.seconds or 0:.1f}", counts))
    print_table(("stage", "seconds", "counts"), rows, numeric=["seconds"])
    gate = committed(run.figures.gate)
    scores = ", ".join(f"{name} {recall.describe()}" for name, recall in gate.recall.items())
    console.print(f"Held-out friends found in the top ten: {scores or 'not measured (too few friendships)'}")
    if gate.foreseen:
        console.print(f"Friendships made since the last run that it had in its top ten: {gate.foreseen.describe()}")
    for attribute, users in committed(run.figures.encode).coverage.items():
        if users == 0:
            log.warning("Attribute %r adds nothing: no two users share a value.", attribute)
    for attribute, users in committed(run.figures.encode).skipped.items():
        log.warning(SKIPPED, attribute, users)
    health = run_health(run)
    console.print(f"Run {run.id}: {health.headline} {health.advice}".strip(), soft_wrap=True)
