"""Reading the user's files, and writing files so that a crash never leaves half of one."""

import os
import re
import uuid
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import platformdirs

from tracktune.core.errors import InputError

MAX_FILE_BYTES = 1 << 30
LITTER = (".", "__MACOSX", "~$")
"""How the names start of what archivers, file managers and editors leave behind."""


def check_readable(path: Path, limit: int = MAX_FILE_BYTES) -> None:
    """Raise an InputError unless the path is a file that we may read, of at most `limit` bytes."""
    if path.is_dir():
        raise InputError(f"{path}: this is a folder, not a file.")
    if not path.is_file():
        raise InputError(f"{path}: no such file.")
    if not os.access(path, os.R_OK):
        raise InputError(f"{path}: you have no permission to read this file.")
    if path.stat().st_size > limit:
        raise InputError(f"{path}: the file has {path.stat().st_size:,} bytes; the limit is {limit:,}.")


def read_text(path: Path, limit: int = MAX_FILE_BYTES) -> str:
    """A user's UTF-8 file, without any byte order mark. Raises an InputError if it cannot be read as that."""
    check_readable(path, limit)
    try:
        return path.read_text(encoding="utf-8-sig")
    except UnicodeDecodeError as error:
        line = error.object.count(b"\n", 0, error.start) + 1
        raise InputError(f"{path}, line {line}: this is not UTF-8 text. Save the file as UTF-8.") from None


def entries(folder: Path, pattern: str = "*") -> list[Path]:
    """A folder's entries in natural order, without what archivers and file managers leave behind."""
    paths = (path for path in folder.glob(pattern) if not path.name.startswith(LITTER))
    return sorted(paths, key=_natural_key)


def _natural_key(path: Path) -> str:
    """The name with its numbers padded, so that 2.jpg sorts before 10.jpg."""
    return re.sub(r"\d+", lambda number: number[0].zfill(20), path.name)


@contextmanager
def replacing(path: Path) -> Iterator[Path]:
    """Yield a temporary path that takes the place of `path` once the block succeeds."""
    if path.is_dir():
        raise InputError(f"{path}: this is a folder. Name a file to write.")
    path.parent.mkdir(parents=True, exist_ok=True)
    temporary = path.with_name(f".{uuid.uuid4().hex[:12]}{path.suffix}")
    try:
        yield temporary
        with temporary.open("rb") as file:
            os.fsync(file.fileno())
        temporary.replace(path)
    finally:
        temporary.unlink(missing_ok=True)


def write_text(path: Path, text: str) -> None:
    """Write UTF-8 text, whole or not at all, and make the folders that the path needs."""
    with replacing(path) as temporary:
        temporary.write_text(text, encoding="utf-8")


def is_writable(folder: Path) -> bool:
    """Whether files can be made in this folder, which may itself have to be made first."""
    nearest = next(path for path in (folder, *folder.absolute().parents) if path.exists())
    return os.access(nearest, os.W_OK)


def user_cache() -> Path:
    """tracktune's folder in the user's cache, for what belongs to no store, such as compiled kernels."""
    return platformdirs.user_cache_path("tracktune")
