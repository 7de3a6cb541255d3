"""A file to read, on disk or inside a zip."""

import lzma
import os
import struct
import zipfile
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from pathlib import Path
from typing import IO

from tracktune.core.errors import InputError
from tracktune.core.files import MAX_FILE_BYTES, check_readable

HEAD_BYTES = 1 << 16
MAX_ZIP_BYTES = 1 << 40
"""A zip may hold a video's images, which are not unpacked. So the limit on a file is for what is."""
MAX_ZIP_MEMBERS = 250_000
MAX_ZIP_LIST_BYTES = 1 << 26
ZIP_END_BYTES = 1 << 17
"""A zip's last record, which counts its members, is this near to its end."""
ZIP64_RECORDS_BYTES = 76
ZIP_ERRORS = (
    zipfile.BadZipFile,
    zlib.error,
    lzma.LZMAError,
    struct.error,
    EOFError,
    OSError,
    NotImplementedError,
    UnicodeDecodeError,
)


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
        check_readable(self.path, limit=MAX_FILE_BYTES if self.member is None else MAX_ZIP_BYTES)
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
            return decode(file.read(), self)

    def beside(self, name: str) -> "InputFile | None":
        """The file of this name in the same folder, if there is one."""
        return self._relative(name, levels=1)

    def above(self, name: str) -> "InputFile | None":
        """The file of this name beside this file's folder, if there is one."""
        return self._relative(name, levels=2)

    def _relative(self, name: str, levels: int) -> "InputFile | None":
        if self.member is None:
            path = self.path.parent / name if levels == 1 else self.path.absolute().parent.parent / name
            return InputFile(path) if path.is_file() else None
        member = "/".join([*self.member.split("/")[:-levels], name])
        with open_zip(self.path) as archive:
            return replace(self, member=member) if member in archive.namelist() else None


def decode(content: bytes, origin: object) -> str:
    """The text of a file, without any byte order mark. `origin` is what a message calls the file."""
    try:
        return content.decode().removeprefix("\ufeff")
    except UnicodeDecodeError as error:
        line = content.count(b"\n", 0, error.start) + 1
        raise InputError(f"{origin}, line {line}: this is not UTF-8 text. Save the file as UTF-8.") from None


@contextmanager
def open_zip(path: Path) -> Iterator[zipfile.ZipFile]:
    """A zip, in a block in which any damage to it is explained."""
    try:
        _check_member_count(path)
        with zipfile.ZipFile(path) as archive:
            for member in archive.infolist():
                if "\\" in member.filename:  # as Windows PowerShell writes it
                    member.filename = member.filename.replace("\\", "/")
                    archive.NameToInfo[member.filename] = member
            yield archive
    except ZIP_ERRORS as error:
        raise InputError(f"{path}: this zip is damaged ({error}). Export or pack it again.") from None


def _check_member_count(path: Path) -> None:
    """Opening a zip takes seconds for each million members, so the count is taken from its last record."""
    with path.open("rb") as file:
        file.seek(max(0, file.seek(0, os.SEEK_END) - ZIP_END_BYTES))
        end = file.read()
    last_record = end.rfind(b"PK\x05\x06")
    if last_record < 0:
        return
    zip64_record = last_record - ZIP64_RECORDS_BYTES
    if zip64_record >= 0 and end.startswith(b"PK\x06\x06", zip64_record):
        count, list_bytes = struct.unpack_from("<32xQQ", end, zip64_record)
    else:
        count, list_bytes = struct.unpack_from("<10xHI", end, last_record)
    if count > MAX_ZIP_MEMBERS or list_bytes > MAX_ZIP_LIST_BYTES:
        raise InputError(
            f"{path}: this zip lists too many files; the limit is {MAX_ZIP_MEMBERS:,}. Leave out the images."
        )
