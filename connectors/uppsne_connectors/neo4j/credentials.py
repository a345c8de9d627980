"""Where Neo4j is, and how to log in."""

import os
from dataclasses import dataclass, field
from typing import Self

from uppsne_core.errors import InputError

SCHEMES = {base + tls for base in ("neo4j", "bolt") for tls in ("", "+s", "+ssc")}


@dataclass(frozen=True)
class Credentials:
    uri: str
    username: str = "neo4j"
    password: str | None = field(default=None, repr=False)
    database: str | None = None

    def __post_init__(self) -> None:
        if "@" in self.uri:
            raise InputError("The Neo4j URI holds a login. Move it to NEO4J_USERNAME and NEO4J_PASSWORD.")
        if self.uri.partition("://")[0] not in SCHEMES:
            raise InputError(f"The Neo4j URI {self.uri!r} cannot be used. Write it as neo4j://host:7687.")

    @classmethod
    def from_environment(cls) -> Self:
        if not (uri := os.environ.get("NEO4J_URI")):
            raise InputError(
                "NEO4J_URI is not set. Set it (such as neo4j://localhost:7687) with NEO4J_USERNAME and NEO4J_PASSWORD, "
                "or get a server from `uppsne sandbox start`."
            )
        username, password, database = (
            os.environ.get(f"NEO4J_{name}") for name in ("USERNAME", "PASSWORD", "DATABASE")
        )
        return cls(uri, username or "neo4j", password or None, database or None)

    def environment(self) -> dict[str, str]:
        return {
            "NEO4J_URI": self.uri,
            "NEO4J_USERNAME": self.username,
            "NEO4J_PASSWORD": self.password or "",
            "NEO4J_DATABASE": self.database or "neo4j",
        }
