"""The data in the runs' folders."""

from dataclasses import dataclass

from uppsne_core.evaluation.crowds import searchable
from uppsne_core.methods.model_file import ModelFile
from uppsne_core.pipeline.encoded import EncodedFile
from uppsne_core.pipeline.store import Store
from uppsne_core.ranking.features import Scene

MODEL, NEXT_MODEL = "model.npz", "next-model.npz"


@dataclass
class Folders:
    store: Store

    def encoded(self, run_id: str) -> EncodedFile:
        return EncodedFile(self.store.folder(run_id))

    def trained(self, run_id: str) -> ModelFile:
        self.settle(run_id)
        return ModelFile(self.store.folder(run_id) / MODEL)

    def scene(self, run_id: str, encoded: EncodedFile | None = None) -> Scene:
        """Give the run's dataset if it is open already, or its pages would count twice."""
        model, data = self.trained(run_id), (encoded or self.encoded(run_id)).data
        vectors, chosen = model.vectors(), model.searchable()
        return Scene(data.graph, vectors, searchable(vectors, data) if chosen is None else chosen)

    def check_files(self, run_id: str) -> None:
        """Refuse a run that another could not go on from."""
        self.encoded(run_id).check()
        self.trained(run_id).check()

    def settle(self, run_id: str) -> None:
        """Put in place the model that an erasure left waiting, if it got as far as to replace the dataset."""
        waiting = self.store.folder(run_id) / NEXT_MODEL
        if waiting.exists():
            model, data = ModelFile(waiting), self.encoded(run_id).data
            if (len(model.array("staleness")), len(model.array("mu"))) == data.profiles.shape:
                waiting.fs.mv(waiting.path, waiting.with_name(MODEL).path)
