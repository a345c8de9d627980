"""All that the stages work with."""

from dataclasses import dataclass

from uppsne_core.methods.model_file import ModelFile
from uppsne_core.methods.settings import ModelSettings
from uppsne_core.pipeline.encoded import EncodedFile
from uppsne_core.pipeline.protocols import Sink, Source
from uppsne_core.pipeline.store import Store
from uppsne_core.progress import Progress, quiet
from uppsne_core.settings import GateSettings

MODEL = "model.npz"


@dataclass
class Job:
    store: Store
    source: Source
    sink: Sink
    model: ModelSettings = ModelSettings()  # noqa: RUF009  (frozen)
    gate: GateSettings = GateSettings()  # noqa: RUF009
    keep_runs: int = 7
    progress: Progress = quiet

    def encoded(self, run_id: str) -> EncodedFile:
        return EncodedFile(self.store.folder(run_id))

    def trained(self, run_id: str) -> ModelFile:
        return ModelFile(self.store.folder(run_id) / MODEL)

    def check_files(self, run_id: str) -> None:
        """Refuse a run that another could not go on from."""
        self.encoded(run_id).check()
        self.trained(run_id).check()
