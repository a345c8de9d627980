"""Where Neo4j is, and how to log in."""

import os
from dataclasses import dataclass, field
from typing import Self

from uppsne_core.errors import InputError

SCHEMES = {base + tls for base in ("neo4j", "bolt") for tls in ("", "+s", "+ssc")}


EXTRAS = ("bearer_token", "ca_file", "client_certificate", "client_key", "client_key_password")


@dataclass(frozen=True)
class Credentials:
    uri: str
    username: str = "neo4j"
    password: str | None = field(default=None, repr=False)
    database: str | None = None
    bearer_token: str | None = field(default=None, repr=False)  # in place of the username and the password
    ca_file: str | None = None  # trusted in place of the system's authorities
    client_certificate: str | None = None
    client_key: str | None = None  # if it is not in the certificate's file
    client_key_password: str | None = field(default=None, repr=False)

    def __post_init__(self) -> None:
        if "@" in self.uri:
            raise InputError("The Neo4j URI holds a login. Move it to NEO4J_USERNAME and NEO4J_PASSWORD.")
        if self.uri.partition("://")[0] not in SCHEMES:
            raise InputError(f"The Neo4j URI {self.uri!r} cannot be used. Write it as neo4j://host:7687.")
        if self.client_key and not self.client_certificate:
            raise InputError("A client key needs its certificate. Name that too.")
        for path in filter(None, (self.ca_file, self.client_certificate, self.client_key)):
            if not os.path.isfile(path):  # noqa: PTH113
                shown = "given in place of a path" if "-----" in path else repr(path)
                raise InputError(
                    f"The certificate or key {shown} is no file on this machine. Give the path of a PEM file."
                )

    @classmethod
    def from_environment(cls) -> Self:
        if not (uri := os.environ.get("NEO4J_URI")):
            raise InputError(
                "NEO4J_URI is not set. Set it (such as neo4j://localhost:7687) with NEO4J_USERNAME and NEO4J_PASSWORD, "
                "or get a server from `uppsne sandbox start`."
            )
        given = {
            name: os.environ.get(f"NEO4J_{name.upper()}") for name in ("username", "password", "database", *EXTRAS)
        }
        return cls(uri, **{name: value for name, value in given.items() if value})

    def environment(self) -> dict[str, str]:
        return {
            "NEO4J_URI": self.uri,
            "NEO4J_USERNAME": self.username,
            "NEO4J_PASSWORD": self.password or "",
            "NEO4J_DATABASE": self.database or "neo4j",
        }
