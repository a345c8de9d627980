"""One command at a time in a folder, on a disk or in a bucket."""

import secrets
import threading
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from filelock import FileLock, Timeout
from upath import UPath

from uppsne_core.errors import TransientError
from uppsne_core.io.atomic import is_local, private_folder

RENEWED_SECONDS = 15.0
LEASE_SECONDS = 120.0


@contextmanager
def exclusive(folder: UPath) -> Iterator[None]:
    busy = TransientError(f"Another run is using {folder}. Wait for it to end.")
    if not is_local(folder):
        with _lease(folder / "leases", busy):
            yield
        return
    path = Path(folder.path, "lock")
    try:  # the system frees this lock when its holder dies
        held = FileLock(path, mode=private_folder(path.parent) & 0o666).acquire(timeout=0)
    except Timeout:
        raise busy from None
    with held:
        yield


@contextmanager
def _lease(folder: UPath, busy: Exception) -> Iterator[None]:
    """Leases are numbered objects, which the holder rewrites. Of two who want the next number, one can create it."""
    fs, clock = folder.fs, f"{folder.path}/clock"
    fs.pipe_file(clock, b"")  # for the bucket's own time
    found = {entry["name"].rpartition("/")[2]: entry for entry in fs.ls(folder.path, detail=True, refresh=True)}
    last = max((int(name) for name in found if name.isdecimal()), default=0)
    lease, now = found.get(str(last)), found["clock"]["LastModified"]
    if lease and lease["size"] and (now - lease["LastModified"]).total_seconds() < LEASE_SECONDS:
        raise busy
    own, ended = f"{folder.path}/{last + 1}", threading.Event()
    try:
        fs.pipe_file(own, secrets.token_bytes(8), mode="create")
    except FileExistsError:
        raise busy from None

    def renew() -> None:
        while not ended.wait(RENEWED_SECONDS):
            with suppress(Exception):  # the run's own writes will report a lasting fault
                fs.pipe_file(own, secrets.token_bytes(8))

    (renewing := threading.Thread(target=renew, daemon=True)).start()
    try:
        for name in found:
            if name.isdecimal() and int(name) < last - 1:
                fs.rm_file(f"{folder.path}/{name}")
        yield
    finally:
        ended.set()
        renewing.join()
        with suppress(Exception):  # it will expire
            fs.pipe_file(own, b"")
