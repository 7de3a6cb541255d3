"""What the readers of XML and JSON share: parsing a file once, naming its videos, and the limits."""

import zlib
from collections.abc import Callable, Hashable, Iterable
from dataclasses import dataclass
from functools import lru_cache, wraps
from pathlib import PureWindowsPath
from typing import TypeVar

import numpy as np

from tracktune.core.arrays import AnyArray, BoolArray, floats
from tracktune.core.errors import InputError, printable
from tracktune.core.rows import Rows
from tracktune.datasets.readers.columns import check_coordinates, checked_frames
from tracktune.datasets.readers.input_file import InputFile

Parsed = TypeVar("Parsed")
Video = TypeVar("Video")

FILES_KEPT = 4
"""Enough for the truth, the detections and two results."""
CHECKSUM_BYTES = 1 << 22
VIDEO_SUFFIXES = (".mp4", ".avi", ".mov", ".mkv", ".webm", ".m4v", ".mpg", ".mpeg", ".wmv", ".ogv", ".ts", ".mts")


def parsed_once(parse: Callable[[InputFile], Parsed]) -> Callable[[InputFile], Parsed]:
    """Remember what `parse` made of the last few files, for as long as they do not change."""

    @lru_cache(maxsize=FILES_KEPT)
    def parse_version(file: InputFile, version: Hashable) -> Parsed:
        return parse(file)

    @wraps(parse)
    def remembering(file: InputFile) -> Parsed:
        # A small file can be written twice within one tick of the file system's clock, so its content counts too.
        with file.open() as stream:
            checksum = zlib.crc32(stream.read(CHECKSUM_BYTES))
        status = file.path.stat()
        return parse_version(file, (status.st_ino, status.st_size, status.st_mtime_ns, status.st_ctime_ns, checksum))

    return remembering


def sequence_name(title: str) -> str:
    """A video's title or path without its folders and its video extension, so that result files can be named so."""
    path = PureWindowsPath(title.strip())  # knows both kinds of slash
    name = path.stem if path.suffix.lower() in VIDEO_SUFFIXES else path.name
    return printable(name.replace("\n", " ")).lstrip(".") or "video"


def by_name(named_videos: Iterable[tuple[str, Video]]) -> dict[str, Video]:
    """The videos by name. The second of a name is NAME-2, the third NAME-3."""
    videos: dict[str, Video] = {}
    last_number: dict[str, int] = {}
    for name, video in named_videos:
        unique = name
        while unique in videos:
            last_number[name] = last_number.get(name, 1) + 1
            unique = f"{name}-{last_number[name]}"
        videos[unique] = video
    return videos


def indices_by_group(group: AnyArray, count: int) -> list[AnyArray]:
    """For each of `count` groups, the rising indices of its items. `group` is (items,)."""
    order = np.argsort(group, kind="stable")
    starts = np.searchsorted(group[order], np.arange(count + 1))
    return [order[starts[index] : starts[index + 1]] for index in range(count)]


@dataclass(frozen=True)
class Places:
    """Where each item of a list stands in its file."""

    place: Callable[[int], str]

    def refuse(self, wrong: BoolArray | np.bool_, cause: str) -> None:
        """Raise an InputError at the first item that is `wrong`, (items,), if there is one."""
        if wrong.any():
            raise InputError(f"{self.place(int(wrong.argmax()))}: {cause}")


def check_limits(rows: Rows, place: Callable[[int], str]) -> None:
    """Refuse a box that is too far out, and a frame with too many."""
    check_coordinates(Places(place), rows.box)
    checked_frames(Places(place), floats(rows.frame))
