"""Credentials from an Airflow Connection. The provider's hook is not used: it drops the TLS of neo4j+s://."""

from typing import Any
from urllib.parse import parse_qsl, urlencode

from uppsne_connectors.neo4j.credentials import EXTRAS, SCHEMES, Credentials
from uppsne_core.errors import InputError

FLAGS = {"true": True, "1": True, "yes": True, "false": False, "0": False, "no": False, "": False, "none": False}


def credentials_of(connection: Any) -> Credentials:
    """TLS is on if any part of the connection asks for it."""

    def extra(name: str) -> Any:
        return connection.extra_dejson.get(name, connection.extra_dejson.get(f"extra__neo4j__{name}"))

    def flag(name: str) -> bool:
        value = str(extra(name)).strip().lower()
        if value not in FLAGS:
            raise InputError(f"The extra {name!r} of connection {connection.conn_id!r} must be true or false.")
        return FLAGS[value]

    location, _, context = (connection.host or "").partition("?")
    in_host, _, host = location.rstrip("/").rpartition("://")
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
    context = urlencode(dict(parse_qsl(context)) | ({"policy": extra("policy")} if extra("policy") else {}))
    uri = f"{'neo4j' if routed or context else 'bolt'}{tls}://{address}{'?' * bool(context)}{context}"
    given = {"username": connection.login, "password": connection.password, "database": connection.schema}
    given |= {name: extra(name) for name in EXTRAS}
    return Credentials(uri, **{name: value for name, value in given.items() if value})


def bucket_options(connection: Any) -> dict[str, Any]:
    """What s3fs needs, from a connection of the type Amazon Web Services. The environment gives the rest."""
    extras = connection.extra_dejson
    if extras.get("role_arn"):
        raise InputError(
            f"Connection {connection.conn_id!r} names a role, which uppsne cannot assume. Give it keys, or give the "
            "role to the workers and leave out state.connection."
        )
    options = {
        "key": connection.login or extras.get("aws_access_key_id"),
        "secret": connection.password or extras.get("aws_secret_access_key"),
        "token": extras.get("aws_session_token"),
        "endpoint_url": extras.get("endpoint_url"),
        "client_kwargs": {name: extras[name] for name in ("region_name", "verify") if extras.get(name) is not None},
    }
    return {name: value for name, value in options.items() if value}
