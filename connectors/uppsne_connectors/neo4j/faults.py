"""The driver's errors as ours: which may pass, and what to do about each."""

import re
from ssl import SSLCertVerificationError, SSLError
from urllib.parse import urlsplit

from neo4j import exceptions

from uppsne_connectors.neo4j.credentials import Credentials
from uppsne_core.errors import DETAIL, InputError, TransientError, UppsneError

DRIVER_ERRORS = (exceptions.Neo4jError, exceptions.DriverError)
# The server calls these the client's errors. A node that was deleted under a transaction is not matched by the next.
PASSING = ("EntityNotFound", "LockClientStopped", "Transaction.Terminated", "AuthorizationExpired", "NotALeader")
TOO_LARGE = ("Memory", "TransactionTimedOut")  # the same transaction would fail again, but a smaller one may not


class TooLarge(TransientError):
    """A transaction went past a limit on memory or time."""


class Blocked(TransientError):
    """A transaction was ended because it waited for another's lock."""


class QueryError(UppsneError):
    """The server refused a query."""

    def __init__(self, message: str, code: str) -> None:
        super().__init__(message)
        self.code = code


def may_pass(error: BaseException) -> bool:
    if not isinstance(error, DRIVER_ERRORS) or _has_code(error, *TOO_LARGE):
        return False
    return isinstance(error, exceptions.IncompleteCommit) or _has_code(error, *PASSING) or error.is_retryable()


def explain(error: Exception, given: Credentials) -> UppsneError:
    code = getattr(error, "code", None) or ""
    detail = getattr(error, "message", None) if code else str(error)
    if isinstance(error, exceptions.ConfigurationError):
        return InputError(f"The Neo4j URI {given.uri!r} cannot be used ({detail}). Write it as neo4j://host:7687.")
    if isinstance(error, SSLError):
        return InputError(
            f"A certificate or key file cannot be read. Check that each is PEM, and the key's password.{DETAIL}{detail}"
        )
    if untrusted := _cause(error, SSLCertVerificationError):
        return InputError(
            f"Neo4j's certificate is not trusted. Check the host's name, "
            f"and give its authority as NEO4J_CA_FILE.{DETAIL}{untrusted}"
        )
    if given.bearer_token and isinstance(error, exceptions.AuthError):
        return InputError(
            "Neo4j refused the bearer token. Check that it has not expired, and that the server has single sign-on."
        )
    if isinstance(error, exceptions.AuthError) or "AuthenticationRateLimit" in code:
        return InputError(f"Neo4j refused the login of {given.username!r}. Check the username and the password.")
    if "CredentialsExpired" in code:
        return InputError(f"The password of {given.username!r} has expired. Change it in Neo4j.")
    if "DatabaseNotFound" in code:
        return InputError(f"Neo4j has no database {given.database!r}. Check NEO4J_DATABASE.")
    if "Security.Forbidden" in code:
        return InputError(f"Neo4j denied a privilege. docs/operations.md lists those needed.{DETAIL}{detail}")
    if _has_code(error, *TOO_LARGE):
        limit = "memory" if "Memory" in code else "time"
        return TooLarge(
            f"A transaction went past Neo4j's {limit} limit. Run again, or raise that limit.{DETAIL}{detail}"
        )
    if isinstance(error, exceptions.DriverError):
        address = urlsplit(given.uri).netloc
        return TransientError(f"Neo4j does not answer at {address}. Check the server, the URI and TLS.{DETAIL}{detail}")
    if may_pass(error) or isinstance(error, exceptions.TransientError | exceptions.DatabaseError):
        return TransientError(f"Neo4j failed. Run again when the server is well.{DETAIL}{detail}")
    return QueryError(f"Neo4j refused a query.{DETAIL}{detail}", code)


def _has_code(error: Exception, *parts: str) -> bool:
    """A procedure's failure has one code, and names the real cause as a Java class in its message."""
    code = getattr(error, "code", None) or ""
    if code.endswith("ProcedureCallFailed"):
        code += "".join(re.findall(r"Caused by: ([\w.]+)", str(error))[:1])
    return any(part in code for part in parts)


def _cause(error: BaseException | None, kind: type[BaseException]) -> BaseException | None:
    """The driver wraps a failure in others, and groups those of several addresses."""
    if error is None or isinstance(error, kind):
        return error
    inner = [error.__cause__, *getattr(error, "exceptions", ())]
    return next(filter(None, (_cause(each, kind) for each in inner)), None)
