"""Names from the settings, quoted into Cypher. Labels and properties cannot be parameters without losing the index."""

import re

from uppsne_connectors.config import GraphSettings, OutputSettings, output_id

RECORD_LABEL, ROW_LABEL = "UppsneOutput", "UppsneRow"
CONSTRAINTS = {RECORD_LABEL: "uppsne_output_id", ROW_LABEL: "uppsne_row_id"}
NO_TYPE = "UPPSNE_NO_RELATIONSHIPS"  # matches nothing
RESERVED = {"all", "and", "any", "as", "case", "distinct", "false", "in", "is", "not", "null", "or", "true", "where"}


def quoted(name: str) -> str:
    if re.fullmatch(r"[A-Za-z][A-Za-z0-9_]*", name) and name.lower() not in RESERVED:
        return name
    # Cypher expands \u0060 to a backtick even between backticks, so a backslash needs an escape of its own.
    return "`" + name.replace("\\", "\\u005C").replace("`", "``") + "`"


def literal(text: str) -> str:
    """A string literal, for queries that are printed for people to copy."""
    # Unicode escapes are expanded before strings are read, so each of these pairs becomes one escaped backslash.
    return "'" + text.replace("\\", "\\u005C\\u005C").replace("'", "\\'").replace("\n", "\\n") + "'"


class GraphNames:
    """Fragments of Cypher about the users, whom they call `u`."""

    def __init__(self, graph: GraphSettings) -> None:
        self.label, self.key = quoted(graph.label), quoted(graph.key)
        self.friends = "|".join(map(quoted, graph.relationships)) or NO_TYPE
        self.onwards = "->" if graph.directed else "-"  # ends the pattern of a link from a user
        self.counts = f"({graph.where}\n)" if graph.where else "true"
        self.values = {name: f"u.{quoted(name)}" for name in graph.properties} | {
            name: f"[(u)-[:{quoted(link.relationship)}]-(v:{quoted(link.label)}) | v.{quoted(link.property)}]"
            for name, link in graph.linked.items()
        }


class Names(GraphNames):
    """Those, and all that a run puts in the database."""

    def __init__(self, graph: GraphSettings, output: OutputSettings) -> None:
        super().__init__(graph)
        self.label_name, self.vector_name = graph.label, output.property
        self.output_id = output_id(graph.label, output.property)
        self.index_name = output.index or f"{graph.label}_{output.property}".lower()
        self.indexed_name = f"{output.property}_uppsne_{graph.label}"  # a copy of the vector, for those in the index
        self.old_label = f"Uppsne_{graph.label}_{output.property}"  # which marked them in format 1
        self.vector, self.stamp = quoted(output.property), quoted(f"{output.property}_uppsne")
        self.index, self.indexed = quoted(self.index_name), quoted(self.indexed_name)
        self.lineage = f"split(toStringOrNull(u.{self.stamp}), '/')[0]"

    @staticmethod
    def usable(vector: str, dimensions: str) -> str:
        """False or null where an application has saved something else over a vector, which would fail a query."""
        return (
            f"CASE WHEN {vector} IS :: LIST<FLOAT NOT NULL> THEN size({vector}) = {dimensions}\n"
            f"  AND 0.9 < reduce(sum = 0.0, x IN {vector} | sum + x * x) < 1.1 END"
        )

    @classmethod
    def of(cls, label: str, vector: str) -> "Names":
        """Enough of another output's names to remove it."""
        graph = GraphSettings(label=label, key="id", relationships=[NO_TYPE], attributes=[])
        return cls(graph, OutputSettings(property=vector))
