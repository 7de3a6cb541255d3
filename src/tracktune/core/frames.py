"""What frames offer, and frames from a folder of images. OpenCV loads only when pixels are read."""

import re
from abc import ABC, abstractmethod
from collections.abc import Callable
from functools import cached_property
from pathlib import Path
from typing import cast

import numpy as np

from tracktune.core.arrays import Image
from tracktune.core.cache import Cache
from tracktune.core.content import digest, digest_files
from tracktune.core.errors import InputError
from tracktune.core.files import check_readable, entries

IMAGE_SUFFIXES = (".jpg", ".jpeg", ".png", ".bmp", ".tif", ".tiff", ".webp")

Reader = Callable[[int], Image]
"""From a frame's index, counted from 0, to its (height, width, 3) BGR image."""


class Frames(ABC):
    """A sequence's images. Nothing is read until it is asked for."""

    def __init__(self, path: Path) -> None:
        self.path = path.absolute()

    @property
    @abstractmethod
    def count(self) -> int:
        """How many frames there are, which may differ from the sequence's length."""

    @property
    @abstractmethod
    def files(self) -> list[Path]:
        """The files that hold the frames, in order."""

    @abstractmethod
    def reader(self, history: int = 0) -> Reader:
        """A new reader, for indices at most `history` below the highest one so far."""

    @abstractmethod
    def _decode_all(self, length: int) -> None:
        """Raise an InputError if any of the first `length` frames cannot be decoded."""

    @property
    def rate(self) -> float | None:
        """Frames per second, if the files have a rate."""
        return None

    @cached_property
    def size(self) -> tuple[int, int]:
        """Width and height of the first frame, in pixels."""
        height, width = self.reader()(0).shape[:2]
        return width, height

    @cached_property
    def digest(self) -> str:
        """The digest of the files, which keys whatever is computed from the pixels. It reads them all."""
        return digest_files(self.files)

    def require(self, length: int) -> None:
        """Raise an InputError unless there is an image for each of `length` frames."""
        if self.count < length:
            raise InputError(
                f"{self.path} has {self.count} of the sequence's {length} frames. "
                "Add the others, or name the right folder or video with --frames."
            )

    def verify(self, length: int, size: tuple[int, int] | None, cache: Cache) -> None:
        """Refuse frames of another size, and any of the first `length` that cannot be decoded. A pass is remembered."""
        if cache.folder is None:
            # Nothing would be remembered, and the key costs a read of every file.
            self._check(length, size)
            return
        key = f"whole-frames-{digest(self.digest, length, size)}"
        if cache.load(key) is None:
            self._check(length, size)
            cache.save(key)

    def _check(self, length: int, size: tuple[int, int] | None) -> None:
        if size and size != self.size:
            actual = f"{self.size[0]}x{self.size[1]}"
            stated = f"{size[0]}x{size[1]}"
            raise InputError(f"{self.path} has frames of {actual}, but its sequence is {stated}. Are they its own?")
        self._decode_all(length)


class ImageFolder(Frames):
    """A file for each frame, in the natural order of the names."""

    @cached_property
    def files(self) -> list[Path]:
        return [path for path in entries(self.path) if path.suffix.lower() in IMAGE_SUFFIXES]

    @property
    def count(self) -> int:
        return len(self.files)

    def require(self, length: int) -> None:
        self._refuse_gaps(length)
        super().require(length)

    def _refuse_gaps(self, length: int) -> None:
        """A gap in the images' numbers would shift every later frame against its boxes."""
        matches = [re.search(r"(\d+)\D*$", path.stem) for path in self.files]
        numbers = [int(match[1]) for match in matches if match]
        if not numbers or len(numbers) < self.count:
            return
        # Exactly as many images as frames may start at any number. Otherwise they start at 0 or 1.
        first = numbers[0] if self.count == length else min(numbers[0], 1)
        for expected, number, path in zip(range(first, first + length), numbers, self.files, strict=False):
            if number != expected:
                raise InputError(
                    f"{self.path}: frame {expected} is missing ({path.name} comes in its place). "
                    "Restore it, or number the images without gaps."
                )

    def reader(self, history: int = 0) -> Reader:
        import cv2

        held: dict[int, Image] = {}

        def read(index: int) -> Image:
            if index not in held:
                forget_before(index - history, held)
                held[index] = self._decode(index, cv2.IMREAD_COLOR)
            return held[index]

        return read

    def _decode(self, index: int, mode: int) -> Image:
        import cv2

        path = self.files[index]
        check_readable(path)
        try:
            # `imdecode` refuses a JPEG that is cut short, where `imread` would fill the rest with grey.
            image = cv2.imdecode(np.fromfile(path, np.uint8), mode)
        except cv2.error:  # an empty file, or a header that states an impossible size
            image = None
        if image is None:
            raise InputError(
                f"{path}: this image cannot be read: it is cut short or damaged. Replace it with a sound copy."
            )
        return cast(Image, image)

    def _decode_all(self, length: int) -> None:
        import cv2

        for index in range(length):
            self._decode(index, cv2.IMREAD_REDUCED_GRAYSCALE_8)


def forget_before(index: int, held: dict[int, Image]) -> None:
    """Drop the images that a reader holds for the frames before `index`."""
    for old in [old for old in held if old < index]:
        del held[old]
