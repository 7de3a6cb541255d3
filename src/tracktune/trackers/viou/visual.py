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


@functools.cache
def _opencv() -> Any:
    import cv2

    if not all(hasattr(getattr(cv2, "legacy", None), factory) for factory in FACTORIES.values()):
        raise InputError(
            "This OpenCV build lacks the visual trackers that viou needs; another package has probably replaced it. "
            "Run: pip uninstall -y opencv-python opencv-python-headless && "
            "pip install --force-reinstall --no-deps opencv-contrib-python-headless"
        )
    return cv2


def opencv_build() -> str:
    return f"OpenCV {_opencv().__version__}"


class Follower:
    """Follows one box through the images that it is shown."""

    def __init__(self, visual: VisualName, image: Image, box: FloatArray) -> None:
        self._cv2, self._shape = _opencv(), image.shape
        height, width = image.shape[:2]
        left, right = (min(max(float(x), 0.0), width - 1.0) for x in (box[0], box[0] + box[2]))
        top, bottom = (min(max(float(y), 0.0), height - 1.0) for y in (box[1], box[1] + box[3]))
        self._tracker = getattr(self._cv2.legacy, FACTORIES[visual])()
        try:
            self._alive = min(right - left, bottom - top) >= 1 and self._tracker.init(
                image, (left, top, right - left, bottom - top)
            )
        except self._cv2.error:  # how OpenCV declines a box that is too small for it
            self._alive = False

    def step(self, image: Image) -> Box | None:
        """The box in the next image, or None if the object is lost."""
        if not self._alive or image.shape != self._shape:
            return None
        try:
            found, (left, top, width, height) = self._tracker.update(image)
        except self._cv2.error:
            return None
        sound = found and width > 0 and height > 0 and math.isfinite(left + top + width + height)
        return (left, top, width, height) if sound else None
