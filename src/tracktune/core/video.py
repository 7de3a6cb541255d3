"""Frames from a video file."""

from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, cast

from tracktune.core.arrays import Image
from tracktune.core.environment import environment
from tracktune.core.errors import InputError
from tracktune.core.frames import Frames, Reader, forget_before

if TYPE_CHECKING:
    import cv2

VIDEO_SUFFIXES = (".mp4", ".avi", ".mov", ".mkv", ".webm", ".m4v", ".mpg", ".mpeg")
DAMAGED_VIDEO = "The file may be cut short or damaged. Replace it with a sound copy, or re-encode it."
UNDECODED = -1
"""The format in which OpenCV gives a video's packets as the file has them."""


class Video(Frames):
    """One video file, whose frame count is the one that its header states."""

    @property
    def files(self) -> list[Path]:
        return [self.path]

    @cached_property
    def count(self) -> int:
        import cv2

        return max(0, int(cv2.VideoCapture(str(self.path)).get(cv2.CAP_PROP_FRAME_COUNT)))

    def require(self, length: int) -> None:
        if not self.count:
            raise InputError(f"{self.path}: this video cannot be opened. {DAMAGED_VIDEO}")
        super().require(length)

    def reader(self, history: int = 0) -> Reader:
        import cv2

        capture = cv2.VideoCapture(str(self.path))
        packets = self._whole_packets()
        held: dict[int, Image] = {}
        position = 0

        def read(index: int) -> Image:
            # Seeking is not exact in most codecs, so the video is only ever read forwards.
            nonlocal position
            while position <= index:
                is_cut_off = packets.isOpened() and not packets.grab()
                if is_cut_off or not capture.grab():
                    raise InputError(f"{self.path}: frame {position + 1} cannot be read. {DAMAGED_VIDEO}")
                if position >= index - history:
                    forget_before(index - history, held)
                    held[position] = cast(Image, capture.retrieve()[1])
                position += 1
            return held[index]

        return read

    def _whole_packets(self) -> "cv2.VideoCapture":
        """Steps through the frames' packets without decoding them, and ends before one that the file has only part of.

        The decoder cannot tell us that: it makes up the rest of such a frame.
        """
        import cv2

        with environment(OPENCV_FFMPEG_CAPTURE_OPTIONS="fflags;+discardcorrupt"):
            return cv2.VideoCapture(str(self.path), cv2.CAP_FFMPEG, [cv2.CAP_PROP_FORMAT, UNDECODED])

    def _decode_all(self, length: int) -> None:
        self.reader()(length - 1)
