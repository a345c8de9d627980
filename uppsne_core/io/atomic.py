"""Files on a disk or in a bucket that appear whole or not at all."""

import os
import secrets
import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import IO, Any

from upath import UPath


def is_local(path: UPath) -> bool:
    return path.protocol in ("", "file", "local")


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
    final.parent.mkdir(parents=True, exist_ok=True)
    draft = final.with_name(f".{final.name}.{secrets.token_hex(4)}.draft")
    try:
        with draft.open("wb") as file:
            yield file
            file.flush()
            os.fsync(file.fileno())
        draft.replace(final)
    finally:
        draft.unlink(missing_ok=True)


def copy(source: UPath, target: Any) -> None:
    with source.open("rb") as reader, atomic(target) as writer:
        shutil.copyfileobj(reader, writer, 1 << 23)
