"""A snapshot as numbers, and the file that holds it: the users in key order, the dataset, and every link."""

import hashlib
import json
from collections.abc import Callable
from dataclasses import dataclass
from functools import cache, cached_property
from typing import Any

import numpy as np
import pyarrow as pa
import scipy.sparse as sp
from upath import UPath

from uppsne_core.arrays import named_arrays
from uppsne_core.data.dataset import Dataset
from uppsne_core.data.holdout import Split, choose_probes, hold_out
from uppsne_core.data.keys import as_keys, key_hashes, keys_from_arrays, keys_to_arrays, rows_of
from uppsne_core.data.links import Links
from uppsne_core.data.profiles.encoder import ProfileEncoder
from uppsne_core.errors import check_format
from uppsne_core.io import format1
from uppsne_core.io.arrays import ArrayFile, write_arrays
from uppsne_core.io.memory import release_memory

FORMAT, FILE = 2, "dataset.npz"


@dataclass
class Encoded:
    keys: pa.Array
    data: Dataset
    split: Split

    @classmethod
    def of(
        cls,
        keys: pa.Array,
        links: Links,
        encoder: ProfileEncoder,
        profiles: sp.csr_array,
        last: "EncodedFile | None",
        serial: int,
    ) -> "Encoded":
        rows_now = rows_of(last.keys, keys) if last else np.empty(0, np.int32)
        hashes = key_hashes(keys)
        split = hold_out(links, hashes, serial, last.split if last else None, rows_now)
        release_memory()
        graph = split.trained_graph(len(keys))
        data = Dataset(graph, encoder, profiles, choose_probes(hashes, graph.degrees))
        return cls(keys, data, split)

    def digest(self) -> str:
        digest = hashlib.sha256(json.dumps(self._header()).encode())
        for name, array in self._arrays().items():
            if not name.startswith("graph."):
                digest.update(np.ascontiguousarray(array).data)
        return digest.hexdigest()

    def save(self, folder: UPath) -> None:
        write_arrays(folder / FILE, self._header(), self._arrays())

    def _header(self) -> dict[str, Any]:
        return {"format": FORMAT, "directed": self.split.links.directed, "encoder": self.data.encoder.to_json()}

    def _arrays(self) -> dict[str, Any]:
        links = named_arrays(links=self.split.links, gone=self.split.gone) | {"held_since": self.split.held_since}
        return keys_to_arrays(self.keys) | links | self.data.arrays()


class EncodedFile:
    """Maps only the parts that are asked for."""

    def __init__(self, folder: UPath) -> None:
        self._array: Callable[[str], Any]
        if format1.holds_dataset(folder) and not (folder / FILE).exists():
            self._header, arrays = format1.dataset(folder)
            self._array, self._file = arrays.get, None
        else:
            self._file = file = ArrayFile(folder / FILE, "dataset")
            self._header, self._array = file.header, cache(lambda name: file.map(name) if name in file.names else None)
        check_format(f"The dataset in {folder}", self._header["format"], FORMAT)

    def check(self) -> None:
        if self._file:  # format 1 has been read whole
            self._file.check()

    @property
    def files(self) -> tuple[str, ...]:
        return (FILE,) if self._file else (format1.USERS, format1.FRIENDSHIPS, format1.COLUMNS)

    @cached_property
    def keys(self) -> pa.Array:
        return as_keys(keys_from_arrays(self._array("keys"), self._array("key_offsets")), "Keys")

    @cached_property
    def encoder(self) -> ProfileEncoder:
        return ProfileEncoder.from_json(self._header["encoder"])

    @cached_property
    def split(self) -> Split:
        links, gone = (self._group(name, Links._fields[:3]) for name in ("links", "gone"))
        directed = self._header["directed"]
        return Split(Links(**links, directed=directed), self._array("held_since"), Links(**gone, directed=directed))

    @cached_property
    def data(self) -> Dataset:
        graph = None if self._file else self.split.trained_graph(len(self.keys))
        return Dataset.from_arrays(self._array, self.encoder, graph)

    def _group(self, group: str, names: tuple[str, ...]) -> dict[str, Any]:
        return {name: self._array(f"{group}.{name}") for name in names}
