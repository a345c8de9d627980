"""The migration from format 1, which release 0.1 wrote. Files are converted as they are read, and never in place.

The record and the sign-up rows in Neo4j, the raw extract, the report's details and the exported vectors need none.
It imports no numeric library until it meets arrays.
"""

import json
from typing import Any

from upath import UPath

from uppsne_core.errors import Damaged

USERS, FRIENDSHIPS, COLUMNS = "users.parquet", "friendships.parquet", "columns.json"


def manifest(fields: dict[str, Any]) -> dict[str, Any]:
    """Figures were a dictionary in each stage's record, and the larger ones stood at the top."""
    beside = {"encode": ("digest", "coverage"), "train": ("losses",), "gate": ("recall", "checks")}
    recall = fields["recall"]
    rankers = {name: {"value": value, "users": recall["asked"]} for name, value in recall.items() if name != "asked"}
    fields = fields | {"recall": rankers}
    figures = {
        stage: {name.replace(" ", "_"): value for name, value in record["figures"].items()}
        | {name: fields[name] for name in beside.get(stage, ())}
        for stage, record in fields["stages"].items()
        if record["seconds"] is not None
    }
    return fields | {"format": 2, "figures": figures}


def model(header: dict[str, Any]) -> tuple[dict[str, Any], dict[str, str]]:
    """The header of a model or a checkpoint, and the name that each renamed array has in its file."""
    given, is_joint = header["notes"].get("parameters", {}), header["kind"] == "joint"
    tables = {"denominators": "memory", "latents": "vectors"} if is_joint else {"contexts": "memory"}
    return header | {
        "format": 2,
        "block": header["split"],
        "tables": list(tables),
        "encoder": _encoder(header["columns"]),
        "hyperparameters": {name: given[name] for name in ("rounds", "walks", "window") if given.get(name)},
        "tuning": {"skipped": "release 0.1 did not tune"},
        "drift": 1.0,  # so that its next night renews it
    }, {"mu_squares": "mu_energy", "staleness": "debt", "squares": "energy", **tables}


def holds_dataset(folder: UPath) -> bool:
    return any((folder / name).exists() for name in (USERS, COLUMNS))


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
    arrays["probes"] = np.zeros(len(users), bool)
    try:
        header = {"format": 2, "directed": False, "encoder": _encoder(json.loads((folder / COLUMNS).read_bytes()))}
    except (FileNotFoundError, ValueError):
        raise Damaged(f"{folder / COLUMNS} is missing or damaged. Restore it from a backup.") from None
    return header, arrays | {"keys": users["id"].combine_chunks()}


def _encoder(columns: list[Any]) -> dict[str, Any]:
    return {"columns": columns, "reads_vectors": False}
