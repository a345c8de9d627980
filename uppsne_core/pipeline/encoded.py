"""A snapshot as numbers: the users in key order, the profile matrix, and each friendship with its role."""

import hashlib
import json
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pyarrow as pa
import scipy.sparse as sp
from upath import UPath

from uppsne_core.arrays import Ints
from uppsne_core.graph import Friendships
from uppsne_core.holdout import Role, assign_roles
from uppsne_core.keys import key_hashes, rows_of
from uppsne_core.pipeline.snapshot import Snapshot, parquet_sink, read_table
from uppsne_core.profiles.encoder import ProfileEncoder
from uppsne_core.starting import Data
from uppsne_core.storage import atomic

USERS, FRIENDSHIPS, COLUMNS = "users.parquet", "friendships.parquet", "columns.json"


@dataclass
class Encoded:
    keys: pa.Array
    encoder: ProfileEncoder
    profiles: sp.csr_array
    friendships: Friendships
    roles: Ints

    @classmethod
    def of(cls, snapshot: Snapshot, last: "Encoded | None", serial: int, refit: bool = True) -> "Encoded":
        encoder = last.encoder if last else ProfileEncoder()
        encoder = encoder.refit(snapshot.values) if refit else encoder
        present, none = snapshot.friendships, np.empty(0, np.int32)
        past, past_roles = last._renumbered(snapshot.keys) if last else (Friendships(none, none, None), none)
        roles, gone = assign_roles(present, key_hashes(snapshot.keys), past, past_roles, serial)
        weights = None if present.weights is None else np.pad(present.weights, (0, len(gone.low)))
        friendships = Friendships(np.append(present.low, gone.low), np.append(present.high, gone.high), weights)
        roles = np.pad(roles, (0, len(gone.low)), constant_values=Role.GONE)
        return cls(snapshot.keys, encoder, encoder.encode(snapshot.values, len(snapshot.keys)), friendships, roles)

    @cached_property
    def data(self) -> Data:
        return Data(self.trained.graph(len(self.keys)), self.encoder, self.profiles)

    @property
    def trained(self) -> Friendships:
        return self.friendships.take(self.roles == Role.TRAINED)

    @property
    def held_out(self) -> Friendships:
        return self.friendships.take(self.roles > 0)

    def digest(self) -> str:
        digest = hashlib.sha256(json.dumps(self.encoder.to_json()).encode())
        for array in (
            key_hashes(self.keys),
            self.profiles.indptr,
            self.profiles.indices,
            *self.friendships,
            self.roles,
        ):
            if array is not None:
                digest.update(np.ascontiguousarray(array).data)
        return digest.hexdigest()

    def coverage(self, attributes: list[str]) -> dict[str, int]:
        """How many users have a usable value of each attribute."""
        places = {attribute: place for place, attribute in enumerate(attributes)}
        owners = np.array(
            [len(places), *(places.get(column.attribute, len(places)) for column in self.encoder.columns)]
        )
        grouping = sp.csr_array((np.ones(len(owners), np.float32), (np.arange(len(owners)), owners)))
        return dict(zip(attributes, np.bincount((self.profiles @ grouping).indices).tolist(), strict=False))

    def save(self, folder: UPath) -> None:
        columns = pa.LargeListArray.from_arrays(self.profiles.indptr, self.profiles.indices.astype(np.int32))
        with parquet_sink(folder / USERS) as write:
            write(pa.table({"id": self.keys, "columns": columns}))
        pairs = {name: array for name, array in self.friendships._asdict().items() if array is not None}
        with parquet_sink(folder / FRIENDSHIPS) as write:
            write(pa.table(pairs | {"role": self.roles}))
        with atomic(folder / COLUMNS) as file:
            file.write(json.dumps(self.encoder.to_json()).encode())

    @classmethod
    def load(cls, folder: UPath) -> "Encoded":
        encoder = ProfileEncoder.from_json(json.loads((folder / COLUMNS).read_bytes()))
        users, table = read_table(folder / USERS), read_table(folder / FRIENDSHIPS)
        columns = users["columns"].combine_chunks()
        profiles = encoder.matrix(np.array(columns.offsets), np.array(columns.values))
        pairs = {name: table[name].to_numpy() for name in table.column_names}
        friendships = Friendships(pairs["low"], pairs["high"], pairs.get("weights"))
        return cls(users["id"].combine_chunks(), encoder, profiles, friendships, pairs["role"])

    def _renumbered(self, keys: pa.Array) -> tuple[Friendships, Ints]:
        """The pairs and roles of the users who are still among `keys`, by their rows there."""
        rows = rows_of(self.keys, keys)
        one, other = rows[self.friendships.low], rows[self.friendships.high]
        low, high = np.minimum(one, other), np.maximum(one, other)
        return Friendships(low[low >= 0], high[low >= 0], None), self.roles[low >= 0]


def read_keys(folder: UPath) -> pa.Array:
    return read_table(folder / USERS, ["id"])["id"].combine_chunks()
