"""The files of a zip, or of a folder of labels, behind one interface."""

import os
import re
import zipfile
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

from tracktune.core.errors import InputError
from tracktune.core.files import LITTER, MAX_FILE_BYTES, check_readable
from tracktune.datasets.readers.input_file import MAX_ZIP_BYTES, InputFile, open_zip

ZIP_STARTS = (b"PK\x03\x04", b"PK\x05\x06")
HEAD_BYTES = 4096
SUFFIXES = (".txt", ".csv", ".tsv", ".json", ".xml", ".names")
"""Those of files that may be read. Images, which CVAT packs on request, are never unpacked."""
IN_LITTER = re.compile(f"(^|/)({'|'.join(map(re.escape, LITTER))})")
LABEL_FOLDERS = ("labels", "gt", "obj_train_data", "obj_valid_data", "obj_validation_data", "obj_test_data")
"""The folders in a folder that are looked into."""


@dataclass(frozen=True)
class Collection:
    """The files that may hold boxes or classes, without what archivers and file managers leave behind."""

    path: Path
    archive: zipfile.ZipFile | None
    """None for a folder."""
    names: list[str]
    """Relative to `path`, with / between folders."""

    @property
    def is_zip(self) -> bool:
        """Whether `path` is a zip rather than a folder."""
        return self.archive is not None

    def head(self, name: str) -> bytes:
        """The first lines of one of the files."""
        with self.archive.open(name) if self.archive else self.file(name).open() as file:
            return file.read(HEAD_BYTES)

    def file(self, name: str) -> InputFile:
        """One of the files."""
        return InputFile(self.path, name) if self.is_zip else InputFile(self.path / name)

    def called(self, *endings: str) -> list[str]:
        """The names that are one of these, in any enclosing folder."""
        with_slash = tuple(f"/{ending}" for ending in endings)
        return [name for name in self.names if name in endings or name.endswith(with_slash)]

    def read_all(self, names: list[str]) -> list[bytes]:
        """The content of many small files, which together have the limit of one."""
        if self.archive:
            return [self.archive.read(name) for name in names]
        contents = []
        bytes_left = MAX_FILE_BYTES
        folder = f"{self.path}/"
        for name in names:
            try:
                with open(folder + name, "rb", buffering=0) as file:  # noqa: PTH123 (a Path costs as much as the read)
                    bytes_left -= os.fstat(file.fileno()).st_size
                    if bytes_left < 0:
                        raise InputError(
                            f"{self.path}: the files have more than the limit of {MAX_FILE_BYTES:,} bytes."
                        )
                    contents.append(file.read())
            except OSError as error:
                raise InputError(f"{self.path / name}: this file cannot be read ({error.strerror}).") from None
        return contents


@contextmanager
def open_collection(path: Path) -> Iterator[Collection | None]:
    """The files of a zip or a folder; None for any other file."""
    if path.is_dir():
        yield _of_folder(path)
    elif _is_zip(path):
        with open_zip(path) as archive:
            yield _of_zip(path, archive)
    elif path.suffix.lower() == ".zip":
        raise InputError(f"{path}: this is not a zip, or its start is damaged. Export or pack it again.")
    else:
        yield None


def _is_zip(path: Path) -> bool:
    check_readable(path, limit=MAX_ZIP_BYTES)
    with path.open("rb") as file:
        return file.read(4) in ZIP_STARTS


def _of_zip(path: Path, archive: zipfile.ZipFile) -> Collection:
    """Refuses a zip if what may be read of it is too large once unpacked."""
    members = [member for member in archive.infolist() if _is_wanted(member.filename)]
    names = archive.namelist()
    if "[Content_Types].xml" in names or "mimetype" in names:
        raise InputError(f"{path}: this is a spreadsheet or another office file, which is not read. Save it as CSV.")
    if any(member.flag_bits & 1 for member in members):
        raise InputError(f"{path}: this zip is encrypted. Unpack it, or pack it again without a password.")
    size = sum(member.file_size for member in members)
    if size > MAX_FILE_BYTES:
        raise InputError(f"{path}: unpacked, its files have {size:,} bytes; the limit is {MAX_FILE_BYTES:,}.")
    return Collection(path, archive=archive, names=sorted({member.filename for member in members}))


def _of_folder(path: Path) -> Collection:
    """Lists a folder, and the folders in it in which YOLO and CVAT keep labels."""
    names = []
    for prefix in ("", *(f"{name}/" for name in LABEL_FOLDERS if (path / name).is_dir())):
        try:
            with os.scandir(path / prefix) as listed:
                names += [prefix + entry.name for entry in listed if _is_wanted(entry.name) and entry.is_file()]
        except OSError as error:
            raise InputError(f"{path / prefix}: this folder cannot be read ({error.strerror}).") from None
    return Collection(path, archive=None, names=sorted(names))


def _is_wanted(name: str) -> bool:
    return name.lower().endswith(SUFFIXES) and not IN_LITTER.search(name.removeprefix("./"))
