"""A connection whose transactions are retried and see each other's writes, and whose errors say what to do."""

import logging
import os
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from typing import Any, Self, TypeVar
from urllib.parse import urlsplit

import neo4j
from neo4j import exceptions
from tenacity import RetryCallState, Retrying, retry_if_exception, stop_after_delay, wait_exponential

from uppsne_core.errors import InputError, TransientError, UppsneError

logging.getLogger("neo4j").addHandler(logging.NullHandler())  # what it would print ends in an error of ours

Result = TypeVar("Result")
SCHEMES = {base + tls for base in ("neo4j", "bolt") for tls in ("", "+s", "+ssc")}
RETRY_SECONDS = 120  # long enough for a restart or a change of leader
PAUSES = wait_exponential(0.2, max=5)


class TooLarge(TransientError):
    """A transaction went past the server's memory limit."""


class QueryError(UppsneError):
    """The server refused a query."""

    def __init__(self, message: str, code: str) -> None:
        super().__init__(message)
        self.code = code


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


class Database:
    """It connects at the first query."""

    def __init__(self, credentials: Credentials) -> None:
        self._credentials = credentials
        self._bookmarks = neo4j.GraphDatabase.bookmark_manager()
        self._driver: neo4j.Driver | None = None

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *error: object) -> None:
        if self._driver:
            self._driver.close()
            self._driver = None

    def read(self, query: str, /, **parameters: Any) -> list[neo4j.Record]:
        return self.transact(lambda tx: list(tx.run(query, parameters)), writing=False)

    def value(self, query: str, /, **parameters: Any) -> Any:
        """The first value of the first record, or None."""
        records = self.read(query, **parameters)
        return records[0][0] if records else None

    def write(self, query: str, /, **parameters: Any) -> list[neo4j.Record]:
        return self.transact(lambda tx: list(tx.run(query, parameters)))

    def create(self, statement: str) -> None:
        """Run a CREATE … IF NOT EXISTS, which can still fail when two sessions race."""
        try:
            self.write(statement)
        except QueryError as error:
            if "EquivalentSchemaRule" not in error.code:
                raise

    def transact(self, work: Callable[[neo4j.Transaction], Result], writing: bool = True) -> Result:
        """Run `work`, which must be safe to repeat: after a commit that was cut off, it may already have happened.

        The driver's own retries are not used. They give up on such a commit, and never on a batch that is too large.
        """
        options: dict[str, Any] = {"database": self._credentials.database, "bookmark_manager": self._bookmarks}
        options["default_access_mode"] = neo4j.WRITE_ACCESS if writing else neo4j.READ_ACCESS

        def attempt(driver: neo4j.Driver) -> Result:
            with driver.session(**options) as session, session.begin_transaction() as tx:
                return work(tx)

        with self._explained():
            retrying = Retrying(retry=retry_if_exception(_is_passing), wait=PAUSES, stop=_out_of_patience, reraise=True)
            return retrying(attempt, self._connect())

    def _connect(self) -> neo4j.Driver:
        if self._driver is None:
            given = self._credentials
            driver = neo4j.GraphDatabase.driver(
                given.uri,
                auth=(given.username, given.password) if given.password else None,
                connection_timeout=15,
                notifications_min_severity="OFF",
                telemetry_disabled=True,
            )
            try:  # one query without retries, so that a wrong address fails at once
                with driver.session(database=given.database, default_access_mode=neo4j.READ_ACCESS) as session:
                    session.run("RETURN 1").consume()
            except BaseException:
                driver.close()
                raise
            self._driver = driver
        return self._driver

    @contextmanager
    def _explained(self) -> Iterator[None]:
        try:
            yield
        except (exceptions.Neo4jError, exceptions.DriverError) as error:
            raise self._explain(error) from None

    def _explain(self, error: Exception) -> UppsneError:
        given, code = self._credentials, _code(error)
        detail = getattr(error, "message", None) if code else str(error)
        if isinstance(error, exceptions.ConfigurationError):
            return InputError(f"The Neo4j URI {given.uri!r} cannot be used ({detail}). Write it as neo4j://host:7687.")
        if isinstance(error, exceptions.AuthError) or "AuthenticationRateLimit" in code:
            return InputError(f"Neo4j refused the login of {given.username!r}. Check the username and the password.")
        if "DatabaseNotFound" in code:
            return InputError(f"Neo4j has no database {given.database!r}. Check NEO4J_DATABASE.")
        if "Forbidden" in code:
            return InputError(f"Neo4j denied a privilege: {detail} docs/operations.md lists those needed.")
        if "Memory" in code:
            return TooLarge(f"A transaction went past Neo4j's memory limit: {detail} Raise that limit, and run again.")
        if isinstance(error, exceptions.DriverError):
            address = urlsplit(given.uri).netloc
            return TransientError(f"Neo4j does not answer at {address} ({detail}). Check the server, the URI and TLS.")
        if isinstance(error, exceptions.TransientError | exceptions.DatabaseError):
            return TransientError(f"Neo4j failed: {detail} Run again when the server is well.")
        return QueryError(f"Neo4j refused a query: {detail}", code)


class Batcher:
    """Cuts work into batches, and halves them for good when the server finds one too large."""

    def __init__(self, size: int) -> None:
        self.size = size

    def each(self, length: int, work: Callable[[slice], Result]) -> Iterator[tuple[slice, Result]]:
        start = 0
        while start < length:
            batch = slice(start, min(start + self.size, length))
            try:
                result = work(batch)
            except TooLarge:
                if batch.stop - start == 1:
                    raise
                self.size = (batch.stop - start) // 2
                continue
            yield batch, result
            start = batch.stop

    def run(self, length: int, work: Callable[[slice], Result]) -> list[Result]:
        return [result for _, result in self.each(length, work)]


def _out_of_patience(state: RetryCallState) -> bool:
    """A long transaction still gets one retry."""
    return state.attempt_number > 1 and stop_after_delay(RETRY_SECONDS)(state)


def _is_passing(error: BaseException) -> bool:
    if not isinstance(error, exceptions.Neo4jError | exceptions.DriverError):
        return False
    # A node that was deleted under a transaction is simply not matched by the next one.
    if isinstance(error, exceptions.IncompleteCommit) or "EntityNotFound" in _code(error):
        return True
    return error.is_retryable() and "Memory" not in _code(error)


def _code(error: Exception) -> str:
    return getattr(error, "code", None) or ""
