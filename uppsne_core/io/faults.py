"""Which failures of a disk or a bucket may pass. It imports none of the libraries whose errors it knows."""

from uppsne_core.errors import DETAIL, InputError, TransientError, UppsneError

# s3fs turns the service's answers into OSErrors, but lets through what botocore and aiohttp raise on the way there.
PASSING = {
    "botocore": {"ConnectionError", "HTTPClientError", "IncompleteReadError", "CredentialRetrievalError"},
    "aiohttp": {"ClientError"},
}


def explained(error: BaseException) -> UppsneError | None:
    """Our own error for one from storage or memory, or None for any other."""
    kinds = {(kind.__module__.partition(".")[0], kind.__name__) for kind in type(error).__mro__}
    if any(name in PASSING.get(library, ()) for library, name in kinds):
        return TransientError(f"The bucket does not answer. Check the network, then run again.{DETAIL}{error}")
    if any(library == "botocore" for library, _ in kinds):
        return InputError(f"The bucket cannot be used. Check its name and its credentials.{DETAIL}{error}")
    if isinstance(error, MemoryError):
        return InputError(
            f"Memory ran out. Use a larger machine or limit, fewer dimensions or fewer users.{DETAIL}{error}"
        )
    if isinstance(error, OSError):
        return TransientError(f"{error}. Check the path, its permissions and the free space, then run again.")
    return None
