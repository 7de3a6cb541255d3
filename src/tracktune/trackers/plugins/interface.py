"""The interface for a user's own tracker."""

from abc import ABC, abstractmethod
from dataclasses import dataclass
from typing import Any, ClassVar, NamedTuple

from numpy.typing import ArrayLike

from tracktune.core.arrays import FloatArray, Image, IntArray
from tracktune.trackers import params


@dataclass(frozen=True)
class VideoInfo:
    name: str
    length: int
    size: tuple[int, int] | None
    """Width and height, if the data says."""
    rate: float | None


@dataclass(frozen=True)
class Frame:
    index: int
    """Counted from 0."""
    boxes: FloatArray
    """(n, 4) left, top, width, height."""
    scores: FloatArray
    classes: IntArray
    image: Image | None
    """BGR, if the plug-in sets `needs_images`."""


class OwnBoxes(NamedTuple):
    """What `update` returns if the tracker's boxes are not the detections themselves."""

    ids: ArrayLike
    boxes: ArrayLike
    """(n, 4) left, top, width, height."""


class Plugin(ABC):
    """One instance tracks one sequence."""

    Params: ClassVar[type[params.Params]] = params.Params
    needs_images: ClassVar[bool] = False

    def __init__(self, params: Any, video: VideoInfo) -> None:
        self.params, self.video = params, video

    @abstractmethod
    def update(self, frame: Frame) -> ArrayLike | OwnBoxes:
        """Called for every frame, empty ones too. Return one id for each detection, -1 for none."""
