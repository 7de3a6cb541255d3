"""A stretch of a folder of images or of a video, as frames of its own."""

from functools import cached_property
from pathlib import Path

from tracktune.core.content import digest
from tracktune.core.frames import Frames, Reader


class FrameWindow(Frames):
    """The frames of `whole` from `start` up to `end`, counted from 0 again.

    Args:
        whole: The frames of the whole sequence.
        start: The window's first frame among those.
        end: The frame after its last.
        whole_length: The length of the whole sequence.
    """

    def __init__(self, whole: Frames, start: int, end: int, whole_length: int) -> None:
        super().__init__(whole.path)
        self.whole = whole
        self._start = start
        self._end = end
        self._whole_length = whole_length

    @property
    def count(self) -> int:
        return max(0, min(self._end, self.whole.count) - self._start)

    @property
    def files(self) -> list[Path]:
        return self.whole.files

    @property
    def rate(self) -> float | None:
        return self.whole.rate

    @cached_property
    def size(self) -> tuple[int, int]:
        return self.whole.size

    @cached_property
    def digest(self) -> str:
        return digest(self.whole.digest, self._start, self._end)

    def require(self, length: int) -> None:
        # Images may start at any number if there is one for each frame, which only the whole length can show.
        is_complete = self.whole.count == self._whole_length
        self.whole.require(self._whole_length if is_complete else self._start + length)

    def reader(self, history: int = 0) -> Reader:
        read = self.whole.reader(history)
        return lambda index: read(self._start + index)

    def _decode_all(self, length: int) -> None:
        read = self.reader()
        for index in range(length):
            read(index)
