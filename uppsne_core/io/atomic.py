"""Files on a disk or in a bucket that appear whole or not at all."""

import os
import secrets
import shutil
import stat
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import IO, Any

from upath import UPath

from uppsne_core.errors import InputError

BUCKETS = ("s3", "s3a")  # others may commit half a file, or cannot hold a lease


def is_local(path: UPath) -> bool:
    return path.protocol in ("", "file", "local")


def private_folder(folder: Path) -> int:
    """Make the folder if it is missing, and return the mode for what goes in it.

    That is for the owner alone, unless the folder was set up for a group: writable by it, and not by everyone.
    """
    if not folder.exists():
        mode = private_folder(folder.parent)
        folder.mkdir(mode, exist_ok=True)
        restrict(folder, mode)
        return mode
    is_shared = folder.stat().st_mode & (stat.S_IWGRP | stat.S_IWOTH) == stat.S_IWGRP
    return 0o2770 if is_shared else 0o700


def restrict(folder: Path, mode: int) -> None:
    with suppress(OSError):  # another member of the group owns it, or the file system has no modes
        folder.chmod(mode)


def refuse_other_schemes(location: Any) -> None:
    scheme, is_url, _ = str(location).partition("://")
    if is_url and scheme not in ("file", "local", *BUCKETS):
        raise InputError(
            f"Files cannot be written safely to {scheme}://. Use a disk, a mounted volume, or s3:// with the "
            "AWS_ENDPOINT_URL of an S3-compatible service."
        )


@contextmanager
def atomic(target: Any) -> Iterator[IO[bytes]]:
    """Open a file for writing, and give it its name only if the block ends without an error."""
    path = UPath(target)
    if not is_local(path):
        upload = path.fs.open(path.path, "wb", autocommit=False)
        try:
            with upload:
                yield upload
        except BaseException:
            upload.discard()
            raise
        upload.commit()
        return
    final = Path(path.path)
    mode = private_folder(final.parent) & 0o666
    draft = final.with_name(f".{final.name}.{secrets.token_hex(4)}.draft")
    try:
        with open(draft, "wb", opener=lambda name, flags: os.open(name, flags, mode)) as file:
            with suppress(OSError):  # some file systems have no modes
                draft.chmod(mode)
            yield file
            file.flush()
            os.fsync(file.fileno())
        draft.replace(final)
    finally:
        draft.unlink(missing_ok=True)


def copy(source: UPath, target: Any) -> None:
    with source.open("rb") as reader, atomic(target) as writer:
        shutil.copyfileobj(reader, writer, 1 << 23)
