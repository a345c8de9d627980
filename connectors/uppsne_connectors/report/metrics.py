"""An output's health in Prometheus's text format."""

import json

from uppsne_core.pipeline.health import Health
from uppsne_core.pipeline.states import Run, current


def exposition(output: str, history: list[Run], health: Health) -> str:
    lines = []

    def gauge(name: str, meaning: str, values: float | dict[str, float] | None, label: str = "") -> None:
        if values is None or values == {}:
            return
        lines.extend([f"# HELP uppsne_{name} {meaning}", f"# TYPE uppsne_{name} gauge"])
        for each, value in (values if isinstance(values, dict) else {"": values}).items():
            labels = {"output": output} | ({label: each} if label else {})
            spelt = ",".join(f"{key}={json.dumps(text, ensure_ascii=False)}" for key, text in labels.items())
            lines.append(f"uppsne_{name}{{{spelt}}} {float(value)!r}")

    gauge("healthy", "0 if the vectors are stale or the latest run failed, and else 1.", health.level != "bad")
    if history:
        latest = history[-1]
        gauge("latest_run_started_timestamp_seconds", "When the latest run began.", latest.started.timestamp())
        gauge("latest_run_status", "1, with the latest run's status.", {latest.status: 1}, "status")
        seconds = {stage: record.seconds for stage, record in latest.stages.items() if record.seconds is not None}
        gauge("stage_seconds", "What each stage of the latest run took.", seconds, "stage")
    if (head := current(history)) and head.published:
        encode, gate, publish, verify = (
            head.figures.encode,
            head.figures.gate,
            head.figures.publish,
            head.figures.verify,
        )
        gauge("published_timestamp_seconds", "When the run in use was published.", head.published.timestamp())
        gauge("users", "Its users.", encode.users if encode else None)
        gauge("friendships", "Its friendships.", encode.friendships if encode else None)
        gauge("vectors_written", "The vectors that it wrote.", publish.written if publish else None)
        gauge("index_recall", "Its index against exact search.", verify.index_recall if verify else None)
        recall = {name: found.value for name, found in gate.recall.items()} if gate else None
        gauge("recall", "The share of held-out friends that it has in a top ten.", recall, "ranker")
    return "\n".join([*lines, ""])
