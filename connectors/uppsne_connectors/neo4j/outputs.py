"""The other outputs in a database. Where two share a property, a node's vector belongs to the one that stamped it."""

from typing import NamedTuple
from urllib.parse import unquote

from uppsne_connectors.neo4j.database import Database
from uppsne_connectors.neo4j.names import RECORD_LABEL, Names, quoted


class Output(NamedTuple):
    id: str
    label: str
    property: str
    lineage: str


class Others(NamedTuple):
    all: list[Output]
    sharing: list[Output]  # that write to our property
    former: list[Output]  # that are ours, from before the users' label was renamed

    @property
    def lineages(self) -> list[str]:
        return [output.lineage for output in self.sharing]


def other_outputs(database: Database, names: Names) -> Others:
    def is_former(output: Output) -> bool:
        stamped = f"MATCH (u:{names.label}) WHERE toStringOrNull(u.{names.stamp}) STARTS WITH $lineage RETURN 1 LIMIT 1"
        abandoned = not database.read(f"MATCH (:{quoted(output.label)}) RETURN 1 LIMIT 1")
        return abandoned and bool(database.read(stamped, lineage=f"{output.lineage}/"))

    query = f"MATCH (o:{RECORD_LABEL}) WHERE o.id <> $own RETURN o.id, coalesce(o.lineage, '-') ORDER BY o.id"
    outputs = []
    for output_id, lineage in database.read(query, own=names.output_id):
        label, vector = (unquote(part.replace("=", "%")) for part in output_id.split("."))
        outputs.append(Output(output_id, label, vector, lineage))
    former = [output for output in outputs if output.property == names.vector_name and is_former(output)]
    outputs = [output for output in outputs if output not in former]
    return Others(outputs, [output for output in outputs if output.property == names.vector_name], former)
