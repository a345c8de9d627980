"""Credentials from an Airflow Connection. The provider's hook is not used: it drops the TLS of neo4j+s://."""

from typing import Any

from uppsne_connectors.neo4j.credentials import SCHEMES, Credentials
from uppsne_core.errors import InputError

FLAGS = {"true": True, "1": True, "yes": True, "false": False, "0": False, "no": False, "": False, "none": False}


def credentials_of(connection: Any) -> Credentials:
    """TLS is on if any part of the connection asks for it."""

    def flag(name: str) -> bool:
        extras = connection.extra_dejson
        value = str(extras.get(name, extras.get(f"extra__neo4j__{name}"))).strip().lower()
        if value not in FLAGS:
            raise InputError(f"The extra {name!r} of connection {connection.conn_id!r} must be true or false.")
        return FLAGS[value]

    in_host, _, host = (connection.host or "").rstrip("/").rpartition("://")
    schemes = [
        scheme.lower().replace("_", "+").replace("-", "+") for scheme in (connection.conn_type, in_host) if scheme
    ]
    if not host or not set(schemes) <= SCHEMES:
        raise InputError(
            f"Connection {connection.conn_id!r} must have the type Neo4j (or a neo4j+s:// URI) and a host."
        )
    if connection.extra and connection.extra.strip() != "{}" and not connection.extra_dejson:
        raise InputError(f"The extras of connection {connection.conn_id!r} are not valid JSON. Correct them.")

    asked = {scheme.partition("+")[2] for scheme in schemes}
    if "s" in asked:
        tls = "+s"
    elif "ssc" in asked or flag("certs_self_signed"):
        tls = "+ssc"
    else:
        tls = "+s" if flag("certs_trusted_ca") or flag("encrypted") else ""
    # As in the provider, the plain type "neo4j" means a direct connection unless the extra asks for routing.
    routed = (
        flag("neo4j_scheme") or in_host.lower().startswith("neo4j") or (not in_host and "neo4j+" in "".join(schemes))
    )
    host = f"[{host}]" if host.count(":") > 1 and not host.startswith("[") else host
    address = host if ":" in host.rpartition("]")[2] else f"{host}:{connection.port or 7687}"
    uri = f"{'neo4j' if routed else 'bolt'}{tls}://{address}"
    return Credentials(uri, connection.login or "neo4j", connection.password, connection.schema or None)
