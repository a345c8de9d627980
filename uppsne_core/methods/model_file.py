"""A model as one file of arrays."""

from collections.abc import Callable
from copy import deepcopy
from typing import Any

from uppsne_core.arrays import Flags, Floats, Rows
from uppsne_core.data.profiles.encoder import ProfileEncoder
from uppsne_core.errors import check_format
from uppsne_core.io import format1
from uppsne_core.io.arrays import ArrayFile, write_arrays
from uppsne_core.methods.model import Model, ProfileMap
from uppsne_core.methods.registry import hyperparameters_of
from uppsne_core.methods.trials import Tuning
from uppsne_core.ranking.weights import Weights

FORMAT = 2


def save_model(path: Any, model: Model[Any], notes: dict[str, Any], **extras: Any) -> None:
    header = {
        "format": FORMAT,
        "kind": model.kind,
        "hyperparameters": model.hyperparameters.model_dump(),
        "tuning": model.tuning.model_dump(),
        "drift": model.drift,
        "ranker": model.ranker.model_dump(),
        "block": model.block,
        "tables": list(model.tables),
        "encoder": model.map.encoder.to_json(),
        "notes": notes,
    }
    shared = {"mu": model.map.mu, "amplitudes": model.map.amplitudes, "mu_squares": model.mu_squares}
    write_arrays(
        path, header, shared | {"vectors": model.vectors, "staleness": model.staleness} | model.tables | extras
    )


class ModelFile:
    """Reads only the parts that are asked for."""

    def __init__(self, path: Any) -> None:
        self._file = ArrayFile(path, "model")
        header = self._file.header
        check_format("The model", header["format"], FORMAT)
        self._header, self._names = format1.model(header) if header["format"] == 1 else (header, {})
        self.notes: dict[str, Any] = deepcopy(header["notes"])
        self.hyperparameters = hyperparameters_of(header["kind"]).model_validate(self._header["hyperparameters"])
        self.tuning, self.drift = Tuning.model_validate(self._header["tuning"]), float(self._header["drift"])
        self.tables: list[str] = self._header["tables"]
        self.ranker = Weights.model_validate(self._header.get("ranker", {}))

    def check(self) -> None:
        self._file.check()

    def array(self, name: str) -> Floats:
        return self._file.read(self._names.get(name, name))

    def vectors(self) -> Rows:
        return self._file.rows("vectors")

    def searchable(self) -> Flags | None:
        """Who goes into an index, if that was saved."""
        return self._file.read("searchable") if self.holds("searchable") else None

    def holds(self, name: str) -> bool:
        return name in self._file.names

    def map(self) -> ProfileMap:
        return ProfileMap(ProfileEncoder.from_json(self._header["encoder"]), self.array("mu"), self.array("amplitudes"))

    def whole(self, table: Callable[[Rows], Any] = lambda rows: rows[:]) -> Model[Any]:
        """`table` makes each table with a row for each user from its rows in the file."""
        return Model(
            self.hyperparameters,
            self.map(),
            self._header["block"],
            self.array("mu_squares"),
            table(self.vectors()),
            {name: table(self._file.rows(self._names.get(name, name))) for name in self.tables},
            self.array("staleness"),
            self.tuning,
            self.drift,
            self.ranker,
        )
