"""Names from the settings, quoted into Cypher. Labels and properties cannot be parameters without losing the index."""

import re

from uppsne_connectors.config import Config, GraphSettings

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

    def __init__(self, config: Config) -> None:
        super().__init__(config.graph)
        label, vector = config.graph.label, config.output.property
        self.output_id = config.output_id
        self.index_name = config.output.index or f"{label}_{vector}".lower()
        self.searchable_name = f"Uppsne_{label}_{vector}"
        self.vector_name = vector
        self.vector, self.stamp = quoted(vector), quoted(f"{vector}_uppsne")
        self.index, self.searchable = quoted(self.index_name), quoted(self.searchable_name)
