"""From a path to text. The name says how a file is compressed."""

import io
import lzma
import zipfile
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import IO, Any
from zlib import error as ZlibError

import pyarrow as pa

from uppsne_core.errors import InputError

CODECS = {".gz": "gzip", ".gzip": "gzip", ".bz2": "bz2", ".zst": "zstd", ".zstd": "zstd", ".lz4": "lz4"}


def parts_of(path: Path) -> list[Path]:
    """The file, or the parts in a folder that Spark and the like have written."""
    if not path.exists():
        raise InputError(f"There is no file {path}. Check the path.")
    if not path.is_dir():
        return [path]
    if (path / "_delta_log").exists():
        raise InputError(f"{path} is a Delta table, whose folder also holds old rows. Export it as plain Parquet.")
    files = (file for file in sorted(path.rglob("*")) if file.is_file() and file.stat().st_size)
    if not (parts := [file for file in files if not any(name[0] in "._" for name in file.relative_to(path).parts)]):
        raise InputError(f"{path} is a folder with no data in it. Name a file, or a folder of parts.")
    return parts


def not_text(path: Path, encoding: str | None) -> InputError:
    return InputError(
        f"{path} is not {encoding or 'UTF-8'} text. Name its encoding with --encoding, such as cp1252 or utf-16. "
        "If it is compressed, end its name in .gz, .bz2, .xz, .zst, .lz4 or .zip. Save a workbook as CSV."
    )


@contextmanager
def opened(path: Path, encoding: str | None) -> Iterator[IO[str]]:
    codec, suffix = "utf-8-sig" if (encoding or "utf-8").lower() in ("utf-8", "utf8") else encoding, path.suffix.lower()
    try:
        with ExitStack() as stack:
            stream: Any
            if suffix == ".zip":
                stream = _only_member(stack.enter_context(zipfile.ZipFile(path)), path)
            else:
                stream = lzma.open(path) if suffix == ".xz" else pa.input_stream(path, CODECS.get(suffix))  # noqa: SIM115
            yield io.TextIOWrapper(stack.enter_context(stream), codec, newline="")
    except UnicodeError:
        raise not_text(path, encoding) from None
    except (OSError, EOFError, zipfile.BadZipFile, lzma.LZMAError, ZlibError, RuntimeError) as error:
        if getattr(error, "errno", None):
            raise
        raise InputError(
            f"{path} cannot be unpacked: it is cut short, locked, or not what {suffix} says ({error}). "
            "Get it again, or rename it if it is unpacked already."
        ) from None


def _only_member(archive: zipfile.ZipFile, path: Path) -> IO[bytes]:
    names = [name for name in archive.namelist() if not name.endswith("/") and not name.startswith(("__MACOSX", "."))]
    if len(names) != 1:
        raise InputError(
            f"{path} holds {len(names)} files, and must hold one. Unpack it, and name the file or the folder."
        )
    return archive.open(names[0])
