"""A private authority, client certificates and tokens, on a server that insists on TLS."""

from dataclasses import replace

import pytest
import trustme
from cryptography.hazmat.primitives import serialization

from uppsne_connectors.neo4j.credentials import Credentials
from uppsne_connectors.neo4j.database import Database
from uppsne_connectors.neo4j.sandbox import Sandbox
from uppsne_core.errors import InputError, UppsneError

pytestmark = pytest.mark.slow


def write_key(certificate, path, encryption):
    key = serialization.load_pem_private_key(certificate.private_key_pem.bytes(), None)
    path.write_bytes(key.private_bytes(serialization.Encoding.PEM, serialization.PrivateFormat.PKCS8, encryption))


def test_a_private_authority_and_a_client_certificate(tmp_path, monkeypatch):
    authority, trusted = trustme.CA(), tmp_path / "trusted"
    server, client = authority.issue_cert("127.0.0.1"), authority.issue_cert("uppsne.test")
    trusted.mkdir()
    authority.cert_pem.write_to_path(trusted / "ca.pem")
    server.cert_chain_pems[0].write_to_path(tmp_path / "public.crt")
    client.cert_chain_pems[0].write_to_path(tmp_path / "client.pem")
    write_key(server, tmp_path / "private.key", serialization.NoEncryption())
    write_key(client, tmp_path / "client.key", serialization.BestAvailableEncryption(b"hunter2"))
    policy = {"enabled": "true", "base_directory": tmp_path, "client_auth": "REQUIRE"}
    settings = {f"dbms.ssl.policy.bolt.{name}": value for name, value in policy.items()}
    sandbox = Sandbox(tmp_path / "neo4j", settings=settings | {"server.bolt.tls_level": "OPTIONAL"})
    try:
        plain = sandbox.start()
        given = {"URI": plain.uri.replace("neo4j:", "neo4j+s:") + "?policy=any", "CA_FILE": trusted / "ca.pem"}
        given |= {"CLIENT_CERTIFICATE": tmp_path / "client.pem", "CLIENT_KEY": tmp_path / "client.key"}
        for name, value in (given | {"CLIENT_KEY_PASSWORD": "hunter2", "PASSWORD": plain.password}).items():
            monkeypatch.setenv(f"NEO4J_{name}", str(value))

        def ask(**changes):
            with Database(replace(Credentials.from_environment(), **changes)) as database:
                return database.value("RETURN 1")

        assert ask() == ask(uri=plain.uri) == 1
        for changes, kind, message in [
            ({"ca_file": None}, InputError, "certificate is not trusted"),
            ({"client_certificate": None, "client_key": None}, UppsneError, "TLS"),
            ({"client_key_password": None}, InputError, "the key's password"),
            ({"client_key": "nowhere.key"}, InputError, "'nowhere.key' is no file"),
            ({"bearer_token": "hunter2"}, InputError, "refused the bearer token"),  # Community has no single sign-on
        ]:
            with pytest.raises(kind, match=message) as caught:
                ask(**changes)
            assert "hunter2" not in str(caught.value)
    finally:
        sandbox.stop(kill=True)
