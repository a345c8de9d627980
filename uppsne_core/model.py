"""What training learns, and its file format."""

import json
import zipfile
from dataclasses import dataclass
from typing import IO, Any

import numpy as np
import scipy.sparse as sp

from uppsne_core.arrays import Floats, blocks
from uppsne_core.errors import InputError, check_format
from uppsne_core.profiles.encoder import ProfileEncoder
from uppsne_core.settings import ModelKind

FORMAT = 1
ARRAYS = ("mu", "mu_energy", "amplitudes", "vectors", "memory", "debt")


@dataclass
class Model:
    """The map from profiles to vectors, each user's vector, and all that training needs to continue."""

    kind: ModelKind
    encoder: ProfileEncoder
    split: int  # how many phases form the profile block; none in the `profile` model
    mu: Floats  # μ: a row for each column of the profile matrix, and a column for each phase
    mu_energy: Floats  # Adagrad's sums of squares for each row of μ, in the block and outside it
    amplitudes: Floats  # one for each phase; their squares add up to 1
    vectors: Floats  # one unit row for each user
    memory: Floats  # for each user: the softmax denominator (`joint`), or the context vector ν (`profile`)
    debt: Floats  # for each user: the share of their data that training has yet to take in

    def map_profiles(self, profiles: sp.csr_array) -> Floats:
        """The paper's map (Eq. 5), which is the vector of a user without friends."""
        mapped = np.empty((profiles.shape[0], 2 * len(self.amplitudes)), np.float32)
        mu = self.mu.astype(np.float64)  # a sum over thousands of tags would lose digits in float32
        for block in blocks(len(mapped)):
            phases = (profiles[block] @ mu).astype(np.float32)
            mapped[block, 0::2] = np.cos(phases) * self.amplitudes
            mapped[block, 1::2] = np.sin(phases) * self.amplitudes
        return mapped

    def save(self, file: IO[bytes], notes: dict[str, Any], **extras: Any) -> None:
        header = {"format": FORMAT, "kind": self.kind, "split": self.split, "columns": self.encoder.to_json()}
        encoded = np.frombuffer(json.dumps(header | {"notes": notes}).encode(), np.uint8)
        np.savez(file, header=encoded, **{name: getattr(self, name) for name in ARRAYS}, **extras)

    @classmethod
    def load(cls, file: IO[bytes]) -> tuple["Model", dict[str, Any]]:
        """The model, and the notes saved with it."""
        try:
            with np.lib.npyio.NpzFile(file, allow_pickle=False) as archive:
                header = json.loads(archive["header"].tobytes())
                check_format("The model", header["format"], FORMAT)
                arrays = {name: archive[name] for name in ARRAYS}
        except (zipfile.BadZipFile, KeyError, EOFError) as error:
            raise InputError(f"This is not a whole uppsne model ({error}). Restore the file, or train again.") from None
        return cls(header["kind"], ProfileEncoder.from_json(header["columns"]), header["split"], **arrays), header[
            "notes"
        ]
