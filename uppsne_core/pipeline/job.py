"""All that the stages work with."""

from dataclasses import dataclass

from uppsne_core.methods.settings import ModelSettings
from uppsne_core.pipeline.folders import Folders
from uppsne_core.pipeline.protocols import Sink, Source, Workers
from uppsne_core.progress import Progress, quiet
from uppsne_core.settings import GateSettings


@dataclass
class Job(Folders):
    source: Source
    sink: Sink
    model: ModelSettings = ModelSettings()  # noqa: RUF009  (frozen)
    gate: GateSettings = GateSettings()  # noqa: RUF009
    keep_runs: int = 7
    progress: Progress = quiet
    workers: Workers | None = None
