"""OpenCV's single-object trackers, behind one small interface."""

import functools
import math
from typing import Any, Literal

from tracktune.core.arrays import FloatArray, Image
from tracktune.core.errors import InputError

VisualName = Literal["medianflow", "kcf", "mosse", "csrt"]
FACTORIES = {
    "medianflow": "TrackerMedianFlow_create",
    "kcf": "TrackerKCF_create",
    "mosse": "TrackerMOSSE_create",
    "csrt": "TrackerCSRT_create",
}
Box = tuple[float, float, float, float]
"""Left, top, width, height."""


@functools.cache
def _opencv() -> Any:
    import cv2  # here, since it is slow to import

    legacy = getattr(cv2, "legacy", None)
    if not all(hasattr(legacy, factory) for factory in FACTORIES.values()):
        raise InputError(
            "This OpenCV build lacks the visual trackers that viou needs; another package has probably replaced it. "
            "Run: pip uninstall -y opencv-python opencv-python-headless && "
            "pip install --force-reinstall --no-deps opencv-contrib-python-headless"
        )
    return cv2


def opencv_build() -> str:
    """The version of OpenCV, which visual boxes depend on. Raises `InputError` if it has no visual trackers."""
    return f"OpenCV {_opencv().__version__}"


def _clipped(position: float, pixels: int) -> float:
    return min(max(float(position), 0.0), pixels - 1.0)


class Follower:
    """Follows one box through the images that it is shown. A box that OpenCV cannot follow is lost at once."""

    def __init__(self, visual: VisualName, image: Image, box: FloatArray) -> None:
        self._cv2 = _opencv()
        self._shape = image.shape
        self._tracker = getattr(self._cv2.legacy, FACTORIES[visual])()
        self._started = self._start(image, box)

    def _start(self, image: Image, box: FloatArray) -> bool:
        image_height, image_width = image.shape[:2]
        left = _clipped(box[0], image_width)
        top = _clipped(box[1], image_height)
        width = _clipped(box[0] + box[2], image_width) - left
        height = _clipped(box[1] + box[3], image_height) - top
        if width < 1 or height < 1:
            return False
        try:
            return bool(self._tracker.init(image, (left, top, width, height)))
        except self._cv2.error:  # how OpenCV declines a box that is too small for it
            return False

    def step(self, image: Image) -> Box | None:
        """The box in the next image, or None if the object is lost."""
        if not self._started or image.shape != self._shape:
            return None
        try:
            succeeded, (left, top, width, height) = self._tracker.update(image)
        except self._cv2.error:
            return None
        if succeeded and width > 0 and height > 0 and math.isfinite(left + top + width + height):
            return left, top, width, height
        return None
