"""Names from the settings, quoted into Cypher. Labels and properties cannot be parameters without losing the index."""

import re

from uppsne_connectors.config import GraphSettings, OutputSettings, output_id

RECORD_LABEL, ROW_LABEL = "UppsneOutput", "UppsneRow"
CONSTRAINTS = {RECORD_LABEL: "uppsne_output_id", ROW_LABEL: "uppsne_row_id"}
NO_TYPE = "UPPSNE_NO_RELATIONSHIPS"  # matches nothing
LARGEST_WEIGHT = 3.4e38  # that a float32 holds
DEGREE_SAMPLE = 50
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


def hops(relationships: list[str]) -> str:
    """What stands between the first node of a path and its last."""
    return "()".join(f"-[:{quoted(name)}]-" for name in relationships)


def seek(user: str, label: str, key: str, value: str, hinted: bool = True) -> str:
    """A MATCH by key. After a bulk load the statistics are stale, and without a hint it would scan for each value."""
    hint = f" USING INDEX SEEK {user}:{quoted(label)}({quoted(key)})" * hinted
    return f"MATCH ({user}:{quoted(label)}){hint} WHERE {user}.{quoted(key)} = {value}"


def spellings(typed_key: str) -> list[int | str]:
    """What a key from the command line may be in the database."""
    is_integer = re.fullmatch("0|-?[1-9][0-9]{0,18}", typed_key) and abs(int(typed_key)) < 2**63
    return [typed_key, int(typed_key)] if is_integer else [typed_key]


def also(*conditions: str) -> str:
    """These conditions as the end of a WHERE, less any that is plainly true."""
    return "".join(f" AND {condition}" for condition in conditions if condition != "true")


class GraphNames:
    """Fragments of Cypher about the users, whom they call `u`."""

    def __init__(self, graph: GraphSettings) -> None:
        self.label, self.key = quoted(graph.label), quoted(graph.key)
        self.label_name, self.key_name = graph.label, graph.key
        self.friends = "|".join(map(quoted, graph.relationships)) or NO_TYPE
        self.onwards = "->" if graph.directed else "-"  # ends the pattern of a link from a user
        self.counts = f"({graph.where}\n)" if graph.where else "true"
        self.accepted = f"({graph.relationship_where}\n)" if graph.relationship_where else "true"
        weight = f"r.{quoted(graph.weight or '-')}"
        weighs = f"coalesce(0 < {weight} <= {LARGEST_WEIGHT}, {weight} IS NULL)" if graph.weight else "true"
        self.is_link = self.accepted, weighs, self.counts  # all true if training keeps a link `r` to a user `u`
        self.excluded = "|".join(map(quoted, graph.exclude))
        self.values = {name: f"u.{quoted(name)}" for name in graph.properties}
        for name, mark in graph.lists.items():
            value = self.values[name]
            self.values[name] = (
                f"CASE WHEN {value} IS :: STRING THEN split(toStringOrNull({value}), {literal(mark)}) ELSE {value} END"
            )
        for name, link in graph.linked.items():
            ends = f"MATCH (u){hops(link.path())}(v:{quoted(link.label)}) RETURN DISTINCT v.{quoted(link.property)}"
            self.values[name] = f"COLLECT {{ {ends} }}"

    def links(self, user: str, arrow: str = "-") -> str:
        """A MATCH of a user's links `r` to other users `u`. The arrow is "-" for either way, or "->"."""
        return f"MATCH ({user})-[r:{self.friends}]{arrow}(u:{self.label}) WHERE u <> {user}{also(*self.is_link)}"

    def allowed(self, user: str) -> str:
        """True unless a relationship rules out the pair of this user and `u`."""
        return f"NOT EXISTS {{ ({user})-[:{self.excluded}]-(u) }}" if self.excluded else "true"

    def degree(self, user: str, before: str = "-", after: str = "-") -> str:
        """About how many relationships are links. The server knows their total, and a sample gives the share."""
        stored = f"COUNT {{ ({user}){before}[:{self.friends}]{after}() }}"
        if not also(*self.is_link):
            return stored
        sample = f"MATCH ({user}){before}[r:{self.friends}]{after}(u) WITH r, u LIMIT {DEGREE_SAMPLE}"
        scale = f"CASE WHEN {stored} > {DEGREE_SAMPLE} THEN {stored} / {DEGREE_SAMPLE}.0 ELSE 1 END"
        return f"COUNT {{ {sample} WHERE u:{self.label}{also(*self.is_link)} RETURN r }} * {scale}"


class Names(GraphNames):
    """Those, and all that a run puts in the database."""

    def __init__(self, graph: GraphSettings, output: OutputSettings) -> None:
        super().__init__(graph)
        self.vector_name = output.property
        self.output_id = output_id(graph.label, output.property)
        self.index_name = output.index or f"{graph.label}_{output.property}".lower()
        self.indexed_name = f"{output.property}_uppsne_{graph.label}"  # a copy of the vector, for those in the index
        self.old_label = f"Uppsne_{graph.label}_{output.property}"  # which marked them in format 1
        self.vector, self.stamp = quoted(output.property), quoted(f"{output.property}_uppsne")
        self.index, self.indexed = quoted(self.index_name), quoted(self.indexed_name)
        self.lineage = f"split(toStringOrNull(u.{self.stamp}), '/')[0]"

    def search(self, clause: bool, vector: str, count: str) -> str:
        """The nearest users as `u`, with their `score`."""
        if clause:
            nearest = f"VECTOR INDEX {self.index} FOR {vector} LIMIT {count}"
            return f"MATCH (u:{self.label}) SEARCH u IN ({nearest}) SCORE AS score"
        return f"CALL db.index.vector.queryNodes({literal(self.index_name)}, {count}, {vector}) YIELD node AS u, score"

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
