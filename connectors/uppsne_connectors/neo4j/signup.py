"""The rows of μ as nodes, from which `queries/signup.cypher` computes a newcomer's vector."""

import hashlib
import json
import re
from collections import Counter
from typing import Any

from uppsne_connectors.config import Config
from uppsne_connectors.neo4j.database import Batcher, Database
from uppsne_connectors.neo4j.names import ROW_LABEL
from uppsne_connectors.neo4j.record import RECORD, Claim, require_constraint
from uppsne_core.data.profiles.encoder import CONSTANT
from uppsne_core.data.profiles.values import NUMBER, Kind
from uppsne_core.errors import InputError
from uppsne_core.methods.model import ProfileMap

MOST_ROWS = 200_000
BATCH = 2000


def refuse_unservable(config: Config, model: ProfileMap | None = None) -> None:
    if not config.graph.profile:
        cause = "there are no attributes, so every newcomer would get the same vector. List some"
    elif model and len(model.mu) > MOST_ROWS:
        largest, _ = Counter(column.attribute for column in model.encoder.columns).most_common(1)[0]
        cause = f"it would need {len(model.mu):,} nodes, and the limit is {MOST_ROWS:,}. Leave out {largest!r}"
    else:
        return
    raise InputError(f"Nothing was written, because output.signup cannot be served: {cause}, or set signup = false.")


def publish_rows(database: Database, claim: Claim, model: ProfileMap, lineage: str) -> None:
    rows = _rows(model, lineage)
    version = hashlib.sha256(json.dumps(rows).encode() + model.mu.tobytes()).hexdigest()[:16]
    require_constraint(database, ROW_LABEL)
    present = f"MATCH (r:{ROW_LABEL}) WHERE r.id STARTS WITH $lineage AND r.version = $version RETURN count(r)"
    if database.value(present, lineage=lineage, version=version) != len(rows):
        # Only the database knows how it will spell a fraction, so it finishes those ids itself.
        write = (
            "UNWIND range(0, size($rows) - 1) AS i WITH $rows[i] AS row, $mu[i] AS phases "
            f"MERGE (r:{ROW_LABEL} {{id: row.id + coalesce(toString(row.fraction), '')}}) "
            "SET r.output = $output, r.version = $version, r.phases = phases, r.edges = row.edges"
        )
        mu = model.mu[1:]
        Batcher(BATCH).run(len(rows), lambda batch: claim.write(write, rows=rows[batch], mu=mu[batch], version=version))
    claim.note(signup=lineage, amplitudes=model.amplitudes, phases=CONSTANT * model.mu[0])
    _delete(claim, "r.version <> $version", version=version)


def delete_rows(claim: Claim) -> None:
    claim.write(f"MATCH {RECORD} REMOVE o.amplitudes, o.phases SET o.signup = ''")
    _delete(claim, "true")
    claim.note(signup=None)


def _rows(model: ProfileMap, lineage: str) -> list[dict[str, Any]]:
    """A row for each column. The first bin of an attribute also holds the edges of all its bins."""
    rows: list[dict[str, Any]] = []
    edges: list[float] = []
    lengths = Counter(column.attribute for column in model.encoder.columns if column.kind == Kind.VECTOR)
    for column in model.encoder.columns:
        prefix = f"{lineage}\n{column.attribute}\n{column.kind.name.lower()}\n"
        if column.kind == Kind.VECTOR:
            scaling = [column.centre, column.scale, float(lengths[column.attribute])]
            rows.append({"id": f"{prefix}{column.text}", "edges": scaling})
        elif (text := column.text) is not None:
            is_fraction = column.kind == Kind.CATEGORY and re.fullmatch(NUMBER, text) and not text.lstrip("-").isdigit()
            rows.append({"id": prefix, "fraction": float(text)} if is_fraction else {"id": prefix + text})
        elif column.low is None:
            edges = []
            rows.append({"id": prefix + "0", "edges": edges})
        else:
            edges.append(column.low)
            rows.append({"id": prefix + str(len(edges))})
    return rows


def _delete(claim: Claim, condition: str, **parameters: Any) -> None:
    query = f"MATCH (r:{ROW_LABEL} {{output: $output}}) WHERE {condition} WITH r LIMIT {BATCH} DELETE r RETURN count(*)"
    while claim.write(query, **parameters):
        pass
