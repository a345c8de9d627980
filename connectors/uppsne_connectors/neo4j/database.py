"""A connection whose transactions are retried and see each other's writes, and whose errors say what to do."""

import logging
import secrets
import threading
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager, nullcontext, suppress
from ssl import SSLError
from typing import Any, Self, TypeVar

import neo4j
from neo4j.auth_management import ClientCertificate
from tenacity import RetryCallState, Retrying, retry_if_exception, stop_after_delay, wait_exponential

from uppsne_connectors.neo4j.credentials import Credentials
from uppsne_connectors.neo4j.faults import DRIVER_ERRORS, Blocked, QueryError, TooLarge, explain, may_pass

logging.getLogger("neo4j").addHandler(logging.NullHandler())  # what it would print ends in an error of ours

Result = TypeVar("Result")
RETRY_SECONDS = 120  # long enough for a restart or a change of leader
PAUSES = wait_exponential(0.2, max=5)
TIMEOUT_SECONDS = 600
# Cypher cannot try a lock, and the server looks at timeouts only every two seconds. So we look sooner ourselves.
PATIENCE_SECONDS = 0.25
END_IF_BLOCKED = (
    "SHOW TRANSACTIONS YIELD transactionId AS id, metaData, status "
    "WHERE metaData.transaction = $tag AND status STARTS WITH 'Blocked' "
    "TERMINATE TRANSACTIONS id YIELD message RETURN message"
)


class Database:
    """It connects at the first query."""

    def __init__(self, credentials: Credentials) -> None:
        self.credentials = credentials
        self._bookmarks = neo4j.GraphDatabase.bookmark_manager()
        self._turn = threading.Lock()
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

    def transact(
        self,
        work: Callable[[neo4j.Transaction], Result],
        writing: bool = True,
        patience: float | None = None,
        retry_blocked: bool = True,
        last: Callable[[neo4j.Transaction], None] | None = None,
    ) -> Result:
        """Run `work`, which must be safe to repeat: after a commit that was cut off, it may already have happened.

        The driver's own retries are not used. They give up on such a commit, and never on a batch that is too large.
        A write that is waiting for a lock after `patience` seconds is ended, so that it frees its own.
        Our threads take turns from `last` to the commit, so that none is ended for waiting on another of them.
        """

        def attempt() -> Result:
            tag = secrets.token_hex(8)
            watch = self._watched(tag, patience or PATIENCE_SECONDS) if writing else nullcontext()
            with watch, ExitStack() as turn, self._transaction(writing, tag) as tx:
                result = work(tx)
                if last:
                    turn.enter_context(self._turn)
                    last(tx)
                return result

        worth_it = retry_if_exception(lambda error: may_pass(error) or (retry_blocked and isinstance(error, Blocked)))
        try:
            self._connect()
            return Retrying(retry=worth_it, wait=PAUSES, stop=_out_of_patience, reraise=True)(attempt)
        except (*DRIVER_ERRORS, SSLError) as error:
            raise explain(error, self.credentials) from None

    @contextmanager
    def _transaction(
        self, on_leader: bool, tag: str, driver: neo4j.Driver | None = None
    ) -> Iterator[neo4j.Transaction]:
        mode = neo4j.WRITE_ACCESS if on_leader else neo4j.READ_ACCESS
        with (
            (driver or self._connect()).session(
                database=self.credentials.database, bookmark_manager=self._bookmarks, default_access_mode=mode
            ) as session,
            session.begin_transaction({"app": "uppsne", "transaction": tag}, TIMEOUT_SECONDS) as tx,
        ):
            yield tx

    @contextmanager
    def _watched(self, tag: str, patience: float) -> Iterator[None]:
        done, ended = threading.Event(), list[neo4j.Record]()

        def watch() -> None:
            pause = patience
            while not ended and not done.wait(pause):
                with suppress(*DRIVER_ERRORS), self._transaction(True, "watch") as tx:
                    ended.extend(tx.run(END_IF_BLOCKED, tag=tag))
                pause = PATIENCE_SECONDS

        (watcher := threading.Thread(target=watch, daemon=True)).start()
        try:
            yield
        except DRIVER_ERRORS:
            done.set()
            watcher.join()
            if ended:
                raise Blocked(
                    "Another transaction holds a lock that uppsne needs. Run again once it has ended."
                ) from None
            raise
        finally:
            done.set()

    def _connect(self) -> neo4j.Driver:
        if self._driver is None:
            driver = _new_driver(self.credentials)
            try:  # one query without retries, so that a wrong address fails at once
                with self._transaction(False, "connect", driver) as tx:
                    tx.run("RETURN 1").consume()
            except BaseException:
                driver.close()
                raise
            self._driver = driver
        return self._driver


def _new_driver(given: Credentials) -> neo4j.Driver:
    """A CA or a client certificate switches TLS on. The driver takes a CA only beside a scheme without +s."""
    uri, tls = given.uri, dict[str, Any]()
    scheme, _, rest = uri.partition("://")
    if given.ca_file:
        uri = f"{scheme.partition('+')[0]}://{rest}"
        tls = {"encrypted": True, "trusted_certificates": neo4j.TrustCustomCAs(given.ca_file)}
    if given.client_certificate:
        tls |= {} if "+" in uri.partition("://")[0] else {"encrypted": True}
        password = given.client_key_password or ""  # with None, OpenSSL would ask at the terminal
        tls["client_certificate"] = ClientCertificate(given.client_certificate, given.client_key, password)
    basic = (given.username, given.password) if given.password else None
    return neo4j.GraphDatabase.driver(
        uri,
        auth=neo4j.bearer_auth(given.bearer_token) if given.bearer_token else basic,
        connection_timeout=15,
        notifications_min_severity="OFF",
        telemetry_disabled=True,
        **tls,
    )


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
