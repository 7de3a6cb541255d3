"""A file to read, on disk or inside a zip."""

import zipfile
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from pathlib import Path, PurePosixPath
from typing import IO

from tracktune.core.errors import InputError
from tracktune.core.files import MAX_FILE_BYTES, check_readable

HEAD_BYTES = 1 << 16


@dataclass(frozen=True)
class InputFile:
    """As a string, it is what messages call the file."""

    path: Path
    member: str | None = None
    """Its name inside `path`, if that is a zip."""

    def __str__(self) -> str:
        return f"{self.path}/{self.member}" if self.member else str(self.path)

    @contextmanager
    def open(self) -> Iterator[IO[bytes]]:
        """Open it for reading. In a zip, the limit on a file's size holds for the unpacked size."""
        check_readable(self.path)
        if self.member is None:
            with self.path.open("rb") as file:
                yield file
            return
        with open_zip(self.path) as archive:
            size = archive.getinfo(self.member).file_size  # zipfile reads no further than this
            if size > MAX_FILE_BYTES:
                raise InputError(f"{self}: unpacked, the file has {size:,} bytes; the limit is {MAX_FILE_BYTES:,}.")
            with archive.open(self.member) as file:
                yield file

    def head(self) -> bytes:
        """Its start, which is enough to tell most formats apart."""
        with self.open() as file:
            return file.read(HEAD_BYTES)

    def read_text(self) -> str:
        """Its text, without any byte order mark."""
        with self.open() as file:
            content = file.read()
        try:
            return content.decode("utf-8-sig")
        except UnicodeDecodeError as error:
            line = error.object.count(b"\n", 0, error.start) + 1
            raise InputError(f"{self}, line {line}: this is not UTF-8 text. Save the file as UTF-8.") from None

    def beside(self, name: str) -> "InputFile | None":
        """The file of this name in the same folder, if there is one."""
        if self.member is None:
            path = self.path.with_name(name)
            return InputFile(path) if path.is_file() else None
        member = str(PurePosixPath(self.member).with_name(name))
        with open_zip(self.path) as archive:
            return replace(self, member=member) if member in archive.namelist() else None


@contextmanager
def open_zip(path: Path) -> Iterator[zipfile.ZipFile]:
    """A zip, in a block in which any damage to it is explained."""
    try:
        with zipfile.ZipFile(path) as archive:
            yield archive
    except (zipfile.BadZipFile, zlib.error, EOFError, NotImplementedError) as error:
        raise InputError(f"{path}: this zip cannot be read ({error}). Export or pack it again.") from None
