"""A tracker that is given its frames one at a time."""

from abc import ABC, abstractmethod
from dataclasses import dataclass
from typing import NamedTuple

from tracktune.core.arrays import AnyArray, FloatArray, Image, IntArray

USUAL_RATE = 30.0
"""The frames per second that trackers take where those of the video are not known."""


@dataclass(frozen=True)
class Footage:
    """What is known of a video before its first frame."""

    size: tuple[int, int] | None
    """Width and height in pixels."""
    rate: float | None
    """Frames per second."""
    classes_apart: bool
    """Whether a tracker that can tell classes apart should link only within each."""


class Detected(NamedTuple):
    """Checked detections, as contiguous arrays."""

    xyxy: FloatArray
    """(n, 4) left, top, right, bottom."""
    score: FloatArray
    """(n,)"""
    category: IntArray
    """(n,) the class, or NONE."""

    def boxes(self) -> FloatArray:
        """(n, 4) a new array of left, top, width and height."""
        box = self.xyxy.copy()
        box[:, 2:] -= box[:, :2]
        return box


class FrameTracks(NamedTuple):
    """The tracks of one frame, as `OnlineTracker.update` returns them. The arrays are the caller's to keep.

    Attributes:
        ids: (n,) int64, each track's id, from 1 up. No id is ever given to a second track.
        xyxy: (n, 4) its box: left, top, right and bottom, in pixels.
        detection: (n,) the row of this frame's detections that it was matched to, or -1 if there is none.
    """

    ids: AnyArray
    xyxy: FloatArray
    detection: IntArray


class Stream(ABC):
    """One setting of a tracker, running on one video."""

    @abstractmethod
    def update(self, detected: Detected, image: Image | None, second: Detected | None) -> FrameTracks:
        """Track the next frame.

        Args:
            detected: The frame's detections, which are left as they are.
            image: (height, width, 3) BGR. It is there if the setting `needs_frames`.
            second: The frame's part of `Sequence.second_detections`, if there are any.
        """
