"""Charts as plain data, which `page.js` hands to Plotly."""

from collections.abc import Callable
from typing import Any

from uppsne_core.pipeline.figures import FASTRP, LISTS, OURS, STAGES, Group
from uppsne_core.pipeline.states import Run, committed

Chart = dict[str, Any]  # the y-axis reaches 0, unless it has a "range" or is "floating"
RANKERS = (LISTS, OURS, FASTRP, "mutual friends", "profile only", "most popular", "follow back")


def check_value(run: Run, name: str) -> float | None:
    checks = run.figures.gate.checks if run.figures.gate else []
    return next((check.value for check in checks if check.name == name), None)


def night_charts(history: list[Run]) -> list[Chart]:
    runs = [run for run in history if run.done("encode")]
    times = [f"{run.started:%Y-%m-%d %H:%M} ({run.id[-6:]})" for run in runs]

    def chart(title: str, value: Callable[[Run, str], float | None], names: tuple[str, ...], **style: Any) -> Chart:
        values = {name: [value(run, name) for run in runs] for name in names}
        series = [{"name": name, "x": times, "y": y} for name, y in values.items() if y.count(None) < len(y)]
        return {
            "title": title,
            "series": series,
            "hollow": [not run.published for run in runs],
            "nights": True,
            **style,
        }

    def seconds(run: Run, stage: str) -> float | None:
        return run.stages[stage].seconds if stage in run.stages else None

    def megabytes(run: Run, stage: str) -> float | None:
        return (run.stages[stage].peak_bytes or 0) / 1e6 if run.done(stage) else None

    def recall(run: Run, ranker: str) -> float | None:
        return run.figures.gate.found(ranker) if run.figures.gate else None

    def margin(run: Run, ranker: str) -> float | None:
        found = run.figures.gate.recall.get(ranker) if run.figures.gate else None
        return 2 * found.error if found and found.error else None

    def foreseen(run: Run, name: str) -> float | None:
        return run.figures.gate.foreseen.value if run.figures.gate and run.figures.gate.foreseen else None

    def size(run: Run, name: str) -> float:
        return committed(run.figures.encode).counts()[name]

    def written(run: Run, name: str) -> float | None:
        return run.figures.publish.written if run.figures.publish else None

    drift = max([0.01, *(1 - cosine for run in runs if (cosine := check_value(run, "stability")) is not None)])
    charts = [
        chart("Held-out friends in the top ten", recall, RANKERS, format=".0%"),
        chart("New friendships that the run before had in the top ten", foreseen, ("foreseen",), format=".0%"),
        chart(
            "Drift: median cosine to the run before",
            check_value,
            ("stability",),
            format=".4~f",
            range=[1 - 1.1 * drift, 1 + 0.1 * drift],
        ),
        chart("Users and friendships", size, ("users", "friendships"), format="~s"),
        chart("Vectors written", written, ("written",), format="~s", bars=True),
        chart("Seconds per stage", seconds, STAGES, bars=True),
        chart("Peak memory per stage, MB", megabytes, STAGES),
    ]
    for series in charts[0]["series"][:3]:
        series["error_y"] = {"array": [margin(run, series["name"]) for run in runs], "thickness": 1, "width": 2}
    return [each for each in charts if each["series"]]


def training_chart(losses: list[float | None]) -> Chart:
    series = [{"name": "loss", "x": list(range(1, len(losses) + 1)), "y": losses}]
    return {"title": "Training loss by round", "series": series, "floating": True}


def comparison_chart(group: Group) -> Chart:
    found = group.recall.values()
    series = {"name": "found", "x": list(group.recall), "y": [recall.value for recall in found]}
    style = {"error_y": {"array": [2 * (recall.error or 0) for recall in found], "thickness": 1.5, "color": "#64748b"}}
    style["marker"] = {"color": ["#3b82f6" if name in (LISTS, OURS) else "#b6c0cf" for name in group.recall]}
    return {
        "title": f"Hidden links in the top ten: {group.name}",
        "series": [series | style],
        "format": ".0%",
        "bars": True,
    }
