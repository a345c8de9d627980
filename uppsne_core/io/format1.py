"""The migration from format 1, which release 0.1 wrote. Files are converted as they are read, and never in place.

The record and the sign-up rows in Neo4j, the raw extract, the report's details and the exported vectors need none.
It imports no numeric library until it meets arrays.
"""

import json
from typing import Any

from upath import UPath

USERS, FRIENDSHIPS, COLUMNS = "users.parquet", "friendships.parquet", "columns.json"

# Format 1 saved no hyperparameters, since they were constants. These are their values.
_SHARED = {
    "rounds": 50,
    "mu_scale": 0.14,
    "first_block_squares": 3e-3,
    "mu_sample": 16_384,
    "profile_staleness": 0.15,
    "least_staleness": 0.04,
    "shared_staleness": 0.5,
    "restart_staleness": 0.6,
    "steps_per_staleness": 3.0,
}
_HYPERPARAMETERS: dict[str, dict[str, Any]] = {
    "joint": {
        "walks": 32,
        "negatives": 192,
        "partition_users": 2048,
        "user_rate": 0.24,
        "block_rate": 0.22,
        "mu_rate": 0.12,
        "block_share": 0.1,
        "block_amplitude": 0.22,
        "sketch_steps": 3,
        "sketch_weight": 0.3,
        "inverse_temperature": 19.0,
        "friend_weight": 0.1,
        "query_share": 0.12,
        "most_repulsion": 8.0,
        "centre_prior": 125.0,
        "centre_easing": 5.0,
        "centre_fades_from": 20_000,
        "profile_prior": 2.2,
        "prior_slack": 0.03,
        "newcomer_inverse_temperature": 20.0,
        "newcomer_share": 0.04,
        "block_inverse_temperature": 1.5,
        "smoothing": 8.0,
        "smoothing_easing": 30.0,
    },
    "profile": {
        "walks": 4,
        "negatives": 128,
        "partition_users": 0,
        "user_rate": 2.3,
        "block_rate": 0.0,
        "mu_rate": 0.5,
        "window": 10,
        "negatives_per_pair": 5,
    },
}


def manifest(fields: dict[str, Any]) -> dict[str, Any]:
    """Figures were a dictionary in each stage's record, and the larger ones stood at the top."""
    beside = {"encode": ("digest", "coverage"), "train": ("losses",), "gate": ("recall", "checks")}
    figures = {
        stage: {name.replace(" ", "_"): value for name, value in record["figures"].items()}
        | {name: fields[name] for name in beside.get(stage, ())}
        for stage, record in fields["stages"].items()
        if record["seconds"] is not None
    }
    return fields | {"format": 2, "figures": figures}


def model(header: dict[str, Any]) -> tuple[dict[str, Any], dict[str, str]]:
    """The header of a model or a checkpoint, and the name that each renamed array has in its file."""
    kind, given = header["kind"], header["notes"].get("parameters", {})
    chosen = {name: given[name] for name in ("rounds", "walks", "window") if given.get(name)}
    table = "denominators" if kind == "joint" else "contexts"
    hyperparameters = _SHARED | _HYPERPARAMETERS[kind] | chosen
    header = header | {"format": 2, "block": header["split"], "tables": [table], "hyperparameters": hyperparameters}
    return header, {"mu_squares": "mu_energy", "staleness": "debt", table: "memory", "squares": "energy"}


def holds_dataset(folder: UPath) -> bool:
    return (folder / USERS).exists()


def dataset(folder: UPath) -> tuple[dict[str, Any], dict[str, Any]]:
    """The header and the arrays of `dataset.npz`, but for the graph, from two Parquet files. Keys stay in Arrow."""
    import numpy as np

    from uppsne_core.io.parquet import read_table

    users, table = read_table(folder / USERS), read_table(folder / FRIENDSHIPS)
    held = users["columns"].combine_chunks()
    indptr, indices = np.array(held.offsets), np.array(held.values)
    values = np.repeat(np.maximum(np.diff(indptr) - 1, 1).astype(np.float32) ** np.float32(-0.5), np.diff(indptr))
    values[indptr[:-1]] = 0.5
    pairs = {name: table[name].to_numpy() for name in table.column_names}
    present = pairs["role"] >= 0
    renamed = {"low": "links.sources", "high": "links.targets", "weights": "links.weights", "role": "held_since"}
    arrays = {renamed[name]: column[present] for name, column in pairs.items()}
    arrays |= {"gone.sources": pairs["low"][~present], "gone.targets": pairs["high"][~present]}
    arrays |= {"profiles.indptr": indptr, "profiles.indices": indices, "profiles.data": values}
    header = {"format": 2, "directed": False, "columns": json.loads((folder / COLUMNS).read_bytes())}
    return header, arrays | {"keys": users["id"].combine_chunks()}
